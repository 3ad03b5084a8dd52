import re
from dataclasses import replace

import pytest

from rescuelint.report import gfm, markdown, render
from tests.support.reports import DROPPED, ORDINARY


def test_the_verdict_comes_first_and_nothing_is_cut_needlessly():
    text = render(ORDINARY, "markdown")
    assert text.splitlines()[0].endswith("rescuelint: broken-in-use")
    assert "| tests | passed | 12 passed |  |\n| examples | **failed** |" in text
    assert "```diff\n- raise CorruptPayload(url)\n" in text
    for said in (
        "partial",
        "left unfixed",
        "speedups.c",
        "no FTP",
        "sizes are in bytes",
        "settings were edited",
    ):
        assert said in text
    assert "Left out" not in text


@pytest.mark.parametrize("limit", [markdown.COMMENT_BYTES, markdown.SUMMARY_BYTES])
def test_it_is_cut_to_fit_with_a_true_count(limit):
    findings = (ORDINARY.findings[0], *[replace(DROPPED, message="é" * 500)] * 1500)
    text = markdown.render(replace(ORDINARY, findings=findings), limit)
    assert limit - 3000 < len(text.encode()) <= limit
    left_out = int(re.search(r"Left out to fit: (\d+) findings", text)[1])
    assert text.count("`dropped-exception-path`") + left_out == len(findings)
    assert text.count("```") % 2 == 0


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("It used to raise (twice), didn't it?", "It used to raise (twice), didn't it?"),
        ("Call `a + b` or load(), as io.py:3 does.", "Call `a + b` or `load()`, as `io.py:3` does."),
        ("Thanks @octocat, see #1 and GH-2.", "Thanks `@octocat`, see `#1` and `GH-2`."),
        ("3.13 is new", "3.13 is new"),
    ],
)
def test_prose_stays_readable(sentence, expected):
    assert gfm.prose(sentence) == expected
