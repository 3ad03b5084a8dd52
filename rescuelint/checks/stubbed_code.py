import ast
from collections.abc import Iterator

from rescuelint.analysis.behaviour.bodies import Edit, bodies, spelling
from rescuelint.analysis.behaviour.fallbacks import skipped_without, stand_ins
from rescuelint.analysis.behaviour.work import (
    call_name,
    does_nothing,
    is_placeholder,
    is_real_work,
    is_talk,
    real_calls,
)
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.module import Definition, lines_of
from rescuelint.analysis.names import callee
from rescuelint.analysis.syntax import blocks, is_filler, last_name, statements, walk, written
from rescuelint.checks import flag, listing, worst_per_line
from rescuelint.model import Finding

_FIX = "Port the work; do not switch it off."


def check(comparison: Comparison) -> Iterator[Finding]:
    found: list[Finding] = []
    for edit in bodies(comparison).edits:
        whole = [] if not comparison.is_whole(edit.new.definition) else list(_hollowed(comparison, edit))
        found += whole or [*_unreachable(edit), *_constants(edit), *_emptied_branches(comparison, edit)]
        found += _fallbacks(edit)
    yield from worst_per_line(found)


def _hollowed(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    old, new = edit.old.definition, edit.new.definition
    body = [item for item in new.node.body if not is_filler(item)]
    refuses = any(
        isinstance(item, ast.Raise) and last_name(item.exc) == "NotImplementedError" for item in body[:1]
    )
    if not (new.function and old.function) or not (refuses or does_nothing(new, new.node.body)):
        return
    if (
        does_nothing(old, old.node.body)
        or not is_real_work(old, old.node.body)
        or _went_elsewhere(comparison, edit)
    ):
        return
    if any("abstract" in name or "overload" in name for name in new.decorators) or _only_delegated(old):
        return
    if _only_checked(old) and not refuses:
        return  # dropped-exception-path says so
    work = {call_name(old, call) for call in real_calls(old, old.node.body)}
    now = "only raises NotImplementedError" if refuses else "does nothing, and returns as if it had"
    message = f"`{new.name}` used to do real work{f' ({listing(work)})' if work else ''}; now it {now}."
    first = next((item for item in old.node.body if not is_filler(item)), old.function)
    is_announced = any(last_name(node).endswith("DeprecationWarning") for node in new.nodes)
    yield flag(
        new,
        (body or new.node.body)[0],
        message,
        _FIX,
        before=old.module.excerpt(range(first.lineno, old.span.stop)),
        blocks=not is_announced,
    )


def _only_checked(old: Definition) -> bool:
    checks = [
        item for item in old.node.body if isinstance(item, ast.If) and isinstance(item.body[0], ast.Raise)
    ]
    return does_nothing(old, [item for item in old.node.body if item not in checks or item.orelse])


def _only_delegated(old: Definition) -> bool:
    """Whether all that it did was to call helpers which, on Python 3, do no work."""
    calls = real_calls(old, old.node.body)
    helpers = [callee(old, call) for call in calls]
    return bool(calls) and all(
        helper and not helper.receiver and not is_real_work(helper, helper.node.body) for helper in helpers
    )


def _went_elsewhere(comparison: Comparison, edit: Edit) -> bool:
    work = {
        text
        for item in edit.old.definition.statements
        if real_calls(edit.old.definition, [item]) and (text := spelling(edit.old.definition, item))
    }
    found = bodies(comparison)
    olds = {pair.new: pair.old for pair in found.edits}
    return bool(work) and any(
        all(body.spellings[text] > (olds[body].spellings[text] if body in olds else 0) for text in work)
        for body in found.news
        if body.definition.name == edit.new.definition.name and body is not edit.new
    )


def _unreachable(edit: Edit) -> Iterator[Finding]:
    """Work that used to run is still written, and is never reached, or not by default."""
    old, new = edit
    scope = new.definition
    stopped: dict[ast.stmt, list[ast.stmt]] = {}
    for statement in (item for item in scope.statements if item in new.barriers):
        stopped.setdefault(new.barriers[statement].node, []).append(statement)
    for decided in (
        item for item in scope.module.parsed.pruned if scope.module.definition_at(item.lineno) is scope
    ):
        stopped[decided] = [
            item for item in statements(decided.body + decided.orelse) if item not in scope.parents
        ]
    if not stopped:
        return
    ran = {spelling(step.scope, step.node) for step in old.steps if not step.switch} - {""}
    runs = {spelling(step.scope, step.node) for step in new.steps if not step.switch}
    for barrier, dead in stopped.items():
        lost = [
            item
            for item in dead
            if spelling(scope, item) in ran - runs and not isinstance(item, ast.Raise | ast.If)
        ]
        if real_calls(scope, lost) and not _has_alternative(scope, barrier, dead):
            work = listing({call_name(scope, call) for call in real_calls(scope, lost)})
            message = f"{work} used to run; from here on it is skipped" + (
                " by default, or on today's Python." if isinstance(barrier, ast.If) else "."
            )
            is_old_option = any(
                written(node) in old.definition.parameters
                for node in walk([getattr(barrier, "test", barrier)])
            )
            yield flag(
                scope, barrier, message, _FIX, blocks=not (is_old_option and isinstance(barrier, ast.If))
            )


def _has_alternative(scope: Definition, barrier: ast.stmt, dead: list[ast.stmt]) -> bool:
    """Whether the path that is taken does the job in another way."""
    taken = [item for block in blocks(barrier) for item in block if item not in dead]
    if isinstance(barrier, ast.Return):
        taken = [barrier]
    elif isinstance(barrier, ast.If) and not taken and isinstance(barrier.body[-1], ast.Return):
        taken = [item for item in scope.statements if item.lineno >= lines_of(barrier).stop]
    return not does_nothing(scope, taken) and not any(
        last_name(getattr(item, "exc", None)) == "NotImplementedError" for item in taken
    )


def _constants(edit: Edit) -> Iterator[Finding]:
    """A value that was worked out is now written down."""
    old, new = edit.old.definition, edit.new.definition
    if edit.new.call_names - edit.old.call_names and new.function:
        computed = {target for target, item in _values(new) if not is_placeholder(new, item.value)} - {
            "return"
        }
    else:
        computed = {
            target
            for target, item in _values(new)
            if not is_placeholder(new, item.value) and target != "return"
        }
    for target, statement in _values(new):
        if (
            target in computed
            or not is_placeholder(new, statement.value)
            or isinstance(statement.value, ast.Name | ast.Attribute | None)
        ):
            continue
        if edit.new.spellings[spelling(new, statement)] <= edit.old.spellings[spelling(new, statement)]:
            continue
        for was in (
            item
            for name, item in _values(old)
            if name == target and not edit.new.spellings[spelling(old, item)]
        ):
            lost = {call_name(old, call) for call in real_calls(old, [was])}
            is_variable = any(
                isinstance(node, ast.Name | ast.Attribute)
                for call in real_calls(old, [was])
                for node in walk(
                    [*call.args, *([call.func.value] if isinstance(call.func, ast.Attribute) else [])]
                )
            )
            if (
                lost
                and lost.isdisjoint(edit.new.call_names)
                and not is_placeholder(old, was.value)
                and (is_variable or new.function)
            ):
                gained = edit.new.call_names - edit.old.call_names
                if target == "return" and gained:
                    continue
                subject = "The result" if target == "return" else f"`{target}`"
                message = f"{subject} used to come from {listing(lost)}; now it is a constant."
                is_container = isinstance(
                    statement.value, ast.Dict | ast.List | ast.Set | ast.Tuple | ast.Call
                )
                if not (
                    is_container
                    and any(name[:1].isupper() or name in ("frozenset", "defaultdict") for name in lost)
                ):
                    yield flag(
                        new,
                        statement,
                        message,
                        _FIX,
                        before=old.module.excerpt(was),
                        blocks=bool(new.function) and not (gained and is_container),
                    )
                break


def _values(scope: Definition) -> Iterator[tuple[str, ast.Assign | ast.Return]]:
    for statement in scope.statements:
        if isinstance(statement, ast.Return):
            yield "return", statement
        elif isinstance(statement, ast.Assign) and (name := written(statement.targets[0])):
            yield name, statement


def _emptied_branches(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    """A branch or a loop keeps its header and loses its work, or the work is commented out."""
    old, new = edit.old.definition, edit.new.definition
    if (
        not (lost := edit.old.call_names.keys() - edit.new.call_names.keys())
        or edit.new.call_names - edit.old.call_names
    ):
        return
    for branch in new.statements:
        if isinstance(branch, ast.If | ast.For) and all(is_talk(new, item) for item in branch.body):
            for was in (
                item
                for item in old.statements
                if isinstance(item, ast.If | ast.For) and _header(old, item) == _header(new, branch)
            ):
                work = {
                    call_name(old, call)
                    for call in real_calls(
                        old, [item for item in was.body if not isinstance(item, ast.Raise)]
                    )
                } & lost
                if work:
                    yield flag(
                        new,
                        branch,
                        f"This block used to call {listing(work)}; now it does nothing.",
                        _FIX,
                        before=old.module.excerpt(was),
                    )
    comments = {
        text.strip().lstrip("# "): number
        for number in new.span
        if (text := new.module.lines[number - 1]).lstrip().startswith("#")
    }
    for statement in old.statements if comments else ():
        line = comments.get(old.module.lines[statement.lineno - 1].strip())
        work = {call_name(old, call) for call in real_calls(old, [statement])} & lost if line else set()
        if line and work and isinstance(statement, ast.Expr | ast.Assign):
            yield flag(new, ast.Pass(lineno=line), f"The call to {listing(work)} was commented out.", _FIX)


def _header(scope: Definition, statement: ast.If | ast.For) -> str:
    return spelling(scope, statement if isinstance(statement, ast.If) else ast.Expr(statement.iter))


def _fallbacks(edit: Edit) -> Iterator[Finding]:
    old, new = edit.old.definition, edit.new.definition
    earlier = {name for name, _ in stand_ins(old)}
    for name, node in stand_ins(new):
        if name not in earlier and (name in old.bindings or name in old.module.top.bindings):
            message = f"Where the import fails, `{name}` is now a stand-in that does nothing."
            yield flag(new, node, message, "Port the code to what replaces it, or let the import fail.")
    for name, guard in skipped_without(new, old):
        message = (
            f"`{name}` used to be required; where it is missing, this work is now skipped without a word."
        )
        yield flag(new, guard, message, "Port the code to what replaces it, or raise.")
