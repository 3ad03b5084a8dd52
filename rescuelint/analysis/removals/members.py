"""Whether an attribute is the member that a row of the tables means: that depends on the object's class."""

import ast
import builtins
import re
import sys
from fnmatch import fnmatchcase
from functools import lru_cache

from rescuelint.analysis.module import Definition, Module
from rescuelint.analysis.names import ancestry, callee, is_local, symbol
from rescuelint.analysis.project import Project
from rescuelint.analysis.removals.guards import caught
from rescuelint.analysis.removals.reading import bindings_of, is_fragment, outside_name, usual
from rescuelint.analysis.removals.tables import Removal, table
from rescuelint.analysis.renames import modern
from rescuelint.analysis.syntax import last_name, written

_LOOKALIKES = {"xml": ("lxml",), "pandas": ("pyspark", "polars")}  # these have what their model lost
_MAX_HOPS = 5


def is_member(scope: Definition, node: ast.expr, removal: Removal) -> bool:
    if not isinstance(node, ast.Attribute):
        return False
    project, library = scope.module.project, removal.name.partition(".")[0]
    classes = _classes(scope, node.value, 0)
    if removal.name in classes:
        return classes == {removal.name} or not _is_defined(project, removal.member)
    imported = _libraries(scope.module)
    if _is_module(scope, node.value) or not imported.isdisjoint(_LOOKALIKES.get(library, ())):
        return False
    may_be_imported = library in imported or is_fragment(scope.module)
    is_named_so = may_be_imported and not classes and _usual_class(node.value) == removal.name
    if not (is_named_so or removal.receiver == "~" or (removal.receiver == "?" and library in imported)):
        return False
    if removal.name == "dict":  # a function of that name, such as six has, casts no doubt
        return not (_is_named_after_library(scope, node.value) or _has_method(project, removal.member))
    return bool(removal.argument) or not _is_defined(project, removal.member)


@lru_cache(maxsize=64)
def _libraries(module: Module) -> set[str]:
    """The top-level names that a file imports, itself or through the project's other files."""
    if is_fragment(module):
        return {usual(word).partition(".")[0] for word in re.findall(r"\w+", module.text)}
    names = (symbol(module.top, ast.Name(name)).original for name in module.top.bindings)
    origins = (binding.origin for bindings in module.top.bindings.values() for binding in bindings)
    return {name.partition(".")[0] for name in (*names, *origins)}


def _is_module(scope: Definition, node: ast.expr) -> bool:
    """Then the attribute is a function, such as six.iteritems."""
    _, bindings = bindings_of(scope, written(node))
    found = symbol(scope, node)
    is_unbound = not bindings and found.original in (*table().names, "six")
    return is_unbound or (any(item.origin for item in bindings) and bool(found.original or found.definition))


def _is_named_after_library(scope: Definition, node: ast.expr) -> bool:
    """A variable that hides an import, as `trie` may, holds one of that library's objects."""
    name = written(node)
    is_imported = any(binding.origin for binding in scope.module.top.bindings.get(name, ()))
    return is_local(scope, name) and is_imported and name not in sys.stdlib_module_names


def _usual_class(node: ast.expr) -> str:
    name = "" if isinstance(node, ast.Call) else last_name(node)
    return next((made for pattern, made in table().habits.items() if fnmatchcase(name, pattern)), "")


@lru_cache(maxsize=256)
def _is_defined(project: Project, member: str) -> bool:
    """Whether something in the project has an attribute of this name."""
    return bool(project.snapshot.containing({f"def {member}(", f"{member} = ", f" {member}: "}, (".py",)))


@lru_cache(maxsize=16)
def _has_method(project: Project, member: str) -> bool:
    return bool(project.snapshot.containing({f"def {member}(self"}, (".py",)))


def _classes(scope: Definition, node: ast.expr, hops: int) -> set[str]:
    """The classes of which a value may be an instance, as far as its making or its annotation shows."""
    owner = scope.enclosing_class
    if hops > _MAX_HOPS:
        return set()
    if isinstance(node, ast.List | ast.ListComp):
        return {"list"}
    if isinstance(node, ast.Call):
        return _results(scope, node, hops + 1)
    if owner and written(node) == scope.receiver != "":
        return _lineage(owner)
    if isinstance(node, ast.Name):
        return _variable_classes(scope, node.id, hops + 1)
    if owner and written(node).startswith(f"{scope.receiver}.") and (maker := owner.by_name.get("__init__")):
        assignments = (item for item in maker.statements if isinstance(item, ast.Assign))
        values = (item.value for item in assignments if written(item.targets[0]) == written(node))
        return set().union(*(_classes(maker, value, hops + 1) for value in values))
    return set()


def _variable_classes(scope: Definition, name: str, hops: int) -> set[str]:
    holder, bindings = bindings_of(scope, name)
    if bindings and all(_catches_builtin(holder, binding.node) for binding in bindings):
        return {"BaseException"}
    found: set[str] = set()
    for node, origin, value in bindings[:_MAX_HOPS]:
        if annotation := getattr(node, "annotation", None):
            found |= _instance_of(holder, annotation)
        if value:
            found |= _classes(holder, value, hops)
        elif origin and (far := symbol(holder, ast.Name(name))).scope and far.value:
            found |= _classes(far.scope, far.value, hops)
    return found


def _results(scope: Definition, call: ast.Call, hops: int) -> set[str]:
    if (function := callee(scope, call)) and function.name != "__init__":
        values = (node.value for node in function.statements if isinstance(node, ast.Return))
        return set().union(*(_classes(function, value, hops) for value in values if value))
    if isinstance(call.func, ast.Attribute):
        method = call.func.attr
        makers = {maker for maker in table().makers if maker.endswith(f"#{method}")}
        owners = _classes(scope, call.func.value, hops) if makers else ()
        if known := makers & {f"{owner}#{method}" for owner in owners}:
            return {table().makers[maker] for maker in known}
    return _instance_of(scope, call.func)


def _catches_builtin(scope: Definition, node: ast.AST) -> bool:
    return isinstance(node, ast.ExceptHandler) and all(
        hasattr(builtins, name) and "Group" not in name and name not in scope.module.top.bindings
        for name in caught(node)
    )


def _instance_of(scope: Definition, maker: ast.expr) -> set[str]:
    found = symbol(scope, maker)
    if found.definition and found.definition.is_class:
        return _lineage(found.definition)
    name = modern(outside_name(scope, maker))
    return {table().makers.get(name, name)} - {""}


def _lineage(definition: Definition) -> set[str]:
    return {definition.qualname, *(table().makers.get(base.name, base.name) for base in ancestry(definition))}
