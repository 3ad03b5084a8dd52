from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.model import Finding


def check(comparison: Comparison) -> Iterator[Finding]:
    if comparison.settings.tests == "frozen":
        from rescuelint.checks._testing.edits import findings

        yield from findings(comparison)
