"""Values that were worked out, and are now written down."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from rescuelint.analysis.behaviour.bodies import Edit
from rescuelint.analysis.behaviour.work import is_placeholder, real_calls, work_names
from rescuelint.analysis.evaluate import truth
from rescuelint.analysis.module import Definition
from rescuelint.analysis.spelling import canonical
from rescuelint.analysis.syntax import walk, written

_RESULT = "The result"


class Value(NamedTuple):
    subject: str  # where it goes, as a message names it
    statement: ast.stmt
    expression: ast.expr


class Frozen(NamedTuple):
    subject: str
    old: ast.stmt
    new: ast.stmt
    work: set[str]
    is_plain: bool  # no other code can have taken over the job


def frozen_values(edit: Edit) -> Iterator[Frozen]:
    old, new = edit.definitions
    if not edit.lost_calls:
        return
    values = list(_values(new))
    computed = {item.subject for item in values if not is_placeholder(new, item.expression)} - {_RESULT}
    for now in values:
        is_literal = is_placeholder(new, now.expression) and not written(now.expression)
        if not is_literal or now.subject in computed or (now.subject == _RESULT and edit.gained_calls):
            continue
        if not isinstance(now.statement, ast.For) and not edit.is_added(now.statement):
            continue
        for was in _values(old):
            if was.subject == now.subject and (work := _lost_work(edit, was, now)):
                may_be_filled = not isinstance(now.expression, ast.Constant) or now.expression.value is None
                is_plain = bool(new.function) and not (edit.gained_calls and may_be_filled)
                yield Frozen(now.subject, was.statement, now.statement, work, is_plain)
                break


def _values(scope: Definition) -> Iterator[Value]:
    for statement in scope.statements:
        match statement:
            case ast.Return(ast.expr() as value):
                yield Value(_RESULT, statement, value)
            case ast.Assign([target, *_], value) if written(target):
                yield Value(f"`{written(target)}`", statement, value)
            case ast.For(target, value):
                yield Value(f"The loop's `{ast.unparse(target)}`", statement, value)


def _lost_work(edit: Edit, was: Value, now: Value) -> set[str]:
    old = edit.old.definition
    work = work_names(old, [was.expression])
    if not work <= edit.lost_calls or is_placeholder(old, was.expression):
        return set()
    makes_container = any(name[:1].isupper() or name in ("frozenset", "defaultdict") for name in work)
    if makes_container and not isinstance(now.expression, ast.Constant | ast.UnaryOp | ast.Lambda):
        return set()  # OrderedDict(...) became {...}
    return work if old.function or any(map(_has_input, real_calls(old, [was.expression]))) else set()


def _has_input(call: ast.Call) -> bool:
    owner = [call.func.value] if isinstance(call.func, ast.Attribute) else []
    return any(isinstance(node, ast.Name) for node in walk([*call.args, *owner]))


def forced_conditions(edit: Edit) -> Iterator[tuple[ast.BoolOp, str]]:
    """An old test that is now followed by `or True`, or by `and False`."""
    old, new = edit.definitions
    for node in new.nodes:
        if not isinstance(node, ast.BoolOp) or not any(_forces(node, item) for item in node.values):
            continue
        statement = new.statement_of(node)
        is_test = any(isinstance(item, ast.Call | ast.Compare) for item in node.values)
        if (
            is_test
            and truth(node) is not None
            and getattr(statement, "value", None) is node
            and edit.is_added(statement)
        ):
            before = {
                canonical(old, item)
                for item in old.nodes
                if isinstance(item, ast.Call | ast.Compare | ast.BoolOp)
            }
            if canonical(new, node) not in before and any(
                canonical(new, item) in before for item in node.values
            ):
                yield node, "true" if truth(node) else "false"


def _forces(node: ast.BoolOp, operand: ast.expr) -> bool:
    return isinstance(operand, ast.Constant) and operand.value is isinstance(node.op, ast.Or)
