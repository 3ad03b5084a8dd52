from pathlib import Path

import pytest

from rescuelint.engine.batch import manifest
from rescuelint.engine.batch.manifest import Entry
from rescuelint.model import InputError
from tests.support.repository import rescuelint

WHO = '[[rescue]]\nproject = "p"\nauthor = "a"\n'
GOOD = WHO + 'before = "old"\nafter = "new"\n'


def read(tmp_path, content):
    (tmp_path / "m.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return manifest.read(tmp_path / "m.toml")


def test_every_way_to_name_a_change_with_a_bom_and_crlf(tmp_path):
    text = GOOD + WHO + 'repo = "r"\nbase = "b"\nhead = "h"\n' + WHO + 'repo = "/r"\npatch = "-"\n'
    folders, commits, patch = (
        entry.change(Path("/m")) for entry in read(tmp_path, text.replace("\n", "\r\n").encode("utf-8-sig"))
    )
    assert (folders.before, folders.after) == (Path("/m/old"), Path("/m/new"))
    assert (commits.repo, commits.base, commits.head) == (Path("/m/r"), "b", "h")
    assert (patch.repo, patch.patch) == (Path("/r"), Path("/m/-"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", r"one \[\[rescue\]\] table"),
        (GOOD.replace("rescue", "rescues"), "not 'rescues'"),
        (GOOD.replace("[[rescue]]", "[rescue]"), r"one \[\[rescue\]\] table"),
        ("rescue = [1]", "rescue 1: it must be a table"),
        (GOOD[:-3], "not valid TOML"),
        (GOOD.encode("utf-16"), "not UTF-8"),
        (GOOD.replace("author", "auther"), "Did you mean 'author'"),
        (GOOD.replace('author = "a"', ""), "it has no author"),
        (GOOD + WHO + 'repo = "r"', "rescue 2: name one change"),
        (GOOD + 'patch = "x"', "name one change"),
        (GOOD + "python = 3.10", "python must be text in quotes"),
        (GOOD + 'downstream = "x"', "must be a list"),
        (GOOD + GOOD, "rescue 2 repeats rescue 1"),
        (b"#" * (manifest.MAX_BYTES + 1), "past the limit"),
    ],
    ids=range(14),
)
def test_a_bad_manifest_is_refused_by_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_result_names_stay_in_their_folder_and_apart():
    names = [
        Entry(*who).name for who in (("../a", "b"), ("a", "b"), ("A", "b"), ("é", "\n"), ("x" * 999, "b"))
    ]
    assert len({name.lower() for name in names}) == len(names)
    assert all(name.replace("-", "").isalnum() and len(name) < 100 for name in names)


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--shard=0/2", "I from 1 to N"), ("--shard=3/2", "I from 1 to N"), ("--python=2.7", "too old")],
)
def test_a_bad_option_stops_it_before_any_work(tmp_path, option, cause):
    read(tmp_path, GOOD)
    result = rescuelint("batch", "m.toml", "--results=saved", option, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert not (tmp_path / "saved").exists()
