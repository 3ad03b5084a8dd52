"""Packages that a test can do without, as against those that today's Python can no longer have."""

import ast
import sys

from rescuelint.analysis.module import Definition, Module
from rescuelint.analysis.syntax import written

# They cannot be installed or imported on a recent Python, so a skip for their lack is a skip for good.
_DEAD = ("nose", "pkg_resources")
_PACKAGE = "a package"


def is_optional(module: Module, name: str) -> bool:
    """Whether a name is a whole package from outside, which today's Python can install."""
    from rescuelint.analysis.removals.tables import table

    is_own = module.project.layout.has(name, module.path)
    return not ("." in name or is_own or name in (*_DEAD, *sys.stdlib_module_names) or name in table().names)


def flag_values(scope: Definition, name: str) -> tuple[object, object] | None:
    """For a name that is set by trying to import optional packages: its value with them, and without."""
    for attempt in scope.statements:
        if isinstance(attempt, ast.Try) and imports_optional(scope, attempt):
            without = [value for handler in attempt.handlers for value in _assigned(handler.body, name)]
            if without:
                return (*_assigned([*attempt.body, *attempt.orelse], name), _PACKAGE)[0], without[0]
    return None


def imports_optional(scope: Definition, attempt: ast.Try | ast.TryStar) -> bool:
    from rescuelint.analysis.removals.tables import table

    names = []
    for statement in attempt.body:
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            names += [f"{scope.module.absolute(statement)}.{alias.name}" for alias in statement.names]
    is_outside = all(is_optional(scope.module, name.partition(".")[0]) for name in names)
    return bool(names) and is_outside and table().names.keys().isdisjoint(names)


def _assigned(body: list[ast.stmt], name: str) -> list[object]:
    return [
        statement.value.value
        for statement in body
        if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Constant)
        if name in map(written, statement.targets)
    ]
