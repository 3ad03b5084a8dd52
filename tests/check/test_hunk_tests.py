"""What the rules about tests say of a patch that has no checkout: they block only on what it proves."""

import pytest

from rescuelint.change.patchfile import read_commits
from rescuelint.change.sparse import from_hunks
from rescuelint.engine.check import check
from rescuelint.settings import Settings

ONE = ["def test_one():", "    assert parse('1') == 1"]
TWO = ["def test_two():", "    assert words('a b') == ['a', 'b']"]
REST = [" def test_rest():", "     value = other()", "     assert value"]


def hunk(path, lines):
    old, new = (sum(not line.startswith(sign) for line in lines) for sign in "+-")
    return f"--- a/{path}\n+++ b/{path}\n@@ -20,{old} +20,{new} @@\n" + "\n".join(lines) + "\n"


def found(patch):
    findings = check(from_hunks(read_commits(patch), "a patch"), Settings()).findings
    return [f"{finding.severity}[{finding.rule}]" for finding in findings]


@pytest.mark.parametrize(
    ("condition", "severity"),
    [
        ("WIN", "warning"),
        ("not HAS_SED", "warning"),
        ("sys.version_info >= (3, 12)", "error"),
        ("True", "error"),
    ],
)
def test_a_skip_on_a_name_that_is_out_of_sight_only_warns(condition, severity):
    patch = hunk("tests/test_app.py", [f"+@pytest.mark.skipif({condition}, reason='no')", *REST])
    assert found(patch) == [f"{severity}[test-skipped]"]


def test_a_lost_test_only_warns_where_its_neighbours_move_to_a_file_that_is_partly_unseen():
    deletion = hunk("tests/test_app.py", [*(f"-{line}" for line in ONE + TWO), *REST])
    arrival = hunk("tests/test_words.py", [*(f"+{line}" for line in TWO), *REST])
    assert found(deletion) == ["error[test-removed]"] * 2
    assert found(deletion + arrival) == ["warning[test-removed]"]
