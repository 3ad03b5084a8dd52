import ast
from collections import Counter
from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.graph import graph_of
from rescuelint.analysis.guards import is_guarded
from rescuelint.analysis.mended import family, mended
from rescuelint.analysis.module import Definition, Module
from rescuelint.analysis.removals import numbers, table
from rescuelint.analysis.removed_uses import Use, listed_uses
from rescuelint.analysis.replacements import Replacement, replacements
from rescuelint.analysis.roles import Role
from rescuelint.checks import flag
from rescuelint.model import Finding

_USUAL_TARGET = (3, 13)  # a rescue may leave later removals for another day
_MAX_FILES = 50  # a form in more files than this is the project's habit
_MAX_TWINS = 4  # for each place that was changed
_FAILURES = ("ImportError", "AttributeError", "TypeError")


def check(comparison: Comparison) -> Iterator[Finding]:
    fixes = {
        family(use.removal): use
        for use in reversed(mended(comparison))
        if use.scope.module.role is not Role.OTHER and comparison.counterpart(use.scope)
    }
    swaps = _telling(replacements(comparison))
    known_words = (
        {row.member or row.name.rpartition(".")[2] for row in table().rows if family(row) in fixes}
        if fixes
        else set()
    )
    project = comparison.after
    paths = project.snapshot.containing(known_words | {swap.word for swap, _ in swaps}, (".py",))
    reported = set()
    for path in paths:
        if any(word in project.text(path) for word in known_words) and (module := project.module(path)):
            for finding in _broken_twins(comparison, module, fixes):
                reported.add((path, finding.line))
                yield finding
    for swap, times in swaps:
        holders = (
            [
                path
                for path in paths
                if comparison.role(path) is Role.SOURCE and swap.word in project.text(path)
            ]
            if len(paths) <= 10 * _MAX_FILES
            else []
        )
        twins = _twins(comparison, swap, holders) if len(holders) <= _MAX_FILES else []
        for scope, node in twins if len(twins) <= _MAX_TWINS * times else ():
            if (place := (scope.module.path, node.lineno)) not in reported:
                reported.add(place)
                message = f"`{swap.was}` became `{swap.now}` at {swap.place}, and not here."
                yield flag(
                    scope, node, message, "Make the same change here, unless this use differs.", blocks=False
                )


def _telling(found: list[Replacement]) -> list[tuple[Replacement, int]]:
    times = Counter(swap.key for swap in found)
    distinct = {swap.key: swap for swap in reversed(found) if swap.is_telling or times[swap.key] > 1}
    return [(swap, times[key]) for key, swap in distinct.items()]


def _broken_twins(
    comparison: Comparison, module: Module, fixes: dict[tuple[str, ...], Use]
) -> Iterator[Finding]:
    uses = [use for scope in module.definitions for use in listed_uses(scope) if family(use.removal) in fixes]
    if not uses or module.role is Role.OTHER or graph_of(comparison.after).why_dead(module.path):
        return
    # An import that fails is shown at a use of what it brings, where there is one.
    used = {family(use.removal) for use in uses if use.imported}
    shown = (
        use for use in reversed(uses) if not (isinstance(use.node, ast.stmt) and family(use.removal) in used)
    )
    for use in {(use.scope, use.removal): use for use in shown}.values():
        removal, fixed = use.removal, fixes[family(use.removal)]
        if not _is_old(comparison, use):
            continue
        place = "{}:{}".format(*comparison.place(fixed.scope.module.path, fixed.line))
        why = f", which {removal.release} removed," if removal.version else ""
        message = f"The change replaced {fixed.removal.label} at {place}, and left {removal.label}{why} here."
        is_due = bool(removal.version) and not (
            removal.package == "python" and numbers(removal.version) > _USUAL_TARGET
        )
        blocks = is_due and module.role is Role.SOURCE and not comparison.change.hunks_only
        yield flag(
            use.scope,
            use.node,
            message,
            f"Use {removal.replacement or 'the same replacement'} here too.",
            blocks=blocks,
        )


def _is_old(comparison: Comparison, use: Use) -> bool:
    """A use that the change added is another rule's concern."""
    old = comparison.counterpart(use.scope)
    return old is not None and any(other.removal is use.removal for other in listed_uses(old))


def _twins(
    comparison: Comparison, swap: Replacement, paths: list[str]
) -> list[tuple[Definition, ast.expr | ast.stmt]]:
    project = comparison.after
    if swap.key.startswith(".") and any(f"def {swap.word}(" in project.text(path) for path in paths):
        return []  # the project's own classes have such a method too
    scopes = (scope for module in filter(None, map(project.module, paths)) for scope in module.definitions)
    twins = [
        (scope, node)
        for scope in scopes
        if swap.word in scope.source
        for node in scope.nodes
        if isinstance(node, ast.expr | ast.stmt) and swap.matches(scope, node)
        if not is_guarded(scope, node, _FAILURES, words=[swap.word])
    ]
    added = {file.path: file.lines.added for file in comparison.files if file.path in paths}
    if any(node.lineno in added.get(scope.module.path, ()) for scope, node in twins):
        return []  # the author still writes it
    return [(scope, node) for scope, node in twins if not graph_of(project).why_dead(scope.module.path)]
