from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.checks._testing import edits_settings
from rescuelint.model import Finding


def check(comparison: Comparison) -> Iterator[Finding]:
    if edits_settings(comparison):
        from rescuelint.checks._testing.settings import findings

        yield from findings(comparison)
