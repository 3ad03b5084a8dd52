"""Runs the tests that cover a mutant, and tells whether they notice it."""

import io
import time
import tokenize
from enum import StrEnum

from rescuelint.change.snapshot import Overlay
from rescuelint.lab.lab import Lab
from rescuelint.lab.pytest_run import Outcome, SuiteRun, checkout, run_pytest
from rescuelint.probes.mutation.plan import Mutant, meaning
from rescuelint.probes.reach import OUTSIDE_TESTS, TOOLS, Reach


class Fate(StrEnum):
    KILLED = "killed"
    SURVIVED = "survived"
    UNREACHED = "unreached"  # no passing test runs its line
    UNTRIED = "untried"
    VOID = "void"  # it does not parse, or means what the code means now


class Trial:
    """Thread-safe."""

    def __init__(self, lab: Lab, reach: Reach, budget: float) -> None:
        self.lab = lab
        self.reach = reach
        self.passed = reach.run.passed
        self.environment = lab.test_environment(tools=TOOLS)
        cases = reach.run.cases.values()
        self.start_up = max(0.0, reach.run.completed.seconds - sum(case.seconds for case in cases))
        broken_files = [case.id for case in reach.run.having(Outcome.FAILED) if "::" not in case.id]
        self.arguments = ["--maxfail=1", *(f"--ignore={path}" for path in broken_files)]
        self.deadline = time.monotonic() + budget

    def fate(self, mutant: Mutant) -> Fate:
        tests = self._tests(mutant)
        if not tests and not mutant.undone:
            return Fate.UNREACHED
        if time.monotonic() >= self.deadline:
            return Fate.UNTRIED
        if self._is_void(mutant):
            return Fate.VOID
        if not tests:
            return Fate.UNREACHED
        noticed = self._notice(tests, {mutant.source.path: self._encoded(mutant)})
        if noticed and tests != self.passed:  # some tests fail by themselves, away from the others
            is_sound = self.lab.once(("mutation control", tests), lambda: self._notice(tests, {})) is False
            noticed = is_sound or self._notice(self.passed, {mutant.source.path: self._encoded(mutant)})
        return Fate.UNTRIED if noticed is None else Fate.KILLED if noticed else Fate.SURVIVED

    def _is_void(self, mutant: Mutant) -> bool:
        source = mutant.source
        now = self.lab.once(("meaning", source.path), lambda: meaning(source.module.text))
        return now is not None and meaning(mutant.code) in (None, now)

    def _tests(self, mutant: Mutant) -> frozenset[str]:
        source = mutant.source
        lines = [
            line
            for line in (mutant.undone.new if mutant.undone else [mutant.line])
            if line in source.statements
        ]
        scopes = [source.module.definition_at(line) for line in lines or [mutant.line]]
        if not lines:  # only a deletion: whatever enters the definition may meet the old lines
            lines = (
                [line for line in scopes[0].span if line in source.statements][1:]
                if scopes[0].function
                else []
            )
            lines = lines or list(source.statements)
        tests = frozenset().union(*(self.reach.tests(source, line) for line in lines))
        # What runs on import runs once, for whichever test comes first, and matters to all.
        on_import = OUTSIDE_TESTS in tests or (tests and not all(scope.function for scope in scopes))
        return self.passed if on_import else tests & self.passed

    def _encoded(self, mutant: Mutant) -> bytes:
        content = self.lab.change.after.read(mutant.source.path) or b""
        return mutant.code.encode(
            tokenize.detect_encoding(io.BytesIO(content).readline)[0], "backslashreplace"
        )

    def _notice(self, tests: frozenset[str], files: dict[str, bytes]) -> bool | None:
        """Whether any of the tests stops passing. None where the budget ran out first."""
        patience = 5 + 3 * (self.start_up + sum(self.reach.run.cases[test].seconds for test in tests))
        left = min(self.deadline - time.monotonic(), self.lab.workspace.timeout)
        if left <= 0:
            return None
        copy = checkout(self.lab, tree=Overlay(files, self.lab.change.after))
        run = run_pytest(
            self.lab,
            self.environment,
            copy,
            select=sorted(tests),
            arguments=self.arguments,
            timeout=min(patience, left),
        )
        if run.completed.timed_out and left < patience and not run.having(Outcome.FAILED):
            return None
        return _has_failed(run)


def _has_failed(run: SuiteRun) -> bool:
    return bool(run.fault or run.having(Outcome.FAILED))
