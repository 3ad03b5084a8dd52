"""Functions and blocks that keep their header and lose their work."""

import ast
from collections.abc import Iterator
from itertools import takewhile

from rescuelint.analysis.behaviour.bodies import Edit, bodies, spelling
from rescuelint.analysis.behaviour.stubs.constants import is_settled
from rescuelint.analysis.behaviour.swaps import turnover
from rescuelint.analysis.behaviour.work import (
    does_nothing,
    is_bridge,
    is_placeholder,
    is_real_work,
    is_talk,
    real_calls,
    work_names,
)
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.module import Binding, Definition
from rescuelint.analysis.names import callee, symbol
from rescuelint.analysis.syntax import FUNCTIONS, is_filler, last_name, written


def is_hollowed(comparison: Comparison, edit: Edit) -> bool:
    """Whether a function that did real work now does none."""
    old, new = edit.definitions
    if not (new.function and old.function and comparison.is_whole(new)):
        return False
    if not only_refuses(new) and (not does_nothing(new, new.node.body) or _only_checked(old)):
        return False
    if any("abstract" in name or "overload" in name for name in new.decorators):
        return False
    did_work = is_real_work(old, old.node.body) and not does_nothing(old, old.node.body)
    return did_work and not _only_bridged(old) and not _went_elsewhere(comparison, edit)


def disabling_decorators(edit: Edit) -> Iterator[ast.expr]:
    """A new decorator that can put a function which does nothing in the real one's place."""
    old, new = edit.definitions
    for name, node in zip(new.decorators, getattr(new.node, "decorator_list", ()), strict=True):
        maker = symbol(new, node).definition if name not in old.decorators else None
        if maker is None or not maker.function:
            continue
        inner = (item for item in maker.statements if isinstance(item, FUNCTIONS))
        idle = {
            item.name for item in inner if does_nothing(maker, item.body) and not real_calls(maker, item.body)
        }
        for value in (item.value for item in maker.node.body if isinstance(item, ast.Return)):
            if written(value) in idle or (
                isinstance(value, ast.Lambda) and isinstance(value.body, ast.Constant)
            ):
                yield node


def replaced_by_constants(edit: Edit) -> Iterator[tuple[Definition, ast.AST]]:
    """A function whose name now means a lambda that does nothing, or a property that became a literal."""
    old, new = edit.definitions
    for name, function in old.by_name.items():
        match new.bindings.get(name):
            case [Binding(node, _, ast.expr() as value)] if (
                function.function and len(old.bindings[name]) == 1
            ):
                is_set_later = f".{name} = " in new.module.text
                is_stub = isinstance(value, ast.Lambda) or (
                    "property" in function.decorators and not is_set_later
                )
                did_work = real_calls(function, function.node.body) and not _only_bridged(function)
                if is_stub and is_placeholder(new, value) and did_work and not is_bridge(name):
                    yield function, node


def only_refuses(function: Definition) -> bool:
    first = next((item for item in function.node.body if not is_filler(item)), None)
    return isinstance(first, ast.Raise) and last_name(first.exc) == "NotImplementedError"


def _only_checked(old: Definition) -> bool:
    """The loss of a function's checks is dropped-exception-path's to report."""

    def is_check(item: ast.stmt) -> bool:
        return isinstance(item, ast.If) and isinstance(item.body[0], ast.Raise) and not item.orelse

    return does_nothing(old, [item for item in old.node.body if not is_check(item)])


def _only_bridged(old: Definition) -> bool:
    """Whether, on Python 3, it only gave a known answer, or passed its caller's work through."""
    match [item for item in old.node.body if not is_filler(item)]:
        case [ast.Return(ast.expr() as value)] | [ast.Assign(_, value), ast.Return(ast.Name())] if is_settled(
            old, value
        ):
            return True
        case [ast.FunctionDef(body=inner), ast.Return()]:
            calls = [written(call.func) for call in real_calls(old, inner)]
            is_straight = not any(
                isinstance(item, ast.Raise | ast.Try | ast.With | ast.For | ast.While | ast.If)
                for item in old.statements
            )
            if is_straight and len(calls) == 1 and calls[0] in old.parameters:
                return True
    if work_names(old, old.node.body) <= {"items", "keys", "values"} and "str" in map(last_name, old.calls):
        return True  # it turned unicode keys into str
    helpers = [callee(old, call) for call in real_calls(old, old.node.body)]
    return bool(helpers) and all(
        helper and not helper.receiver and not is_real_work(helper, helper.node.body) for helper in helpers
    )


def _went_elsewhere(comparison: Comparison, edit: Edit) -> bool:
    """Whether a function of the same name, such as a subclass's, has gained all of its work."""
    old, found = edit.old.definition, bodies(comparison)
    work = {spelling(old, item) for item in old.statements if real_calls(old, [item])} - {""}
    earlier = {pair.new: pair.old.spellings for pair in found.edits}
    for body in found.news:
        if work and body.definition.name == edit.new.definition.name and body is not edit.new:
            gained = body.spellings - earlier[body] if body in earlier else body.spellings
            if work <= gained.keys():
                return True
    return False


def emptied_blocks(comparison: Comparison, edit: Edit) -> Iterator[tuple[ast.stmt, ast.stmt, set[str]]]:
    """What did the work, what stands there now, and the calls that were lost."""
    old, new = edit.definitions
    lost = _only_lost(comparison, edit)
    if not lost:
        return
    for now in new.statements:
        if isinstance(now, ast.If | ast.For) and all(is_talk(new, item) for item in now.body):
            for was in old.statements:
                if isinstance(was, ast.If | ast.For) and _header(old, was) == _header(new, now):
                    work = work_names(old, (item for item in was.body if not isinstance(item, ast.Raise)))
                    if work & lost:
                        yield was, now, work & lost
    yield from _replaced_by_pass(edit, lost)


def _only_lost(comparison: Comparison, edit: Edit) -> set[str]:
    """The calls that are gone, where no new work can have taken their place."""
    if not edit.lost_calls:
        return set()
    gained, lost = turnover(edit)
    return set() if gained else {name for name in lost if not bodies(comparison).has_moved(name)}


def _header(scope: Definition, statement: ast.If | ast.For) -> str:
    return spelling(scope, statement if isinstance(statement, ast.If) else ast.Expr(statement.iter))


def _replaced_by_pass(edit: Edit, lost: set[str]) -> Iterator[tuple[ast.stmt, ast.stmt, set[str]]]:
    """A call among other statements, in whose very place a `pass` or a refusal now stands."""
    old, new = edit.definitions
    if len(old.statements) != len(new.statements):
        return
    for was, now in zip(old.statements, new.statements, strict=True):
        is_refused = isinstance(now, ast.Raise) and last_name(now.exc) == "NotImplementedError"
        is_replaced = (isinstance(was, ast.Expr) and is_filler(now)) or (
            isinstance(was, ast.Expr | ast.Return) and is_refused
        )
        if is_replaced and (work := work_names(old, [was]) & lost):
            holder = new.parents[now]
            is_emptied_block = (
                isinstance(holder, ast.If | ast.For) and holder.body == [now] and not is_refused
            )
            if not is_emptied_block:
                yield was, now, work


def commented_out(comparison: Comparison, edit: Edit) -> Iterator[tuple[int, set[str]]]:
    """The line of each comment that used to be a call, and the calls that were lost."""
    old, new = edit.definitions
    lost = _only_lost(comparison, edit)
    if not lost:
        return
    following = takewhile(
        lambda text: text[:1].isspace() and text.strip().startswith("#"),
        new.module.lines[new.span.stop - 1 :],
    )
    span = range(new.span.start, new.span.stop + len(list(following)))
    lines = ((number, new.module.lines[number - 1].strip()) for number in span)
    comments = {text.lstrip("# "): number for number, text in lines if text.startswith("#")}
    for statement in old.statements:
        line = comments.get(old.module.lines[statement.lineno - 1].strip())
        if (
            line
            and isinstance(statement, ast.Expr | ast.Assign)
            and (work := work_names(old, [statement]) & lost)
        ):
            yield line, work
