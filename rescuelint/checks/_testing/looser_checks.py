"""Checks that let more through than they did."""

from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.names import dotted
from rescuelint.analysis.testing.claims import kind_of
from rescuelint.analysis.testing.differences import Kind, differences
from rescuelint.analysis.testing.doctests import Example, doctests, is_run
from rescuelint.analysis.testing.patches import Patch, new_patches
from rescuelint.checks import flag
from rescuelint.checks._testing.flagging import flag_difference, flag_example
from rescuelint.model import Finding

_FIX = "Restore the stricter check, and mend the code that it fails on."
_LOOSE_OPTIONS = ("+IGNORE_EXCEPTION_DETAIL", "+NUMBER", "+IGNORE_RESULT")


def findings(comparison: Comparison) -> Iterator[Finding]:
    for item in differences(comparison):
        if item.kind is Kind.WEAKENED:
            yield flag_difference(
                comparison, item, f"A check in {item.test.name} is looser: {item.detail}.", _FIX
            )
    for patch in filter(_disarms, new_patches(comparison)):
        message = f"`{patch.key}` is replaced, so the tests that use it no longer check what they say."
        yield flag(patch.scope, patch.node, message, _FIX)
    for old, new in doctests(comparison).kept:
        if is_elided(old, new) or any(
            option in new.options and option not in old.options for option in _LOOSE_OPTIONS
        ):
            blocks = is_run(comparison, old) and is_elided(old, new)
            yield flag_example(
                comparison, old, new, "A doctest now accepts more than one output.", _FIX, blocks=blocks
            )


def is_elided(old: Example, new: Example) -> bool:
    was_exact = bool(old.output) and "0x" not in old.output
    return was_exact and new.output.count("...") > old.output.count("...")


def _disarms(patch: Patch) -> bool:
    """Whether an assertion is replaced by anything but another assertion."""
    if kind_of(patch.target.name) in ("", "other") or patch.value is None:
        return False
    shim = patch.scope.module.top.by_name.get(dotted(patch.scope, patch.value).rpartition(".")[2])
    return "assert" not in (
        shim.source.partition("\n")[2] if shim else patch.scope.module.excerpt(patch.value).partition("=")[2]
    )
