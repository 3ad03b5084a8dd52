"""Relates each handler after a change to the one that it continues, and to the work that it newly covers."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from rescuelint.analysis.behaviour.bodies import Body, bodies
from rescuelint.analysis.behaviour.handlers import Catch, Outcome, all_catches, unprotected_work
from rescuelint.analysis.comparison import Comparison, shared
from rescuelint.analysis.syntax import last_name, walk


class History(NamedTuple):
    catch: Catch
    old: Body | None  # the definition as it was
    new: Body
    earlier: list[Catch]  # the handlers over the same work before, the likeliest first
    exposed: frozenset[str]  # work that it covers, and whose errors used to escape


@shared
def histories(comparison: Comparison) -> list[History]:
    """One for each handler that lets some error pass. A helper's handler comes once for each caller, too."""
    found, catches = bodies(comparison), all_catches(comparison)
    olds = {edit.new: edit.old for edit in found.edits}
    by_work: dict[frozenset[str], list[Catch]] = {}
    for catch in (catch for body in found.olds for catch in catches[body]):
        by_work.setdefault(catch.work, []).append(catch)
    return [history for new in found.news for history in _histories(olds.get(new), new, catches, by_work)]


def _histories(
    old: Body | None, new: Body, catches: dict[Body, list[Catch]], by_work: dict[frozenset[str], list[Catch]]
) -> Iterator[History]:
    before = catches[old] if old else []
    for catch in catches[new]:
        if catch.outcome is Outcome.RAISED:
            continue
        work = _work(catch, new)
        earlier = [item for item in before if old and _work(item, old) & work]
        if not earlier:  # the work was ported, and the handler stayed
            earlier = [item for item in before if _is_left_over(item, catches[new], catch)]
        earlier.sort(key=lambda item: (item.response != catch.response, item.types != catch.types))
        shields = [item for item in before if item.outcome is not Outcome.RAISED and _overlaps(item, catch)]
        exposed = work & unprotected_work(old, shields) if old else frozenset()
        if exposed and earlier:  # the same call may stand both inside the handler and outside it
            exposed -= frozenset().union(*(_work(item, old) for item in shields if old))
        if not earlier and not exposed:
            earlier = [
                item for item in by_work.get(catch.work, ()) if item.types == catch.types
            ]  # it moved here
        yield History(catch, old, new, earlier, frozenset(exposed))


def _work(catch: Catch, body: Body) -> frozenset[str]:
    """With the work of the helpers that are written out inside it."""
    helpers = {
        step.scope for step in body.steps if step.via and step.scope is not catch.scope and catch.guards(step)
    }
    handed = {
        last_name(node)
        for outer in catch.step.via[-1:]
        if not catch.work.isdisjoint(catch.scope.parameters)  # the helper calls what it is given
        for argument in getattr(outer.node, "args", ())
        for node in (walk([argument]) if isinstance(argument, ast.Lambda) else [argument])
    }
    return (catch.work | handed - {""}).union(*(unprotected_work(Body(helper), []) for helper in helpers))


def _overlaps(old: Catch, new: Catch) -> bool:
    return any(map(old.covers, new.types)) or any(map(new.covers, old.types)) or old.response == new.response


def _is_left_over(old: Catch, news: list[Catch], new: Catch) -> bool:
    if any(
        other is not new and other.work and other.work == old.work and other.types == old.types
        for other in news
    ):
        return False
    return old.types == new.types or old.response == new.response or old.outcome == new.outcome


def is_import_probe(catch: Catch) -> bool:
    return any(isinstance(item, ast.Import | ast.ImportFrom) for item in catch.protected) and all(
        isinstance(item, ast.Import | ast.ImportFrom | ast.Assign) for item in catch.protected
    )
