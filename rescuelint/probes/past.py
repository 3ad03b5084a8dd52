"""The original's own environment, as the probes share it."""

import json
from datetime import UTC, datetime
from pathlib import Path

from rescuelint import __version__
from rescuelint.lab import cache, suite
from rescuelint.lab.errors import NotInstallable
from rescuelint.lab.history import History, Trial
from rescuelint.lab.lab import Lab, Side, tree_digest
from rescuelint.lab.pytest_run import Outcome, checkout, run_pytest
from rescuelint.lab.workspace import Platform
from rescuelint.model import Status
from rescuelint.probes.examples.trial import find, run_examples


class _CutShort(Exception):
    def __init__(self, trial: Trial) -> None:
        self.trial = trial


def history(lab: Lab) -> History:
    return lab.once("history", lambda: History(lab, lambda platform: _remembered(lab, platform)))


def patience(lab: Lab) -> int:
    """Seconds for one run of the tests or examples that only informs a verdict."""
    return 2 * lab.settings.verify.replay_budget


def _remembered(lab: Lab, platform: Platform) -> Trial:
    """Only the original runs in a trial, and the key covers all of it: no rescue can plant a result."""

    def fill(folder: Path) -> None:
        trial = _trial(lab, platform)
        if not trial.whole:
            raise _CutShort(trial)
        (folder / "trial.json").write_text(json.dumps([trial.passed, trial.failed, trial.reason]))

    original = lab.once("digest of the original", lambda: tree_digest(lab.snapshot(Side.BEFORE)))
    day = platform.as_of or datetime.now(UTC).date()
    key = (
        "trial",
        __version__,
        original,
        platform,
        day,
        lab.settings.verify,
        lab.settings.test_paths,
        lab.sandboxed,
    )
    try:
        passed, failed, reason = json.loads((cache.entry(key, fill) / "trial.json").read_text())
    except _CutShort as cut:
        return cut.trial
    return Trial(platform, passed, tuple(failed), reason)


def _trial(lab: Lab, platform: Platform) -> Trial:
    limit = patience(lab)
    passed, failures, whole = 0, {}, True
    if suite.has_tests(lab.change.before, lab.settings):
        copy = checkout(lab, Side.BEFORE, platform)
        run = run_pytest(lab, lab.test_environment(Side.BEFORE, platform), copy, timeout=limit)
        passed, whole = len(run.passed), not run.completed.timed_out
        failures = {case.id: case.message for case in run.having(Outcome.FAILED)}
        failures |= {"pytest": run.fault} if run.fault else {}
    if find(lab, Side.BEFORE):
        try:
            steps = run_examples(lab, lab.environment(Side.BEFORE, platform), Side.BEFORE, budget=limit)
            passed += sum(one.status is Status.PASSED and one.uses_project for one in steps)
            failures |= {
                f"{one.step.path}:{one.line}": one.message for one in steps if one.status is Status.FAILED
            }
        except NotInstallable as error:
            failures["install"] = str(error)
    return Trial(platform, passed, tuple(failures), next(iter(failures.values()), ""), whole)
