"""Where a definition's parameters and settings take effect."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from rescuelint.analysis.behaviour.bodies import Body
from rescuelint.analysis.behaviour.uses import reads
from rescuelint.analysis.behaviour.work import QUIET, loudness
from rescuelint.analysis.module import Definition, Module
from rescuelint.analysis.names import arguments, callee, symbol
from rescuelint.analysis.project import Project
from rescuelint.analysis.roles import Role
from rescuelint.analysis.syntax import keyword, last_name, walk, written

_HOLDERS = re.compile(
    r"_*(self|args?|opts?|options|settings|conf|config|cfg|namespace|ns|params|flags|kw|kwargs)", re.I
)


def effects(body: Body, name: str, seen: tuple[str, ...] = ()) -> list[ast.AST]:
    """The reads of a variable that can change what the definition does."""
    scope = body.definition
    cutoff = _overwritten_at(scope, name)
    found: list[ast.AST] = []
    for node in reads(scope, name):
        statement = scope.statement_of(node)
        barrier = body.barriers.get(statement)
        is_talk = any(loudness(scope, outer) == QUIET for outer in scope.ancestors(node))
        if (
            (barrier and not barrier.is_switch)
            or is_talk
            or node.lineno > cutoff
            or _is_ignored_by_helper(scope, node)
        ):
            continue
        match statement:
            case ast.Assign([ast.Name(copy)], value) if copy not in seen and not any(
                isinstance(item, ast.Call) for item in walk([value])
            ):
                if copy == name or (copy in scope.bindings and not effects(body, copy, (*seen, name))):
                    continue
        found.append(node)
    return found


def _overwritten_at(scope: Definition, name: str) -> float:
    """The line at which a parameter is replaced, whatever it held."""
    for statement in scope.node.body if name in scope.parameters else ():
        if (
            isinstance(statement, ast.Assign)
            and written(statement.targets[0]) == name
            and isinstance(statement.value, ast.Constant)
        ):
            return statement.lineno
    return float("inf")


def _is_ignored_by_helper(scope: Definition, node: ast.Name) -> bool:
    parent = scope.parents[node]
    call = scope.parents[parent] if isinstance(parent, ast.keyword) else parent
    if (
        not isinstance(call, ast.Call)
        or call.func is node
        or written(call.func).partition(".")[0] not in scope.module.top.by_name
    ):
        return False
    helper = callee(scope, call)
    if helper is None or helper.function is None or helper.decorators or "locals" in helper.loads:
        return False
    name = next((name for name, value in arguments(call, helper).items() if value is node), None)
    rest = helper.function.args.kwarg
    name = name if name in helper.parameters else rest.arg if name and rest else None
    return name is not None and not reads(helper, name)


def settings_read(scope: Definition) -> dict[str, ast.expr]:
    """The settings that it reads, such as self.timeout or config["retries"], by their last name."""
    found: dict[str, ast.expr] = {}
    for node in scope.nodes:
        match node:
            case ast.Attribute(owner, name, ast.Load()) if (
                getattr(scope.parents[node], "func", None) is not node
            ):
                pass
            case ast.Subscript(owner, ast.Constant(str(name)), ast.Load()):
                pass
            case ast.Call(ast.Attribute(owner, "get" | "pop"), [ast.Constant(str(name)), *_]):
                pass
            case _:
                continue
        if _HOLDERS.fullmatch(last_name(owner)) and not any(
            loudness(scope, outer) for outer in scope.ancestors(node)
        ):
            found.setdefault(name, node)
    return found


class Option(NamedTuple):
    flag: str
    name: str
    call: ast.Call


def options_declared(scope: Definition) -> Iterator[Option]:
    """Command-line options, of argparse and optparse, that the program itself must read."""
    for call in scope.calls:
        flags = [
            item.value for item in call.args if isinstance(item, ast.Constant) and isinstance(item.value, str)
        ]
        action, destination = keyword(call, "action"), keyword(call, "dest")
        acts_alone = action is not None and not (
            isinstance(action, ast.Constant) and action.value not in ("version", "help", "callback")
        )
        if (
            last_name(call) in ("add_argument", "add_option")
            and flags
            and not acts_alone
            and last_name(keyword(call, "help")) != "SUPPRESS"
        ):
            flag = next((item for item in flags if item.startswith("--")), flags[0])
            if destination is None or isinstance(destination, ast.Constant):
                yield Option(
                    flag, str(destination.value) if destination else flag.lstrip("-").replace("-", "_"), call
                )


def mentions(project: Project, names: set[str]) -> list[Module]:
    return [
        module
        for module in project.modules_mentioning(names | {name.replace("_", "-") for name in names})
        if module.role is not Role.TEST
    ]


def is_read_anywhere(modules: list[Module], name: str) -> bool:
    """As an attribute, by its name in a string, or as a parameter that a namespace is spread into."""
    for scope in (scope for module in modules for scope in module.definitions if name in scope.source):
        if scope.name in ("__repr__", "__str__"):
            continue
        declared = set(walk(option.call for option in options_declared(scope)))
        for node in scope.nodes:
            is_read = isinstance(node, ast.Attribute) and node.attr == name and isinstance(node.ctx, ast.Load)
            is_named = (
                isinstance(node, ast.Constant)
                and node.value == name
                and not isinstance(scope.parents[node], ast.Dict)
            )
            is_spread = isinstance(node, ast.arg) and node.arg == name and "vars(" in scope.module.text
            if (
                (is_read or is_named or is_spread)
                and node not in declared
                and not any(loudness(scope, outer) == QUIET for outer in scope.ancestors(node))
            ):
                return True
    return False


def namespace_escapes(module: Module) -> bool:
    """Whether parsed options may reach code outside the project, which could read any of them."""
    scopes = [
        (scope, call)
        for scope in module.definitions
        if "parse_" in scope.source
        for call in scope.calls
        if last_name(call) in ("parse_args", "parse_known_args")
    ]
    for scope, call in scopes:
        holder = scope.parents[call]
        if not (isinstance(holder, ast.Assign) and isinstance(holder.targets[0], ast.Name)):
            return True
        if _escapes(scope, holder.targets[0].id, 0):
            return True
    return not scopes


def _escapes(scope: Definition, name: str, depth: int) -> bool:
    for node in reads(scope, name):
        parent = scope.parents[node]
        if isinstance(parent, ast.Attribute):
            continue
        helper = symbol(scope, parent.func).definition if isinstance(parent, ast.Call) and depth < 3 else None
        given = arguments(parent, helper) if helper and isinstance(parent, ast.Call) else {}
        parameter = next((key for key, value in given.items() if value is node), None)
        if not (helper and parameter) or _escapes(helper, parameter, depth + 1):
            return True
    return False
