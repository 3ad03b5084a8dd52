import ast
import re
from collections.abc import Iterator

from rescuelint.analysis.behaviour.bodies import Edit, bodies
from rescuelint.analysis.behaviour.children import children
from rescuelint.analysis.behaviour.forwarding import omissions
from rescuelint.analysis.behaviour.inputs import (
    effects,
    is_read_anywhere,
    mentions,
    namespace_escapes,
    options_declared,
    settings_read,
)
from rescuelint.analysis.behaviour.work import does_nothing, is_conversion, loudness
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.module import Definition, Module
from rescuelint.analysis.names import arguments
from rescuelint.analysis.syntax import last_name, walk, written
from rescuelint.checks import flag, flag_loss
from rescuelint.model import Finding

_FIX = "Pass it on, or stop accepting it."
_OMISSIONS = {
    "dropped": "This call no longer gets `{}`, so the caller's choice has no effect on it.",
    "fallback": "This fallback leaves out `{}`, so wherever it runs, the caller's choice has no effect.",
    "renamed": "`{}` is not forwarded on this path: its value goes under a name that nothing checks.",
}


def check(comparison: Comparison) -> Iterator[Finding]:
    whole = [edit for edit in bodies(comparison).edits if comparison.is_whole(edit.new.definition)]
    unread = [] if comparison.change.hunks_only else list(_settings(comparison, whole))
    yield from unread
    for edit in bodies(comparison).edits:
        new = edit.new.definition
        if (
            new.function
            and not does_nothing(new, new.node.body)
            and not any(item.symbol == new.qualname for item in unread)
        ):
            yield from list(_parameters(comparison, edit) if edit in whole else ()) or _keywords(edit)
    if not comparison.change.hunks_only:
        yield from _new_options(comparison)


def _parameters(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    old, new = edit.old.definition, edit.new.definition
    if {"locals", "vars"} & new.loads.keys() or (
        isinstance(new.node.body[-1], ast.Raise) and len(new.node.body) <= 2
    ):
        return
    for name in (name for name in new.parameters if name != new.receiver):
        was = name if name in old.parameters else name.lstrip("_")
        uses = effects(edit.new, name) if was in old.parameters and was != old.receiver else None
        if uses is None or not all(_only_warns(new, node) for node in uses):
            continue
        before = [node for node in effects(edit.old, was) if not _only_warns(old, node)]
        if before and not all(_is_for_python2(old, node) for node in before):
            message = f"`{name}` is still accepted, and no longer has any effect."
            blocks = (
                not uses
                and _is_passed(comparison, new, name)
                and not all(_only_converts(old, node) for node in before)
            )
            yield flag_loss(comparison, old, old.statement_of(before[-1]), message, _FIX, blocks=blocks)


def _only_warns(scope: Definition, node: ast.AST) -> bool:
    """As in `if loop is not None: warnings.warn("loop is ignored")`."""
    statement = scope.statement_of(node)
    body = statement.body if isinstance(statement, ast.If) and not statement.orelse else [statement]
    return all(
        isinstance(item, ast.Expr)
        and last_name(item.value) in ("warn", "warning")
        and loudness(scope, item.value)
        for item in body
    )


def _only_converts(scope: Definition, node: ast.AST) -> bool:
    return any(
        isinstance(outer, ast.Call)
        and is_conversion(outer)
        and node in outer.args[-1:]
        and last_name(outer) in ("encode", "decode", "unicode")
        for outer in scope.ancestors(node)
    )


def _is_for_python2(scope: Definition, node: ast.AST) -> bool:
    """Python dropped these keywords, and does right without them."""
    parent = scope.parents[node]
    return isinstance(parent, ast.keyword) and (
        parent.arg == "loop"
        or (
            parent.arg == "encoding"
            and last_name(scope.parents[parent]) in ("loads", "dumps", "load", "dump")
        )
    )


def _is_passed(comparison: Comparison, function: Definition, name: str) -> bool:
    """Anyone may pass a public parameter. A private one matters only while some caller does."""
    if not function.is_private or comparison.change.hunks_only:
        return True
    called = function.owner.name if function.name == "__init__" and function.owner else function.name
    scopes = (scope for module in mentions(comparison.after, {called}) for scope in module.definitions)
    calls = (
        call
        for scope in scopes
        if called in scope.source
        for call in scope.calls
        if last_name(call) == called
    )
    return any(
        name in arguments(call, function) or any(item.arg is None for item in call.keywords) for call in calls
    )


def _keywords(edit: Edit) -> Iterator[Finding]:
    old, new = edit.old.definition, edit.new.definition
    commands = {child.call for child in children(edit.new)}
    for keyword, was, node, how in omissions(edit):
        if keyword not in ("loop", "encoding") and not (node in commands and keyword in ("cwd", "env")):
            yield flag(
                new,
                node,
                _OMISSIONS[how].format(keyword),
                _FIX,
                before=old.module.excerpt(was),
                blocks=how != "renamed",
            )


def _settings(comparison: Comparison, edits: list[Edit]) -> Iterator[Finding]:
    """A setting that can still be set, and whose last reader is gone."""
    lost = [
        (old.definition, name, node)
        for old, new in edits
        for name, node in settings_read(old.definition).items()
        if name not in settings_read(new.definition) and name.isidentifier()
    ]
    modules = mentions(comparison.after, {name for _, name, _ in lost}) if lost else []
    for scope, name, node in lost:
        if (
            _can_be_set(modules, name)
            and not is_read_anywhere(modules, name)
            and not _is_for_python2(scope, node)
        ):
            message = f"The setting `{name}` can still be given, and nothing reads it any more."
            yield flag_loss(
                comparison,
                scope,
                scope.statement_of(node),
                message,
                _FIX,
                blocks=not _only_converts(scope, node),
            )


def _can_be_set(modules: list[Module], name: str) -> bool:
    for scope in (scope for module in modules for scope in module.definitions):
        if name.replace("_", "-") in scope.source.replace("_", "-") and any(
            item.name == name for item in options_declared(scope)
        ):
            return True
        if name not in scope.source:
            continue
        for node in scope.nodes:
            if isinstance(node, ast.Assign) and written(node.targets[0]) == f"{scope.receiver}.{name}":
                given = [
                    item
                    for item in walk([node.value])
                    if written(item) in scope.parameters and written(item) != scope.receiver
                ]
                if given and all(
                    len(scope.loads[written(item)]) <= sum(written(other) == written(item) for other in given)
                    for item in given
                ):
                    return True
            elif (
                isinstance(node, ast.Dict)
                and not scope.function
                and any(isinstance(key, ast.Constant) and key.value == name for key in node.keys)
            ):
                return bool(
                    re.search(
                        "default|setting|config|option",
                        ast.unparse(scope.statement_of(node)).partition("=")[0],
                        re.I,
                    )
                )
    return False


def _new_options(comparison: Comparison) -> Iterator[Finding]:
    found = bodies(comparison)
    known = {option.name for body in found.olds for option in options_declared(body.definition)}
    added = [
        (body.definition, option)
        for body in found.news
        for option in options_declared(body.definition)
        if option.name not in known
    ]
    modules = (
        [
            *mentions(comparison.after, {option.name for _, option in added}),
            *{scope.module for scope, _ in added},
        ]
        if added
        else []
    )
    for scope, option in added:
        if not is_read_anywhere(modules, option.name):
            escapes = namespace_escapes(scope.module)
            message = f"`{option.flag}` is parsed, and nothing in the project reads it" + (
                "; only a dependency could." if escapes else "."
            )
            yield flag(
                scope, option.call, message, "Make it take effect, or do not offer it.", blocks=not escapes
            )
