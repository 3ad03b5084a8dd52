from dataclasses import replace

from rescuelint.model import ProbeResult, Report, Status, Verdict
from rescuelint.report import render
from tests.support.reports import DROPPED, ORDINARY


def lines(**fields):
    return render(Report("check", Verdict.BLOCKED, "No.", **fields), "github").splitlines()


def test_a_finding_is_an_annotation_at_its_line():
    finding = replace(DROPPED, path="a,b:c%.py", message="100%\nlost", fix="Undo.")
    assert lines(findings=(finding,)) == [
        "::error file=a%2Cb%3Ac%25.py,line=52,title=dropped-exception-path::100%25%0Alost%0AUndo.",
        "blocked: No.",
    ]


def test_probes_and_unexamined_files_are_annotated_and_skips_are_not():
    text = render(ORDINARY, "github")
    assert "::error file=README.md,line=12,title=probe/examples::NameError" in text
    assert "::warning file=store/fetch.py,line=52,title=probe/coverage::" in text
    assert "::warning file=store/speedups.c,title=not examined::" in text
    assert "line=30" not in text
    assert text.endswith("only some probes ran.\n")


def test_a_probe_that_failed_at_no_line_is_still_an_error():
    probe = ProbeResult("install", Status.FAILED, "no wheel")
    assert lines(probes=(probe,))[0] == "::error title=probe/install::no wheel"


def test_it_says_when_github_will_hide_some():
    assert "GitHub shows 10 of these 11 errors; this log has all." in lines(findings=(DROPPED,) * 11)
    assert len(lines(findings=(DROPPED,) * 10)) == 11
