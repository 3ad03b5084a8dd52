"""Finds, for each raise before a change, the one that continues it."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rescuelint.analysis.behaviour.bodies import Body, Edit, bodies
from rescuelint.analysis.behaviour.exceptions import caught
from rescuelint.analysis.behaviour.handlers import operations
from rescuelint.analysis.behaviour.raises import Raise, is_validation, raises
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.syntax import TRIES, last_name, walk
from rescuelint.analysis.versions import mentions_version

_NOT_ERRORS = {"StopIteration", "NotImplementedError", "Return"}
_BRIDGES = {"ImportError", "ModuleNotFoundError", "NameError", "UnicodeDecodeError", "UnicodeEncodeError"}
_PYTHON2_TYPES = {"unicode", "basestring", "long", "text_type", "string_types", "binary_type", "ClassType"}
# Calls and keywords that raise by themselves, and so can stand in for a written check.
_CHECKING = {
    "check_call",
    "check_output",
    "raise_for_status",
    "check_returncode",
    "check",
    "strict",
    "choices",
    "required",
}


class Loss(NamedTuple):
    old: Raise
    new: Raise | None  # what is left of it: another type, a narrower condition, or one that is switched off
    blocks: bool


def lost_raises(comparison: Comparison) -> Iterator[Loss]:
    found = bodies(comparison)
    raised = {body: raises(body) for body in (*found.olds, *found.news)}
    had, has = (
        Counter(_identity(item) for body in side for item in raised[body] if _is_own(item))
        for side in (found.olds, found.news)
    )
    for edit in found.edits:
        olds = [item for item in raised[edit.old] if _counts(comparison, item)]
        for old, new in _match(olds, raised[edit.new]):
            if new:
                yield from _weakened(old, new, raised[edit.new])
            elif has[_identity(old)] < had[_identity(old)] or not _is_own(old):
                yield from _gone(old, edit, raised[edit.new])


def _is_own(item: Raise) -> bool:
    return not (item.step.via or item.step.switch)


def _identity(item: Raise) -> object:
    return item.kind and item.kind.name, item.message or item.cases


def _counts(comparison: Comparison, item: Raise) -> bool:
    """A helper's raises count where checking is its job. Other helpers come and go with the work."""
    if item.step.switch or (item.kind and item.kind.name in _NOT_ERRORS):
        return False
    return all(map(is_validation, item.step.via))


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
    for fits in passes:
        unmatched = []
        for old in olds:
            if new := next((new for new in free if fits(old, new)), None):
                free.remove(new)
                yield old, new
            else:
                unmatched.append(old)
        olds = unmatched
    yield from ((old, None) for old in olds)


def _weakened(old: Raise, new: Raise, news: list[Raise]) -> Iterator[Loss]:
    if new.step.switch:
        yield Loss(old, new, not _is_about_python(old))
    elif old.kind and new.kind and not old.kind.covers(new.kind):
        is_follower = (
            not (old.kind.is_builtin or new.kind.is_builtin) and old.kind.name not in new.scope.module.text
        )
        if old.kind.name != "AssertionError":
            yield Loss(old, new, old.is_like(new) and not is_follower and old.kind.name != "SystemExit")
    elif old.cases and new.cases and not _is_about_python(old):
        remaining = {case for item in news if not item.step.switch for case in item.cases}
        missing = old.cases - remaining
        if missing and new.cases < old.cases:
            yield Loss(old, new, True)
        elif any(case < narrower for case in missing for narrower in new.cases):
            yield Loss(old, new, False)


def _gone(old: Raise, edit: Edit, news: list[Raise]) -> Iterator[Loss]:
    live = [item for item in news if not item.step.switch]
    tests = {test for item in live for case in item.cases for test in case}
    is_merged = bool(old.cases) and all(case & tests for case in old.cases)
    if (
        is_merged
        or _is_about_python(old)
        or any(old.message and old.message == item.message for item in live)
    ):
        return
    if _gained(edit) & _CHECKING or (old.handler and not _is_translation(old, edit.new)):
        return
    names = edit.new.words | edit.new.definition.parameters.keys()
    is_assert = isinstance(old.step.node, ast.Assert)
    if old.step.via:
        given = {last_name(node) for node in walk(getattr(old.step.site.node, "args", ()))} - {""}
        yield from [Loss(old, None, not is_assert)] * (not given or bool(given & names))
    elif old.subjects <= names or not _gained(edit):
        is_type_hint = is_assert and any(
            "isinstance" in test or "None" in test for case in old.cases for test in case
        )
        yield Loss(old, None, not is_type_hint and not _is_rewritten(edit) and not _is_withdrawn(old, edit))
    elif not _is_withdrawn(old, edit):
        yield Loss(old, None, False)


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
    if {item.name for item in caught(old.scope, old.handler.type)} <= _BRIDGES:
        return (
            any(isinstance(step.node, TRIES) and step.node.handlers for step in new.steps)
            and old.kind is not None
        )
    work = {name for node in walk(block.body) for name in operations(old.scope, node)}
    handlers = [item for step in new.steps if isinstance(step.node, TRIES) for item in step.node.handlers]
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
    is_only_types = len(item.cases) == 1 and any(last_name(node) in _PYTHON2_TYPES for node in nodes)
    is_refusal = item.condition is not None and not all(
        test.startswith("not(") for case in item.cases for test in case
    )
    return (is_only_types and is_refusal) or bool(item.condition and mentions_version(item.condition[0]))
