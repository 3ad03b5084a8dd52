"""Looks for calls whose outcome differs, confirms each, and makes it small."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import NamedTuple, TypeVar

from rescuelint.probes.replay.differences import Difference, follow_ups, steady
from rescuelint.probes.replay.records import UNTRIED, Case, Outcome
from rescuelint.probes.replay.variants import Literal, smaller, wider

SCREENING = 0  # the hash seed of the first look
SEEDS = range(1, 9)  # these confirm a difference; under the first, each program has a process of its own
_EARLY = 3  # so many seeds weed out most noise before anything is spent on shrinking
_WIDER_PER_TARGET = 100
_WIDER_IN_ALL = 1500
_FOLLOW_UPS = 100
_GROUPS = 25  # differences of distinct kinds that are followed to the end
_CANDIDATES = 6  # calls kept for each, in case the first was chance
_SHRINK_ROUNDS = 4
_SHRINK_TRIES = 30
# Where calls are slow, a batch of made-up ones is cut to so much processor time.
_WIDER_SECONDS = 2
_SHRINK_SECONDS = 0.5
_SMALLEST_BATCH = 100

T = TypeVar("T")
# Replays programs on one side, under a hash seed, for at most some seconds.
Replayer = Callable[[Sequence[str], int, float], list[Outcome]]


@dataclass(frozen=True)
class Tried:
    case: Case
    screened: tuple[Outcome, Outcome]  # the original's outcome and the rescue's
    runs: tuple[tuple[Outcome, Outcome], ...] = ()  # the same for each confirming seed so far

    @property
    def old(self) -> Outcome:
        return (self.runs or [self.screened])[0][0]

    @property
    def new(self) -> Outcome:
        return (self.runs or [self.screened])[0][1]

    @cached_property
    def differences(self) -> list[Difference]:
        return steady(self.case, self.runs or [self.screened])

    @property
    def compared(self) -> bool:
        return self.old.finished and self.new.finished

    @property
    def untried(self) -> bool:
        return UNTRIED in (self.old, self.new)


class Found(NamedTuple):
    first: Tried  # as recorded or widened
    smallest: Tried
    difference: Difference  # in the smallest


class Search:
    def __init__(self, old: Replayer, new: Replayer, *, seconds: float, invent: bool) -> None:
        self._sides = (old, new)
        self._deadline = time.monotonic() + seconds
        self._invent = invent  # made-up inputs may run
        self.tried: list[Tried] = []
        self.unconfirmed: list[Tried] = []  # these differed, and time ran out before it was sure

    def run(self, recorded: Sequence[Case], constants: Callable[[Case], Collection[Literal]]) -> list[Found]:
        recorded = [case for case in recorded if case.real or self._invent]
        screened = self._first(_fairly(recorded), 0.5 * self.left)
        self.tried = _with_stale_marked([_checked(one) for one in screened])
        if self._invent:
            seeds = [one.case for one in self.tried if one.compared and not one.case.private]
            self._widen(self._widened(seeds, constants))
            later = (case for one in self.tried for case in follow_ups(one.case, one.old, one.new))
            self.tried += self._first(list(islice(later, _FOLLOW_UPS)), 0.2 * self.left)
        suspects = _distinct(self._suspects(), _CANDIDATES)
        leaders = {_group(one): one for one in _distinct(suspects, 1)}
        found = {_group(one.first): one for one in self._confirmed(list(leaders.values()))}
        # A leader may have been chance, or may count for less than it seemed to.
        settled = {
            group for group, one in leaders.items() if group in found and _is_as_grave(found[group], one)
        }
        others = [one for one in suspects if _group(one) not in settled and one is not leaders[_group(one)]]
        ranked = sorted([*found.values(), *self._confirmed(others)], key=lambda one: _weight(one.first))
        best: dict[object, Found] = {}
        for one in ranked:
            best.setdefault(_group(one.first), one)
        return list(best.values())

    def _widen(self, cases: list[Case]) -> None:
        """Batch by batch, until one shows nothing new. Where calls are quick, the first holds them all."""
        size = self._affordable(_WIDER_SECONDS)
        deadline = time.monotonic() + 0.4 * self.left
        for start in range(0, len(cases), size):
            known = set(map(_group, self._suspects()))
            self.tried += self._first(cases[start : start + size], deadline - time.monotonic())
            if set(map(_group, self._suspects())) <= known or time.monotonic() > deadline:
                return

    def _affordable(self, seconds: float) -> int:
        """How many calls take so much processor time, going by the recorded ones."""
        times = [one.old.seconds for one in self.tried if one.compared]
        return max(_SMALLEST_BATCH, int(seconds * len(times) / max(sum(times), 0.001)))

    def _confirmed(self, suspects: list[Tried]) -> list[Found]:
        suspects = _distinct(self._repeat(suspects, SEEDS[:_EARLY]), _CANDIDATES // 2)
        small = self._shrunk(_distinct(suspects, 1)) if self._invent else {}
        confirmed = {one.case: one for one in self._repeat([*suspects, *small.values()], SEEDS)}
        found = []
        for first in _distinct([confirmed[one.case] for one in suspects if one.case in confirmed], 1):
            smallest = confirmed.get(small.get(first.case, first).case, first)
            kind = first.differences[0].kind
            same = [one for one in smallest.differences if one.kind == kind]
            found.append(
                Found(first, smallest, same[0]) if same else Found(first, first, first.differences[0])
            )
        return found

    @property
    def left(self) -> float:
        return self._deadline - time.monotonic()

    def _suspects(self) -> list[Tried]:
        """A private function answers only to its callers, so it speaks where none of them could."""
        heard = {
            name for one in self.tried if one.compared and not one.case.private for name in one.old.reached
        }
        return [
            one
            for one in self.tried
            if one.old.reached and not (one.case.private and one.old.reached <= heard) and one.differences
        ]

    def _widened(self, cases: list[Case], constants: Callable[[Case], Collection[Literal]]) -> list[Case]:
        seen = {one.case.source for one in self.tried}
        chosen = []
        for group in _by_target(cases):
            group.sort(key=lambda case: (case.raised, len(case.source)))
            nearby = [wider(case, constants(case)) for case in group[:12]]
            # All that lies around one call, then a little of what lies around each of the others.
            order = chain(nearby[0][: _WIDER_PER_TARGET // 2], _in_turn(nearby))
            fresh = {case.source: case for case in order if case.source not in seen}
            chosen.append(list(fresh.values())[:_WIDER_PER_TARGET])
        return _in_turn(chosen)[:_WIDER_IN_ALL]

    def _first(self, cases: Sequence[Case], seconds: float) -> list[Tried]:
        pairs = self._both(cases, SCREENING, seconds)
        return [Tried(case, pair) for case, pair in zip(cases, pairs, strict=True)]

    def _both(self, cases: Sequence[Case], seed: int, seconds: float) -> list[tuple[Outcome, Outcome]]:
        sources = [case.source for case in cases]
        if not sources:
            return []
        with ThreadPoolExecutor(2) as pool:
            old, new = (pool.submit(side, sources, seed, seconds) for side in self._sides)
        return list(zip(old.result(), new.result(), strict=True))

    def _repeat(self, suspects: list[Tried], seeds: range) -> list[Tried]:
        """Those that still differ. The sides take turns, so a slow clock shows as a shared outcome."""
        for seed in seeds:
            due = [one for one in suspects if len(one.runs) < seed]
            # Confirming may overrun the budget a little: an unconfirmed difference is of no use.
            pairs = self._both([one.case for one in due], seed, max(self.left / (SEEDS.stop - seed), 10))
            suspects = [one for one in suspects if len(one.runs) >= seed]
            for one, pair in zip(due, pairs, strict=True):
                again = replace(one, runs=(*one.runs, pair))
                if UNTRIED in pair:
                    self.unconfirmed.append(one)
                elif again.differences:
                    suspects.append(again)
        return suspects

    def _shrunk(self, leaders: list[Tried]) -> dict[Case, Tried]:
        best: dict[Case, Tried] = {}
        shrinking = {one.case: one for one in leaders if one.new.finished}
        for _ in range(_SHRINK_ROUNDS):
            if self.left < 10:
                break
            options = {origin: smaller(one.case)[:_SHRINK_TRIES] for origin, one in shrinking.items()}
            batch = _in_turn(options.values())[: self._affordable(_SHRINK_SECONDS)]
            results = {one.case: one for one in self._first(batch, 0.15 * self.left)}
            kinds = {one.case: one.differences[0].kind for one in leaders}
            shrinking = {}
            for origin, cases in options.items():
                for one in (results[case] for case in cases if case in results):
                    if one.old.reached and kinds[origin] in (found.kind for found in one.differences):
                        best[origin] = shrinking[origin] = one
                        break
        return best


def _checked(tried: Tried) -> Tried:
    """A call that ends otherwise than it did in its test leant on something that was not recorded."""
    if tried.old.finished and bool(tried.old.error) != tried.case.raised and not tried.old.iterated:
        lost = Outcome("unbuilt", "it needs something outside its arguments, such as a mock or a service")
        return Tried(tried.case, (lost, tried.new))
    return tried


def _with_stale_marked(tried: list[Tried]) -> list[Tried]:
    """A maker and a user of some value can change together, and then the old value proves nothing."""
    compared = [one for one in tried if one.compared]
    alike = {name for one in compared for name in one.old.reached}
    for one in compared:
        if not one.case.fed_by and one.old.facts != one.new.facts:
            alike -= one.old.reached
    return [replace(one, case=one.case._replace(stale=not one.case.fed_by <= alike)) for one in tried]


def _distinct(suspects: Iterable[Tried], each: int) -> list[Tried]:
    """A few calls for each kind of difference in each function: real ones first, then the shortest."""
    groups: defaultdict[object, list[Tried]] = defaultdict(list)
    for one in sorted(suspects, key=_weight):
        groups[_group(one)].append(one)
    return _in_turn(group[:each] for group in islice(groups.values(), _GROUPS))


def _group(tried: Tried) -> object:
    return tried.case.target, tried.differences[0].kind


def _is_as_grave(found: Found, suspect: Tried) -> bool:
    return found.first.differences[0].arguable <= suspect.differences[0].arguable


def _weight(tried: Tried) -> tuple[object, ...]:
    case = tried.case
    return (
        case.private,
        not case.real,
        case.caller_changed or case.stale,
        tried.differences[0].arguable,
        tried.differences[0].path not in ("", "result"),
        len(case.source),
        case.source,
    )


def _by_target(cases: Iterable[Case]) -> list[list[Case]]:
    groups: defaultdict[str, list[Case]] = defaultdict(list)
    for case in cases:
        groups[case.target].append(case)
    return list(groups.values())


def _fairly(cases: Sequence[Case]) -> list[Case]:
    """In an order that has reached every function, whenever time runs out."""
    return _in_turn(_by_target(cases))


def _in_turn(groups: Iterable[list[T]]) -> list[T]:
    return [item for row in zip_longest(*groups) for item in row if item is not None]
