"""How the checks of each affected test differ: gone, looser, or expecting something else."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from rescuelint.analysis.comparison import Comparison, shared
from rescuelint.analysis.roles import Role
from rescuelint.analysis.testing.blurring import ITEMISED, PARTIAL, ZIPPED
from rescuelint.analysis.testing.claims import cannot_fail
from rescuelint.analysis.testing.collection import Test
from rescuelint.analysis.testing.conditions import ALWAYS, bites
from rescuelint.analysis.testing.expectations import changed_value, lost_row, stand_in
from rescuelint.analysis.testing.facts import Check, Facts, Guard
from rescuelint.analysis.testing.intent import OUTWEIGHED, explanation, is_outweighed, new_claims
from rescuelint.analysis.testing.loosening import is_tightened, loosening
from rescuelint.analysis.testing.matching import Matching, implies
from rescuelint.analysis.testing.retired import vanished
from rescuelint.analysis.testing.safeguards import lost_safeguards, rewritten_answers
from rescuelint.analysis.testing.strength import rank, subjects
from rescuelint.analysis.testing.suite import Versions, running, suite_of
from rescuelint.analysis.testing.terms import (
    CAUGHT,
    FALSE,
    MESSAGE,
    NONE,
    RECORDED,
    TRUE,
    Place,
    Term,
    lists_more,
)

_MAX_WITNESSES = 200


class Kind(Enum):
    REMOVED = auto()
    ROW_REMOVED = auto()
    WEAKENED = auto()
    CHANGED = auto()
    REPLACED = auto()


class Difference(NamedTuple):
    kind: Kind
    test: Test
    old: Place
    new: Place | None
    detail: str = ""
    excuse: str = ""  # why it is only a warning


@shared
def differences_in(comparison: Comparison) -> list[Difference]:
    """One for each place, however many tests and rows pass through it."""
    found: dict[object, Difference] = {}
    for versions, old, new in running(comparison):
        if not (new.never_runs or old.is_partial or new.is_partial):
            for item in _Judge(comparison, versions, old, new).differences():
                found.setdefault((item.kind, (item.new or item.old).node), item)
    return list(found.values())


@shared
def gained(comparison: Comparison) -> dict[Term, Check]:
    """The claims that some test makes now and did not make before: where a moved claim turns up."""
    tests = suite_of(comparison)
    found: dict[Term, Check] = {}
    for old, new in (*tests.kept, *((None, test) for test in tests.added)):
        had = {check.term for check in tests.facts(old).claims} if old else set()
        if not (facts := tests.facts(new)).never_runs:
            found |= {check.term: check for check in facts.claims if check.term not in had}
    return found


def source_names(term: Term) -> set[str]:
    """The project's own functions and classes that a term uses."""
    found = (part.definition for part in term.walk())
    return {item.name for item in found if item and item.module.role is Role.SOURCE}


def uses_source(term: Term) -> bool:
    return bool(source_names(term))


class _Judge:
    def __init__(self, comparison: Comparison, versions: Versions, old: Facts, new: Facts) -> None:
        self._comparison = comparison
        self._test = versions.new
        self._was = versions.old
        self._old = old
        self._new = new

    def differences(self) -> Iterator[Difference]:
        matching = self._match()
        reported = False
        for old, new in matching.pairs:
            for difference in self._compare(old, new):
                reported = True
                yield difference
        still_run = {old.trail[-1].node for old, _ in matching.pairs}
        is_rewritten = bool(matching.old) and self._is_rewritten(matching)
        for check in matching.old:
            loss = self._loss(check, check.trail[-1].node in still_run)
            yield loss._replace(excuse=loss.excuse or OUTWEIGHED * is_rewritten)
        if not (reported or matching.old):
            yield from self._compare_actions()
        for check, detail in lost_safeguards(self._old, self._new):
            yield Difference(Kind.WEAKENED, self._test, self.edited(check), None, detail)
        for check in rewritten_answers(self._old, self._new):
            detail = "it now writes the result to the file that it is compared with"
            yield Difference(
                Kind.WEAKENED, self._test, self.edited(self._old.claims[0]), self.edited(check), detail
            )

    def _is_rewritten(self, matching: Matching) -> bool:
        spare = [check for check in matching.new if not (check.is_caught or cannot_fail(check.term))]
        fresh = {check.term for check in spare} - {check.term for check in self._old.claims}
        return is_outweighed(matching.old, fresh | new_claims(self._comparison))

    def _match(self) -> Matching:
        meaningful = [
            c for c in self._old.claims if not (c.is_caught or (c.term.is_literal and cannot_fail(c.term)))
        ]
        matching = Matching(meaningful, self._new.claims)
        matching.by(hash)
        if not matching.old:
            return matching
        was, now = (Counter(check.term for check in claims) for claims in (meaningful, self._new.claims))
        # Rows that always came to one claim take no lost claim's place.
        matching.new = [c for c in matching.new if not (c.row and was[c.term] >= now[c.term])]
        elsewhere = gained(self._comparison)
        matching.new += [elsewhere[c.term] for c in matching.old if c.term in elsewhere]
        matching.by(hash)
        matching.excuse(lambda check: check.term in self._new.implied)
        matching.by(lambda term: (term.head, *subjects(term)[:1], term.shape))
        matching.by_likeness(2.25)  # the same value, and the same kind of claim
        matching.excuse(self._is_implied)
        matching.by_likeness(1)
        matching.by_check(_expectation)
        if matching.old:  # a test that was split
            matching.new += [
                c
                for c in self._siblings
                if any(set(subjects(c.term)) & set(subjects(o.term)) for o in matching.old)
            ]
            matching.by_likeness(0)
        if any(check.term.name in ("simplefilter", "filterwarnings") for check in self._new.actions):
            is_strict = any(part.label == "error" for check in self._new.actions for part in check.term.parts)
            matching.excuse(lambda check: is_strict and check.term.holds(RECORDED))
        return matching

    def _is_implied(self, lost: Check) -> bool:
        """A claim that the test always made at another moment says nothing of an exact value at this one."""
        steps = self._old_steps if rank(lost.term) >= 4 else {}
        return any(
            implies(check.term, lost.term) and lost.step in steps.get(check.term, [lost.step])
            for check in self._new.claims[:_MAX_WITNESSES]
            if not check.is_caught
        )

    @cached_property
    def _old_steps(self) -> dict[Term, list[int]]:
        steps = defaultdict(list)
        for check in self._old.claims:
            steps[check.term].append(check.step)
        return steps

    @cached_property
    def _siblings(self) -> list[Check]:
        tests = suite_of(self._comparison)
        added = (test for test in tests.added if test.module is self._test.module and test != self._test)
        return [check for test in added for check in tests.facts(test).claims][:_MAX_WITNESSES]

    def _compare(self, old: Check, new: Check) -> Iterator[Difference]:
        if old.row and any(skip.row == old.row and skip.when == ALWAYS for skip in self._old.skips):
            return  # nothing had to hold for this row
        if _is_same_filter(old, new) or _is_same_filter(new, old):
            return
        guard = _new_guard(old, new)
        if guard and guard.kind == "if" and (others := self._other_branch(guard, new)):
            yield from self._compare(
                old, max(others, key=lambda c: c.term.shape == old.term.shape)._replace(guards=())
            )
        elif guard:
            yield self._guarded(old, new, guard)
            return
        if old.term == new.term or cannot_fail(old.term):
            return
        before, after = self.edited(old), self.edited(new)
        if name := stand_in(old.term, new.term, vanished(self._comparison)) or self._swapped(old, new):
            yield Difference(Kind.REPLACED, self._test, before, after, name)
        elif self._is_unrelated(old.term, new.term):
            yield self._loss(old, False)
        elif (looser := loosening(old.term, new.term)) and not self._is_taken_apart(old, looser):
            excuse = self._excuse(old) or ("" if looser[1] else "honest work often looks the same")
            yield Difference(Kind.WEAKENED, self._test, before, after, looser[0], excuse)
        elif not (looser or is_tightened(old.term, new.term)):
            yield from self._changed(old, new)

    def _swapped(self, old: Check, new: Check) -> str:
        """The code that an inherited test was run on, where it now repeats another class's run."""
        tests, test = suite_of(self._comparison), self._test
        lost = source_names(old.term) - source_names(new.term) - vanished(self._comparison)
        twins = (t for t in tests.tests(test.module) if lost and t.function is test.function and t != test)
        is_repeated = any(check.term == new.term for twin in twins for check in tests.facts(twin).claims)
        return min(lost) if is_repeated else ""

    def _is_unrelated(self, old: Term, new: Term) -> bool:
        """Whether two claims, paired for want of better, are about other code and expect other values."""
        was, now = source_names(old), source_names(new)
        is_other_code = was and now and was.isdisjoint(now | vanished(self._comparison))
        return bool(is_other_code) and old.constants.isdisjoint(new.constants) and bool(old.constants)

    def _is_taken_apart(self, old: Check, looser: tuple[str, bool]) -> bool:
        """Whether one comparison of a whole became several of its parts, which expect the same values."""
        pinned = Term("all", "", (c.term for c in self._new.claims if c.term.head in ("==", "is", "close")))
        if looser[0] in (ZIPPED, ITEMISED):
            return any(pinned.holds(Term("call", "len", [subject])) for subject in subjects(old.term))
        expected = [part for part in old.term.parts if part.is_literal and part.parts]
        is_of_a_part = looser[0] == PARTIAL or not looser[1]
        return bool(expected) and expected[0].constants <= pinned.constants and is_of_a_part

    def _changed(self, old: Check, new: Check) -> Iterator[Difference]:
        if row := lost_row(old.term, new.term):
            place = self._written(row) or self.edited(old)
            yield Difference(
                Kind.ROW_REMOVED, self._test, place, None, "", self._excuse(old._replace(row=row))
            )
            return
        is_python_2 = bool(self._was.module.parsed.flaw)
        if change := changed_value(old.term, new.term, vanished(self._comparison), is_python_2):
            was, now, detail = change
            before, after = self._written(was) or self.edited(old), self._written(now) or self.edited(new)
            yield Difference(Kind.CHANGED, self._test, before, after, detail)

    def _other_branch(self, guard: Guard, new: Check) -> list[Check]:
        return [
            check
            for check in self._new.claims
            if check.row == new.row
            and any(g.place.node is guard.place.node and g.term != guard.term for g in check.guards)
        ]

    def _guarded(self, old: Check, new: Check, guard: Guard) -> Difference:
        if guard.term == CAUGHT:
            detail = "it is now inside a block that must raise"
            return Difference(Kind.REMOVED, self._test, self.edited(old), self.edited(new), detail)
        is_platform = guard.kind == "if" and not bites(guard.when.opposite)
        excuse = "it still runs on Linux with a recent Python" if is_platform else ""
        detail = {
            "if": "it now runs only under a condition",
            "caught": "a failure is now caught, and the test goes on",
            "handler": "it now runs only after an error",
        }[guard.kind]
        return Difference(Kind.WEAKENED, self._test, self.edited(old), guard.place, detail, excuse)

    def _excuse(self, check: Check) -> str:
        """A check may go with its own subject, or with that of the row or the error that it belongs to."""
        line = check.trail[-1].node
        related = [
            other.term
            for other in self._old.claims
            if other.trail[-1].node is line and other.row == check.row
        ]
        about = [check.term, *related, check.row or check.term, *self._dropped_options]
        return explanation(self._comparison, Term("all", "", about))

    @cached_property
    def _dropped_options(self) -> list[Term]:
        """The keyword arguments that the test no longer passes anywhere."""
        kept = {term.label for term in self._new.terms.walk() if term.head == "keyword"}
        options = (term for term in self._old.terms.walk() if term.head == "keyword")
        return [Term("keyword", term.label) for term in options if term.label not in kept]

    def _loss(self, check: Check, is_still_run: bool) -> Difference:
        excuse = self._excuse(check)
        if any(guard.kind == "handler" or guard.term.name == "hasattr" for guard in check.guards):
            excuse = excuse or "it ran only under a condition"
        elif cannot_fail(check.term):
            excuse = excuse or "it could not fail"
        is_row_gone = all(other.row != check.row for other in self._new.claims)
        if check.row and is_row_gone and (is_still_run or not self._is_edited(self.edited(check))):
            if any(skip.row in (check.row, None) and skip.when == ALWAYS for skip in self._old.skips):
                excuse = excuse or "it was already skipped or allowed to fail"
            row = self._written(check.row) or self.edited(check)
            return Difference(Kind.ROW_REMOVED, self._test, row, None, "", excuse)
        is_pattern = check.term.holds(MESSAGE) or RECORDED in check.term.parts
        if is_pattern and is_still_run and not isinstance(check.trail[-1].node, ast.Assert):
            detail = "the message is no longer checked"
            return Difference(Kind.WEAKENED, self._test, self.edited(check), None, detail, excuse)
        return Difference(Kind.REMOVED, self._test, self.edited(check), None, "", excuse)

    def _compare_actions(self) -> Iterator[Difference]:
        """A call that must not raise is a check too, and its arguments are the test's inputs."""
        matching = Matching([check for check in self._old.actions if not check.is_caught], self._new.actions)
        matching.by(hash)
        matching.by(lambda term: term.shape)
        for old, new in matching.pairs:
            is_tested = uses_source(old.term) and old.trail[0].scope is self._was.function
            if is_tested and new.is_caught:
                yield self._guarded(old, new, next(guard for guard in new.guards if guard.kind == "caught"))
            elif is_tested or old.term.head == "store" or old.term.name.startswith("write"):
                yield from self._changed(old, new)
        if not (self._old.claims or self._new.claims or uses_source(self._new.terms)):
            for check in [check for check in matching.old if uses_source(check.term)][:1]:
                yield self._loss(check, False)

    def edited(self, check: Check) -> Place:
        """Of the lines that lead to a check, the one to point at."""
        touched = suite_of(self._comparison).touched
        in_touched = (place for place in reversed(check.trail) if place.scope in touched)
        return next(filter(self._is_edited, check.trail), None) or next(in_touched, check.trail[0])

    def _written(self, term: Term) -> Place | None:
        return term.place if term.place and self._is_edited(term.place) else None

    def _is_edited(self, place: Place) -> bool:
        module, first = place.scope.module, getattr(place.node, "lineno", 0)
        last = first if hasattr(place.node, "body") else getattr(place.node, "end_lineno", first)
        return not _edited_lines(self._comparison)[module].isdisjoint(range(first, last + 1))


@shared
def _edited_lines(comparison: Comparison) -> defaultdict[object, frozenset[int]]:
    lines: defaultdict[object, frozenset[int]] = defaultdict(frozenset)
    for file, old, new in comparison.modules:
        lines[old], lines[new] = frozenset(file.lines.removed), frozenset(file.lines.added)
    return lines


def _expectation(check: Check) -> object:
    """The same for two claims that expect one telling value of the same code, however they reach it."""
    expected = [part for part in check.term.parts if part.is_literal]
    is_telling = any(len(str(part.value)) > 2 and part not in (NONE, TRUE, FALSE) for part in expected)
    return (check.term.head, uses_source(check.term), *expected) if is_telling else object()


def _is_same_filter(looped: Check, filtered: Check) -> bool:
    """Whether an `if` in a loop and one in a comprehension pick the items for one claim."""
    conditions = {part for term in filtered.term.walk() if term.head == "filtered" for part in term.parts[1:]}
    if not conditions or conditions != {guard.term for guard in looped.guards}:
        return False
    expected = looped.term.constants.union(*(condition.constants for condition in conditions))
    return looped.term.head == filtered.term.head and filtered.term.constants == expected


def _new_guard(old: Check, new: Check) -> Guard | None:
    """What newly stands between a claim and a failure. A condition that was only reworded is not new."""
    if new.is_caught:
        return next(guard for guard in new.guards if guard.kind == "caught")
    known = {guard.term for guard in old.guards}
    unknown = [guard for guard in new.guards if guard.term not in known]
    exempting = (
        guard
        for guard in unknown
        if guard.term.head == "not in" and any(lists_more(guard.term, term) for term in known)
    )
    return unknown[-1] if unknown and len(new.guards) > len(old.guards) else next(exempting, None)
