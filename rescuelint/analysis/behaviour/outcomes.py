"""What a handler does with the exception that it caught."""

import ast
import re
from enum import IntEnum

from rescuelint.analysis.behaviour.exceptions import caught
from rescuelint.analysis.behaviour.flow import enclosing_handler
from rescuelint.analysis.behaviour.switches import by_default
from rescuelint.analysis.behaviour.uses import is_thrown_away
from rescuelint.analysis.behaviour.work import (
    ALARMS,
    QUIET,
    RELEASES,
    WARNS,
    does_nothing,
    is_placeholder,
    loudness,
)
from rescuelint.analysis.evaluate import evaluate, truth, truth_given
from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import callee, dotted, follow, is_local
from rescuelint.analysis.syntax import is_filler, last_name, walk, words, written

_EXITS = words("sys.exit exit quit os._exit os.abort")
_RAISERS = words("reraise raise_from raise_with_traceback raise_ fail abort")
_INVENTORS = words("now utcnow today time uuid4 zeros empty")
_NOT_FAILURES = words("KeyboardInterrupt SystemExit GeneratorExit CancelledError MemoryError")
_LEAVES = (ast.Return, ast.Continue, ast.Break)
_NEVER, _SOMETIMES, _ALWAYS = 0, 1, 2


class Outcome(IntEnum):
    """What becomes of a caught exception, from the quietest to the loudest."""

    DISCARDED = 0  # a pass, or a default in place of the result
    MENTIONED = 1  # the same, with a warning
    REPLACED = 2  # other work is done instead
    REPORTED = 3  # logged as an error, or handed to someone
    FILTERED = 4  # some are raised again
    RAISED = 5


def outcome_of(scope: Definition, handler: ast.ExceptHandler, block: ast.Try | ast.TryStar) -> Outcome:
    raises = _raises(scope, handler.body)
    if raises or _raises_later(scope, handler, block):
        return Outcome.FILTERED if raises == _SOMETIMES else Outcome.RAISED
    nodes = list(walk(item for item in handler.body if not _is_switched_off(scope, item)))
    talk = {
        node: level for node in nodes if (level := loudness(scope, node) or _helper_loudness(scope, node))
    }
    spoken = set(walk(talk))
    rest = [node for node in nodes if node not in spoken and not _is_leftover(handler, node)]
    level = max(talk.values(), default=0)
    if level == ALARMS or any(_hands_on(scope, handler, node) for node in rest):
        return Outcome.REPORTED
    if level == WARNS and any(map(is_failure_code, rest)):
        return Outcome.REPORTED
    if any(_is_alternative(scope, node) and not _is_made_up(scope, node, block) for node in rest):
        return Outcome.REPLACED
    return Outcome.MENTIONED if level == WARNS else Outcome.DISCARDED


def _hands_on(scope: Definition, handler: ast.ExceptHandler, node: ast.AST) -> bool:
    if written(node) == handler.name and not _is_leftover(handler, scope.parents[node]):
        return not is_thrown_away(scope, node) and not _is_shelved(scope, scope.statement_of(node))
    return last_name(node) in ("exc_info", "format_exc")


def _is_leftover(handler: ast.ExceptHandler, node: ast.AST) -> bool:
    """What the work had made so far, as in `error.partial.decode()`, which does not tell of the failure."""
    name = written(node.func if isinstance(node, ast.Call) else node)
    return name.split(".")[:2] in (
        [handler.name, "partial"],
        [handler.name, "output"],
        [handler.name, "stdout"],
    )


def _is_shelved(scope: Definition, statement: ast.AST) -> bool:
    """Whether an error is put in a private attribute, or a local list, that nothing looks at."""
    match statement:
        case ast.Assign([ast.Attribute(_, name)]) if name.startswith("_"):
            return not re.search(rf"\b{name}\b(?! *=[^=])", scope.module.text)
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"))) if is_local(scope, name):
            is_own = all(isinstance(binding.value, ast.List) for binding in scope.bindings[name])
            return is_own and all(last_name(scope.parents[use]) == "append" for use in scope.loads[name])
    return False


def _is_made_up(scope: Definition, node: ast.AST, block: ast.Try | ast.TryStar) -> bool:
    """A value such as `Config()` or `now()`, made from nothing, where the real one came from some input."""
    is_invented = isinstance(node, ast.Call) and not _takes_input(node) and _makes_value(node)
    if not (is_invented or _is_a_default(scope, node)):
        return False
    work = walk(block.body)
    return any(
        isinstance(item, ast.Subscript) or (isinstance(item, ast.Call) and _takes_input(item))
        for item in work
    )


def _is_a_default(scope: Definition, node: ast.AST) -> bool:
    """A copy or a fixed part of a constant, or what a helper with no work to do gives."""
    match node:
        case (
            ast.Subscript(table, ast.Constant())
            | ast.Call(ast.Attribute(table, "copy"), [])
            | ast.Call(
                ast.Name("dict" | "list" | "deepcopy") | ast.Attribute(_, "copy" | "deepcopy"), [table]
            )
        ):
            owner, value = follow(scope, table)
            return not owner.function and isinstance(value, ast.Dict | ast.List | ast.Tuple)
        case ast.Call(_, [], []) if helper := callee(scope, node):
            return not helper.receiver and does_nothing(helper, helper.node.body)
    return False


def _takes_input(call: ast.Call) -> bool:
    owner = [call.func.value] if isinstance(call.func, ast.Attribute) and not _makes_value(call) else []
    return any(isinstance(node, ast.Name) for node in walk([*call.args, *call.keywords, *owner]))


def _makes_value(call: ast.Call) -> bool:
    return last_name(call)[:1].isupper() or last_name(call) in _INVENTORS


def _helper_loudness(scope: Definition, node: ast.AST) -> int:
    """A helper that only logs, or does nothing at all, is as loud as its log lines."""
    helper = callee(scope, node) if isinstance(node, ast.Call) else None
    if helper is None:
        return 0
    body = [item for item in helper.node.body if not is_filler(item)]
    levels = [loudness(helper, item.value) if isinstance(item, ast.Expr) else 0 for item in body]
    return max(levels, default=QUIET) if all(levels) else 0


def _is_switched_off(scope: Definition, statement: ast.stmt) -> bool:
    return (
        isinstance(statement, ast.If) and not statement.orelse and _is_taken(scope, statement.test) is False
    )


def is_failure_code(node: ast.AST) -> bool:
    """As in `return False` or `return 1`."""
    match node:
        case ast.Return(ast.Constant(value)):
            return value is False or (bool(value) and value is not True)
    return False


def _is_alternative(scope: Definition, node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return (
            not is_placeholder(scope, node)
            and last_name(node) != "sleep"
            and not RELEASES.match(last_name(node))
        )
    if written(node) == "NotImplemented":
        return True  # Python then asks the other operand
    return isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef | ast.Subscript)


def _raises(scope: Definition, block: list[ast.stmt], depth: int = 0) -> int:
    """How surely a block raises."""
    so_far, at_most = _NEVER, _ALWAYS
    for statement in block:
        leaves = isinstance(statement, _LEAVES)
        match statement:
            case ast.Raise():
                return at_most
            case ast.Return(ast.Call() as call) | ast.Expr(ast.Call() as call):
                result = _call_raises(scope, call, depth)
            case ast.If(test, body, orelse) if (taken := _is_taken(scope, test)) is not None:
                branch = body if taken else orelse
                result = _raises(scope, branch, depth)
                leaves = bool(branch) and isinstance(branch[-1], _LEAVES)
            case ast.If(_, body, orelse):
                first, second = _raises(scope, body, depth), _raises(scope, orelse, depth)
                result = first if first == second else _SOMETIMES
                if result != _ALWAYS and any(isinstance(item, _LEAVES) for item in (*body, *orelse)):
                    at_most = _SOMETIMES
            case ast.With(_, body) | ast.Try(body):
                result = _raises(scope, body, depth)
            case _:
                result = _NEVER
        so_far = max(so_far, min(result, at_most))
        if so_far == _ALWAYS or leaves:
            break
    return so_far


def _is_taken(scope: Definition, test: ast.expr) -> bool | None:
    """Whether a branch is taken for an ordinary error, by a user who sets nothing."""
    match test:
        case ast.Call(ast.Attribute(_, "isEnabledFor")):
            return False
        case ast.Call(ast.Name("isinstance"), [subject, types]):
            kinds, handler = caught(scope, types), enclosing_handler(scope, test)
            is_one_of_all = (
                handler is not None
                and written(subject) == handler.name
                and any(kind.catches_all for kind in caught(scope, handler.type) - kinds)
            )
            if is_one_of_all or all(kind.name in _NOT_FAILURES for kind in kinds):
                return False
    return by_default(scope, test)


def _call_raises(scope: Definition, call: ast.Call, depth: int) -> int:
    if is_exit(scope, call):
        return _ALWAYS
    helper = callee(scope, call) if depth < 2 else None
    if helper:
        result = _raises(helper, helper.node.body, depth + 1)
        has_bare_raise = any(
            isinstance(item, ast.Raise) and not isinstance(item.exc, ast.Call) for item in helper.statements
        )
        return result if result == _ALWAYS or has_bare_raise else _NEVER
    return _ALWAYS if last_name(call) in _RAISERS else _NEVER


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
    later = [node for node in scope.statements if isinstance(node, ast.Raise) and node.lineno > block.lineno]
    noted = {written(item.targets[0]) for item in handler.body if isinstance(item, ast.Assign)} - {""}
    if any(
        name.startswith(f"{scope.receiver}.") and re.search(rf"raise {re.escape(name)}\b", scope.module.text)
        for name in noted
    ):
        return True  # another method raises it, as when a thread is joined
    for node in later:
        holder = scope.parents[node]
        if handler.name and any(written(part) in noted for part in walk([node])):
            return True  # the error itself was kept
        if noted and isinstance(holder, ast.If) and _raises_on_note(handler, holder, node):
            return True
    if noted and scope.node.body[-1] in later:
        return True
    leaves_on_success = any(
        isinstance(node, ast.Return | ast.Break) for node in walk([*block.body, *block.orelse])
    )
    loops = [loop for loop in scope.ancestors(block) if isinstance(loop, ast.For | ast.While)]
    holders = {scope.parents[block], *loops, *(scope.parents[loop] for loop in loops)}
    return leaves_on_success and any(scope.parents[node] in holders for node in later)


def _raises_on_note(handler: ast.ExceptHandler, guard: ast.If, statement: ast.Raise) -> bool:
    """As in `found = None` in the handler, and `if found is None: raise` after it."""
    notes = {
        written(item.targets[0]): evaluate(item.value)
        for item in handler.body
        if isinstance(item, ast.Assign)
    }
    return truth_given(guard.test, notes) is (statement in guard.body)
