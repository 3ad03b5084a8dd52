"""Which of a definition's inputs reach each of its calls."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rescuelint.analysis.behaviour.bodies import Edit, spelling
from rescuelint.analysis.behaviour.flow import enclosing_handler
from rescuelint.analysis.behaviour.inputs import settings_read
from rescuelint.analysis.behaviour.work import call_name, is_conversion, loudness
from rescuelint.analysis.module import Definition
from rescuelint.analysis.syntax import TRIES, last_name, walk

_BAGS = ("Namespace", "SimpleNamespace", "Values")  # they take any keyword without complaint


class Omission(NamedTuple):
    keyword: str
    old: ast.Call
    new: ast.AST
    how: str  # dropped, fallback or renamed


def inputs_of(scope: Definition, nodes: Iterable[ast.AST]) -> set[str]:
    """The parameters and settings that some code reads, directly or through local variables."""
    settings = settings_read(scope).keys()
    found, seen, pending = set(), set(), list(nodes)
    while pending:
        for node in walk([pending.pop()]):
            if isinstance(node, ast.Attribute) and node.attr in settings:
                found.add(node.attr)
            elif isinstance(node, ast.Name) and node.id not in seen and node.id != scope.receiver:
                seen.add(node.id)
                found |= {node.id} & scope.parameters.keys()
                pending += _feeders(scope, node.id)
    return found


def _feeders(scope: Definition, name: str) -> Iterator[ast.AST]:
    """Whatever may be put into a variable: by assignment, or through its items, attributes and methods."""
    yield from (
        binding.value or getattr(binding.node, "value", binding.node)
        for binding in scope.bindings.get(name, ())
        if isinstance(binding.node, ast.Assign | ast.AugAssign)
    )
    for node in scope.loads.get(name, ()) if name not in scope.parameters and name in scope.bindings else ():
        if isinstance(scope.parents[node], ast.Attribute | ast.Subscript) and isinstance(
            statement := scope.statement_of(node), ast.Expr | ast.Assign
        ):
            yield statement


def omissions(edit: Edit) -> Iterator[Omission]:
    old, new = edit.old.definition, edit.new.definition
    fresh = [
        item for item in new.statements if (text := spelling(new, item)) and not edit.old.spellings[text]
    ]
    for call in old.calls if fresh else ():
        if not call.keywords or loudness(old, call) or is_conversion(call):
            continue
        name = call_name(old, call)
        twins = [item for item in new.calls if call_name(new, item) == name]
        for item in call.keywords:
            if carried := inputs_of(old, [item.value]) & (new.parameters.keys() | set(settings_read(old))):
                label = item.arg or f"**{last_name(item.value)}"
                yield from (
                    Omission(label, call, node, how)
                    for node, how in _omitted(edit, item, carried, twins, fresh)
                )


def _omitted(
    edit: Edit, passed: ast.keyword, carried: set[str], twins: list[ast.Call], fresh: list[ast.stmt]
) -> Iterator[tuple[ast.AST, str]]:
    new = edit.new.definition
    keeping = [call for call in twins if carried & inputs_of(new, [call])]
    if twins and not keeping:
        parts = [getattr(item, "test", item) for item in fresh]
        if not carried & inputs_of(new, parts):
            yield twins[0], "dropped"
    for call in keeping:
        block = next((item for item in new.ancestors(call) if isinstance(item, TRIES)), None)
        for handler in block.handlers if block and not enclosing_handler(new, call) else ():
            calls = [
                item
                for item in walk(handler.body)
                if isinstance(item, ast.Call) and new.statement_of(item) in fresh
            ]
            retries = [item for item in calls if item in twins]
            if retries and not carried & inputs_of(new, handler.body):
                yield retries[0], "fallback"
            for bag in (item for item in calls if last_name(item) in _BAGS):
                renamed = (
                    item
                    for item in bag.keywords
                    if item.arg != passed.arg and ast.dump(item.value) == ast.dump(passed.value)
                )
                is_own = all(not isinstance(node, ast.Attribute) for node in walk([passed.value]))
                yield from (
                    (item, "renamed")
                    for item in renamed
                    if is_own and passed.arg not in (k.arg for k in bag.keywords)
                )
