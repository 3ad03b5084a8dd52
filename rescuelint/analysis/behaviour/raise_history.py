"""Finds, for each raise before a change, the one that continues it."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rescuelint.analysis.behaviour.bodies import Bodies, Body, Edit, Step, bodies
from rescuelint.analysis.behaviour.exceptions import ErrorType, caught
from rescuelint.analysis.behaviour.flow import conditions
from rescuelint.analysis.behaviour.handlers import Catch, all_catches, operations
from rescuelint.analysis.behaviour.outcomes import Outcome
from rescuelint.analysis.behaviour.raises import Raise, is_validation, raises
from rescuelint.analysis.behaviour.swaps import turnover
from rescuelint.analysis.behaviour.work import does_nothing, real_calls
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.evaluate import evaluate, truth_given
from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import callee
from rescuelint.analysis.roles import Role, role
from rescuelint.analysis.syntax import TRIES, last_name, statements, walk, words, written
from rescuelint.analysis.versions import mentions_version

_NOT_ERRORS = {"StopIteration", "Return"}
_BRIDGES = {"ImportError", "ModuleNotFoundError", "NameError", "UnicodeDecodeError", "UnicodeEncodeError"}
_PYTHON2_TYPES = {"unicode", "basestring", "long", "text_type", "string_types", "binary_type", "ClassType"}
# Calls and keywords that raise by themselves, and so can stand in for a written check.
_CHECKING = words(
    "check_call check_output raise_for_status check_returncode check strict choices required add_argument"
)
_MODULE_LOOKUPS = words("find_module load_module load_source import_module __import__")
_MAX_DEPTH = 3
_OLD_PYTHON = re.compile(r"\bPython\b|\b(new|old) style class")


class Loss(NamedTuple):
    old: Raise
    new: Raise | None  # what is left of it: another type, a narrower condition, or one that is switched off
    blocks: bool


def lost_raises(comparison: Comparison) -> Iterator[Loss]:
    found = bodies(comparison)
    raised = {body: raises(body) for body in (*found.olds, *found.news)}
    in_use = [body for body in found.news if not _is_orphan(comparison, body.definition)]
    had, has = (
        Counter(_identity(item) for body in side for item in raised[body] if _is_own(item))
        for side in (found.olds, in_use)
    )
    arrivals = _arrivals(found, raised)
    for edit in found.edits:
        olds = [item for item in raised[edit.old] if _counts(item, edit, all_catches(comparison)[edit.old])]
        for old, new in _match(olds, raised[edit.new]):
            if _is_about_python(old) and not (new and new.kind != old.kind):
                continue
            if new:
                yield from _weakened(old, new, edit, olds, raised[edit.new])
            elif _is_own(old) and (
                has[_identity(old)] >= had[_identity(old)] or _went_deeper(old, edit, arrivals)
            ):
                continue
            elif _is_gone(old, edit, raised[edit.new]):
                yield Loss(old, None, _was_needed(old, edit))


def _is_orphan(comparison: Comparison, function: Definition) -> bool:
    """A new private helper that nothing in the change names, so that a check which moved there never runs."""
    if (
        not function.name.startswith("_")
        or function.name.endswith("__")
        or function.decorators
        or comparison.counterpart(function)
    ):
        return False
    if function.enclosing_class and getattr(function.enclosing_class.node, "bases", None):
        return False  # it may be a hook of its base class
    return sum(pair.new.text.count(function.name) for pair in comparison.modules if pair.new) == 1


def _arrivals(found: Bodies, raised: dict[Body, list[Raise]]) -> list[Raise]:
    """The raises that are new to the definition which holds them."""
    earlier = {edit.new: set(map(_identity, raised[edit.old])) for edit in found.edits}
    return [
        item
        for body in found.news
        for item in raised[body]
        if _is_own(item) and _identity(item) not in earlier.get(body, ())
    ]


def _went_deeper(old: Raise, edit: Edit, arrivals: list[Raise]) -> bool:
    """Whether a function that it still calls has gained the same raise, to serve all of its callers."""
    alike = {new.scope for new in arrivals if new.kind == old.kind and (old.is_like(new) or old.handler)}
    reached = {edit.new.definition}
    for _ in range(_MAX_DEPTH if alike else 0):
        reached |= {helper for scope in reached for call in scope.calls if (helper := callee(scope, call))}
    return not alike.isdisjoint(reached - {edit.new.definition})


def _is_own(item: Raise) -> bool:
    return not (item.step.via or item.step.switch)


def _identity(item: Raise) -> object:
    return item.kind and item.kind.name, item.message or item.cases


def _counts(item: Raise, edit: Edit, catches: list[Catch]) -> bool:
    """A helper's raises count where checking is its job. Other helpers come and go with the work."""
    if item.step.switch or (item.kind and item.kind.name in _NOT_ERRORS):
        return False
    for catch in catches:
        is_caught = item.kind and catch.guards(item.step) and catch.covers(item.kind)
        if is_caught and (catch.outcome is Outcome.REPLACED or (catch.catches_all and not item.message)):
            return False  # it only chooses between two ways to do the work
    if item.kind and item.kind.name == "NotImplementedError" and not _still_lacks_work(item, edit):
        return False
    return all(map(is_validation, item.step.via))


def _still_lacks_work(item: Raise, edit: Edit) -> bool:
    """Whether a case that was refused, beside others that work, has been given no code of its own."""
    new = edit.new.definition
    added = [statement for statement in new.statements if edit.is_added(statement)]
    return len(item.scope.statements) > 2 and not turnover(edit).gained and does_nothing(new, added)


def _match(olds: list[Raise], news: list[Raise]) -> Iterator[tuple[Raise, Raise | None]]:
    def keeps_type(old: Raise, new: Raise) -> bool:
        return old.kind is None or new.kind is None or old.kind.covers(new.kind)

    passes: list[Callable[[Raise, Raise], bool]] = [
        lambda old, new: keeps_type(old, new) and old.cases == new.cases and old.message == new.message,
        lambda old, new: keeps_type(old, new) and old.is_like(new),
        lambda old, new: old.is_like(new),
        lambda old, new: keeps_type(old, new) and not new.step.switch,
        lambda old, new: not new.step.switch and not new.step.via,
    ]
    free = sorted(news, key=lambda item: bool(item.step.switch))
    # A raise of no known type fits any other, so those choose last.
    for pending in ([item for item in olds if item.kind], [item for item in olds if not item.kind]):
        for fits in passes:
            for old in list(pending):
                if new := next((new for new in free if fits(old, new)), None):
                    free.remove(new)
                    pending.remove(old)
                    yield old, new
        yield from ((old, None) for old in pending)


def _weakened(old: Raise, new: Raise, edit: Edit, olds: list[Raise], news: list[Raise]) -> Iterator[Loss]:
    if new.step.switch:
        if not _is_set_elsewhere(new):
            yield Loss(old, new, not _chooses_a_mode(new.step.switch))
    elif old.kind and new.kind and not old.kind.covers(new.kind):
        is_follower = (
            not (old.kind.is_builtin or new.kind.is_builtin) and old.kind.name not in new.scope.module.text
        )
        is_still_raised = any(item.kind == old.kind for item in news)
        if (
            old.kind.name != "AssertionError"
            and (old.is_like(new) or not is_still_raised)
            and not old.kind.is_retired
        ):
            yield Loss(old, new, old.is_like(new) and not is_follower and old.kind.name != "SystemExit")
    elif old.kind and (bare := _untranslated(old.kind, new, news)):
        yield Loss(old, bare, True)
    elif old.cases and new.cases:
        remaining = {case for item in news if not item.step.switch for case in item.cases}
        missing = old.cases - remaining
        had, has = (sum(item.ways for item in side if item.cases & old.cases) for side in (olds, news))
        lost_a_twin = old.cases == new.cases and old.ways > new.ways and had > has
        if (missing and new.cases < old.cases) or (lost_a_twin and old.subjects <= _names(edit)):
            yield Loss(old, new, True)
        elif any(_is_narrowed(case, other) for case in missing for other in new.cases) or _is_newly_nested(
            old, new, edit
        ):
            only_rejoined = bool(missing) and frozenset().union(*new.cases) == frozenset().union(
                *old.cases
            )  # `or` became `and`
            yield Loss(old, new, only_rejoined or _waits_for_new_parameter(new, edit))


def _is_narrowed(old: frozenset[str], new: frozenset[str]) -> bool:
    """Not by a test for None before `<`, which Python 3 needs."""
    only_spares_none = all(test.startswith("IsNot(None") for test in new - old) and any(
        test.startswith("Lt") for test in old
    )
    return old < new and not only_spares_none


def _chooses_a_mode(switch: Step) -> bool:
    """Whether a flag picks one of two ways to work, each with its own checks."""
    scope, node = switch.scope, switch.node
    if not isinstance(node, ast.If):
        return False
    rest = [item for item in scope.statements if item.lineno > (node.end_lineno or 0)]
    branches = [list(statements(node.body)), list(statements(node.orelse)) or rest]
    return all(
        real_calls(scope, [item for item in branch if isinstance(item, ast.Assign | ast.Return)])
        for branch in branches
    )


def _untranslated(kind: ErrorType, new: Raise, news: list[Raise]) -> Raise | None:
    """A bare `raise` that lets the caught error out in place of the one that it was turned into."""
    if not (new.handler and isinstance(new.step.node, ast.Raise)) or new.step.node.exc:
        return None
    types = sorted(caught(new.scope, new.handler.type), key=lambda item: item.name)
    if not types or any(kind.covers(item) for item in types) or any(item.kind == kind for item in news):
        return None
    return Raise(new.step, types[0])


def _is_set_elsewhere(item: Raise) -> bool:
    """Whether the attribute that seems to keep a raise off is state, which another file sets."""
    assert item.step.switch
    module, test = item.scope.module, getattr(item.step.switch.node, "test", None)
    writes = [f".{node.attr} = " for node in walk([test] if test else []) if isinstance(node, ast.Attribute)]
    paths = module.project.snapshot.containing(writes, (".py",)) if writes else []
    return any(path != module.path and role(path, module.project.settings) is Role.SOURCE for path in paths)


def _is_newly_nested(old: Raise, new: Raise, edit: Edit) -> bool:
    """Whether an unchanged check was put inside a new `if` that holds nothing else."""
    if new.step.via or old.step.via or old.cases != new.cases:
        return False
    check = new.scope.parents[new.step.node]
    outer = new.scope.parents.get(check)
    is_deeper = len(list(conditions(new.scope, new.step.node))) > len(
        list(conditions(old.scope, old.step.node))
    )
    return (
        is_deeper
        and isinstance(outer, ast.If)
        and outer.body == [check]
        and not outer.orelse
        and edit.is_added(outer)
    )


def _waits_for_new_parameter(item: Raise, edit: Edit) -> bool:
    """Whether a raise now needs an argument that no existing caller passes."""
    old, new = edit.definitions
    unset = {
        name: evaluate(default)
        for name, default in new.parameters.items()
        if default and name not in old.parameters
    }
    tests = conditions(new, item.step.site.node)
    return any(truth_given(test, unset) is (not holds) for test, holds in tests)


def _is_gone(old: Raise, edit: Edit, news: list[Raise]) -> bool:
    """Whether a raise with no successor still had a job that nothing else does."""
    live = [item for item in news if not item.step.switch]
    tests = {test for item in live for case in item.cases for test in case}
    is_merged = bool(old.cases) and all(case & tests for case in old.cases)
    if is_merged or any(old.message and old.message == item.message for item in live):
        return False
    if _gained(edit) & _CHECKING or (old.handler and not _is_translation(old, edit.new)):
        return False
    if old.step.via:
        given = {last_name(node) for node in walk(getattr(old.step.site.node, "args", ()))} - {""}
        return not given or bool(given & _names(edit))
    return not _is_type_hint(old) and not _is_withdrawn(old, edit)


def _was_needed(old: Raise, edit: Edit) -> bool:
    """Whether its loss is plain: what it checked is still there, and is used in much the same way."""
    if old.step.via:
        return not isinstance(old.step.node, ast.Assert)
    if _is_handed_to_a_class(old, edit):
        return False
    return (
        (old.subjects <= _names(edit) or not _gained(edit))
        and not _is_rewritten(edit)
        and not _narrows_type(old)
    )


def _is_handed_to_a_class(old: Raise, edit: Edit) -> bool:
    """Whether what it checked now goes into a new type, such as an enum, that may refuse it."""
    calls = (call for call in edit.new.definition.calls if last_name(call) in edit.gained_calls)
    given = {written(item) for call in calls if last_name(call)[:1].isupper() for item in call.args}
    return (
        old.kind is not None
        and old.kind.name == "ValueError"
        and bool(old.subjects)
        and old.subjects <= given
    )


def _names(edit: Edit) -> frozenset[str]:
    return edit.new.words | edit.new.definition.parameters.keys()


def _narrows_type(item: Raise) -> bool:
    tests = (test for case in item.cases for test in case)
    return isinstance(item.step.node, ast.Assert) and any(
        "isinstance" in test or "None" in test for test in tests
    )


def _is_type_hint(item: Raise) -> bool:
    """An assert with no message, in annotated code, is there for the type checker."""
    is_annotated = item.scope.function is not None and item.scope.function.returns is not None
    return is_annotated and not item.message and _narrows_type(item)


def _gained(edit: Edit) -> set[str]:
    had, has = ({item.arg or "" for _, call in body.calls for item in call.keywords} for body in edit)
    return set(edit.new.call_names - edit.old.call_names) | (has - had)


def _is_withdrawn(old: Raise, edit: Edit) -> bool:
    """Whether the parameter that it checked is gone too."""
    return bool(old.subjects & edit.old.definition.parameters.keys() - edit.new.definition.parameters.keys())


def _is_rewritten(edit: Edit) -> bool:
    """Little of the old code is left and other calls do the work, so they may do the checking too."""
    old, new = edit
    kept = (old.spellings & new.spellings).total()
    return old.spellings.total() >= 8 and kept < 0.25 * old.spellings.total() and bool(_gained(edit))


def _is_translation(old: Raise, new: Body) -> bool:
    """Whether a raise in a handler still has a job: its work remains, and something changes without it."""
    assert old.handler
    block = old.scope.parents[old.handler]
    assert isinstance(block, TRIES)
    work = {name for node in walk(block.body) for name in operations(old.scope, node)}
    handlers = [item for step in new.steps if isinstance(step.node, TRIES) for item in step.node.handlers]
    if {item.name for item in caught(old.scope, old.handler.type)} <= _BRIDGES:
        is_lookup = bool(work & _MODULE_LOOKUPS)  # of a module that the caller names
        return old.kind is not None and (bool(handlers) or is_lookup)
    if old.kind is None:  # a plain re-raise matters only while the same error is still caught
        types = caught(old.scope, old.handler.type)
        return any(
            kind.covers(item)
            for handler in handlers
            for kind in caught(new.definition, handler.type)
            for item in types
        )
    return bool(handlers or work & new.call_names.keys() or new.call_names) or not work


def _is_about_python(item: Raise) -> bool:
    """A check of the interpreter, of text against bytes, or of an import that may be missing."""
    nodes = list(walk(item.condition[:1])) if item.condition else []
    if item.kind and item.kind.name in _BRIDGES and not item.subjects and item.condition:
        return True
    if not item.subjects - {"cls"} and _OLD_PYTHON.search(item.message):
        return True
    is_only_types = len(item.cases) == 1 and any(last_name(node) in _PYTHON2_TYPES for node in nodes)
    is_refusal = item.condition is not None and not all(
        test.startswith("not(") for case in item.cases for test in case
    )
    return (is_only_types and is_refusal) or bool(item.condition and mentions_version(item.condition[0]))
