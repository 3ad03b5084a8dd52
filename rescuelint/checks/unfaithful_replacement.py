from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.removals.mended import leaves_python_2
from rescuelint.analysis.removals.uses import listed_uses
from rescuelint.analysis.roles import Role
from rescuelint.analysis.traps.meanings import floored_divisions, shifts
from rescuelint.checks import flag
from rescuelint.model import Finding


def check(comparison: Comparison) -> Iterator[Finding]:
    yield from _replaced_names(comparison)
    yield from _shifted_meanings(comparison)


def _shifted_meanings(comparison: Comparison) -> Iterator[Finding]:
    """A port from Python 2 answers for the whole of a function; any other edit, for what it brings."""
    for pair in comparison.pairs:
        old, new = pair.old, pair.new
        if not (old and new and new.module.role is Role.SOURCE) or old.source == new.source:
            continue
        found = list(shifts(new))
        if found and not leaves_python_2(old, new):
            known = {shift.harm for shift in shifts(old)}
            found = [shift for shift in found if shift.harm not in known]
        for node, harm, fix in (*found, *floored_divisions(old, new)):
            yield flag(new, node, harm, fix, blocks=comparison.is_whole(new))


def _replaced_names(comparison: Comparison) -> Iterator[Finding]:
    pairs = [
        (pair.old, pair.new)
        for pair in comparison.touched
        if pair.old and any(use.removal.traps for use in listed_uses(pair.old))
    ]
    if not pairs:
        return
    from rescuelint.analysis.traps.search import sprung

    added = {pair.new for pair in comparison.touched if pair.new and not pair.old}
    reported = set()
    for old, new in pairs:
        for trap, swap in sprung(comparison, old, new, added):
            scope, node = swap.new
            if (trap.name, scope) not in reported:
                reported.add((trap.name, scope))
                # What makes up for it may lie outside the hunks. In a test, the harm shows by itself.
                is_certain = scope.module.role is Role.SOURCE and not comparison.change.hunks_only
                blocks = trap.severity == "error" and is_certain
                yield flag(
                    scope, node, trap.harm, trap.fix, before=old.module.excerpt(swap.old.node), blocks=blocks
                )
