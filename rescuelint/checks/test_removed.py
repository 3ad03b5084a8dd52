from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.checks._testing import edits_tests
from rescuelint.model import Finding


def check(comparison: Comparison) -> Iterator[Finding]:
    if edits_tests(comparison):
        from rescuelint.checks._testing.removals import findings

        yield from findings(comparison)
