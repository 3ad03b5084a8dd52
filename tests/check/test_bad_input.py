"""Bad input exits 2, with a message that names the cause."""

import pytest

from tests.support.repository import rescuelint

HUNK = "@@ -1,2 +1,2 @@\n one\n-two\n+three\n"


def refusal(result):
    assert (result.returncode, result.stdout) == (2, "")
    assert "Traceback" not in result.stderr
    return result.stderr


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ("Dear maintainer,\n", "not a patch"),
        ("\0\1\2\xff", "not a patch"),
        ("--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n", "cut off"),
        ("--- a/a.txt\n+++ b/a.txt\n", "cut off"),
        (f"--- a/a.txt\n+++ b/a.txt\n{HUNK}".replace("\n", "\r"), "carriage return"),
        ("diff --git a/a.txt b/a.txt\nindex 1234567..89abcde 100644\n", "cut off"),
        (f"--- a/a.txt\n+++ b/a.txt\n{HUNK}+hidden\n", "does not end where"),
        (f"--- a/a.txt\n+++ b/a.txt\n{HUNK.replace('one', 'other')}", "neither side"),
        (f"--- a/b.txt\n+++ b/b.txt\n{HUNK}", "neither side"),
        (f"--- a/../a.txt\n+++ b/../a.txt\n{HUNK}", "outside"),
        (f"--- /etc/hosts\n+++ /etc/hosts\n{HUNK}", "outside"),
        ("--- /dev/null\n+++ b/.git/hooks/x\n@@ -0,0 +1 @@\n+x\n", "outside"),
        ("diff --git a/a.txt b/c\nsimilarity index 100%\nrename from a.txt\nrename to ../c\n", "outside"),
        ("diff --cc a.txt\n", "combined diff"),
        ("Only in new: b.txt\ndiff -r old/a.txt new/a.txt\n2c2\n< two\n---\n> three\n", "unified format"),
        ("Only in new: b.txt\ndiff -rc old/a.txt new/a.txt\n*** old/a.txt\n", "unified format"),
        ("x" * (33 << 20), "size limit"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_patch(repo, patch, cause):
    repo.commit({"a.txt": "one\ntwo\n"})
    assert cause in refusal(repo.run("check", "-", stdin=patch.encode("latin-1")))


def test_patch_cut_inside_its_last_line(repo):
    repo.commit({"a.txt": "one\n"})
    repo.write({"a.txt": "one\nthree\n"})
    patch = repo.git("diff")
    repo.git("checkout", "a.txt")
    assert "cut off" in refusal(repo.run("check", "-", stdin=patch[:-3]))


def test_an_empty_patch_is_not_called_clean(repo):
    result = repo.report("check", "-")
    assert (result["verdict"], result["unexamined"][0]["reason"]) == ("review", "the patch is empty")
    assert result["summary"] == "Nothing was checked."


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--base", "mian"], "no commit 'mian'"),
        (["--base=--output=x"], "no commit"),
        (["--base", "main..main"], "not a range"),
        (["main"], "use --base"),
        (["--repo", ".git"], "no working tree"),
        (["--output", ".git"], "is a directory"),
        (["--head", "main"], "--head needs --base"),
        (["--staged", "--base", "main"], "each name a change"),
        (["--before", "."], "go together"),
        (["--before", "absent", "--after", "."], "not a folder"),
        (["absent.patch"], "cannot read the patch"),
        (["--ignore", "blanket-excpet"], "Did you mean 'blanket-except'"),
        (["--config", "absent.toml"], "cannot use absent.toml"),
        (["--output", "absent/report.txt"], "absent/report.txt"),
    ],
)
def test_bad_arguments(repo, arguments, cause):
    repo.commit()
    assert cause in refusal(repo.run("check", *arguments))


def test_outside_a_repository(tmp_path):
    assert "not in a git repository" in refusal(rescuelint("check", cwd=tmp_path))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("ignroe = []", "Did you mean 'ignore'"),
        ("ignore = 'merge-marker'", "must be a list"),
        ("ignore = ['merge-markers']", "no rule 'merge-markers'"),
        ("tests = 'froze'", "portable, frozen"),
        ("severity = {merge-marker = 'fatal'}", "error, warning, note"),
        ("[verify]\nextra = []", "Did you mean 'extras'"),
        ("ignore = [", "not valid TOML"),
    ],
)
def test_mistyped_setting(repo, settings, cause):
    repo.commit({"rescuelint.toml": settings})
    message = refusal(repo.run("check"))
    assert "rescuelint.toml" in message and cause in message
