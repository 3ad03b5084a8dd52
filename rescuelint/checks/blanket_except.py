import ast
from collections.abc import Iterator

from rescuelint.analysis.behaviour.bodies import bodies
from rescuelint.analysis.behaviour.exceptions import describe
from rescuelint.analysis.behaviour.handler_history import History, histories, is_import_probe
from rescuelint.analysis.behaviour.handlers import Outcome
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.evaluate import truth
from rescuelint.analysis.module import Definition
from rescuelint.checks import flag, listing, worst_per_line
from rescuelint.model import Finding

_FIX = "Catch only the errors that you expect, or raise again after handling."


def check(comparison: Comparison) -> Iterator[Finding]:
    changed = {body.definition for body in bodies(comparison).news}
    yield from worst_per_line(
        finding
        for history in histories(comparison)
        if history.catch.catches_all and (finding := _judge(history, history.catch.scope in changed))
    )
    for definition in changed:
        old = comparison.counterpart(definition)
        if (last := _absorbs_everything(definition)) and not (old and _absorbs_everything(old)):
            message = "__exit__ now returns true, which discards every exception raised in the `with` block."
            yield flag(
                definition, last, message, "Return False, or true only for the errors that you expect."
            )


def _judge(history: History, is_in_change: bool) -> Finding | None:
    catch, exposed = history.catch, history.exposed
    if catch.outcome is Outcome.FILTERED or not (is_in_change or exposed):
        return None
    blanket = next(
        (old for old in history.earlier if old.catches_all and old.outcome < Outcome.FILTERED), None
    )
    previous = blanket or next(iter(history.earlier), None)
    if blanket is None and previous and previous.outcome < Outcome.FILTERED:
        message = f"This handler caught {describe(previous.types)}; now it catches everything, bugs included."
    elif blanket is None:
        source = f"Errors from {listing(exposed)} used to reach the caller; now" if exposed else "Here"
        message = f"{source} every exception is caught, bugs included, and none is raised again."
    elif exposed:
        message = (
            f"This catch-all was stretched over {listing(exposed)}, whose errors used to reach the caller."
        )
    elif not all(map(blanket.covers, catch.types)):
        message = "This catch-all now also catches Ctrl-C and SystemExit."
    elif blanket.outcome is Outcome.REPORTED and catch.outcome is Outcome.DISCARDED:
        message = "This catch-all used to report what it caught; now it says nothing."
    else:
        return None
    place = catch.step if is_in_change else catch.step.site
    before = previous.scope.module.excerpt(previous.node) if previous else ""
    return flag(
        place.scope,
        catch.node if is_in_change else place.node,
        message,
        _FIX,
        before=before,
        blocks=_blocks(history),
    )


def _blocks(history: History) -> bool:
    catch = history.catch
    hides_old_errors = bool(history.exposed or history.earlier)
    if catch.outcome is Outcome.REPORTED or catch.scope.name == "__del__":
        return False
    return hides_old_errors or not (catch.outcome is Outcome.MENTIONED or is_import_probe(catch))


def _absorbs_everything(definition: Definition) -> ast.stmt | None:
    if definition.name not in ("__exit__", "__aexit__"):
        return None
    last = definition.node.body[-1]
    decides = sum(isinstance(item, ast.Return | ast.Raise) for item in definition.statements) > 1
    return last if isinstance(last, ast.Return) and last.value and truth(last.value) and not decides else None
