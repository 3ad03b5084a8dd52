from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.checks._testing import edits_test_data, edits_tests
from rescuelint.model import Finding


def check(comparison: Comparison) -> Iterator[Finding]:
    if edits_tests(comparison) or edits_test_data(comparison):
        from rescuelint.checks._testing.new_values import findings

        yield from findings(comparison)
