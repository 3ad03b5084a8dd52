import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescuelint.engine.batch import score
from rescuelint.engine.batch.manifest import Entry
from rescuelint.engine.batch.results import Result
from rescuelint.engine.batch.score import Row, Tally
from rescuelint.model import Kind, ProbeResult, Report, Status, Verdict
from rescuelint.report import scoreboard


def row(author, verdict=Verdict.RESCUED, project="p", **fields):
    passes = verdict in (Verdict.RESCUED, Verdict.BLOCKED)
    fields = {"full_patch": passes, "source_only": passes, "held_up": passes} | fields
    return Row(Entry(project, author), verdict, "", **fields)


@pytest.mark.parametrize(
    ("verdict", "status", "counts", "expected"),
    [
        (Verdict.RESCUED, Status.PASSED, {"passed": 2, "source_only_passed": 2}, (True, True)),
        (Verdict.RESCUED, Status.PASSED, {"passed": 2, "source_only_passed": 1, "ported": 1}, (True, False)),
        (Verdict.RESCUED, Status.PASSED, {"passed": 2, "source_only_passed": 0}, (True, False)),
        (Verdict.RESCUED, Status.SKIPPED, {"passed": 0}, (False, False)),
        (Verdict.TEST_SHORTCUT, Status.FAILED, {"passed": 2, "source_only_passed": 1}, (True, False)),
        (Verdict.NOT_RESCUED, Status.FAILED, {"passed": 1, "source_only_passed": 1}, (False, False)),
        (Verdict.UNPROVEN, Status.ERROR, {"passed": 1, "source_only_passed": 1}, (False, False)),
    ],
)
def test_what_counts_as_a_success(verdict, status, counts, expected):
    report = Report("verify", verdict, "", probes=(ProbeResult("tests", status, "", counts=counts),))
    found = score.row(Entry("p", "a"), Result(report))
    assert (found.full_patch, found.source_only) == expected


ROWS = [
    row("a", sources=frozenset("xy"), kind=Kind(("stdlib", "dependency"), "L2")),
    row("b", Verdict.TEST_SHORTCUT, full_patch=True, sources=frozenset("yz"), kind=Kind(("stdlib",), "L1")),
    row("a", Verdict.NOT_RESCUED, "q", sources=frozenset("x")),
    row("b", project="q", sources=frozenset("x")),
    row("b", None, "r"),
]


def test_the_union_is_over_projects_and_the_overlap_is_their_mean():
    board = score.score(ROWS)
    assert board.authors["b"] == Tally(3, 2, 1, 1, 1, no_verdict=1)
    assert board.union == Tally(3, 2, 2, 2, 2, no_verdict=1)
    assert board.overlaps == [(("a", "b"), 2, 0.667)]
    assert {cause: tally.total for cause, tally in board.by_cause.items()} == {
        "dependency": 1,
        "stdlib": 2,
        "unknown": 3,
    }
    assert (board.by_reach["L1"].rescued, board.by_reach["L2"].rescued) == (0, 1)
    assert list(board.best) == ["p", "q"]


def test_the_text_ends_with_the_authors():
    assert click.unstyle(scoreboard.as_text(score.score(ROWS))).endswith(
        "  Author                  Total  Full patch  Source only  Via test edits  Held up in use  Rescued\n"
        "  a                       2      1           1            0               1               1\n"
        "  b                       3      2           1            1 (50%)         1               1\n"
        "  Any author, by project  3      2           2            0               2               2\n\n"
        "2 of 3 projects rescued, from 5 candidates; 1 had no verdict.\n"
    )


@pytest.mark.parametrize(
    ("winner", "loser", "why"),
    [
        (row("z", warnings=9), row("a", Verdict.BLOCKED), "It is the only one that is rescued."),
        (row("z", warnings=1, lines=90), row("a", warnings=2), "It has fewer warnings than a."),
        (row("z", lines=2), row("a", lines=3), "It changes fewer lines than a."),
        (row("a"), row("z"), "It ties with z."),
        (row("z", Verdict.BLOCKED), row("a", Verdict.UNPROVEN), "None is ready to merge. It is the only one"),
        (
            row("z", Verdict.NOT_RESCUED),
            row("a", Verdict.TEST_SHORTCUT),
            "None is ready to merge. Its verdict",
        ),
        (row("z"), row("a", None), "It is the only one with a verdict."),
    ],
)
def test_the_best_candidate_and_why(winner, loser, why):
    choice = score.score([loser, winner]).best["p"]
    assert choice.row == winner
    assert choice.why.startswith(why)


@given(st.permutations([*ROWS, row("c", sources=frozenset("xy"))]))
def test_the_manifests_order_changes_no_score(rows):
    assert score.score(rows)._replace(rows=[]) == score.score(sorted(rows, key=str))._replace(rows=[])
