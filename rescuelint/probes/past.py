"""The original's own environment, as the probes share it."""

from rescuelint.lab import suite
from rescuelint.lab.errors import NotInstallable
from rescuelint.lab.history.failures import Failure
from rescuelint.lab.history.trials import History, Trial
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.pytest_run import Outcome
from rescuelint.lab.workspace import Platform
from rescuelint.model import Status
from rescuelint.probes.examples.trial import find, run_examples
from rescuelint.probes.remembered import original_tests, remember


def history(lab: Lab) -> History:
    return lab.once("history", lambda: History(lab, lambda one: _remembered(lab, one), patience(lab)))


def patience(lab: Lab) -> int:
    """Seconds for one run of the tests or examples that only informs a verdict."""
    return 2 * lab.settings.verify.replay_budget


def _remembered(lab: Lab, platform: Platform) -> Trial:
    def make() -> tuple[Trial, bool]:
        trial = _trial(lab, platform)
        return trial, trial.whole

    passed, failures, whole = remember(lab, "trial", platform, make)
    return Trial(passed, {name: Failure(*parts) for name, parts in failures.items()}, whole)


def _trial(lab: Lab, platform: Platform) -> Trial:
    limit = patience(lab)
    passed, failures, whole = 0, {}, True
    if suite.has_tests(lab.change.before, lab.settings):
        run = original_tests(lab, platform, limit)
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
