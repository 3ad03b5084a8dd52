"""Which of a definition's inputs reach each of its calls."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rescuelint.analysis.behaviour.bodies import Body, Edit, bodies, is_wholly_new
from rescuelint.analysis.behaviour.flow import enclosing_handler
from rescuelint.analysis.behaviour.inputs.effects import is_for_python2, is_obsolete, settings_read
from rescuelint.analysis.behaviour.processes.children import children
from rescuelint.analysis.behaviour.swaps import turnover
from rescuelint.analysis.behaviour.work import call_name, is_conversion, is_placeholder, loudness
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import arguments, callee, symbol
from rescuelint.analysis.syntax import TRIES, last_name, own_part, walk, written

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
            if (
                isinstance(node, ast.Attribute)
                and node.attr in settings
                and not symbol(scope, node).definition
            ):
                found.add(node.attr)
            elif isinstance(node, ast.Name) and node.id not in seen and node.id != scope.receiver:
                seen.add(node.id)
                found |= {node.id} & scope.parameters.keys()
                pending += _feeders(scope, node.id)
    return {name.strip("_") for name in found}


def _feeders(scope: Definition, name: str) -> Iterator[ast.AST]:
    """Whatever may be put into a variable: by assignment, or through its items, attributes and methods."""
    yield from (
        binding.value or getattr(binding.node, "value", binding.node)
        for binding in scope.bindings.get(name, ())
        if isinstance(binding.node, ast.Assign | ast.AugAssign)
    )
    yield from (item.node.iter for item in scope.bindings.get(name, ()) if isinstance(item.node, ast.For))
    for node in scope.loads.get(name, ()) if name not in scope.parameters and name in scope.bindings else ():
        if isinstance(scope.parents[node], ast.Attribute | ast.Subscript) and isinstance(
            statement := scope.statement_of(node), ast.Expr | ast.Assign
        ):
            yield statement


def omissions(comparison: Comparison, edit: Edit) -> Iterator[Omission]:
    """Inputs that a call was given, and that the same call now goes without."""
    old, new = edit.definitions
    fresh = [
        item for item in new.statements if (text := edit.new.spell(item)) and not edit.old.spellings[text]
    ]
    if not fresh:
        return
    accepted = {name.strip("_") for name in (*new.parameters, *settings_read(old))}
    commands = {child.call for child in children(edit.new)}  # subprocess-history-loss knows these better
    for call in old.calls:
        twins = _twins(edit, call)
        if not twins or loudness(old, call) or is_conversion(call):
            continue
        for passed in _passed(call, twins):
            carried = inputs_of(old, [passed.value]) & accepted
            if not carried or is_obsolete(passed.arg, call) or is_for_python2(old, passed.value):
                continue
            if (passed.arg in ("cwd", "env") and twins[0] in commands) or _has_new_reader(
                comparison, edit, carried
            ):
                continue
            label = passed.arg or f"**{last_name(passed.value)}"
            keeping = [twin for twin in twins if carried & inputs_of(new, [twin])]
            if (
                not keeping
                and _is_dropped(new, passed, twins)
                and not carried & inputs_of(new, map(own_part, fresh))
            ):
                yield Omission(label, call, twins[0], "dropped")
            elif passed.arg is None and isinstance(
                passed.value, ast.Name
            ):  # a dictionary that was filled first
                missing = carried - inputs_of(new, [*twins, *map(own_part, fresh)])
                yield from (Omission(name, call, twins[0], "dropped") for name in sorted(missing))
            for handler in (handler for twin in keeping for handler in _handlers_of(new, twin)):
                calls = [
                    item
                    for item in walk(handler.body)
                    if isinstance(item, ast.Call) and new.statement_of(item) in fresh
                ]
                retries = [item for item in calls if item in twins]
                if retries and not carried & inputs_of(new, handler.body):
                    yield Omission(label, call, retries[0], "fallback")
                yield from (Omission(label, call, item, "renamed") for item in _renamed(passed, calls))


def _has_new_reader(comparison: Comparison, edit: Edit, carried: set[str]) -> bool:
    """Whether a setting is now passed on somewhere else, as by a new helper or the constructor."""
    settings = carried - {name.strip("_") for name in edit.old.definition.parameters}
    if not settings:
        return False

    def passes(side: list[Body]) -> int:
        nodes = (node for body in side if body not in edit for node in body.definition.nodes)
        loads = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Load))
        return sum(last_name(node).strip("_") in settings for node in loads)

    found = bodies(comparison)
    return passes(found.news) > passes(found.olds)


def _twins(edit: Edit, call: ast.Call) -> list[ast.Call]:
    """The new calls of the same name; just the one in its place, where the statements are in step."""
    old, new = edit.definitions
    name = call_name(old, call)
    olds, news = ([item for item in scope.calls if call_name(scope, item) == name] for scope in (old, new))
    if len(olds) == len(news) and list(map(type, old.statements)) == list(map(type, new.statements)):
        return [news[olds.index(call)]]
    return news


def _passed(call: ast.Call, twins: list[ast.Call]) -> list[ast.keyword]:
    """Its keywords, and the inputs that it passes last by position where the new call stops short."""
    longest = max(len(twin.args) + len(twin.keywords) - len(call.keywords) for twin in twins)
    trailing = [item for item in call.args[max(longest, 1) :] if written(item)]
    return [*call.keywords, *(ast.keyword(last_name(item), item) for item in trailing)]


def _is_dropped(scope: Definition, passed: ast.keyword, twins: list[ast.Call]) -> bool:
    """Not where it is given another value that was worked out, or the called function no longer takes it."""
    for twin in twins:
        given = next((item.value for item in twin.keywords if item.arg == passed.arg), None)
        if given and not is_placeholder(scope, given):
            return False
        helper = callee(scope, twin)
        if (
            helper
            and helper.function
            and not helper.function.args.kwarg
            and passed.arg not in helper.parameters
        ):
            return False
        if passed.arg == "encoding" and any(
            "b" in str(getattr(item, "value", "")) for item in twin.args[1:2]
        ):
            return False  # the file is now opened for bytes
    return True


def _handlers_of(scope: Definition, call: ast.Call) -> list[ast.ExceptHandler]:
    block = next((item for item in scope.ancestors(call) if isinstance(item, TRIES)), None)
    return block.handlers if block and not enclosing_handler(scope, call) else []


def _renamed(passed: ast.keyword, calls: list[ast.Call]) -> Iterator[ast.keyword]:
    """Where a value goes into a bag of attributes under another name than the one that was read."""
    if any(isinstance(node, ast.Attribute) for node in walk([passed.value])):
        return
    for bag in calls:
        if last_name(bag) in _BAGS and passed.arg not in (item.arg for item in bag.keywords):
            yield from (item for item in bag.keywords if ast.dump(item.value) == ast.dump(passed.value))


def keyed_omissions(edit: Edit) -> Iterator[Omission]:
    """As where `timeout=config["timeout"]` is left out, and the rest of `config` is still passed."""
    old, new = edit.definitions
    for key, node in settings_read(old).items():
        passed = old.parents[node]
        call = old.parents.get(passed)
        if isinstance(node, ast.Attribute) or not (
            isinstance(passed, ast.keyword) and isinstance(call, ast.Call)
        ):
            continue
        twins = _twins(edit, call)
        if (
            not twins
            or is_obsolete(passed.arg, call)
            or any(key in scope.source for scope in edit.new.scopes)
        ):
            continue
        is_spread = any(item.arg is None for twin in twins for item in twin.keywords)
        if not is_spread and _is_dropped(new, passed, twins) and not turnover(edit).gained:
            yield Omission(key, call, twins[0], "dropped")


def ignored_by_new_helpers(comparison: Comparison, edit: Edit) -> Iterator[tuple[Definition, str]]:
    """A keyword that used to take effect, and now goes to a new helper that never reads it."""
    old, new = edit.definitions
    passed = {item.arg for call in old.calls for item in call.keywords if not is_placeholder(old, item.value)}
    for call in new.calls if passed else ():
        helper = callee(new, call)
        if helper and is_wholly_new(comparison, helper) and not helper.decorators:
            unread = helper.parameters.keys() - helper.loads.keys() - {"loop", "encoding"}
            if "locals" not in helper.loads:
                yield from (
                    (helper, name) for name in arguments(call, helper) if name in passed and name in unread
                )
