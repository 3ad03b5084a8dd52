"""Copies of the working tree, byte for byte, in a git repository of rescuelint's own.

The user's repository is only read: no index, ref or object of it changes, so no snapshot can be pushed
by accident or collected as garbage.
"""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from rescuelint.agents import own_files
from rescuelint.agents.state import Store, locked
from rescuelint.change.snapshot import GitTree, Mode, WorkingTree
from rescuelint.model import InputError
from rescuelint.system.git import Git

_UNPROTECTED = ("-c", "core.protectNTFS=false", "-c", "core.protectHFS=false")  # or git skips some names

_NEVER_RESTORED = {*own_files.WHOLLY_OURS, own_files.CONTRACT, own_files.CLAUDE_NOTES, own_files.PRE_COMMIT}


class Snapshots:
    def __init__(self, store: Store) -> None:
        self._root = store.root
        self._theirs = Git(store.root, store.git_folder)
        folder = store.folder / "snapshots"
        self._git = Git(folder, folder / ".git")
        with locked(folder):
            if not (folder / ".git/HEAD").exists():
                folder.mkdir(exist_ok=True)
                self._git.run("init", "--quiet", "--template=")

    def tree(self, name: str) -> GitTree:
        return GitTree(self._git, name)

    def take(self, also: Collection[str] = ()) -> str:
        """Store every file that git does not ignore, and those in `also`. Returns the tree's id."""
        working = WorkingTree(self._theirs)
        modes = {path: working.mode(path) for path in {*working.paths, *also}}
        files = [path for path, mode in modes.items() if mode in (Mode.FILE, Mode.EXECUTABLE)]
        listing = b"".join(_quoted(self._root / path) for path in files)
        hashed = self._git.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listing)
        ids = dict(zip(files, hashed.decode().split(), strict=True))
        for path in (path for path, mode in modes.items() if mode is Mode.LINK):
            ids[path] = self._git.run("hash-object", "-w", "--stdin", stdin=working.content(path)).decode()
        entries = "".join(f"{modes[path].value} {ids[path].strip()}\t{path}\0" for path in ids)
        with tempfile.TemporaryDirectory(dir=self._git.root) as scratch:
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            update = (*_UNPROTECTED, "update-index", "-z", "--index-info")
            self._git.run(*update, stdin=os.fsencode(entries), env=index)
            return self._git.run(*_UNPROTECTED, "write-tree", env=index).decode().strip()

    def in_the_way(self, name: str) -> set[str]:
        """The files, ignored ones too, that stand where a tree has one."""
        return {found for path in self.tree(name).paths for found in self._occupants(path)}

    def _occupants(self, path: str) -> Iterator[str]:
        for step in (*reversed(Path(path).parents[:-1]), Path(path)):
            place = self._root / step
            if place.is_symlink() or place.is_file():
                yield step.as_posix()
                return
        for inner in place.rglob("*") if place.is_dir() else ():
            if inner.name == ".git":
                raise InputError(f"{path} now holds a git repository. Move it away, then restore again.")
            if inner.is_symlink() or inner.is_file():
                yield inner.relative_to(self._root).as_posix()

    def restore(self, name: str, saved: str) -> int:
        """Go from `saved`, taken just now with all that is in the way, to a tree. Counts the files changed.

        The user's hooks and settings are no part of the agent's progress, and stay as they are.
        """
        old, new = self.tree(saved), self.tree(name)
        differing = old.differences(new) - _NEVER_RESTORED
        replaced = differing & self.in_the_way(name)
        for path in replaced:
            self._remove(path)
        written = differing & new.entries.keys()
        for path in written:
            self._write(new, path)
        # Only now: a file that the restored .gitignore hides is not ours to delete.
        extra = (differing - written - replaced).intersection(WorkingTree(self._theirs).paths)
        for path in extra:
            self._remove(path)
        return len(replaced | written | extra)

    def _remove(self, path: str) -> None:
        (self._root / path).unlink()
        with suppress(OSError):  # until a folder is not empty
            for parent in Path(path).parents[:-1]:
                if not Path.cwd().is_relative_to(self._root / parent):
                    (self._root / parent).rmdir()

    def _write(self, tree: GitTree, path: str) -> None:
        target, mode = self._root / path, tree.mode(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_dir():  # emptied of files by now
            for folder, _, _ in os.walk(target, topdown=False):
                Path(folder).rmdir()
        if mode is Mode.LINK:
            target.symlink_to(os.fsdecode(tree.content(path)))
            return
        target.touch(0o777 if mode is Mode.EXECUTABLE else 0o666)
        target.write_bytes(tree.content(path))


def _quoted(path: Path) -> bytes:
    escaped = os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
    return b'"' + escaped + b'"\n'
