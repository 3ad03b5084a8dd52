"""Every way to catch an exception, reduced to one fact: which types, over which work, with what outcome."""

import ast
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property

from rescuelint.analysis.behaviour.bodies import Body, Step, bodies
from rescuelint.analysis.behaviour.exceptions import ErrorType, builtin, caught
from rescuelint.analysis.behaviour.switches import by_default
from rescuelint.analysis.behaviour.work import (
    ALARMS,
    WARNS,
    call_name,
    is_conversion,
    is_placeholder,
    loudness,
)
from rescuelint.analysis.comparison import Comparison, shared
from rescuelint.analysis.evaluate import truth
from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import callee, dotted, follow, symbol
from rescuelint.analysis.spelling import canonical
from rescuelint.analysis.syntax import TRIES, last_name, walk, written

_EVERYTHING = frozenset({builtin("BaseException")})
_SUPPRESSORS = ("suppress", "ignored", "ignoring", "ignore_errors", "ignore_exceptions")
_EXITS = ("sys.exit", "exit", "quit", "os._exit", "os.abort")
_RAISERS = ("reraise", "raise_from", "raise_with_traceback", "raise_", "fail", "abort")


class Outcome(IntEnum):
    """What becomes of a caught exception, from the quietest to the loudest."""

    DISCARDED = 0  # a pass, or a default in place of the result
    MENTIONED = 1  # the same, with a warning
    REPLACED = 2  # other work is done instead
    REPORTED = 3  # logged as an error, or handed to someone
    FILTERED = 4  # some are raised again
    RAISED = 5


class Catch:
    def __init__(
        self,
        step: Step,
        node: ast.AST,
        types: frozenset[ErrorType],
        protected: list[ast.stmt],
        outcome: Outcome,
    ) -> None:
        self.step = step
        self.scope = step.scope
        self.node = node  # the clause
        self.types = types
        self.protected = protected
        self.outcome = outcome
        self.handler: list[ast.stmt] = node.body if isinstance(node, ast.ExceptHandler) else []

    @property
    def catches_all(self) -> bool:
        return any(item.catches_all for item in self.types)

    def covers(self, kind: ErrorType) -> bool:
        return any(item.covers(kind) for item in self.types)

    @cached_property
    def inside(self) -> frozenset[ast.AST]:
        return frozenset(walk(self.protected))

    @cached_property
    def work(self) -> frozenset[str]:
        return frozenset(name for node in self.inside for name in operations(self.scope, node))

    @cached_property
    def response(self) -> str:
        return ";".join(canonical(self.scope, item, anonymous=True) for item in self.handler)

    def guards(self, step: Step) -> bool:
        return any(outer.node in self.inside for outer in (step, *step.via))


def operations(scope: Definition, node: ast.AST) -> Iterator[str]:
    """A name for what can fail in one node, which stays the same when its variables are renamed."""
    match node:
        case ast.Call() if not loudness(scope, node) and last_name(node) not in ("isinstance", "super"):
            yield call_name(scope, node)
        case ast.Subscript(value, _, ast.Load() | ast.Del()):
            yield f"{last_name(value)}[]"
        case ast.BinOp(_, ast.Div() | ast.FloorDiv()):
            yield "/"
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            yield from (f"import {alias.asname or alias.name}" for alias in aliases)
        case ast.Raise() | ast.Assert():
            yield type(node).__name__.lower()


def catches(body: Body) -> list[Catch]:
    return [catch for step in body.steps for catch in _catches(step)]


@shared
def all_catches(comparison: Comparison) -> dict[Body, list[Catch]]:
    found = bodies(comparison)
    return {body: catches(body) for body in (*found.olds, *found.news)}


def unprotected_work(body: Body, shields: list[Catch]) -> set[str]:
    """The operations whose errors none of these handlers sees."""
    shielded = {node for catch in shields for node in catch.inside}
    entries = {step.scope: step.via for step in body.steps}
    return {
        name
        for scope, via in entries.items()
        if not any(outer.node in shielded for outer in via)
        for node in scope.nodes
        if node not in shielded
        for name in operations(scope, node)
    }


def _catches(step: Step) -> Iterator[Catch]:
    scope, node = step.scope, step.node
    if isinstance(node, TRIES):
        for handler in node.handlers:
            types = caught(scope, handler.type)
            yield Catch(step, handler, types, node.body, _outcome(scope, handler, node))
        exits = [item for item in node.finalbody if isinstance(item, ast.Return | ast.Break | ast.Continue)]
        if exits:
            yield Catch(step, exits[0], _EVERYTHING, node.body, Outcome.DISCARDED)
    elif isinstance(node, ast.With | ast.AsyncWith):
        for item in node.items:
            for types, outcome in _absorbed_by(*follow(scope, item.context_expr)):
                yield Catch(step, item.context_expr, types, node.body, outcome)
    elif scope.function and node in scope.function.decorator_list:
        for types, outcome in _absorbed_by(scope, node):
            yield Catch(step, node, types, scope.function.body, outcome)


def _absorbed_by(scope: Definition, wrapper: ast.expr) -> Iterator[tuple[frozenset[ErrorType], Outcome]]:
    """What a context manager or a decorator catches on behalf of the code that it wraps."""
    function, given = (wrapper.func, wrapper.args) if isinstance(wrapper, ast.Call) else (wrapper, [])
    found = symbol(scope, function)
    if given and found.name.rpartition(".")[2].strip("_") in _SUPPRESSORS:
        yield caught(scope, ast.Tuple(given)), Outcome.DISCARDED
    elif (helper := found.definition) and helper.is_class:
        leave = helper.by_name.get("__exit__")
        if leave and isinstance(last := leave.node.body[-1], ast.Return) and last.value and truth(last.value):
            yield _EVERYTHING, Outcome.DISCARDED
    elif helper and helper.function:
        for block in (
            node for node in helper.statements if isinstance(node, TRIES) and _runs_wrapped(helper, node)
        ):
            for handler in block.handlers:
                is_given = given and written(handler.type) in helper.parameters
                types = caught(scope, ast.Tuple(given)) if is_given else caught(helper, handler.type)
                yield types, _outcome(helper, handler, block)


def _runs_wrapped(helper: Definition, block: ast.Try | ast.TryStar) -> bool:
    parameters = {node.arg for node in helper.nodes if isinstance(node, ast.arg)}
    return any(
        isinstance(node, ast.Yield) or (isinstance(node, ast.Call) and written(node.func) in parameters)
        for node in walk(block.body)
    )


def _outcome(scope: Definition, handler: ast.ExceptHandler, block: ast.Try | ast.TryStar) -> Outcome:
    raises = _raises(scope, handler.body)
    if raises or _raises_later(scope, handler, block):
        return Outcome.FILTERED if raises == _SOMETIMES else Outcome.RAISED
    nodes = list(walk(item for item in handler.body if not _is_switched_off(scope, item)))
    talk = {
        node: level for node in nodes if (level := loudness(scope, node) or _helper_loudness(scope, node))
    }
    spoken = set(walk(talk))
    rest = [node for node in nodes if node not in spoken]
    level = max(talk.values(), default=0)
    is_handed_on = any(
        written(node) == handler.name or last_name(node) in ("exc_info", "format_exc") for node in rest
    )
    if level == ALARMS or is_handed_on or (level == WARNS and any(map(_is_failure_code, rest))):
        return Outcome.REPORTED
    if any(_is_alternative(scope, node) for node in rest):
        return Outcome.REPLACED
    return Outcome.MENTIONED if level == WARNS else Outcome.DISCARDED


def _helper_loudness(scope: Definition, node: ast.AST) -> int:
    """A helper that only logs, or does nothing at all, is as loud as its log lines."""
    helper = callee(scope, node) if isinstance(node, ast.Call) else None
    if helper and all(isinstance(item, ast.Expr | ast.Pass) for item in helper.node.body):
        levels = [
            loudness(helper, item.value)
            for item in helper.node.body
            if isinstance(item, ast.Expr) and isinstance(item.value, ast.Call)
        ]
        return max(levels, default=1) if all(levels) else 0
    return 0


def _is_switched_off(scope: Definition, statement: ast.stmt) -> bool:
    return (
        isinstance(statement, ast.If) and not statement.orelse and by_default(scope, statement.test) is False
    )


def _is_failure_code(node: ast.AST) -> bool:
    match node:
        case ast.Return(ast.Constant(value)):
            return value is False or (bool(value) and value is not True)
    return False


def _is_alternative(scope: Definition, node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return not is_placeholder(scope, node) and last_name(node) != "sleep"
    return isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef | ast.Subscript)


_SOMETIMES, _ALWAYS = 1, 2


def _raises(scope: Definition, block: list[ast.stmt], depth: int = 0) -> int:
    sometimes = 0
    for statement in block:
        match statement:
            case ast.Raise():
                return _ALWAYS if sometimes >= 0 else _SOMETIMES
            case ast.Return(ast.Call() as call) | ast.Expr(ast.Call() as call):
                result = _call_raises(scope, call, depth)
            case ast.If(test, body, orelse):
                taken = by_default(scope, test)
                both = [
                    _raises(scope, branch, depth)
                    for branch, on in ((body, True), (orelse, False))
                    if taken in (on, None)
                ]
                result = _ALWAYS if min(both) == _ALWAYS else min(max(both), _SOMETIMES)
                if taken is not None and isinstance(
                    (body if taken else [None, *orelse])[-1], ast.Return | ast.Continue
                ):
                    return result or sometimes
            case ast.With(_, body) | ast.Try(body):
                result = _raises(scope, body, depth)
            case _:
                result = 0
        if result == _ALWAYS or isinstance(statement, ast.Return | ast.Continue | ast.Break):
            return result or sometimes
        sometimes = sometimes or result
    return sometimes


def _call_raises(scope: Definition, call: ast.Call, depth: int) -> int:
    if is_exit(scope, call):
        return _ALWAYS
    helper = callee(scope, call) if depth < 2 else None
    if helper:
        result = _raises(helper, helper.node.body, depth + 1)
        has_bare_raise = any(
            isinstance(item, ast.Raise) and not isinstance(item.exc, ast.Call) for item in helper.statements
        )
        return result if result == _ALWAYS or has_bare_raise else 0
    return _ALWAYS if last_name(call) in _RAISERS else 0


def is_exit(scope: Definition, call: ast.Call) -> bool:
    """Whether a call ends the program as a failure."""
    if last_name(call) == "error" and "parser" in written(call.func).lower():
        return True
    is_named = last_name(call) in ("exit", "_exit", "quit", "abort") and dotted(scope, call.func) in _EXITS
    return is_named and bool(call.args) and truth(call.args[0]) is not False


def _raises_later(scope: Definition, handler: ast.ExceptHandler, block: ast.Try | ast.TryStar) -> bool:
    """A retry loop or a chain of attempts, which raises once it has run out."""
    if any(isinstance(node, ast.Return) for node in walk(handler.body)):
        return False
    kept = {
        written(target) for node in handler.body if isinstance(node, ast.Assign) for target in node.targets
    }
    later = [node for node in scope.statements if isinstance(node, ast.Raise) and node.lineno > block.lineno]
    if handler.name and any(written(part) in kept for part in walk(later) if isinstance(part, ast.Name)):
        return True
    leaves_on_success = any(
        isinstance(node, ast.Return | ast.Break) for node in walk([*block.body, *block.orelse])
    )
    holders = {
        scope.parents[block],
        *(
            scope.parents.get(loop)
            for loop in scope.ancestors(block)
            if isinstance(loop, ast.For | ast.While)
        ),
    }
    return leaves_on_success and any(scope.parents[node] in holders for node in later)


def only_converts(catch: Catch) -> bool:
    calls = [node for node in catch.inside if isinstance(node, ast.Call)]
    return bool(calls) and all(map(is_conversion, calls))
