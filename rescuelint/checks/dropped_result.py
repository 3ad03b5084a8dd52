import ast
from collections.abc import Iterator

from rescuelint.analysis.behaviour.bodies import Body, Edit, Step, bodies
from rescuelint.analysis.behaviour.children import children
from rescuelint.analysis.behaviour.flow import falls_through
from rescuelint.analysis.behaviour.uses import is_used
from rescuelint.analysis.behaviour.work import call_name, does_nothing, loudness
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.module import Definition, Module
from rescuelint.analysis.names import callee
from rescuelint.analysis.syntax import last_name, walk, written
from rescuelint.checks import flag, flag_loss
from rescuelint.model import Finding

_GIVE_NOTHING = {
    "append",
    "extend",
    "sort",
    "clear",
    "close",
    "flush",
    "seek",
}
_GIVE_NOTHING |= {
    "__init__",
    "__setattr__",
    "__setitem__",
    "__delitem__",
    "__delattr__",
    "setattr",
    "exit",
    "reverse",
}
_CALLED_FOR_EFFECT = {
    "__init__",
    "__setattr__",
    "__setitem__",
    "__delitem__",
    "__delattr__",
    "__del__",
    "__set__",
}


def check(comparison: Comparison) -> Iterator[Finding]:
    found = bodies(comparison)
    for edit in found.edits:
        yield from list(_discarded(edit)) or _no_longer_returned(comparison, edit)
    earlier = {pair.new: pair.old for pair in comparison.modules}
    for new in set(found.news) - {edit.new for edit in found.edits}:
        if module := earlier[new.definition.module]:
            yield from _discarded_in_new_code(new, module)


def _gives_value(scope: Definition, call: ast.Call) -> bool:
    if last_name(call) in _GIVE_NOTHING or loudness(scope, call):
        return False
    helper = callee(scope, call)
    return helper is None or helper.name == "__init__" or bool(_results(helper)) or _is_generator(helper)


def _is_consumed(step: Step) -> bool:
    """A helper's result counts only if its caller takes it."""
    is_returned = isinstance(step.scope.parents.get(step.node), ast.Return)
    if is_returned and step.scope.name in _CALLED_FOR_EFFECT:
        return False
    return is_used(step.scope, step.node) and not (
        is_returned and step.via and not _is_consumed(step.via[-1])
    )


def _discarded(edit: Edit) -> Iterator[Finding]:
    old, new = edit
    commands = {child.call for child in children(new)}  # subprocess-history-loss knows these better
    for step, call in new.calls:
        if step.via or call in commands or _is_consumed(step):
            continue
        name = call_name(step.scope, call)
        before = [item for item, node in old.calls if call_name(item.scope, node) == name and not item.via]
        after = [item for item, node in new.calls if call_name(item.scope, node) == name]
        used = [item for item in before if _is_consumed(item)]
        is_lost = sum(map(_is_consumed, after)) < len(used) and sum(
            not _is_consumed(item) for item in after
        ) > len(before) - len(used)
        if is_lost and _gives_value(step.scope, call) and not _is_read_another_way(step, call, old):
            yield _finding(step, call, used[0])


def _is_read_another_way(step: Step, call: ast.Call, old: Body) -> bool:
    """As in `process.wait()`, followed by `process.returncode`, or a call that now works in place."""
    owner = written(call.func).rpartition(".")[0]
    later = (
        node for node in step.scope.nodes if isinstance(node, ast.Attribute) and node.lineno > call.lineno
    )
    is_inspected = any(written(node.value) == owner and node.attr not in old.words for node in later if owner)
    return is_inspected or any(item.arg in ("inplace", "out", "check") for item in call.keywords)


def _discarded_in_new_code(new: Body, old: Module) -> Iterator[Finding]:
    """A new path makes a call, with the same keywords, whose result every old path returned."""
    for step, call in new.calls:
        if len(call.keywords) < 2 or _is_consumed(step) or not _gives_value(step.scope, call):
            continue
        shape = _shape(call)
        scopes = (scope for scope in old.definitions if shape[0] in scope.source)
        twins = [Step(scope, item) for scope in scopes for item in scope.calls if _shape(item) == shape]
        if twins and all(isinstance(twin.scope.parents[twin.node], ast.Return) for twin in twins):
            yield _finding(step, call, twins[0])


def _shape(call: ast.Call) -> tuple[str, set[str | None]]:
    return last_name(call).rpartition("_")[2], {item.arg for item in call.keywords}


def _finding(step: Step, call: ast.Call, was: Step) -> Finding:
    statement = was.scope.statement_of(was.node)
    role = "returned" if isinstance(statement, ast.Return) else "acted on"
    message = f"The result of `{last_name(call)}` used to be {role}; now it is discarded."
    return flag(
        step.scope, call, message, "Use the result as before.", before=was.scope.module.excerpt(statement)
    )


def _no_longer_returned(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    old, new = edit.old.definition, edit.new.definition
    if not (old.function and new.function) or new.name in _CALLED_FOR_EFFECT or not comparison.is_whole(new):
        return
    had = [
        item
        for item in _results(old)
        if not isinstance(item.value, ast.Call) or _gives_value(old, item.value)
    ]
    has = _results(new)
    if (
        not had
        or _is_generator(new)
        or does_nothing(new, new.node.body)
        or any(last_name(call) == "exit" for call in new.calls)
    ):
        return
    is_open = falls_through(new.node.body) or any(
        isinstance(item, ast.Return) and item not in has for item in new.statements
    )
    if not has and is_open and _is_wanted(comparison, new):
        message = f"`{new.name}` used to return a value; now its callers get None."
        yield flag_loss(comparison, old, had[-1], message, "Return it again.")
    elif (
        len(has) < len(_results(old))
        and falls_through(new.node.body)
        and not falls_through(old.node.body)
        and not isinstance(new.node.body[-1], ast.Expr | ast.Match)
    ):
        message = f"`{new.name}` always returned a value; now one path ends without, and gives None."
        yield flag_loss(comparison, old, had[-1], message, "Return a value on every path.", blocks=False)


def _is_wanted(comparison: Comparison, function: Definition) -> bool:
    """A private function's result matters only while some caller takes it."""
    if not function.is_private:
        return True
    scopes = (
        scope
        for module in comparison.after.modules_mentioning({function.name})
        for scope in module.definitions
    )
    return any(
        last_name(call) == function.name and is_used(scope, call)
        for scope in scopes
        if function.name in scope.source
        for call in scope.calls
    )


def _results(function: Definition) -> list[ast.Return]:
    returns = (
        node for node in walk(function.node.body, into_definitions=False) if isinstance(node, ast.Return)
    )
    return [
        item
        for item in returns
        if item.value and not (isinstance(item.value, ast.Constant) and item.value.value is None)
    ]


def _is_generator(function: Definition) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in function.nodes)
