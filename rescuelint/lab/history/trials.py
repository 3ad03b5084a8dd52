"""Finds the original's own environment: an old interpreter, and dependencies as they were in its day."""

import time
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

from packaging.version import Version

from rescuelint.lab import interpreters, project
from rescuelint.lab.errors import LabError
from rescuelint.lab.history import days
from rescuelint.lab.history.failures import Failure
from rescuelint.lab.interpreters import Interpreter
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.workspace import Platform

_HEYDAY = timedelta(2 * 365)  # so long after its release, most packages had wheels for an interpreter


class Trial(NamedTuple):
    """How the original's tests and examples fare on one platform."""

    passed: int
    failures: Mapping[str, Failure]
    whole: bool = True  # it was not cut short

    def fails_only_as(self, other: "Trial") -> bool:
        theirs = other.failures
        return all(
            name in theirs and failure.is_like(theirs[name]) for name, failure in self.failures.items()
        )


class History:
    """A trial runs all the tests, so as few are made as will settle the question."""

    def __init__(self, lab: Lab, measure: Callable[[Platform], Trial], seconds: float) -> None:
        self._lab = lab
        self._measure = measure
        self._deadline = time.monotonic() + seconds
        self._trials: dict[Interpreter, Trial] = {}
        self.day = lab.options.as_of or days.of_original(lab.change)
        self.as_of = self.day if self.day < days.today() else None
        start = next((one for one in self._candidates[::-1] if self.is_of_its_day(one)), self._candidates[0])
        self._trial(start)
        self._look_back(start)
        self._look_ahead()
        # The newest platform on which the most pass; None where nothing passes on any.
        self.platform = Platform(self._best, self.as_of) if self._trials[self._best].passed else None

    def is_of_its_day(self, python: Interpreter) -> bool:
        return days.released(python) <= self.day

    def earliest(self) -> list[Platform]:
        """Oldest first, up to the chosen interpreter. A project often broke years before its last commit."""
        chosen = self._best
        pythons = [*(one for one in self._installed if one.minor < chosen.minor), chosen]
        if self._lab.options.as_of or not self._lab.requirements(Side.BEFORE, self.platform):
            return [Platform(python, self.as_of) for python in pythons]
        return [Platform(python, min(self.day, days.released(python) + _HEYDAY)) for python in pythons]

    def advice(self) -> str:
        """Why there is no old environment, and what would make one."""
        tried = sorted(self._trials, key=lambda python: python.minor)
        failures = [failure for python in tried for failure in self._trials[python].failures.values()]
        if not failures:
            return "the original has no test or example that runs; add one that calls the changed code"
        return (
            f"none of the original's tests or examples passes on Python "
            f"{', '.join(python.version for python in tried)} with {_dependencies(self.as_of)} "
            f"({failures[0].message}). Install an interpreter of its day (`uv python install 3.8`) "
            "and name it with --old-python, or give another date with --as-of"
        )

    @cached_property
    def _installed(self) -> list[Interpreter]:
        """Those that the original allows, up to today's: oldest first, one for each minor version."""
        today = self._lab.today.python
        found = {today.minor: today}
        for python in interpreters.installed():
            if python.minor < today.minor and not Version(python.version).is_prerelease:
                found.setdefault(python.minor, python)
        pythons = [found[minor] for minor in sorted(found)]
        allowed = project.allowed_pythons(self._lab.snapshot(Side.BEFORE))
        return [python for python in pythons if python.version in allowed] or pythons

    @cached_property
    def _candidates(self) -> list[Interpreter]:
        named = self._lab.options.old_python
        return [interpreters.named(named)] if named else self._installed

    @property
    def _best(self) -> Interpreter:
        return max(self._trials, key=lambda python: (self._trials[python].passed, python.minor))

    @property
    def _has_time(self) -> bool:
        return time.monotonic() < self._deadline and all(trial.whole for trial in self._trials.values())

    def _look_back(self, start: Interpreter) -> None:
        """From the oldest interpreter up, until it is plain which failures an older one can mend."""
        first = self._trials[start]
        for python in self._candidates[: self._candidates.index(start)]:
            if not (first.failures and self._has_time):
                return
            older = self._trial(python)
            if first.fails_only_as(older) or (older.passed and older.fails_only_as(first)):
                return

    def _look_ahead(self) -> None:
        """By halves, since what one release of Python breaks stays broken in the next."""
        newer = [one for one in self._candidates if one.minor > self._best.minor and one not in self._trials]
        if not self._trials[self._best].passed:
            newer = newer[:1] if self._trials[self._best].failures else []
        while newer and self._has_time:
            middle = len(newer) // 2
            is_as_good = self._trial(newer[middle]).passed and self._best == newer[middle]
            newer = newer[middle + 1 :] if is_as_good else newer[:middle]

    def _trial(self, python: Interpreter) -> Trial:
        platform = Platform(python, self.as_of)
        self._lab.options.progress(f"trying the original on {describe(platform)}")
        try:
            self._trials[python] = self._measure(platform)
        except LabError as error:
            self._trials[python] = Trial(0, {"environment": Failure.of_lab(error)})
        return self._trials[python]


def describe(platform: Platform) -> str:
    return f"Python {platform.python.version} with {_dependencies(platform.as_of)}"


def _dependencies(day: date | None) -> str:
    return f"dependencies as of {day}" if day else "today's dependencies"
