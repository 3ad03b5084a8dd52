from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.checks._testing import edits_tests, may_patch
from rescuelint.model import Finding


def check(comparison: Comparison) -> Iterator[Finding]:
    if edits_tests(comparison) or may_patch(comparison):
        from rescuelint.checks._testing.substitutes import findings

        yield from findings(comparison)
