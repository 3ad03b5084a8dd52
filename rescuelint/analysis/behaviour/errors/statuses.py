"""Statuses that a change no longer checks, or no longer gives."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from rescuelint.analysis.behaviour.bodies import Body, Edit, Step
from rescuelint.analysis.behaviour.errors.exceptions import ErrorType, caught
from rescuelint.analysis.behaviour.errors.outcomes import is_failure_code
from rescuelint.analysis.behaviour.errors.raises import Loss
from rescuelint.analysis.behaviour.processes.children import children
from rescuelint.analysis.behaviour.work import call_name, is_placeholder, is_talk
from rescuelint.analysis.evaluate import evaluate
from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import dotted
from rescuelint.analysis.syntax import keyword, last_name, walk, written

_STATUS = re.compile(r"status(_code)?|returncode|ok|getcode|exit_?code|retcode|rc|success|flag|ier")
_CHECKERS = {"raise_for_status": "The response's status", "check_returncode": "The exit status"}
_UNCHECKED_REQUESTS = {f"{client}.{verb}" for client in ("requests", "httpx") for verb in ("get", "post")}
_CHECKS_ALL = re.compile(r"hooks.*raise_for_status|raise_for_status=True")  # for a whole session
_JOB_CHECKS = {"exception", "add_done_callback", "wrap_future", "gather"}
_REQUESTS = {"get", "post", "put", "delete", "patch", "head", "request", "send", "run", "getresponse"}


def lost_status_checks(edit: Edit) -> Iterator[tuple[Step, str]]:
    old, new = edit
    before, after = _status_checks(old), _status_checks(new)
    is_still_requested = (
        all(_REQUESTS & body.call_names.keys() for body in edit)
        and not {"urlopen", "check_output", "check_call"} & edit.gained_calls.keys()
    )
    if is_still_requested and len(after) < len(before) and not any(child.checks for child in children(new)):
        kept = {last_name(step.node) for step, _ in after}
        lost = [item for item in before if last_name(item[0].node) in _CHECKERS]
        if kept <= _CHECKERS.keys() and not _CHECKS_ALL.search(new.definition.module.text):
            yield from lost[len(after) :]
        if not any(map(_STATUS.fullmatch, new.words)) and not after:
            yield from ((step, "The status") for step, _ in before if _gives_up(step))
    ran = [child for child in children(old) if child.checks and keyword(child.call, "check")]
    runs = children(new)
    if ran and runs and not after and not any(child.checks or child.keeps_status for child in runs):
        yield ran[0].step, "The command's exit status"
    fetches = [call for step, call in new.calls if dotted(step.scope, call.func) in _UNCHECKED_REQUESTS]
    if "urlopen" in edit.lost_calls and fetches and not after and not any(map(_STATUS.fullmatch, new.words)):
        yield _first(old, "urlopen"), "The response's status, on which urlopen raised,"
    if "submit" in new.call_names and "result" in edit.lost_calls and not _JOB_CHECKS & new.call_names.keys():
        yield _first(old, "result"), "The job's outcome"


def unread_status(loss: Loss) -> str:
    """The status that a lost raise depended on, where the function no longer looks at it at all."""
    old, scope = loss.old, loss.old.scope
    if loss.new or not old.condition or old.step.via:
        return ""
    for node in walk([old.condition[0]]):
        is_status = _STATUS.fullmatch(last_name(node)) and _is_answer(scope, written(node).partition(".")[0])
        if is_status and last_name(node) not in loss.edit.new.words:
            return written(node)
    return ""


def _is_answer(scope: Definition, name: str) -> bool:
    """Whether a variable holds what the function got back, and not what its caller chose."""
    return (
        name in scope.bindings
        and name != scope.receiver
        and not (name in scope.parameters and _STATUS.fullmatch(name))
    )


def _gives_up(check: Step) -> bool:
    """As in `if reply.status != 200: return None`."""
    match check.node:
        case ast.If(_, [*_, ast.Return(value)]):
            return not check.via and is_placeholder(check.scope, value)
    return False


def _first(body: Body, name: str) -> Step:
    return next(step for step, call in body.calls if call_name(step.scope, call) == name)


def _status_checks(body: Body) -> list[tuple[Step, str]]:
    found = []
    for step in (step for step in body.steps if not step.switch):
        if isinstance(step.node, ast.Call) and last_name(step.node) in _CHECKERS:
            found.append((step, _CHECKERS[last_name(step.node)]))
        elif isinstance(step.node, ast.If) and all(
            is_talk(step.scope, item) for item in (*step.node.body, *step.node.orelse)
        ):
            continue  # it only logs
        elif isinstance(step.node, ast.If | ast.Assert):
            found += [(step, "")] * any(_STATUS.fullmatch(last_name(node)) for node in walk([step.node.test]))
    return found


def failures_made_successes(edit: Edit) -> Iterator[tuple[ast.Return, ast.Return]]:
    """A handler's `return False` or `return 1` that became `return True` or `return 0`."""
    old, new = edit.definitions
    before = _handler_results(old)
    for types, now in _handler_results(new).items():
        was = before.get(types)
        if was and was.value and now.value and is_failure_code(was):
            failure, result = evaluate(was.value), evaluate(now.value)
            if (failure is False and result is True) or (
                type(failure) is type(result) is int and result == 0
            ):
                yield was, now


def _handler_results(scope: Definition) -> dict[frozenset[ErrorType], ast.Return]:
    """What each handler returns; those that catch the same types as another are left out."""
    handlers = [node for node in scope.nodes if isinstance(node, ast.ExceptHandler)]
    counts = Counter(caught(scope, handler.type) for handler in handlers)
    return {
        types: last
        for handler in handlers
        if isinstance(last := handler.body[-1], ast.Return)
        and counts[types := caught(scope, handler.type)] == 1
    }
