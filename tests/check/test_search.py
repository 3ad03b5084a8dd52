"""A search for words finds the same files however the tree is held, and whatever was asked before."""

import random

from rescuelint.change.snapshot import FEW_FILES, Folder, GitTree, Overlay, WorkingTree
from rescuelint.system.git import Git

WORDS = ["load", "def load(", "reload", "save", "autosave", "rare", "rare.call", "absent"]
SUFFIXES = [(".py",), (".py", ".pyi"), (".cfg",)]


def test_earlier_searches_change_no_answer(repo):
    chance = random.Random(4)
    files = {
        f"pkg/file{number}{chance.choice(['.py', '.py', '.pyi', '.cfg'])}": " ".join(
            chance.sample(WORDS[:5], 2)
        )
        for number in range(3 * FEW_FILES)
    }
    files |= {"pkg/one.py": "rare", "pkg/two.pyi": "rare.call"}
    repo.commit(files)
    git = Git.containing(repo.root)
    overlay = Overlay({"pkg/one.py": b"rare"}, GitTree(git, "HEAD"))
    for snapshot in (Folder(repo.root), WorkingTree(git), GitTree(git, "HEAD"), GitTree(git, None), overlay):
        for _ in range(20):
            words, suffixes = chance.sample(WORDS, chance.randrange(3)), chance.choice(SUFFIXES)
            expected = [
                path
                for path, text in sorted(files.items())
                if path.endswith(suffixes) and any(word in text for word in words)
            ]
            assert snapshot.containing(words, suffixes) == expected


def test_the_working_tree_is_searched_as_it_stands(repo):
    repo.commit({".gitignore": "ignored.py\n", "edited.py": "", "assumed.py": "", "deleted.py": "word"})
    repo.git("update-index", "--assume-unchanged", "assumed.py")
    repo.write(dict.fromkeys(["edited.py", "assumed.py", "untracked.py", "ignored.py"], "word"))
    (repo.root / "deleted.py").unlink()
    found = WorkingTree(Git.containing(repo.root)).containing({"word"})
    assert found == ["assumed.py", "edited.py", "untracked.py"]
