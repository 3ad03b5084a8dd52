"""What code does where an import fails."""

import ast
from collections.abc import Iterator

from rescuelint.analysis.behaviour.bodies import bodies
from rescuelint.analysis.behaviour.work import does_nothing, is_placeholder
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.evaluate import evaluate, truth_given
from rescuelint.analysis.module import Definition
from rescuelint.analysis.syntax import DEFINITIONS, FUNCTIONS, TRIES, is_filler, last_name, walk, written


def _guarded_imports(scope: Definition) -> Iterator[tuple[set[str], ast.ExceptHandler]]:
    for block in (item for item in scope.statements if isinstance(item, TRIES)):
        imports = (item for item in block.body if isinstance(item, ast.Import | ast.ImportFrom))
        if names := {
            (alias.asname or alias.name).partition(".")[0] for item in imports for alias in item.names
        }:
            yield from ((names, handler) for handler in block.handlers)


def new_stand_ins(comparison: Comparison) -> Iterator[tuple[Definition, str, ast.AST]]:
    """Do-nothing substitutes for names whose real owner the code used to require."""
    found = bodies(comparison)
    news = [(body.definition, *item) for body in found.news for item in _stand_ins(body.definition)]
    if not news:
        return
    known = {name for body in found.olds for name, _ in _stand_ins(body.definition)}
    required = {word for body in found.olds for word in (*body.words, *body.definition.bindings)}
    required.update(name for body in found.olds for name in body.definition.module.top.bindings)
    yield from ((scope, name, node) for scope, name, node in news if name in required - known)


def _stand_ins(scope: Definition) -> Iterator[tuple[str, ast.AST]]:
    """Functions, classes and mocks that take a missing thing's name and do nothing."""
    for names, handler in _guarded_imports(scope):
        hollow = {
            item.name for item in handler.body if isinstance(item, DEFINITIONS) and _is_hollow(scope, item)
        }
        for statement in handler.body:
            if isinstance(statement, DEFINITIONS) and statement.name in names & hollow:
                yield statement.name, statement
            elif (
                isinstance(statement, ast.Assign)
                and (name := written(statement.targets[0])) in names
                and (last_name(statement.value) in hollow or _is_stub(scope, statement.value))
            ):
                yield name, statement
    for call in scope.calls:
        match call:
            case ast.Call(ast.Name("getattr"), [_, ast.Constant(str(name)), default]) if not isinstance(
                default, ast.Call
            ) and _is_stub(scope, default):
                yield name, call


def _is_stub(scope: Definition, value: ast.expr) -> bool:
    if isinstance(value, ast.Lambda | ast.Call) and is_placeholder(scope, value):
        return True
    found = scope.module.top.by_name.get(last_name(value))
    return found is not None and isinstance(found.node, ast.stmt) and _is_hollow(scope, found.node)


def _is_hollow(scope: Definition, node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        is_error = any(last_name(base).endswith(("Error", "Exception", "Warning")) for base in node.bases)
        members = (
            item for item in node.body if not is_filler(item) and getattr(item, "name", "") != "__init__"
        )
        return not is_error and all(
            isinstance(item, ast.Assign) or _is_hollow(scope, item) for item in members
        )
    return isinstance(node, FUNCTIONS) and does_nothing(
        Definition(scope.module, node, scope.module.top), node.body
    )


def skipped_without(new: Definition, old: Definition) -> Iterator[tuple[str, ast.If]]:
    """New tests that quietly skip work where an import, which used to be required, has failed."""
    if not new.function or (
        "ImportError" not in new.module.text and "ModuleNotFoundError" not in new.module.text
    ):
        return
    was_optional = {
        name for scope in (old, old.module.top) for names, _ in _guarded_imports(scope) for name in names
    }
    for names, handler in (item for scope in (new, new.module.top) for item in _guarded_imports(scope)):
        required = sorted((names - was_optional) & old.loads.keys())
        values = {
            written(item.targets[0]): evaluate(item.value)
            for item in handler.body
            if isinstance(item, ast.Assign)
        }
        for guard in (item for item in new.statements if isinstance(item, ast.If) and required):
            if not any(written(node) in values for node in walk([guard.test])):
                continue
            taken = truth_given(guard.test, values)
            if taken is not None and does_nothing(new, _path(new, guard, taken)):
                yield required[0], guard


def _path(scope: Definition, guard: ast.If, taken: bool) -> list[ast.stmt]:
    """What runs in place of the work."""
    branch = guard.body if taken else guard.orelse
    returns_early = not branch and isinstance(guard.body[-1], ast.Return)
    return [item for item in scope.node.body if item.lineno > guard.lineno] if returns_early else branch
