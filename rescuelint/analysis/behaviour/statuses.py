"""Checks of a status that a change dropped, and calls that it told not to raise."""

import ast
import re
from collections.abc import Iterator

from rescuelint.analysis.behaviour.bodies import Body, Edit, Step
from rescuelint.analysis.behaviour.children import children
from rescuelint.analysis.behaviour.switches import default_value
from rescuelint.analysis.behaviour.work import call_name
from rescuelint.analysis.evaluate import UNKNOWN
from rescuelint.analysis.syntax import keyword, last_name, walk

_STATUS = re.compile(r"status(_code)?|returncode|ok|getcode|exitcode|exit_code")
_CHECKERS = {"raise_for_status": "The response's status", "check_returncode": "The exit status"}
_REQUESTS = {"get", "post", "put", "delete", "patch", "head", "request", "send", "run", "getresponse"}
# A keyword, the values with which a call stops raising, and whether that deserves to block.
_LENIENT: dict[str, tuple[tuple[object, ...], bool]] = {
    "ignore_errors": ((True,), True),
    "verify": ((False,), True),
    "check_hostname": ((False,), True),
    "validate": ((False,), True),
    "raise_on_error": ((False,), True),
    "errors": (("ignore", "coerce"), False),
    "on_bad_lines": (("skip",), False),
    "missing_ok": ((True,), False),
}


def lost_status_checks(edit: Edit) -> Iterator[tuple[Step, str]]:
    old, new = edit
    before, after = _status_checks(old), _status_checks(new)
    is_still_requested = bool(_REQUESTS & old.call_names.keys() & new.call_names.keys())
    if is_still_requested and len(after) < len(before) and not any(child.checks for child in children(new)):
        kept = {last_name(step.node) for step, _ in after}
        lost = [item for item in before if last_name(item[0].node) in _CHECKERS]
        yield from lost[len(after) :] if kept <= _CHECKERS.keys() else ()
    ran = [child for child in children(old) if child.checks and keyword(child.call, "check")]
    runs = children(new)
    if ran and runs and not after and not any(child.checks or child.keeps_status for child in runs):
        yield ran[0].step, "The command's exit status"


def _status_checks(body: Body) -> list[tuple[Step, str]]:
    found = []
    for step in (step for step in body.steps if not step.switch):
        if isinstance(step.node, ast.Call) and last_name(step.node) in _CHECKERS:
            found.append((step, _CHECKERS[last_name(step.node)]))
        elif isinstance(step.node, ast.If | ast.Assert):
            found += [(step, "")] * any(_STATUS.fullmatch(last_name(node)) for node in walk([step.node.test]))
    return found


def loosened_calls(edit: Edit) -> Iterator[tuple[Step, Step, str, bool]]:
    """The old call, the new one, its new setting, and whether that deserves to block."""
    for step, call in edit.new.calls:
        for item in call.keywords:
            values, blocks = _LENIENT.get(item.arg or "", ((), False))
            if not (item.arg and values) or (value := default_value(step.scope, item.value)) not in values:
                continue
            name = call_name(step.scope, call)
            olds = [(old, node) for old, node in edit.old.calls if call_name(old.scope, node) == name]
            if olds and not step.via and all(_was_strict(old, node, item.arg, values) for old, node in olds):
                yield olds[0][0], step, f"{item.arg}={value!r}", blocks


def _was_strict(step: Step, call: ast.Call, name: str, lenient: tuple[object, ...]) -> bool:
    given = keyword(call, name)
    if given is None:
        return not any(isinstance(item, ast.Constant) and item.value in lenient for item in call.args)
    return default_value(step.scope, given) not in (*lenient, UNKNOWN)
