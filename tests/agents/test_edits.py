"""Codex's patch format."""

import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescuelint.agents.codex_patch import sections
from rescuelint.model import InputError
from tests.support.agents import patch

TEXT = "def a():\n    return 1\n\ndef b():\n    return 1\n"


def applied(text, *body):
    (section,) = sections(patch("*** Update File: f.py", *body))
    return section.applied_to(text)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (["-    return 1", "+    return 2"], TEXT.replace("1", "2", 1)),
        (["@@ def b():", "-    return 1", "+    return 2"], TEXT[:-2] + "2\n"),
        (["@@", "-    return 1", "+    return 2", "*** End of File"], TEXT[:-2] + "2\n"),
        (["@@", "-return 1 ", "+    return 2"], TEXT.replace("1", "2", 1)),
        (["@@", "     return 1", "", "-def b():", "+def c():"], TEXT.replace("b()", "c()")),
        (["@@", " return 1", "+x"], TEXT.replace("1\n", "1\nx\n", 1)),
        (["@@ def a():", "+x", "@@", "+y"], TEXT + "x\ny\n"),
        (["@@", " def b():", "-    return 1", "+    pass", ""], TEXT.removesuffix("return 1\n") + "pass\n"),
        (["@@", "-def\u00a0a():", "+def c():"], TEXT.replace("a()", "c()")),
        (["@@", "-def c():"], None),
        (["@@", "-def b():", "@@", "-def a():"], None),
    ],
)
def test_an_update_lands_where_codex_puts_it(body, expected):
    assert applied(TEXT, *body) == expected


@given(st.lists(st.integers(0, 30), unique=True, min_size=1), st.lists(st.integers(0, 30), unique=True))
def test_any_diff_gives_its_new_side(old, new):
    old, new = (["first", *map(str, side)] for side in (old, new))
    hunks = list(difflib.unified_diff(old, new, lineterm=""))[2:]
    body = ["@@" if line.startswith("@@") else line for line in hunks]
    assert applied("\n".join(old) + "\n", *body) == "\n".join(new) + "\n"


@given(
    st.lists(st.sampled_from(["@@", "@@ x", "+x", "-x", " x", "", "*** End of File", "*** Move to: g", "?"]))
)
def test_no_patch_crashes_the_reader(body):
    assert isinstance(applied("x\nx\n", *body), str | None)


def test_a_cut_off_patch_is_named():
    with pytest.raises(InputError, match="End Patch"):
        sections("*** Begin Patch\n*** Delete File: f.py\n")
