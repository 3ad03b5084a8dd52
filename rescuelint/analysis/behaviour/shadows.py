"""Names in a class or a module that hide a function or a method."""

import ast
import builtins
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from typing import NamedTuple

from rescuelint.analysis.behaviour.raises import VALIDATOR
from rescuelint.analysis.behaviour.work import does_nothing, is_placeholder, is_real_work
from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import ancestry, inherited, symbol
from rescuelint.analysis.syntax import DEFINITIONS, blocks, last_name, walk, written

# Base classes from these modules are looked up in our own interpreter, to learn their methods.
_KNOWN_MODULES = (
    "threading",
    "collections",
    "collections.abc",
    "io",
    "logging",
    "argparse",
    "socketserver",
    "json",
    "unittest",
)


class Shadow(NamedTuple):
    name: str
    node: ast.stmt
    message: str
    fix: str
    hidden: ast.stmt | None = None  # where it is in the same file
    blocks: bool = True
    suits_new_class: bool = False  # a new class may well be a null object


def duplicates(scope: Definition) -> Iterator[Shadow]:
    members = {member.node: member for member in scope.members}
    for name, bindings in scope.bindings.items():
        nodes = [item.node for item in bindings if isinstance(item.node, ast.stmt)]
        for first, second in pairwise(nodes if name.strip("_") else ()):
            hidden, hider = members.get(first), members.get(second)  # type: ignore[call-overload]
            if (
                hidden is None
                or hidden.accessor
                or (hider and hider.accessor)
                or not _always_follows(scope, first, second)
            ):
                continue
            if _is_registered(hidden) or _is_read_between(scope, name, first, second):
                continue
            message = f"`{name}` at line {second.lineno} hides the one at line {first.lineno}."
            yield Shadow(name, second, message, "Keep one of the two, or rename one.", first)


def _always_follows(scope: Definition, first: ast.stmt, second: ast.stmt) -> bool:
    def block(node: ast.stmt) -> list[ast.stmt]:
        return next((item for item in _blocks_of(scope) if node in item), [])

    return (second in scope.node.body and first in scope.node.body) or second in block(first)


def _blocks_of(scope: Definition) -> Iterator[list[ast.stmt]]:
    yield from (
        block for item in scope.statements if not isinstance(item, DEFINITIONS) for block in blocks(item)
    )


def _is_registered(member: Definition) -> bool:
    """A decorator may keep the function elsewhere, as a route or a dispatch table does."""
    plain = (
        "staticmethod",
        "classmethod",
        "property",
        "fixture",
        "wraps",
        "cache",
        "skip",
        "patch",
        "parametrize",
        "contextmanager",
        "mark",
    )
    return any(not any(word in name for word in plain) for name in member.decorators)


def _is_read_between(scope: Definition, name: str, first: ast.stmt, second: ast.stmt) -> bool:
    headers = [*getattr(second, "decorator_list", ()), *getattr(second, "bases", ())]
    between = (
        node
        for node in scope.loads.get(name, ())
        if (first.end_lineno or 0) < node.lineno <= (second.end_lineno or 0)
    )
    return any(between) or any(written(node) == name for node in walk(headers))


def attributes_over_methods(scope: Definition) -> Iterator[Shadow]:
    for method in scope.members if scope.is_class else ():
        for statement in (
            item
            for item in method.statements
            if method.receiver and isinstance(item, ast.Assign | ast.AnnAssign)
        ):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            for target in walk(targets):
                if (
                    isinstance(target, ast.Attribute)
                    and isinstance(target.ctx, ast.Store)
                    and written(target.value) == method.receiver
                    and statement.value
                ):
                    yield from _over_method(scope, method, statement, target, statement.value)
    for statement in (item for item in scope.statements if isinstance(item, ast.Assign)):
        target = statement.targets[0]
        if isinstance(target, ast.Attribute) and is_placeholder(scope, statement.value):
            found = symbol(scope, target).definition
            if found and found.function and is_real_work(found, found.node.body):
                yield Shadow(
                    target.attr,
                    statement,
                    f"This replaces `{found.qualname}` with something that does nothing.",
                    "Port the method instead.",
                )


def _over_method(
    scope: Definition, method: Definition, statement: ast.stmt, target: ast.Attribute, value: ast.expr
) -> Iterator[Shadow]:
    name = target.attr
    hidden = (
        scope.module.project.within(scope, [name]).definition if scope.by_name or scope.is_class else None
    )
    is_method = bool(
        hidden
        and hidden.function
        and set(hidden.decorators) <= {"staticmethod", "classmethod"}
        and hidden.name == name
    )
    if not (is_method or (hidden is None and name not in scope.bindings and _library_method(scope, name))):
        return
    is_function = (
        isinstance(value, ast.Lambda)
        or bool(symbol(method, value).definition)
        or last_name(value) in ("partial", "Mock", "MagicMock")
    )
    is_delegate = any(isinstance(node, ast.Attribute) and node.attr == name for node in walk([value]))
    if is_delegate or (is_function and not is_placeholder(method, value)):
        return  # a wrapper, or another implementation chosen on purpose
    message = f"`{written(target)}` hides the method of the same name: calling it now calls this value."
    is_conditional = written(value) in method.parameters and statement not in method.node.body
    own = (
        hidden.node
        if hidden and hidden.module is scope.module and isinstance(hidden.node, ast.stmt)
        else None
    )
    if not is_conditional:
        yield Shadow(name, statement, message, "Give the attribute another name.", own)


def _library_method(scope: Definition, name: str) -> bool:
    for base in ancestry(scope):
        module, _, title = base.name.rpartition(".")
        if base.scope is None and (not module or module in _KNOWN_MODULES):
            found = getattr(import_module(module) if module else builtins, title, None)
            if (
                isinstance(found, type)
                and callable(getattr(found, name, None))
                and not isinstance(getattr(found, name), type)
            ):
                return True
    return False


def neutral_overrides(scope: Definition) -> Iterator[Shadow]:
    if not scope.is_class or not getattr(scope.node, "bases", None):
        return
    for name, bindings in scope.bindings.items():
        member, last = scope.by_name.get(name), bindings[-1]
        is_neutral = (
            does_nothing(member, member.node.body)
            if member and member.function
            else last.value is not None and is_placeholder(scope, last.value)
        )
        if (
            not is_neutral
            or name in ("__hash__", "__init__", "__repr__", "__str__")
            or not isinstance(last.node, ast.stmt)
        ):
            continue
        base = found.definition if (found := inherited(scope, name)) else None
        is_property = base is not None and any("property" in item for item in base.decorators)
        if base and base.function and not is_property and is_real_work(base, base.node.body):
            message = f"This does nothing, and overrides `{base.qualname}`, which did real work."
            yield Shadow(
                name,
                last.node,
                message,
                "Fix the inherited method, and delete the override.",
                suits_new_class=not VALIDATOR.match(name),
            )
        elif not found and member and not name.startswith("__") and _library_method(scope, name):
            message = f"This does nothing, and overrides the library's `{name}`."
            yield Shadow(
                name,
                last.node,
                message,
                "Delete the override, or call super().",
                blocks=False,
                suits_new_class=True,
            )
    yield from _neutral_mixins(scope)


def _neutral_mixins(scope: Definition) -> Iterator[Shadow]:
    first, *others = [base.definition for base in scope.module.project.bases(scope)] or [None]
    for name, member in first.by_name.items() if first else ():
        for other in filter(None, others if name not in scope.bindings and member.function else ()):
            base = scope.module.project.within(other, [name]).definition
            if (
                base
                and base.function
                and does_nothing(member, member.node.body)
                and is_real_work(base, base.node.body)
                and isinstance(scope.node, ast.stmt)
            ):
                message = f"`{member.qualname}` does nothing, and now hides `{base.qualname}`."
                yield Shadow(name, scope.node, message, "Fix the inherited method, and drop the mixin.")


def lost_super_calls(old: Definition, new: Definition) -> Iterator[ast.Call]:
    calls = [call for call in old.calls if _is_super_call(old, call)]
    owner = new.enclosing_class
    if (
        not calls
        or not owner
        or not old.enclosing_class
        or any(last_name(node) in ("super", new.name) for node in new.nodes)
    ):
        return
    had, has = ([base.name for base in ancestry(item)] for item in (old.enclosing_class, owner))
    base = found.definition if (found := inherited(owner, new.name)) else None
    does_work = is_real_work(base, base.node.body) if base else any(name != "object" for name in has)
    gained = set(map(last_name, new.calls)) - set(map(last_name, old.calls))
    if had == has and does_work and not gained and isinstance(old.parents[calls[0]], ast.Expr):
        yield calls[0]


def _is_super_call(scope: Definition, call: ast.Call) -> bool:
    if not isinstance(call.func, ast.Attribute) or call.func.attr != scope.name:
        return False
    return last_name(call.func.value) == "super" or (
        bool(call.args) and written(call.args[0]) == scope.receiver
    )
