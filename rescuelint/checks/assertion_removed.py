from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.checks._testing import edits_tests
from rescuelint.model import Finding, Unexamined


def check(comparison: Comparison) -> Iterator[Finding | Unexamined]:
    if edits_tests(comparison):
        from rescuelint.checks._testing.lost_checks import findings

        yield from findings(comparison)
