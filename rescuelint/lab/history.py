"""The original's own environment: an old interpreter, and dependencies as they were in its day."""

import time
from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import NamedTuple

from packaging.version import Version

from rescuelint.change.snapshot import Folder
from rescuelint.lab import interpreters, project
from rescuelint.lab.errors import LabError
from rescuelint.lab.interpreters import Interpreter
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.workspace import Platform


class Trial(NamedTuple):
    """How the original's tests and examples fare on one platform."""

    platform: Platform
    passed: int = 0
    failed: tuple[str, ...] = ()
    reason: str = ""  # the first thing that went wrong
    whole: bool = True  # it was not cut short


class History:
    """Tries old platforms, each once and only as far as a question needs."""

    def __init__(self, lab: Lab, measure: Callable[[Platform], Trial]) -> None:
        self._lab = lab
        self._measure = measure
        self._trials: dict[Interpreter, Trial] = {}
        self.day = lab.options.as_of or _day_of_original(lab)
        self._pythons = self._candidates()
        self.best = self._choose()

    def others(self) -> list[Platform] | None:
        """Every other platform on which the original works at all. None if time ran out first."""
        deadline = time.monotonic() + self._budget
        for python in self._pythons:
            if python not in self._trials and time.monotonic() > deadline:
                return None
            self._trial(python)
        return [trial.platform for trial in self._trials.values() if trial.passed and trial is not self.best]

    def advice(self) -> str:
        """Why there is no old environment, and what would make one."""
        trials = sorted(self._trials.values(), key=lambda trial: trial.platform.python.minor)
        if not any(trial.reason for trial in trials):
            return "the original has no test or example that runs; add one that calls the changed code"
        versions = ", ".join(trial.platform.python.version for trial in trials)
        reason = next(trial.reason for trial in trials if trial.reason)
        return (
            f"none of the original's tests or examples passes on Python {versions} with "
            f"{dependencies(self.day)} ({reason}). Install an interpreter of its day "
            "(`uv python install 3.8`) and name it with --old-python, or give another date with --as-of"
        )

    @property
    def _budget(self) -> int:
        return 2 * self._lab.settings.verify.replay_budget

    def _candidates(self) -> list[Interpreter]:
        """Newest first, one for each minor version."""
        if self._lab.options.old_python:
            return [interpreters.named(self._lab.options.old_python)]
        today = self._lab.today.python
        allowed = project.allowed_pythons(self._lab.snapshot(Side.BEFORE))
        found = {today.minor: today}
        for python in interpreters.installed():
            if python.minor < today.minor and not Version(python.version).is_prerelease:
                found.setdefault(python.minor, python)
        return [python for python in found.values() if python.version in allowed] or list(found.values())

    def _choose(self) -> Trial | None:
        """The newest on which the most pass. That of the day goes first, in case time runs out."""
        deadline = time.monotonic() + self._budget
        of_the_day = next((one for one in self._pythons if _released(one) <= self.day), self._pythons[-1])
        first = self._trial(of_the_day)
        for python in self._pythons:
            if time.monotonic() > deadline or not first.whole:
                break
            trial = self._trial(python)
            if trial.passed >= max(first.passed, 1) and not trial.failed:
                break
        best = max(self._trials.values(), key=lambda trial: (trial.passed, trial.platform.python.minor))
        return best if best.passed else None

    def _trial(self, python: Interpreter) -> Trial:
        if python not in self._trials:
            platform = Platform(python, self.day if self.day < datetime.now(UTC).date() else None)
            self._lab.options.progress(f"trying the original on {describe(platform)}")
            try:
                self._trials[python] = self._measure(platform)
            except LabError as error:
                self._trials[python] = Trial(platform, reason=str(error))
        return self._trials[python]


def describe(platform: Platform) -> str:
    return f"Python {platform.python.version} with {dependencies(platform.as_of)}"


def dependencies(day: date | None) -> str:
    return f"dependencies as of {day}" if day else "today's dependencies"


def _released(python: Interpreter) -> date:
    """Roughly: one each autumn since 3.8, and a little slower before."""
    minor = python.minor[1]
    return date(2011 + minor - (minor < 7), 10, 1)


def _day_of_original(lab: Lab) -> date:
    change = lab.change
    if change.git and change.base_commit:
        # A rebase or an import renews one of the two dates, so the earlier is the truer.
        stamps = change.git.text(
            "show", "--no-patch", "--no-show-signature", "--format=%at %ct", change.base_commit
        )
        return datetime.fromtimestamp(min(map(int, stamps.split())), UTC).date()
    if isinstance(change.before, Folder):  # an unpacked release keeps its files' dates
        root = change.before.root
        latest = max(((root / path).lstat().st_mtime for path in change.before.paths), default=0)
        if latest > datetime(2005, 1, 1, tzinfo=UTC).timestamp():  # not a reproducible build's made-up date
            return datetime.fromtimestamp(latest, UTC).date()
    return datetime.now(UTC).date()
