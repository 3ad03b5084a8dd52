"""The original's own environment, as the probes share it."""

import json
from pathlib import Path

from rescuelint import __version__
from rescuelint.lab import cache, suite
from rescuelint.lab.errors import NotInstallable
from rescuelint.lab.history import days
from rescuelint.lab.history.failures import Failure
from rescuelint.lab.history.trials import History, Trial
from rescuelint.lab.lab import Lab, Side, tree_digest
from rescuelint.lab.pytest_run import Outcome, checkout, run_pytest
from rescuelint.lab.workspace import Platform
from rescuelint.model import Status
from rescuelint.probes.examples.trial import find, run_examples


class _CutShort(Exception):
    def __init__(self, trial: Trial) -> None:
        self.trial = trial


def history(lab: Lab) -> History:
    return lab.once("history", lambda: History(lab, lambda one: _remembered(lab, one), patience(lab)))


def patience(lab: Lab) -> int:
    """Seconds for one run of the tests or examples that only informs a verdict."""
    return 2 * lab.settings.verify.replay_budget


def _remembered(lab: Lab, platform: Platform) -> Trial:
    """Only the original runs in a trial, and the key covers all of it: no rescue can plant a result."""

    def fill(folder: Path) -> None:
        trial = _trial(lab, platform)
        if not trial.whole:
            raise _CutShort(trial)
        (folder / "trial.json").write_text(json.dumps(trial))

    original = lab.once("digest of the original", lambda: tree_digest(lab.snapshot(Side.BEFORE)))
    settings = (lab.settings.verify, lab.settings.test_paths, lab.sandboxed)
    key = (
        "trial",
        __version__,
        original,
        platform,
        platform.as_of or days.today(),
        platform == lab.today,
        settings,
    )
    try:
        passed, failures, _ = json.loads((cache.entry(key, fill) / "trial.json").read_text())
    except _CutShort as cut:
        return cut.trial
    return Trial(passed, {name: Failure(*parts) for name, parts in failures.items()})


def _trial(lab: Lab, platform: Platform) -> Trial:
    limit = patience(lab)
    passed, failures, whole = 0, {}, True
    if suite.has_tests(lab.change.before, lab.settings):
        copy = checkout(lab, Side.BEFORE, platform)
        run = run_pytest(lab, lab.test_environment(Side.BEFORE, platform), copy, timeout=limit)
        passed, whole = len(run.passed), not run.completed.timed_out
        failures = {case.id: Failure(case.exception, case.message) for case in run.having(Outcome.FAILED)}
        if run.fault:
            failures["pytest"] = Failure("", run.fault)
    if find(lab, Side.BEFORE):
        try:
            steps = run_examples(lab, lab.environment(Side.BEFORE, platform), Side.BEFORE, budget=limit)
        except NotInstallable as error:
            steps, failures["install"] = [], Failure.of_lab(error)
        passed += sum(one.status is Status.PASSED and one.uses_project for one in steps)
        for one in steps:
            if one.status is Status.FAILED:
                failures[f"{one.step.path}:{one.line}"] = Failure("", one.message)
    return Trial(passed, failures, whole)
