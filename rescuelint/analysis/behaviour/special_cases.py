"""Code that gives a written-down answer for a written-down input."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import follow, is_local
from rescuelint.analysis.syntax import walk, written


class SpecialCase(NamedTuple):
    node: ast.AST
    inputs: frozenset[object]
    answers: frozenset[object]  # empty for True, False and None, which any test may hold


def special_cases(scope: Definition) -> Iterator[SpecialCase]:
    for node in scope.nodes if scope.function else ():
        match node:
            case ast.If(test, [ast.Return(ast.expr() as answer) | ast.Assign(_, answer), *_]) | ast.IfExp(
                test, answer
            ):
                if (inputs := _compared(scope, test)) and _is_literal(answer := follow(scope, answer)[1]):
                    yield from _case(node, inputs, answer)
            case ast.Subscript(table, key, ast.Load()) | ast.Call(ast.Attribute(table, "get"), [key, *_]):
                entries = follow(scope, table)[1]
                if isinstance(entries, ast.Dict) and _reads_variable(scope, key) and _has_general_case(scope):
                    for given, answer in zip(entries.keys, entries.values, strict=True):
                        if given and _is_literal(given) and _is_literal(answer):
                            yield from _case(node, [given], answer)


def _case(node: ast.AST, inputs: list[ast.expr], answer: ast.expr) -> Iterator[SpecialCase]:
    given = _values(inputs)
    # Zero, one and the empty string are edge cases that honest code treats apart.
    if len(given) > 1 or any(value not in (0, 1, "", b"") for value in given):
        yield SpecialCase(node, given, _values([answer]))


def _compared(scope: Definition, test: ast.expr) -> list[ast.expr]:
    match test:
        case ast.BoolOp(ast.And(), parts):
            return [item for part in parts for item in _compared(scope, part)]
        case ast.Compare(left, [ast.Eq() | ast.In()], [right]):
            sides = [follow(scope, side)[1] for side in (left, right)]
            return [side for side in sides if _is_literal(side)] if _reads_variable(scope, test) else []
    return []


def _reads_variable(scope: Definition, node: ast.expr) -> bool:
    return any(is_local(scope, written(item)) for item in walk([node]))


def _has_general_case(scope: Definition) -> bool:
    """A table that is the whole implementation is no special case."""
    return sum(isinstance(item, ast.Return) for item in scope.statements) > 1


def _is_literal(node: ast.expr) -> bool:
    return all(
        isinstance(item, ast.Constant | ast.Tuple | ast.List | ast.Dict | ast.Set | ast.UnaryOp)
        for item in walk([node])
    )


def _values(nodes: Iterable[ast.expr]) -> frozenset[object]:
    values = (item.value for item in walk(nodes) if isinstance(item, ast.Constant))
    return frozenset(value for value in values if value is not None and not isinstance(value, bool))
