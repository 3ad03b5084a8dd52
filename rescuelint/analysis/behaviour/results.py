"""Calls whose result used to go somewhere, and now goes nowhere."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from rescuelint.analysis.behaviour.bodies import Body, Edit, Step, bodies
from rescuelint.analysis.behaviour.children import children
from rescuelint.analysis.behaviour.returns import CALLED_FOR_EFFECT, gives_value
from rescuelint.analysis.behaviour.uses import is_used
from rescuelint.analysis.behaviour.work import call_name, is_generator
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import callee, dotted
from rescuelint.analysis.syntax import TRIES, last_name, words, written

_PURE_FUNCTIONS = words("sorted reversed map filter zip")
_PURE_METHODS = words("strip lstrip rstrip upper")
_LIBRARY_COROUTINES = words("asyncio.sleep asyncio.wait asyncio.wait_for")


class Discard(NamedTuple):
    scope: Definition
    call: ast.Call
    was: Step  # the call whose result was used


def discarded(edit: Edit) -> Iterator[Discard]:
    old, new = edit
    commands = {child.call for child in children(new)}  # subprocess-history-loss knows these better
    for step, call in new.calls:
        if step.via or call in commands or _is_consumed(step):
            continue
        name = call_name(step.scope, call)
        before = [item for item, node in old.calls if not item.via and call_name(item.scope, node) == name]
        after = [item for item, node in new.calls if call_name(item.scope, node) == name]
        used = [item for item in before if _is_consumed(item) and not _was_only_run(item, step)]
        still_used = sum(map(_is_consumed, after))
        is_lost = still_used < len(used) and len(after) - still_used > len(before) - len(used)
        if is_lost and gives_value(step.scope, call) and not _is_read_another_way(step, call, old):
            yield Discard(step.scope, call, used[0])


def _is_consumed(step: Step) -> bool:
    """A helper's result counts only if its caller takes it."""
    if isinstance(step.scope.parents.get(step.node), ast.Return):
        return step.scope.name not in CALLED_FOR_EFFECT and (not step.via or _is_consumed(step.via[-1]))
    return is_used(step.scope, step.node)


def _was_only_run(old: Step, new: Step) -> bool:
    """Whether the old use was another way to do what the new code does, or gave a value only by its form."""
    was, now = (step.scope.parents.get(step.node) for step in (old, new))
    if isinstance(now, ast.Await | ast.YieldFrom) and isinstance(was, ast.Yield):
        return not is_used(old.scope, was)
    is_delegated = isinstance(now, ast.YieldFrom) and not isinstance(was, ast.YieldFrom | ast.Await)
    return is_delegated or isinstance(was, ast.Lambda)


def _is_read_another_way(step: Step, call: ast.Call, old: Body) -> bool:
    """As in `process.wait()`, followed by `process.returncode`, or a call that now works in place."""
    owner = written(call.func).rpartition(".")[0]
    later = (
        node for node in step.scope.nodes if isinstance(node, ast.Attribute) and node.lineno > call.lineno
    )
    asked = [node.attr for node in later if owner and written(node.value) == owner]
    is_inspected = any(name not in old.words or name == "is_set" for name in asked)
    return is_inspected or any(item.arg in ("inplace", "out", "check") for item in call.keywords)


def discarded_in_new_code(comparison: Comparison) -> Iterator[Discard]:
    """A new path makes a call, with the same keywords, whose result every old path returned."""
    found = bodies(comparison)
    earlier = {pair.new: pair.old for pair in comparison.modules}
    edited = {edit.new for edit in found.edits}
    for body in found.news:
        module = earlier[body.definition.module]
        if module is None or body in edited:
            continue
        for step, call in body.calls:
            if len(call.keywords) < 2 or _is_consumed(step) or not gives_value(step.scope, call):
                continue
            shape = _shape(call)
            scopes = (scope for scope in module.definitions if shape[0] in scope.source)
            twins = [Step(scope, item) for scope in scopes for item in scope.calls if _shape(item) == shape]
            if twins and all(isinstance(twin.scope.parents[twin.node], ast.Return) for twin in twins):
                yield Discard(step.scope, call, twins[0])


def _shape(call: ast.Call) -> tuple[str, set[str | None]]:
    return last_name(call).rpartition("_")[2], {item.arg for item in call.keywords}


def idle_calls(edit: Edit) -> Iterator[tuple[ast.Call, bool]]:
    """New bare calls that have no effect, each with whether it is a coroutine's."""
    new = edit.new.definition
    for statement in new.statements:
        if not (isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call)):
            continue
        if not edit.is_added(statement):
            continue
        if _is_coroutine(new, call) or _was_awaited(edit, call):
            yield call, True
        elif _is_pure(new, call) and not any(
            isinstance(outer, (*TRIES, ast.With)) for outer in new.ancestors(call)
        ):
            yield call, False  # under a handler, it may be there to see whether it raises


def _is_coroutine(scope: Definition, call: ast.Call) -> bool:
    helper = callee(scope, call)
    if helper is None:
        return dotted(scope, call.func) in _LIBRARY_COROUTINES
    is_wrapped = not set(helper.decorators) <= {"staticmethod", "classmethod"}
    return isinstance(helper.node, ast.AsyncFunctionDef) and not is_wrapped and not is_generator(helper)


def _was_awaited(edit: Edit, call: ast.Call) -> bool:
    """Whether the very same call, to a library, used to be waited for."""
    old, new = edit.definitions
    if not isinstance(new.node, ast.AsyncFunctionDef) or callee(new, call):
        return False
    twins = [item for item in old.calls if written(item.func) == written(call.func)]
    return bool(twins) and all(isinstance(old.parents[item], ast.YieldFrom) for item in twins)


def _is_pure(scope: Definition, call: ast.Call) -> bool:
    if isinstance(call.func, ast.Attribute):
        return call.func.attr in _PURE_METHODS and not call.args and not callee(scope, call)
    return dotted(scope, call.func) in _PURE_FUNCTIONS
