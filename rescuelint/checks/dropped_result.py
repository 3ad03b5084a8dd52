import ast
from collections.abc import Iterator

from rescuelint.analysis.behaviour.bodies import Edit, bodies
from rescuelint.analysis.behaviour.results import Discard, discarded, discarded_in_new_code, idle_calls
from rescuelint.analysis.behaviour.returns import lost_return, opened_path
from rescuelint.analysis.behaviour.work import call_name
from rescuelint.analysis.comparison import Comparison
from rescuelint.checks import flag, flag_loss, worst_per_line
from rescuelint.checks._behaviour import unless_meant
from rescuelint.model import Finding


def check(comparison: Comparison) -> Iterator[Finding]:
    found = list(map(_discard, discarded_in_new_code(comparison)))
    for edit in bodies(comparison).edits:
        found += [*map(_discard, discarded(edit)), *_idle(edit)] or _returns(comparison, edit)
    yield from unless_meant(comparison, worst_per_line(found))


def _discard(discard: Discard) -> Finding:
    scope, call, was = discard
    statement = was.scope.statement_of(was.node)
    role = "returned" if isinstance(statement, ast.Return) else "acted on"
    message = f"The result of `{call_name(scope, call)}` used to be {role}; now it is discarded."
    return flag(scope, call, message, "Use the result as before.", before=was.scope.module.excerpt(statement))


def _idle(edit: Edit) -> Iterator[Finding]:
    new = edit.new.definition
    for call, is_coroutine in idle_calls(edit):
        name = call_name(new, call)
        if is_coroutine:
            yield flag(new, call, f"Nothing awaits `{name}` here, so it never runs.", "Await it.")
        else:
            message = f"`{name}` only gives a new value, and that is discarded: this line does nothing."
            yield flag(new, call, message, "Keep the result.")


def _returns(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    old, new = edit.definitions
    if statement := lost_return(comparison, edit):
        message = f"`{new.name}` used to return a value; now its callers get None."
        yield flag_loss(comparison, old, statement, message, "Return it again.")
    elif statement := opened_path(comparison, edit):
        message = f"`{new.name}` always returned a value; now one path ends without, and gives None."
        yield flag_loss(comparison, old, statement, message, "Return a value on every path.", blocks=False)
