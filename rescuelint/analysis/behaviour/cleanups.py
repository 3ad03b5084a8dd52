"""What a definition releases, and whether it does so when something goes wrong."""

import ast
import re
from typing import NamedTuple

from rescuelint.analysis.behaviour.bodies import Body, Step
from rescuelint.analysis.behaviour.flow import enclosing_handler, is_in_finally
from rescuelint.analysis.behaviour.work import call_name, loudness
from rescuelint.analysis.syntax import last_name, walk, written

_RELEASES = re.compile(
    r"_*(close|release|unlink|rmtree|rmdir|rollback|terminate|clean_?up|disconnect|unlock|shutdown|dispose)"
)
_RESOURCES = re.compile(
    r"open|lock|mutex|connect|socket|Temporary|transaction|atomic|closing|session|ZipFile|Pool", re.I
)


class Cleanup(NamedTuple):
    step: Step
    action: str  # the call, or "with"
    subject: str  # what is released; for `with`, what is entered
    is_certain: bool  # it also happens after an error


def cleanups(body: Body) -> list[Cleanup]:
    found = []
    for step in (step for step in body.steps if not step.switch):
        scope, node = step.scope, step.node
        if isinstance(node, ast.With | ast.AsyncWith):
            found += [Cleanup(step, "with", _entered(item.context_expr), True) for item in node.items]
        if not isinstance(node, ast.Expr | ast.Assign | ast.Delete):
            continue
        is_certain = any(is_in_finally(item.scope, item.node) for item in (step, *step.via))
        value = node.value if isinstance(node, ast.Expr) else None
        value = value.value if isinstance(value, ast.Await) else value
        if isinstance(value, ast.Call) and not loudness(scope, value):
            name = call_name(scope, value)
            if name in ("register", "callback", "finalize", "enter_context"):
                found.append(Cleanup(step, "with", "", True))
            elif is_certain or _RELEASES.match(name) or written(value.func) == "os.remove":
                is_certain = is_certain or enclosing_handler(scope, node) is not None
                found.append(
                    Cleanup(step, {"unlink": "remove"}.get(name, name), _subject(step, value), is_certain)
                )
        elif is_certain and isinstance(node, ast.Assign) and not isinstance(node.targets[0], ast.Name):
            found.append(Cleanup(step, "=", last_name(node.targets[0]), True))
    return found


def is_resource(cleanup: Cleanup) -> bool:
    return cleanup.action != "with" or bool(_RESOURCES.search(cleanup.subject))


def _entered(manager: ast.expr) -> str:
    if isinstance(manager, ast.Call) and last_name(manager) == "closing" and manager.args:
        manager = manager.args[0]
    return last_name(manager)


def _subject(step: Step, call: ast.Call) -> str:
    owner = call.func.value if isinstance(call.func, ast.Attribute) else None
    is_module = (
        written(owner).partition(".")[0] not in step.scope.bindings or written(owner) == step.scope.receiver
    )
    names = (last_name(node) for node in walk(call.args) if written(node))
    return next(names, "") if is_module else last_name(owner)
