"""Snapshots, and the arithmetic of progress. test_scripted_rescue.py has the real test runs."""

import os
import shutil

import pytest

from rescuelint.agents import progress
from rescuelint.agents.rescue import store_at
from rescuelint.agents.snapshots import Snapshots


def contents(root):
    return {
        path.relative_to(root).as_posix(): (
            path.readlink() if path.is_symlink() else (path.read_bytes(), os.access(path, os.X_OK))
        )
        for path in root.rglob("*")
        if ".git" not in path.parts and (path.is_symlink() or path.is_file())
    }


def restore(snapshots, tree):
    saved = snapshots.take(also=snapshots.in_the_way(tree))
    snapshots.restore(tree, saved)
    return saved


def test_a_restore_is_exact_and_can_be_undone(project, tmp_path):
    root, outside = project.root, tmp_path / "outside"
    outside.mkdir()
    project.write({".gitattributes": "* text=auto\n", "crlf.txt": b"a\r\n", 'odd "\\\n name': "1", "run": ""})
    project.write({"was_file": "1", "was_folder/inner": "2", "now_ignored": "3"})
    (root / "run").chmod(0o755)
    (root / "link").symlink_to("shapes.py")
    snapshots = Snapshots(store_at(root))
    first, tree = contents(root), snapshots.take()

    for folder in ("was_folder", "tests"):
        shutil.rmtree(root / folder)
    (root / "tests").symlink_to(outside)
    (root / "run").chmod(0o644)
    project.write({"was_file": None, "link": None, "crlf.txt": b"b\r\n", "was_folder": "4", "new/file": "5"})
    project.write(
        {"was_file/deep/inner": "6", ".gitignore": "now_ignored\ndeep\n", "now_ignored": "precious"}
    )
    second = contents(root)
    project.git("gc", "-q", "--prune=now")

    saved = restore(snapshots, tree)
    assert contents(root) == first and not any(outside.iterdir())
    restore(snapshots, saved)
    assert contents(root) == second


def test_a_restore_leaves_ignored_files_and_the_users_hooks(project):
    project.write({".gitignore": ".env\n", ".env": "key"})
    snapshots = Snapshots(store_at(project.root))
    tree = snapshots.take()
    assert ".env" not in snapshots.tree(tree).paths
    project.write({".gitignore": None, ".claude/settings.json": "{}"})
    restore(snapshots, tree)
    assert {".env", ".gitignore", ".claude/settings.json"} <= contents(project.root).keys()


def history(*runs):
    return [
        {"number": number, "tree": str(number), "python": "3.13.0", "weakened": False, "skipped": []}
        | {"passed": passed.split(), "failed": dict.fromkeys(failed.split(), "")}
        for number, (passed, failed) in enumerate(runs, 1)
    ]


@pytest.mark.parametrize(
    ("runs", "lost", "command"),
    [
        ([("t::a", "t::b"), ("t::a t::b", "")], [], ""),
        ([("t::a t::b", ""), ("t::a t::renamed", "")], [], ""),
        ([("t::a t::b", ""), ("t::a", "")], ["t::b"], "--restore`"),
        ([("t::a t::b", ""), ("t::a", "t::b"), ("t::a", "t::b")], ["t::b"], "--restore`"),
        ([("t::a", "u"), ("u::b u::c", "t")], ["t::a"], "--restore 1`"),
    ],
)
def test_what_counts_as_lost(runs, lost, command):
    checkpoints = history(*runs)
    assert progress.lost(checkpoints, checkpoints[-1]) == lost
    assert progress.losses(checkpoints, checkpoints[-1]).endswith(command)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--restore"], "no checkpoint with a passing test"),
        (["--restore", "7"], "no checkpoint 7"),
        (["--restore", "latest"], "number"),
        (["--restore", "--expect", "3"], "Give one"),
    ],
)
def test_bad_usage_names_its_cause(project, arguments, cause):
    result = project.run("checkpoint", *arguments)
    assert result.returncode == 2 and cause in result.stderr
