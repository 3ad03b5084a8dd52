"""What api-break and stale-reference say of a patch that has no checkout."""

import pytest

from rescuelint.change.patchfile import read_commits
from rescuelint.change.sparse import from_hunks
from rescuelint.engine.check import check
from rescuelint.settings import Settings


def warnings(section, lines, path="app/shapes.py"):
    old, new = (sum(not line.startswith(sign) for line in lines) for sign in "+-")
    patch = f"--- a/{path}\n+++ b/{path}\n@@ -20,{old} +20,{new} @@ {section}\n" + "\n".join(lines) + "\n"
    findings = check(from_hunks(read_commits(patch), "a patch"), Settings()).findings
    ours = [item for item in findings if item.rule in ("api-break", "stale-reference")]
    assert all(item.severity == "warning" for item in ours)
    return {item.rule for item in ours}


AREA = ["-def area(side):", "-    return side * side", " def edge(side):"]
SCALE = [
    "-    def _scale(self):",
    "-        return 2",
    "     def size(self):",
    "         return self._scale()",
]


@pytest.mark.parametrize(
    ("section", "lines", "expected"),
    [
        ("", [*AREA, "     return 4 * side"], {"api-break"}),
        ("", [*AREA, "     return area(side)"], {"api-break", "stale-reference"}),
        ("", ["+from app._sums import area", *AREA, "     return area(side)"], set()),
        ("", ["+from app._sums import *", *AREA, "     return area(side)"], set()),
        ("", ["-import math", " def edge(side):", "     return math.pi * side"], {"stale-reference"}),
        ("", ["-from io import open", " def read(path):", "     return open(path).read()"], set()),
        ("", ["-def edge(side, unit):", "+def edge(side):", "     return 4 * side"], {"api-break"}),
        ("class Square:", SCALE, {"stale-reference"}),
        ("", ["-class Square:", "+class Square(Scaled):", *SCALE], set()),
    ],
)
def test_what_the_hunks_show(section, lines, expected):
    assert warnings(section, lines) == expected


def test_a_private_module_offers_nothing():
    assert warnings("", [*AREA, "     return 4 * side"], "app/_shapes.py") == set()
