"""Programs near a recorded one: wider, to find a difference, and smaller, to show it."""

import ast
import random
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import accumulate

from rescuelint.probes.replay.records import Case, parse

_SURROUNDINGS = ("os.", "pathlib.", "sys.argv", "asyncio.", "open(")  # files and settings, not inputs
_DRIVERS = (".run_until_complete", ".enter_context", "collect")
_MAX_SITES = 40
_MAX_NUMBER = 100_000  # a made-up size must not fill the memory

Literal = int | float | str | bytes


class _Program:
    def __init__(self, source: str) -> None:
        self.tree = parse(source) or ast.Module([], [])
        self._bytes = source.encode("utf-8", "replace")
        self._starts = [0, *accumulate(len(line) for line in self._bytes.splitlines(keepends=True))]

    def _span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        end = self._starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return self._starts[node.lineno - 1] + node.col_offset, end

    def text(self, node: ast.expr | ast.stmt) -> str:
        return self._bytes[slice(*self._span(node))].decode()

    def replaced(self, node: ast.expr | ast.stmt, text: str) -> str:
        start, end = self._span(node)
        return self._bytes[:start].decode() + text + self._bytes[end:].decode()

    def inputs(self) -> list[ast.expr]:
        """The literals and calls that are its inputs, those of the last call first."""
        found: list[ast.expr] = []
        queue: list[ast.AST] = [one for one in self.tree.body[::-1] if isinstance(one, ast.Assign | ast.Expr)]
        for node in queue:
            if len(found) == _MAX_SITES:
                break
            if isinstance(node, ast.Lambda) or (
                isinstance(node, ast.Call | ast.Assign) and self.text(node).startswith(_SURROUNDINGS)
            ):
                continue
            if isinstance(node, ast.expr) and (_value(node) is not None or _holds_items(node)):
                found.append(node)
            if isinstance(node, ast.Call) and self.text(node.func) in ("setattr", "delattr"):
                queue += node.args[2:]
            elif isinstance(node, ast.Dict):
                queue += node.values
            elif not isinstance(node, ast.UnaryOp):
                queue += ast.iter_child_nodes(node)
        return found


def wider(case: Case, constants: Collection[Literal]) -> list[Case]:
    """The case with one input changed to another of its type. `constants` are from the changed code."""
    program = _Program(case.source)
    sources = [program.replaced(node, text) for node in program.inputs() for text in _nearby(node, constants)]
    sources += _with_options(program, case, constants)
    sources = list(dict.fromkeys(source for source in sources if source != case.source))
    random.Random(case.source).shuffle(sources)
    return [case.varied(source) for source in sources]


def smaller(case: Case) -> list[Case]:
    program = _Program(case.source)
    steps = [one for one in program.tree.body[:-1] if not isinstance(one, ast.Import)]
    sources = [program.replaced(step, "\0").replace("\0\n", "") for step in steps]
    calls = [step for step in steps if isinstance(step, ast.Expr | ast.With)]
    if len(calls) > 1:
        sources.append("\n".join(program.text(one) for one in program.tree.body if one not in calls))
    sources += [program.replaced(node, text) for node in program.inputs() for text in _less(node)]
    tidy = {_without_unused(source) for source in sources}
    return [
        case.varied(one)
        for one in sorted(tidy, key=lambda one: (len(one), one))
        if len(one) < len(case.source)
    ]


def _without_unused(source: str) -> str:
    for match in list(re.finditer(r"(?m)^(?:import ([\w.]+)|(\w+) = [\[{].*)\n", source))[::-1]:
        rest = source[: match.start()] + source[match.end() :]
        if not re.search(rf"\b{re.escape(match[1] or match[2])}\b", rest):
            source = rest
    return source


def _value(node: ast.expr) -> Literal | None:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        inner = _value(node.operand)
        return -inner if isinstance(inner, int | float) else None
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, Literal) else None


def _holds_items(node: ast.expr) -> bool:
    return isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict | ast.Call)


def _nearby(node: ast.expr, constants: Collection[Literal]) -> Iterator[str]:
    value = _value(node)
    if value is not None:
        yield from map(repr, _neighbours(value, constants))
    elif isinstance(node, ast.Dict):
        yield from _less(node)
        yield ast.unparse(ast.Dict(node.keys[::-1], node.values[::-1]))
        if node.keys and isinstance(node.keys[0], ast.Constant) and isinstance(node.keys[0].value, str):
            yield ast.unparse(ast.Dict([*node.keys, ast.Constant("other")], [*node.values, node.values[0]]))
    elif isinstance(node, ast.List | ast.Tuple | ast.Set):
        yield from _less(node)
        yield from (_rebuilt(node, items) for items in (node.elts[::-1], node.elts + node.elts[:1]))


def _neighbours(value: Literal, constants: Collection[Literal]) -> list[Literal]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        limits = [one for one in constants if isinstance(one, int | float) and abs(one) < _MAX_NUMBER]
        near = [0, 1, -1, -value, value + 1, value - 1, 2, 7, -7, 100]
        near += [limit + step for limit in limits for step in (-1, 0, 1)]
        if isinstance(value, float):
            return [float(one) for one in (*near, 0.5, 2.5, -2.5, value / 3) if abs(one) < float("inf")]
        return [int(one) for one in near]
    if isinstance(value, bytes):
        return [b"", b"other", value[:-1], value + b"\n", value + "é".encode(), value + b"\xff\x00"]
    words = [one for one in constants if isinstance(one, str)]
    numbers = ["0", f"-{value}", f"{value}.10"] if re.fullmatch(r"[\d.]+", value) else ["0"]
    others = ["", " ", "other", "Straße café"]
    edited = [value.swapcase(), value[:-1], value[1:], f" {value} "]
    endings = ["é", "日本", "\n", f" {value}", "/<&'\">", *(word for word in words if len(word) < 3)]
    return [*others, *edited, *(value + ending for ending in endings), *numbers, *words]


def _with_options(program: _Program, case: Case, constants: Collection[Literal]) -> Iterator[str]:
    """Tests often leave an option at its default, and so never notice that it is now ignored."""
    last = program.tree.body[-1] if program.tree.body else None
    call = last.value if isinstance(last, ast.Assign) else None
    while isinstance(call, ast.Call) and program.text(call.func).endswith(_DRIVERS) and call.args:
        call = call.args[0]
    if not isinstance(call, ast.Call):
        return
    for name, default in case.optional:
        if name not in (keyword.arg for keyword in call.keywords):
            with suppress(ValueError, SyntaxError, TypeError):
                for value in _neighbours(ast.literal_eval(default), constants)[:4]:
                    keywords = [*call.keywords, ast.keyword(name, ast.Constant(value))]
                    yield program.replaced(call, ast.unparse(ast.Call(call.func, call.args, keywords)))


def _less(node: ast.expr) -> Iterator[str]:
    value = _value(node)
    if isinstance(value, str | bytes):
        half = len(value) // 2
        pieces = [value[:0], value[:1], value[-1:], value[:half], value[half:], value[1:], value[:-1]]
        yield from map(repr, [*pieces, *value.splitlines()[:4], *value.split()[:4]])
    elif value is not None and not isinstance(value, bool):
        yield from (repr(type(value)(one)) for one in (0, 1, -1, 2, 10))
    elif isinstance(node, ast.Dict):
        for kept in _subsets(len(node.keys)):
            yield ast.unparse(ast.Dict([node.keys[at] for at in kept], [node.values[at] for at in kept]))
    elif isinstance(node, ast.List | ast.Tuple | ast.Set):
        yield from (_rebuilt(node, [node.elts[at] for at in kept]) for kept in _subsets(len(node.elts)))
    elif isinstance(node, ast.Call):
        for kept in _subsets(len(node.keywords)):
            yield ast.unparse(ast.Call(node.func, node.args, [node.keywords[at] for at in kept]))


def _subsets(count: int) -> list[list[int]]:
    every = list(range(count))
    without_one = [every[:at] + every[at + 1 :] for at in every[:8]]
    return [[], every[:1], every[: count // 2], every[count // 2 :], *without_one] if count else []


def _rebuilt(node: ast.List | ast.Tuple | ast.Set, items: list[ast.expr]) -> str:
    return "set()" if isinstance(node, ast.Set) and not items else ast.unparse(type(node)(items))
