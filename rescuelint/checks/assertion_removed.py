from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.testing.differences import Kind, differences
from rescuelint.analysis.testing.doctests import doctests, is_run
from rescuelint.analysis.testing.flow import MAX_STEPS
from rescuelint.analysis.testing.suite import running
from rescuelint.checks._testing import flag_difference, flag_example
from rescuelint.model import Finding, Unexamined

_FIX = "Restore the check, and mend the code that it fails on."


def check(comparison: Comparison) -> Iterator[Finding | Unexamined]:
    for lost in differences(comparison):
        if lost.kind is Kind.REMOVED:
            reason = f", along with `{lost.detail}` in the source" if lost.detail else ""
            message = f"{lost.test.name} no longer makes this check{reason}."
            yield flag_difference(
                comparison, lost, message, _FIX if lost.blocks else "Confirm that it is not needed."
            )
    for old, new in doctests(comparison).kept:
        if old.output and not new.output and "+SKIP" not in new.options and is_run(comparison, old):
            yield flag_example(
                comparison, old, new, "A doctest no longer shows its output.", _FIX, blocks=True
            )
    for versions, before, after in running(comparison):
        if before.is_partial or after.is_partial:
            reason = f"{versions.new.name} runs more than {MAX_STEPS:,} statements, past the limit"
            yield Unexamined(versions.new.module.path, reason)
