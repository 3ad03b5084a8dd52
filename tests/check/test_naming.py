"""Every way to name a change, whatever the user's git settings."""

import pytest

from tests.check.sample import AFTER, BEFORE, FINDINGS, checked, places
from tests.support.repository import Repository, report, write

CATCH_ALL = "try:\n    print(open('a'))\nexcept Exception:\n    pass\n"


def test_working_tree_with_untracked_files(repo):
    repo.commit(BEFORE)
    repo.write(AFTER)
    status = repo.git("status", "--porcelain")
    result = repo.run("check")
    assert (result.returncode, result.stderr) == (1, "")
    assert "\x1b" not in result.stdout
    assert places(repo.report("check")) == FINDINGS
    assert repo.git("status", "--porcelain") == status


def test_staged_ignores_the_working_tree(repo):
    repo.commit(BEFORE)
    repo.write(AFTER)
    repo.git("add", "-A")
    repo.write(BEFORE)
    assert places(checked(repo=repo.root, staged=True)) == FINDINGS


@pytest.mark.parametrize("head", ["rescue", None])
def test_base_means_the_merge_base(repo, head):
    repo.commit(BEFORE)
    repo.git("branch", "rescue")
    repo.commit({"app/later.py": "def added_on_main():\n    pass\n"})
    repo.git("checkout", "-q", "rescue")
    repo.commit(AFTER)
    assert places(checked(repo=repo.root / "app", base="main", head=head)) == FINDINGS


def test_two_folders(tmp_path):
    write(tmp_path / "old", BEFORE)
    write(write(tmp_path / "new", BEFORE), AFTER | {"env/pyvenv.cfg": "", "env/lib/other.py": CATCH_ALL})
    assert places(checked(before=tmp_path / "old", after=tmp_path / "new")) == FINDINGS


@pytest.mark.parametrize("staged", [True, False])
def test_first_commit(repo, staged):
    repo.write({"tool.py": CATCH_ALL})
    repo.git("add", "-A")
    assert places(checked(repo=repo.root, staged=staged)) == {("blanket-except", "tool.py", 3)}


def test_git_settings_change_nothing(repo, tmp_path):
    repo.commit(BEFORE | {".gitattributes": "*.py -diff\n"})
    repo.write(AFTER)
    settings = "[diff]\nnoprefix=true\nexternal=false\nrelative=true\nrenames=copies\n[color]\nui=always\n"
    settings += (
        "[core]\nautocrlf=true\n[status]\nshowUntrackedFiles=no\n[grep]\npatternType=perl\nlineNumber=true\n"
    )
    write(tmp_path, {"gitconfig": settings})
    environment = {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"), "GIT_LITERAL_PATHSPECS": "1"}
    assert places(report("check", cwd=repo.root / "app", env=environment)) == FINDINGS


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook(repo, flag):
    repo.commit({"tool.py": "print(open('a'))\n"})
    repo.git("update-index", flag, "tool.py")
    repo.write({"tool.py": CATCH_ALL})
    assert places(checked(repo=repo.root)) == {("blanket-except", "tool.py", 3)}


def test_line_endings_alone_are_no_change(repo):
    repo.commit({"tool.py": CATCH_ALL})
    repo.write({"tool.py": CATCH_ALL.replace("\n", "\r\n").encode()})
    result = checked(repo=repo.root)
    assert (result.verdict, result.summary) == ("clean", "Nothing was checked: there is no change.")


def test_links_are_never_followed(repo, tmp_path):
    repo.commit({"app/tool.py": "x = 1\n"})
    outside = write(tmp_path / "outside", {"tool.py": CATCH_ALL})
    (repo.root / "link.py").symlink_to(outside / "tool.py")
    repo.write({"app/tool.py": None})
    (repo.root / "app").rmdir()
    (repo.root / "app").symlink_to(outside)
    result = checked(repo=repo.root)
    assert "blanket-except" not in {finding.rule for finding in result.findings}
    assert {item.path for item in result.unexamined} == {"app", "link.py"}


def test_the_code_is_never_run(repo, tmp_path):
    repo.commit()
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    repo.write(
        dict.fromkeys(["setup.py", "conftest.py", "sitecustomize.py", "yaml.py", "app/__init__.py"], trap)
    )
    assert len(repo.report("check")["files"]) == 5
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("big.py", "x = 1\n" * 800_000, "size limit"),
        ("long.py", "x = " + "+".join(["1"] * 50_000), "nested"),
        ("chain.py", "x = " + "+".join(["y"] * 600), "nested"),
        ("brackets.py", "x = " + "(" * 300 + ")" * 300, "nested"),
        ("newer.py", "type X = int\nx = " + "+".join(["1"] * 10_000), "nested"),
        ("fast.c", "int main() {}\n", ".c files"),
    ],
    ids=lambda value: value[:12],
)
def test_what_cannot_be_examined_is_listed(repo, name, content, reason):
    repo.commit()
    repo.write({name: content})
    result = repo.report("check")
    assert result["verdict"] == "review"
    assert [(item["path"], reason in item["reason"]) for item in result["unexamined"]] == [(name, True)]


def test_source_saved_as_utf16_does_not_compile(repo):
    repo.commit({"tool.py": "x = 1\n"})
    repo.write({"tool.py": "x = 2\n".encode("utf-16")})
    assert places(checked(repo=repo.root)) == {("syntax-error", "tool.py", 1)}


def test_an_edit_inside_a_submodule_is_not_called_clean(repo):
    inner = Repository(repo.root / "vendored")
    inner.commit({"a.py": "x = 1\n"})
    repo.commit()
    assert repo.report("check")["verdict"] == "clean"
    inner.write({"a.py": "x = 2\n"})
    assert [item["path"] for item in repo.report("check")["unexamined"]] == ["vendored"]


def test_a_report_in_a_file_leaves_the_verdict_on_the_screen_and_a_dash_is_no_file(rescue, tmp_path):
    saved = rescue.run("check", "--base", "HEAD~", "--output", tmp_path / "report.txt")
    assert saved.stdout == "" and saved.stderr.startswith("blocked: ")
    shown = rescue.run("check", "--base", "HEAD~", "--output", "-")
    assert shown.stdout == (tmp_path / "report.txt").read_text()
