"""When a failure began: introduced by the rescue, left unfixed by it, or broken in its own day too."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import cache
from typing import Generic, NamedTuple, TypeVar

from rescuelint.lab.errors import LabError
from rescuelint.lab.history import History, describe
from rescuelint.lab.history_failures import Failure, Removals
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.workspace import Platform
from rescuelint.model import Origin

K = TypeVar("K", bound=Hashable)
# Tries the same things on one side and platform. None is a pass; what could not be tried is left out.
Attempt = Callable[[Side, Platform], Mapping[K, Failure | None]]


class Label(NamedTuple):
    origin: Origin
    evidence: str
    proven: bool = False  # on one platform, the original passes and the rescued source fails


def label(
    lab: Lab, history: Callable[[], History], failures: Mapping[K, Failure], attempt: Attempt[K]
) -> dict[K, Label]:
    """Labels for today's failures. One that the original's environment says nothing about gets none."""
    judge = _Judge(lab, history, attempt)
    return {key: found for key, failure in failures.items() if (found := judge.label(key, failure))}


class _Judge(Generic[K]):
    def __init__(self, lab: Lab, history: Callable[[], History], attempt: Attempt[K]) -> None:
        @cache
        def results(side: Side, platform: Platform) -> Mapping[K, Failure | None]:
            with suppress(LabError):
                return attempt(side, platform)
            return {}

        self._lab = lab
        self._history = history
        self._results: Attempt[K] = results
        self._removals = Removals(lab.snapshot(Side.BEFORE), lab.settings)
        self._others = cache(lambda: history().others())

    def label(self, key: K, failure: Failure) -> Label | None:
        today = self._lab.today
        if self._passes(Side.BEFORE, today, key):
            return Label(Origin.INTRODUCED, f"The original passes on {describe(today)}.")
        best = self._history().best
        if best is None:
            return None
        if self._passes(Side.BEFORE, best.platform, key):
            return self._once_worked(key, failure, best.platform)
        if key not in self._results(Side.BEFORE, best.platform):
            return None
        others = self._others()
        for platform in others or ():
            if self._passes(Side.BEFORE, platform, key):
                return self._once_worked(key, failure, platform)
        return self._never_worked(key, failure, [best.platform, *(others or ())], complete=others is not None)

    def _passes(self, side: Side, platform: Platform, key: K) -> bool:
        results = self._results(side, platform)
        return key in results and results[key] is None

    def _once_worked(self, key: K, failure: Failure, platform: Platform) -> Label:
        worked = f"The original passes on {describe(platform)}"
        if self._passes(Side.AFTER, platform, key):
            return Label(
                Origin.LEFT_UNFIXED, f"{worked}, and so does the rescued source: {self._drift(platform)}."
            )
        unrescued = self._results(Side.BEFORE, self._lab.today).get(key)
        if unrescued and unrescued.is_like(failure):
            return Label(Origin.LEFT_UNFIXED, f"{worked}, and fails today just as the rescue does.")
        there = self._results(Side.AFTER, platform).get(key)
        if there and (there.is_like(failure) or not there.stops_import):
            return Label(Origin.INTRODUCED, f"{worked}; the rescued source fails there too.", proven=True)
        # The rescue needs more than the old environment has, so only the error itself can tell.
        is_removal = self._removals.may_explain(failure)
        return Label(Origin.LEFT_UNFIXED if is_removal else Origin.INTRODUCED, f"{worked}.")

    def _never_worked(
        self, key: K, failure: Failure, platforms: list[Platform], complete: bool
    ) -> Label | None:
        if self._removals.may_explain(failure):
            reason = "It fails in every old environment too, but may come from something that was removed."
            return Label(Origin.LEFT_UNFIXED, reason)
        seen = {platform: self._results(Side.BEFORE, platform).get(key) for platform in platforms}
        # Where the original cannot even get that far, the platform is too new to be its own.
        telling = {
            platform: old
            for platform, old in seen.items()
            if old and (platform is platforms[0] or not self._removals.may_explain(old))
        }
        is_old = self._lab.options.old_python or any(
            one.python.minor < self._lab.today.python.minor for one in telling
        )
        if not (complete and is_old and all(old.is_like(failure) for old in telling.values())):
            return None
        pythons = ", ".join(one.python.version for one in sorted(telling, key=lambda one: one.python.minor))
        return Label(Origin.ALREADY_BROKEN, f"The original fails in the same way on Python {pythons}.")

    def _drift(self, platform: Platform) -> str:
        with suppress(LabError):
            then = dict(pin.split("==") for pin in self._lab.environment(Side.BEFORE, platform).pins)
            now = dict(pin.split("==") for pin in self._lab.environment().pins)
            moved = [
                f"{name} {then[name]} -> {now[name]}"
                for name in sorted(then)
                if now.get(name, then[name]) != then[name]
            ]
            if moved:
                return f"that points to drift in a dependency ({', '.join(moved[:6])})"
        return "that points to drift in Python or a dependency, not to the change"
