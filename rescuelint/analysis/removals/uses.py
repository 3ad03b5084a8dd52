"""Finds where code uses what the tables of removals list. Fallbacks behind a guard are left out."""

import ast
import builtins
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from rescuelint.analysis.evaluate import UNKNOWN
from rescuelint.analysis.module import Binding, Definition, Module
from rescuelint.analysis.names import ancestry, constant, symbol
from rescuelint.analysis.project import Project
from rescuelint.analysis.removals.guards import IMPORT_ERRORS, caught, is_guarded
from rescuelint.analysis.removals.tables import Argument, Cause, Removal, numbers, table
from rescuelint.analysis.renames import modern
from rescuelint.analysis.roles import Role
from rescuelint.analysis.syntax import imported_by, keyword, last_name, written

_WORD = re.compile(r"\w+")
_USUAL_ALIASES = {"np": "numpy", "pd": "pandas"}  # for a patch whose hunks leave the imports out
_LOOKALIKES = {"xml": ("lxml",)}  # a library that kept the methods which its model lost
_MAX_HOPS = 5


class Use(NamedTuple):
    removal: Removal
    scope: Definition
    node: ast.expr | ast.stmt  # an import, a name, an attribute, or a call whose arguments are the matter
    imported: bool = False  # the module's import of it already fails, and is a use of its own

    @property
    def line(self) -> int:
        return self.node.lineno

    @property
    def cause(self) -> Cause:
        return self.removal.cause


def removed_uses(where: Module | Definition, installed: Mapping[str, str] | None = None) -> list[Use]:
    """In source order. `installed` keeps those that fail with these versions: see Removal.applies_to."""
    scopes = where.definitions if isinstance(where, Module) else [where]
    uses = [use for scope in scopes for use in listed_uses(scope) if use.removal.version]
    kept = (use for use in uses if installed is None or use.removal.applies_to(installed))
    return sorted(kept, key=lambda use: use.line)


def modules_that_may_use(project: Project, removals: list[Removal]) -> Iterator[Module]:
    """Going by their text, so that the rest need not be parsed."""
    words = {row.member or row.name.rpartition(".")[2] for row in removals}
    for path in project.snapshot.containing(words, (".py",)):
        text = project.text(path)
        if any(_is_spelled(row, text) for row in removals) and (module := project.module(path)):
            yield module


def _is_spelled(removal: Removal, text: str) -> bool:
    if removal.member:
        return f".{removal.member}" in text
    parts = removal.name.split(".")
    aliases = (f"{alias}." for alias, library in _USUAL_ALIASES.items() if library == parts[0])
    return parts[-1] in text and any(word in text for word in (parts[0], *aliases))


def is_available(use: Use) -> bool:
    """Whether the project declares a backport, or versions that still have it."""
    from rescuelint.analysis.packaging import declared, is_development, project_root
    from rescuelint.analysis.packaging.bounds import allows

    removal, module = use.removal, use.scope.module
    if module.path.endswith("setup.py") and removal.name.startswith("distutils"):
        return True  # setuptools, which runs it, brings its own distutils
    snapshot = module.project.snapshot
    project = declared(snapshot, project_root(snapshot, module.path))
    is_shipped = module.role is Role.SOURCE and project.files
    features = (items for name, items in project.extras.items() if not is_development(name))
    needs = [*project.runtime, *(item for items in features for item in items)]
    requirements = [
        *(needs if is_shipped else project.everything()),
        *filter(None, [project.requires_python]),
    ]
    if any(item.name in removal.backports for item in requirements):
        return True
    limits = [item.specifier for item in requirements if item.name == removal.package]
    return bool(limits) and not any(allows(limit, removal.version) for limit in limits)


@lru_cache(maxsize=512)
def listed_uses(scope: Definition) -> tuple[Use, ...]:
    """Also the uses of what is listed only for its replacement's trap."""
    words = table().words | _imported_names(scope.module)
    if words.isdisjoint(_WORD.findall(scope.source)):
        return ()
    found = (use for node in scope.nodes for use in _uses_at(scope, node, words))
    return tuple(use for use in found if not _is_fallback(use))


@lru_cache(maxsize=64)
def _imported_names(module: Module) -> frozenset[str]:
    """The module's own names for listed things."""
    return frozenset(
        name
        for name, bindings in module.top.bindings.items()
        for binding in bindings
        if table().named(binding.origin) or binding.origin.rpartition(".")[2] in table().words
    )


def _uses_at(scope: Definition, node: ast.AST, words: set[str]) -> Iterator[Use]:
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Call() if names := imported_by(node):
            yield from _imports(scope, node, names)
        case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))]) if name in words:
            use = _named(scope, ast.Attribute(owner, name))
            yield from [use._replace(node=node)] if use else ()
        case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
            is_whole = not isinstance(scope.parents[node], ast.Attribute)
            use = _named(scope, node) if is_whole and not words.isdisjoint(written(node).split(".")) else None
            if use is None and last_name(node) in words:
                use = _member_or_call(scope, node)
            yield from [use] if use else ()


def _imports(scope: Definition, node: ast.expr | ast.stmt, names: list[str]) -> Iterator[Use]:
    removals = (table().named(name) for name in names if not _is_own(scope.module, name))
    for removal in dict.fromkeys(removals):
        if removal and (removal.is_module or "." in removal.name):
            yield Use(removal, scope, node)


def _is_own(module: Module, name: str) -> bool:
    if not table().named(name):
        return False
    head, folder = name.partition(".")[0], module.path.rpartition("/")[0]
    layout = module.project.layout
    return layout.has(head, module.path) or layout.has(f"{folder}/{head}".lstrip("/"))


def _bindings(scope: Definition, name: str) -> tuple[Definition, list[Binding]]:
    owner = scope if name in scope.bindings else scope.module.top
    return owner, owner.bindings.get(name, [])


def _named(scope: Definition, node: ast.Name | ast.Attribute) -> Use | None:
    head, dot, rest = written(node).partition(".")
    owner, bindings = _bindings(scope, head)
    if not bindings:
        removal = table().named(_USUAL_ALIASES.get(head, head) + dot + rest)
        is_builtin = removal and "." not in removal.name
        if not removal or removal.is_module or (is_builtin and _may_be_bound(scope, head)):
            return None
        return Use(removal, scope, node)
    if len({binding.origin for binding in bindings}) > 1:
        return None  # one of them is a fallback
    origin = bindings[0].origin
    name = symbol(scope, node).original
    removal = table().named(name)
    if not removal or _is_own(scope.module, name) or (not removal.is_module and "." not in removal.name):
        return None
    source = table().named(symbol(scope, ast.Name(head)).original)
    if not source or not source.version:
        return None if _is_restored(scope.module.project, removal.name) else Use(removal, scope, node)
    # The name fails where it is first bound. Through an alias or a re-export, only that place is a use.
    is_direct = name.startswith(origin or "?") and not is_guarded(owner, bindings[0].node, IMPORT_ERRORS)
    return Use(removal, scope, node, imported=True) if is_direct else None


def _may_be_bound(scope: Definition, name: str) -> bool:
    """By a star import, or in a way that `bindings` does not record."""
    if not symbol(scope, ast.Name(name)).original:
        return True
    stars = (binding.origin for binding in scope.module.top.bindings.get("*", ()))
    if any(not scope.module.project.layout.has(origin, scope.module.path) for origin in stars):
        return True
    is_global = re.search(rf"\b(global\b.*\b|builtins(__)?\.){name}\b", scope.module.text)
    return bool(is_global) or any(
        (isinstance(node, ast.Name) and node.id == name and not isinstance(node.ctx, ast.Load))
        or name in (getattr(node, "arg", None), getattr(node, "name", None))
        for node in scope.nodes
        if not isinstance(node, ast.keyword)
    )


@lru_cache(maxsize=256)
def _is_restored(project: Project, name: str) -> bool:
    """Whether the project itself puts the name back, as in `numpy.float = float`."""
    word = name.rpartition(".")[2]
    return any(
        isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and node.attr == word
        and symbol(scope, node).original == name
        for module in project.modules_mentioning({f".{word} = "})
        for scope in module.definitions
        for node in scope.nodes
    )


def _member_or_call(scope: Definition, node: ast.Name | ast.Attribute) -> Use | None:
    parent = scope.parents[node]
    call = parent if isinstance(parent, ast.Call) and parent.func is node else None
    word = symbol(scope, node).original.rpartition(".")[2] if isinstance(node, ast.Name) else node.attr
    # The row whose class is known comes first: a DataFrame's iteritems is not a dict's.
    for removal in sorted(table().by_word.get(word, ()), key=lambda row: row.receiver):
        argument = removal.argument
        if removal.call is not None and not (call and (not argument or _passes(scope, call, argument))):
            continue
        if _is_member(scope, node, removal) if removal.member else _is_callee(scope, node, removal):
            return Use(removal, scope, call if call and argument else node)
    return None


def _is_callee(scope: Definition, node: ast.expr, removal: Removal) -> bool:
    head, dot, rest = symbol(scope, node).original.partition(".")
    return _USUAL_ALIASES.get(head, head) + dot + rest == removal.name


def _passes(scope: Definition, call: ast.Call, argument: Argument) -> bool:
    given = next(filter(None, (keyword(call, name) for name in argument.names)), None)
    if given is None and argument.position is not None and argument.position < len(call.args):
        given = call.args[argument.position]
    if argument.missing:
        is_open = any(item.arg is None for item in call.keywords) or ast.Starred in map(type, call.args)
        return given is None and not is_open
    if given is None or not argument.values:
        return given is not None
    value = constant(scope, given)
    return value is not UNKNOWN and repr(value) in argument.values


def _is_member(scope: Definition, node: ast.expr, removal: Removal) -> bool:
    if not isinstance(node, ast.Attribute):
        return False
    classes = _classes(scope, node.value, 0)
    if removal.name in classes:
        is_own = classes != {removal.name} and _is_defined(scope.module.project, removal.member)
        return not is_own
    imported = {b.origin.partition(".")[0] for items in scope.module.top.bindings.values() for b in items}
    library = removal.name.partition(".")[0]
    if not removal.receiver or (removal.receiver == "?" and library not in imported):
        return False
    is_function = any(binding.origin for binding in _bindings(scope, written(node.value))[1]) and (
        symbol(scope, node.value).original
    )
    is_lookalike = not imported.isdisjoint(_LOOKALIKES.get(library, ()))
    return not (
        is_function
        or is_lookalike
        or (not removal.call and _is_defined(scope.module.project, removal.member))
    )


@lru_cache(maxsize=256)
def _is_defined(project: Project, member: str) -> bool:
    """Whether something in the project has an attribute of this name."""
    return bool(project.snapshot.containing({f"def {member}(", f"{member} = ", f" {member}: "}, (".py",)))


def _classes(scope: Definition, node: ast.expr, hops: int) -> set[str]:
    """The classes of which a value may be an instance, as far as its making or its annotation shows."""
    owner = scope.enclosing_class
    if hops > _MAX_HOPS:
        return set()
    if isinstance(node, ast.Call):
        return _instance_of(scope, node.func)
    if owner and written(node) == scope.receiver != "":
        return _lineage(owner)
    if isinstance(node, ast.Name):
        holder, bindings = _bindings(scope, node.id)
        if bindings and all(_catches_builtin(holder, binding.node) for binding in bindings):
            return {"BaseException"}
        annotations = (getattr(binding.node, "annotation", None) for binding in bindings)
        found = {name for item in annotations if item for name in _instance_of(holder, item)}
        return found.union(*(_classes(holder, b.value, hops + 1) for b in bindings[:_MAX_HOPS] if b.value))
    if owner and written(node).startswith(f"{scope.receiver}.") and (maker := owner.by_name.get("__init__")):
        assignments = (item for item in maker.statements if isinstance(item, ast.Assign))
        values = (item.value for item in assignments if written(item.targets[0]) == written(node))
        return set().union(*(_classes(maker, value, hops + 1) for value in values))
    return set()


def _catches_builtin(scope: Definition, node: ast.AST) -> bool:
    return isinstance(node, ast.ExceptHandler) and all(
        hasattr(builtins, name) and name not in scope.module.top.bindings for name in caught(node)
    )


def _instance_of(scope: Definition, maker: ast.expr) -> set[str]:
    found = symbol(scope, maker)
    if found.definition and found.definition.is_class:
        return _lineage(found.definition)
    name = modern(found.original)
    return {table().makers.get(name, name)}


def _lineage(definition: Definition) -> set[str]:
    return {definition.qualname, *(table().makers.get(base.name, base.name) for base in ancestry(definition))}


def _is_fallback(use: Use) -> bool:
    removal, node = use.removal, use.node
    errors: frozenset[str]
    if removal.argument:
        errors = frozenset({"TypeError", "LookupError"})
    elif imported_by(node):
        errors = IMPORT_ERRORS
    else:
        errors = frozenset({"AttributeError" if "." in removal.name or removal.member else "NameError"})
    since = numbers(removal.version) if removal.package == "python" else ()
    words = {removal.member, removal.name.rpartition(".")[2], *_WORD.findall(removal.replacement)}
    return is_guarded(use.scope, node, errors, since=since, words=words)
