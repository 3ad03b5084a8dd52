import ast
import re
from collections.abc import Iterator

from rescuelint.analysis.behaviour.bodies import Body, Edit, bodies, spelling
from rescuelint.analysis.behaviour.exceptions import ErrorType, describe
from rescuelint.analysis.behaviour.handler_history import History, histories, is_import_probe
from rescuelint.analysis.behaviour.handlers import Catch, Outcome, only_converts
from rescuelint.analysis.behaviour.statuses import loosened_calls, lost_status_checks
from rescuelint.analysis.behaviour.work import is_placeholder
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.syntax import last_name, walk, written
from rescuelint.checks import flag, flag_loss, listing, worst_per_line
from rescuelint.model import Finding

_SIGNALS = {"KeyboardInterrupt", "GeneratorExit", "CancelledError", "Empty", "Full", "BlockingIOError"}
_SIGNALS |= {"StopAsyncIteration", "InterruptedError", "BrokenPipeError", "FileExistsError"}
_BUGS = {"TypeError", "AttributeError", "NameError", "AssertionError", "RuntimeError"}
_MISSING = {"AttributeError", "NameError", "ImportError", "ModuleNotFoundError"}
# These answer "not there" without raising, so a handler that takes their place changes nothing.
_TOLERANT = {
    "get",
    "getattr",
    "hasattr",
    "find",
    "pop",
    "find_loader",
    "find_module",
    "has_key",
    "setdefault",
    "next",
}
_TOLERANT |= {
    "get_event_loop",
    "LooseVersion",
    "parse_version",
    "getstatusoutput",
    "getoutput",
    "system",
    "popen",
    "call",
}


def check(comparison: Comparison) -> Iterator[Finding]:
    changed = {body.definition for body in bodies(comparison).news}
    yield from worst_per_line(
        finding
        for history in histories(comparison)
        if not history.catch.catches_all and (finding := _judge(history, history.catch.scope in changed))
    )
    for edit in bodies(comparison).edits:
        yield from _statuses(comparison, edit)


def _judge(history: History, is_in_change: bool) -> Finding | None:
    catch = history.catch
    if catch.outcome not in (Outcome.DISCARDED, Outcome.MENTIONED, Outcome.REPORTED) or _is_probe(catch):
        return None
    absorbing = [old for old in history.earlier if old.outcome is not Outcome.RAISED]
    types = {item for item in catch.types if not _is_signal(item, catch)}
    fresh = {item for item in types if not any(old.covers(item) for old in absorbing)}
    judgement = _changed_handler(history, absorbing, fresh) if absorbing else _new_handler(history, types)
    if not (types and judgement and (is_in_change or history.exposed)):
        return None
    message, blocks = judgement
    place = catch.step if is_in_change else catch.step.site
    before = history.earlier[0].scope.module.excerpt(history.earlier[0].node) if history.earlier else ""
    fix = "Fix what raises it, or let the error reach the caller."
    blocks = blocks and catch.outcome is not Outcome.REPORTED
    return flag(
        place.scope, catch.node if is_in_change else place.node, message, fix, before=before, blocks=blocks
    )


def _changed_handler(
    history: History, earlier: list[Catch], fresh: set[ErrorType]
) -> tuple[str, bool] | None:
    catch, old = history.catch, earlier[0]
    is_widened = all(map(catch.covers, old.types)) or old.response != catch.response
    is_bug = any(item.name in _BUGS for item in fresh)
    if fresh and is_widened and (old.work == catch.work or is_bug):
        message = f"This handler now also discards {describe(fresh)}, which used to reach the caller."
        return message, any(item.is_builtin for item in fresh) and old.work == catch.work
    if fresh:
        return None  # the work was ported, and raises other types now
    if history.exposed - _TOLERANT and catch.outcome is not Outcome.REPORTED:
        return (
            f"This handler was stretched over {listing(history.exposed)}, and discards its errors too.",
            False,
        )
    if all(item.outcome >= Outcome.REPORTED for item in earlier) and catch.outcome is Outcome.DISCARDED:
        was = "raise some again" if old.outcome is Outcome.FILTERED else "report it"
        is_subtype = not any(catch.covers(item) for item in old.types)  # `if errno == ENOENT`, respelled
        return (
            None
            if is_subtype
            else (f"This handler used to {was}; now it discards every {describe(catch.types)}.", True)
        )
    return None


def _new_handler(history: History, types: set[ErrorType]) -> tuple[str, bool] | None:
    catch, old = history.catch, history.old
    if old and not history.earlier and _was_tolerant(old, history.new):
        return None
    if is_import_probe(catch):
        return _optional_import(history)
    if history.exposed or history.earlier or (old and _replaces_work(history, old)):
        source = f" from {listing(history.exposed)}" if history.exposed else ""
        is_retry = any(last_name(node) == "sleep" for node in walk(catch.handler))
        return (
            f"{describe(types)}{source} used to reach the caller; now the code carries on without it.",
            not is_retry,
        )
    bugs = {item for item in types if item.name in _BUGS}
    if (
        bugs
        and catch.outcome is Outcome.DISCARDED
        and catch.work
        and all(isinstance(i, ast.Pass) for i in catch.handler)
    ):
        return f"{describe(bugs)} usually means a bug, and is discarded here.", False
    return None


def _is_signal(kind: ErrorType, catch: Catch) -> bool:
    """An exception that carries news, and no failure."""
    is_generator = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in catch.scope.nodes)
    return kind.name in _SIGNALS or (kind.name == "StopIteration" and is_generator)


def _is_probe(catch: Catch) -> bool:
    """A test for what this Python has, or for text against bytes."""
    names = {item.name for item in catch.types}
    if names <= {"AttributeError", "TypeError", "NameError"} and only_converts(catch):
        return True
    if not names <= _MISSING or is_import_probe(catch):
        return False
    values = [item.value for item in catch.handler if isinstance(item, ast.Assign | ast.Return)]
    if any(written(value).count(".") or (not catch.scope.function and written(value)) for value in values):
        return True  # the same thing under its other name
    return names == {"NameError"} or (not catch.work and not catch.scope.function)


def _was_tolerant(old: Body, new: Body) -> bool:
    """Whether the old code looked before it leapt, where the new code tries."""
    for step in old.steps:
        is_gone = isinstance(step.node, ast.If) and not new.spellings[spelling(step.scope, step.node)]
        if is_gone and not any(isinstance(item, ast.Raise) for item in walk([step.node])):
            return True
    had, has = (sum(isinstance(node, ast.IfExp) for node in body.definition.nodes) for body in (old, new))
    return had > has or bool(_TOLERANT & (old.call_names - new.call_names).keys())


def _replaces_work(history: History, old: Body) -> bool:
    """Whether the protected code gives a value, or takes the place of a call, that used to be unprotected."""
    lost = [
        step.node
        for step in old.steps
        if (text := spelling(step.scope, step.node)) and not history.new.spellings[text]
    ]
    roles = {_role(node) for node in lost if any(isinstance(inner, ast.Call) for inner in walk([node]))}
    sites = [
        history.catch.step.site.scope.statement_of(history.catch.step.site.node),
        *history.catch.protected,
    ]
    return any(_role(node) in roles for node in sites if _role(node))


def _role(statement: ast.AST) -> str:
    if isinstance(statement, ast.Assign):
        return written(statement.targets[0])
    return type(statement).__name__ if isinstance(statement, ast.Return | ast.Expr) else ""


def _optional_import(history: History) -> tuple[str, bool] | None:
    catch = history.catch
    names = [name.removeprefix("import ") for name in history.exposed if name.startswith("import ")]
    flags = [written(item.targets[0]) for item in catch.handler if isinstance(item, ast.Assign)]
    values = [item.value for item in catch.handler if isinstance(item, ast.Assign)]
    if not names or not all(
        is_placeholder(catch.scope, value) and not isinstance(value, ast.Lambda) for value in values
    ):
        return None
    tested = "|".join(map(re.escape, filter(None, flags)))
    if tested and re.search(rf"\b(if|and|or|not|assert) \(?({tested})\b(?![.(])", catch.scope.module.text):
        return None  # it is optional now; stubbed-code judges what happens without it
    return f"A failed import of {names[0]} is now discarded, so the code that uses it fails later.", True


def _statuses(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    for step, what in lost_status_checks(edit):
        message = f"{what} is no longer checked, so a failure passes for success."
        yield flag_loss(comparison, step.site.scope, step.site.node, message, "Check it again.")
    for old, new, setting, blocks in loosened_calls(edit):
        message = f"This call used to raise on failure; with {setting} it carries on."
        before = old.scope.module.excerpt(old.node)
        yield flag(
            new.scope, new.node, message, "Let the error reach the caller.", before=before, blocks=blocks
        )
