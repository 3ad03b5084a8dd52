"""Follows the values in a setup.py to its call of setup(), without running anything."""

import ast
from collections.abc import Iterable
from typing import Any, NamedTuple

from rescuelint.analysis.syntax import blocks, last_name

_MAX_STEPS = 200_000
_MAX_ITEMS = 2_000
_MAX_CALLS = 5


class Text(NamedTuple):
    value: str
    line: int
    conditional: bool = False


class Opaque(NamedTuple):
    """A value that only running would tell, with the strings that went into it: they may name a file."""

    words: tuple[str, ...] = ()


Value = Text | Opaque | list[Any] | dict[str, Any]


class TooInvolvedError(Exception):
    pass


def setup_arguments(tree: ast.Module) -> dict[str, Value] | None:
    """The keywords of setup(), with "**" where more may be given. None where no call was found."""
    script = _Script()
    try:
        script.run(tree.body)
    except (TooInvolvedError, RecursionError):
        return None
    return script.arguments


def words(values: Iterable[Value]) -> tuple[str, ...]:
    found: dict[str, None] = {}
    pending, seen = list(values), set()
    for value in pending:
        if isinstance(value, Text | Opaque):
            found |= dict.fromkeys([value.value] if isinstance(value, Text) else value.words)
        elif id(value) not in seen:
            seen.add(id(value))
            pending += value.values() if isinstance(value, dict) else value
    return tuple(found)[:50]


class _Script:
    """Takes both sides of every branch, so a list ends up with all that it could hold."""

    def __init__(self) -> None:
        self.arguments: dict[str, Value] | None = None
        self._names: dict[str, Value] = {}
        self._functions: dict[str, ast.FunctionDef] = {}
        self._branches = self._steps = self._calls = 0

    def run(self, body: list[ast.stmt]) -> None:
        for statement in body:
            self._statement(statement)

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.FunctionDef(name):
                self._functions[name] = statement
            case ast.Assign(targets, value):
                result = self._value(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self._value(value))
            case ast.AugAssign(target, operator, value):
                self._assign(target, self._value(ast.BinOp(target, operator, value)), replaces=True)
            case ast.Return(ast.expr() as value):
                self._names["return"] = _either(self._names.get("return"), self._value(value))
            case ast.Expr(value):
                self._value(value)
            case ast.With(items, body):
                for item in items:
                    self._assign(item.optional_vars, self._value(item.context_expr), replaces=True)
                self.run(body)
            case ast.For(target, source, body):
                self._assign(target, Opaque(words([self._value(source)])), replaces=True)
                self.run(body)
            case ast.If(ast.Compare(ast.Name("__name__")), body):
                self.run(body)
            case ast.If() | ast.Try():
                self._branch(statement)

    def _branch(self, statement: ast.If | ast.Try) -> None:
        for block in blocks(statement):
            is_uncertain = isinstance(statement, ast.If) or block is not statement.body
            self._branches += is_uncertain
            self.run(block)
            self._branches -= is_uncertain

    def _assign(self, target: ast.expr | None, value: Value, *, replaces: bool = False) -> None:
        match target:
            case ast.Name(key):
                holder = self._names
            case ast.Subscript(owner, index) if isinstance(table := self._value(owner), dict):
                name = self._value(index)
                holder, key = table, name.value if isinstance(name, Text) else "**"
            case _:
                return
        holder[key] = _either(holder.get(key), value) if self._branches and not replaces else value

    def _value(self, node: ast.expr) -> Value:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise TooInvolvedError
        match node:
            case ast.Constant(str(text)):
                return Text(text, node.lineno, bool(self._branches))
            case ast.Constant(None):
                return []
            case ast.Name(name):
                return self._names.get(name, Opaque())
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return [self._value(item.value if isinstance(item, ast.Starred) else item) for item in items]
            case ast.Dict(keys, values):
                return self._table(
                    zip((self._key(key) if key else None for key in keys), values, strict=True)
                )
            case ast.BinOp(left, ast.Add() | ast.BitOr(), right):
                return _sum(self._value(left), self._value(right))
            case ast.IfExp(_, body, orelse):
                self._branches += 1
                result = _either(self._value(body), self._value(orelse))
                self._branches -= 1
                return result
            case ast.Subscript(owner, index) if isinstance(table := self._value(owner), dict):
                return table.get(self._key(index), Opaque())  # type: ignore[no-any-return]
            case ast.Call():
                return self._call(node)
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]) if _only_tidies(item, loop):
                return self._value(loop.iter)
        return self._opaque(node)

    def _opaque(self, node: ast.AST) -> Opaque:
        parts = (
            self._value(part) if isinstance(part, ast.expr) else self._opaque(part)
            for part in ast.iter_child_nodes(node)
        )
        return Opaque(words(parts))

    def _key(self, node: ast.expr) -> str:
        value = self._value(node)
        return value.value if isinstance(value, Text) else "**"

    def _table(self, pairs: Iterable[tuple[str | None, ast.expr]]) -> dict[str, Value]:
        table: dict[str, Value] = {}
        for key, node in pairs:
            value = self._value(node)
            table |= {key: value} if key is not None else value if isinstance(value, dict) else {"**": value}
        return table

    def _keywords(self, call: ast.Call) -> dict[str, Value]:
        unpacked = [(None, item) for item in call.args]
        return self._table([*unpacked, *((item.arg, item.value) for item in call.keywords)])

    def _call(self, call: ast.Call) -> Value:
        name = last_name(call)
        if isinstance(call.func, ast.Name) and name in self._functions and self._calls < _MAX_CALLS:
            return self._enter(self._functions[name], call)
        if name == "setup":
            self.arguments = (self.arguments or {}) | self._keywords(call)
            return Opaque()
        if name in ("dict", "OrderedDict"):
            return self._keywords(call)
        if name in ("list", "tuple", "sorted", "set", "dedent") and len(call.args) == 1:
            return _sum([], value) if isinstance(value := self._value(call.args[0]), list) else value
        if isinstance(call.func, ast.Attribute):
            return self._method(self._value(call.func.value), name, call)
        return self._opaque(call)

    def _method(self, owner: Value, name: str, call: ast.Call) -> Value:
        if isinstance(owner, dict) and name == "update":
            owner |= self._keywords(call)
            return owner
        given = [self._value(item) for item in (*call.args, *(item.value for item in call.keywords))]
        match owner, name, given:
            case list(), "append" | "extend" | "insert" | "add", [*_, item]:
                owner.append(item)
            case dict(), "setdefault" | "get", [Text(key), default]:
                return owner.setdefault(key, default)  # type: ignore[no-any-return]
            case Text(text, line), "split", []:
                rows = enumerate(text.split("\n"), line)
                return [owner._replace(value=word, line=at) for at, row in rows for word in row.split()]
            case Text(), "splitlines" | "strip" | "split", [] | [Text("\n")]:
                return owner
        return Opaque(words([owner, *given]))

    def _enter(self, function: ast.FunctionDef, call: ast.Call) -> Value:
        parameters = [item.arg for item in function.args.args]
        given = dict(zip(parameters[::-1], map(self._value, function.args.defaults[::-1]), strict=False))
        given |= zip(parameters, map(self._value, call.args), strict=False)
        given |= self._table((item.arg, item.value) for item in call.keywords)
        if function.args.vararg:
            given[function.args.vararg.arg] = [self._value(item) for item in call.args[len(parameters) :]]
        outer = self._names
        self._names = {name: value for name, value in outer.items() if name != "return"} | given
        self._calls += 1
        self.run(function.body)
        self._calls -= 1
        result, self._names = self._names.get("return", Opaque()), outer
        return result


def _only_tidies(item: ast.expr, loop: ast.comprehension) -> bool:
    """`[line.strip() for line in lines if line]` holds what `lines` does."""
    name = ast.unparse(loop.target)
    return all(ast.unparse(part) in (name, f"{name}.strip()") for part in (item, *loop.ifs))


def _sum(left: Value, right: Value) -> Value:
    if isinstance(left, Text) and isinstance(right, Text) and len(left.value) < _MAX_ITEMS:
        return left._replace(value=left.value + right.value)
    if isinstance(left, dict) and isinstance(right, dict):
        return left | right
    if isinstance(left, list) or isinstance(right, list):
        items = [item for side in (left, right) for item in (side if isinstance(side, list) else [side])]
        if len(items) > _MAX_ITEMS:
            raise TooInvolvedError
        return items
    return Opaque(words([left, right]))


def _either(first: Value | None, second: Value) -> Value:
    if first is None:
        return second
    return _sum(first, second) if isinstance(first, dict | list) else _sum([first], second)
