import ast
from collections.abc import Iterator

from rescuelint.analysis.behaviour.bodies import Edit, bodies, spelling
from rescuelint.analysis.behaviour.cleanups import Cleanup, cleanups, is_resource
from rescuelint.analysis.behaviour.exceptions import describe
from rescuelint.analysis.behaviour.handlers import Catch, Outcome, all_catches, unprotected_work
from rescuelint.analysis.behaviour.raise_history import Loss, lost_raises
from rescuelint.analysis.behaviour.raises import VALIDATOR
from rescuelint.analysis.behaviour.work import call_name
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.syntax import last_name, walk
from rescuelint.checks import flag, flag_loss, listing, worst_per_line
from rescuelint.model import Finding

# Handlers for these usually bridge Python versions, and go when the old version does.
_BRIDGES = {"ImportError", "ModuleNotFoundError", "NameError", "AttributeError", "TypeError", "SyntaxError"}
_BRIDGES |= {"UnicodeError", "UnicodeDecodeError", "UnicodeEncodeError", "InterruptedError"}


def check(comparison: Comparison) -> Iterator[Finding]:
    found = [_raise(comparison, loss) for loss in lost_raises(comparison)]
    for edit in bodies(comparison).edits:
        reported = any(item.symbol == edit.new.definition.qualname for item in found)
        found += [] if reported else [*_validations(comparison, edit), *_handlers(comparison, edit)]
        found += _cleanups(comparison, edit)
    yield from worst_per_line(found)


def _raise(comparison: Comparison, loss: Loss) -> Finding:
    old, new = loss.old, loss.new
    name = old.kind.name if old.kind else "the error"
    when = f"When `{_condition(*old.condition)}`, this" if old.condition else "This"
    before = old.scope.module.excerpt(old.step.node)
    if new is None:
        site = old.step.site
        message = f"{when} used to raise {name}; now it carries on."
        return flag_loss(
            comparison, site.scope, site.node, message, _restore(comparison, name), blocks=loss.blocks
        )
    if new.step.switch:
        message = f"{when} used to raise {name}; now that is off by default."
        switch = new.step.switch
        return flag(
            switch.scope,
            switch.node,
            message,
            "Keep the check on by default.",
            before=before,
            blocks=loss.blocks,
        )
    if new.kind and old.kind and not old.kind.covers(new.kind):
        message = f"This used to raise {name}; callers that catch it will miss {new.kind.name}."
        fix = f"Raise {name}, or a subclass of it."
    else:
        message, fix = (
            f"{when} used to raise {name}; now it does so in fewer cases.",
            "Restore the whole condition.",
        )
    place = new.step if comparison.is_changed(new.scope) else new.step.site
    return flag(place.scope, place.node, message, fix, before=before, blocks=loss.blocks)


def _condition(test: ast.expr, holds: bool) -> str:
    text = ast.unparse(test if holds else ast.UnaryOp(ast.Not(), test))
    return text if len(text) <= 60 else f"{text[:57]}..."


def _restore(comparison: Comparison, name: str) -> str:
    for path in comparison.change.after.containing([f"except {name}"], (".py",))[:1]:
        lines = comparison.change.after.text(path).split("\n")
        line = next(number for number, text in enumerate(lines, 1) if f"except {name}" in text)
        if not hasattr(__import__("builtins"), name):
            return f"Restore the raise: {path}:{line} still catches it."
    return "Restore the raise, or say why it is no longer needed."


def _validations(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    """A validator that the project does not define, so that its raises cannot be seen."""
    old, new = edit
    gained = new.call_names - old.call_names
    if any(VALIDATOR.match(name) for name in gained):
        return
    expanded = {step.via[-1].node for step in old.steps if step.via}
    running = {call_name(step.scope, call) for step, call in new.calls if not step.switch}
    for step, call in old.calls:
        name = call_name(step.scope, call)
        is_bare = isinstance(step.scope.parents.get(call), ast.Expr) and not (step.via or step.switch)
        if (
            not (is_bare and VALIDATOR.match(name))
            or name in running
            or call in expanded
            or name.startswith("check_")
        ):
            continue
        subjects = {
            node.id for node in walk([call]) if isinstance(node, ast.Name) and node.id in step.scope.bindings
        }
        if (
            subjects
            and subjects <= new.words | new.definition.parameters.keys()
            and not _moved(comparison, name)
        ):
            message = f"The call to `{name}` is gone, so what it refused is now accepted."
            yield flag_loss(comparison, step.scope, call, message, "Restore the check.", blocks=not gained)


def _moved(comparison: Comparison, name: str) -> bool:
    found = bodies(comparison)
    had, has = (sum(body.call_names[name] for body in side) for side in (found.olds, found.news))
    return has >= had and not any(
        step.switch and last_name(call) == name for body in found.news for step, call in body.calls
    )


def _handlers(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    catches = all_catches(comparison)
    after = catches[edit.new]
    for catch in catches[edit.old]:
        if catch.step.via or (catch.catches_all and catch.outcome is not Outcome.RAISED):
            continue
        lost = {
            kind
            for kind in catch.types
            if kind.name not in _BRIDGES and not any(_covers(new, kind) for new in after)
        }
        exposed = catch.work & unprotected_work(edit.new, [])
        if not lost or not exposed or not _does_something(catch) or _is_replaced(comparison, catch, edit):
            continue
        is_same_work = all(
            edit.new.spellings[text] for item in catch.protected if (text := spelling(catch.scope, item))
        )
        if is_same_work or not any(new.work & catch.work for new in after):
            message = f"{describe(lost)} from {listing(exposed)} used to be handled; now it escapes."
            yield flag_loss(
                comparison, catch.scope, catch.node, message, "Restore the handler.", blocks=is_same_work
            )


def _covers(catch: Catch, kind: object) -> bool:
    return any(item.covers(kind) or kind.covers(item) for item in catch.types)  # type: ignore[arg-type,attr-defined]


def _does_something(catch: Catch) -> bool:
    return not (
        len(catch.handler) == 1
        and isinstance(only := catch.handler[0], ast.Raise)
        and not isinstance(only.exc, ast.Call)
    )


def _is_replaced(comparison: Comparison, catch: Catch, edit: Edit) -> bool:
    """By a test beforehand, a `with` or `finally`, a handler elsewhere, or one for a renamed type."""
    old, new = edit
    kinds = (ast.If, ast.With, ast.IfExp, ast.keyword)
    had, has = (
        sum(
            isinstance(node, kinds)
            for scope in body.scopes
            for node in scope.nodes
            if node not in catch_nodes
        )
        for body, catch_nodes in ((old, set(walk(catch.handler))), (new, set()))
    )
    if has > had and catch.outcome is not Outcome.REPORTED:
        return True
    if catch.catches_all and any(item.is_certain for item in cleanups(new)):
        return True
    catches, found = all_catches(comparison), bodies(comparison)
    before, after = (
        sum(
            item.response == catch.response
            and not item.step.via
            and (item.types == catch.types or not all(kind.is_builtin for kind in item.types | catch.types))
            for body in side
            for item in catches[body]
        )
        for side in (found.olds, found.news)
    )
    return after >= before


def _cleanups(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    before, after = cleanups(edit.old), cleanups(edit.new)
    managed = sum(item.action == "with" for item in after) - sum(item.action == "with" for item in before)
    guarded = sum(item.is_certain for item in after) >= sum(item.is_certain for item in before)
    for cleanup in before if managed <= 0 else ():
        kept = [item for item in after if _is_same(item, cleanup)]
        if (
            cleanup.step.via
            or not is_resource(cleanup)
            or any(item.is_certain >= cleanup.is_certain for item in kept)
        ):
            continue
        if not kept and (
            (guarded and len(after) >= len(before)) or not _is_still_held(comparison, cleanup, edit)
        ):
            continue
        what = f"`with {cleanup.subject}`" if cleanup.action == "with" else "This clean-up"
        message = (
            f"{what} ran after an error too; now an error skips it."
            if kept
            else f"{what} is gone, so what it released is now left as it is."
        )
        fix = "Put it back, in a `finally` or a `with` block."
        yield flag_loss(
            comparison,
            cleanup.step.scope,
            cleanup.step.node,
            message,
            fix,
            blocks=cleanup.is_certain or not edit.new.call_names - edit.old.call_names,
        )


def _is_same(new: Cleanup, old: Cleanup) -> bool:
    return new.action == old.action and (new.subject == old.subject or old.action not in ("with", "="))


def _is_still_held(comparison: Comparison, cleanup: Cleanup, edit: Edit) -> bool:
    if cleanup.action == "with":
        node = cleanup.step.node
        assert isinstance(node, ast.With | ast.AsyncWith)
        is_lock = not any(item.optional_vars for item in node.items)
        stays = all(
            edit.new.spellings[text] for item in node.body if (text := spelling(cleanup.step.scope, item))
        )
        return (is_lock and stays and bool(node.body)) or cleanup.subject in edit.new.call_names
    return (not cleanup.subject or cleanup.subject in edit.new.words) and not _moved(
        comparison, cleanup.action
    )
