"""Whether a value goes anywhere."""

import ast

from rescuelint.analysis.behaviour.work import is_logged
from rescuelint.analysis.module import Definition
from rescuelint.analysis.syntax import last_name


def reads(scope: Definition, name: str) -> list[ast.Name]:
    return [node for node in scope.loads.get(name, ()) if not is_thrown_away(scope, node)]


def is_thrown_away(scope: Definition, node: ast.AST) -> bool:
    parent = scope.parents[node]
    parent = scope.parents[parent] if isinstance(parent, ast.Tuple) else parent
    return isinstance(parent, ast.Expr) or (
        isinstance(parent, ast.Assign) and last_name(parent.targets[0]) == "_"
    )


def is_used(scope: Definition, node: ast.AST) -> bool:
    """False for a bare statement, and for a value that is put in a variable which is at most logged."""
    match scope.parents.get(node):
        case ast.Expr():
            return False
        case ast.Await() | ast.YieldFrom() | ast.ListComp() as outer:
            return is_used(scope, outer)
        case ast.Assign([ast.Name(name)]) if scope.function and name in scope.bindings:
            return "locals" in scope.loads or not all(is_logged(scope, item) for item in reads(scope, name))
    return True
