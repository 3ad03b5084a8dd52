"""Labels the failures of the other probes with when they began, and excuses those that always were."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from rescuelint.change.snapshot import Snapshot
from rescuelint.lab.errors import NotInstallable
from rescuelint.lab.history.failures import Failure
from rescuelint.lab.history.labels import Attempt, Label, Labeller
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.loading import Loaded
from rescuelint.lab.pytest_run import Case, Outcome, SuiteRun, checkout, run_pytest
from rescuelint.lab.workspace import Platform
from rescuelint.model import Origin, Problem, Status
from rescuelint.probes import past, source_only
from rescuelint.probes.remembered import original_tests

K = TypeVar("K", bound=Hashable)
_ADDED = Label(Origin.INTRODUCED, "The change added this test.")


def labels(lab: Lab, failures: Mapping[K, Failure], attempt: Attempt[K]) -> dict[K, Label]:
    if not failures:
        return {}
    labeller = Labeller(lab, lambda: past.history(lab), attempt)
    return {key: found for key, failure in failures.items() if (found := labeller.label(key, failure))}


def labelled(problem: Problem, found: Label | None) -> Problem:
    """What was already broken is still shown, and no longer counts against the rescue."""
    if found is None or problem.status is not Status.FAILED:
        return problem
    if found.origin is Origin.ALREADY_BROKEN:
        problem = replace(problem, status=Status.WARNED, kind="already broken")
    detail = f"{found.evidence}\n{problem.detail}".strip("\n")
    return replace(problem, origin=found.origin, detail=detail)


def of_install(lab: Lab, problem: Problem) -> Problem:
    def attempt(side: Side, platform: Platform) -> dict[str, Failure | None]:
        try:
            lab.environment(side, platform)
        except NotInstallable as error:
            return {problem.subject: Failure.of_lab(error)}
        return {problem.subject: None}

    failure = attempt(Side.AFTER, lab.today)[problem.subject]
    failure = failure or Failure.of_lab(NotInstallable(problem.message))
    return labelled(problem, labels(lab, {problem.subject: failure}, attempt).get(problem.subject))


def of_imports(
    lab: Lab, problems: Sequence[Problem], measure: Callable[[Lab, Side, Platform], Mapping[str, Loaded]]
) -> list[Problem]:
    def attempt(side: Side, platform: Platform) -> dict[str, Failure | None]:
        return {subject: failure_of(item) for subject, item in measure(lab, side, platform).items()}

    today = measure(lab, Side.AFTER, lab.today)
    subjects = {problem.subject for problem in problems if problem.status is Status.FAILED} & today.keys()
    found = of_results(lab, {subject: today[subject] for subject in subjects}, attempt)
    gone = Label(Origin.INTRODUCED, "")
    return [labelled(one, gone if one.kind == "gone" else found.get(one.subject)) for one in problems]


def of_results(lab: Lab, failures: Mapping[str, Case | Loaded], attempt: Attempt[str]) -> dict[str, Label]:
    return labels(lab, {name: found for name, one in failures.items() if (found := failure_of(one))}, attempt)


def of_tests(
    lab: Lab, problems: Sequence[Problem], rescued: Sequence[SuiteRun], before: SuiteRun | None
) -> list[Problem]:
    """`rescued` are today's runs on the rescued source: with its own tests, then with the original's."""
    wanted = {one.subject for one in problems if one.status is Status.FAILED}
    failures: dict[str, Failure] = {}
    for run, tests in zip(rescued, (lab.change.after, lab.change.before), strict=True):
        for case in run.having(Outcome.FAILED):
            if case.id in wanted:
                failures.setdefault(case.id, _failure_in(tests, case))
    found = {name: _ADDED for name in failures if _is_added(lab, name)}
    failures = {name: failure for name, failure in failures.items() if name not in found}
    # Whole files, since a test may lean on those before it.
    files = sorted({name.partition("::")[0] for name in failures})
    select = files if all(path.endswith(".py") for path in files) else None

    def attempt(side: Side, platform: Platform) -> dict[str, Failure | None]:
        run = before if (side, platform) == (Side.BEFORE, lab.today) else _run(lab, side, platform, select)
        cases = {name: case for name in failures if run and (case := _decided(run, name))}
        return {
            name: _failure_in(lab.change.before, case) if case.outcome is Outcome.FAILED else None
            for name, case in cases.items()
        }

    found |= labels(lab, failures, attempt)
    return [labelled(problem, found.get(problem.subject)) for problem in problems]


def _run(lab: Lab, side: Side, platform: Platform, select: list[str] | None) -> SuiteRun:
    """The original's tests, in its environment, on one side's source."""
    if side is Side.BEFORE:
        return original_tests(lab, platform, past.patience(lab), select)
    environment, copy = lab.test_environment(Side.BEFORE, platform), checkout(lab, tree=source_only.tree(lab))
    return run_pytest(lab, environment, copy, select=select, timeout=past.patience(lab))


def _is_added(lab: Lab, test_id: str) -> bool:
    name = test_id.partition("[")[0].rpartition("::")[2]
    old, new = (lab.snapshot(side).containing([f"def {name}("], (".py",)) for side in Side)
    return bool(new) and not old


def _failure_in(tests: Snapshot, case: Case) -> Failure:
    lines = tests.text(case.path).split("\n")
    numbers = [line for path, line in case.frames if path == case.path and line <= len(lines)]
    return Failure(case.exception, case.message, "\n".join(lines[line - 1].strip() for line in numbers))


def _decided(run: SuiteRun, name: str) -> Case | None:
    """A test that passed or failed. A file that fails to load today passed if one of its tests did."""
    case = run.case(name)
    if case is None and "::" not in name:
        prefixes = ("",) if name == "." else (f"{name}::", f"{name}/")
        case = next((one for one in run.having(Outcome.PASSED) if one.id.startswith(prefixes)), None)
    elif case is None and "[" in name:  # versions of pytest name parameters differently
        family = [one for one in run.cases.values() if one.id.startswith(name.partition("[")[0] + "[")]
        if all(one.outcome in (Outcome.PASSED, Outcome.SKIPPED) for one in family):
            case = next((one for one in family if one.outcome is Outcome.PASSED), None)
    return case if case and case.outcome in (Outcome.PASSED, Outcome.FAILED) else None


def failure_of(result: Case | Loaded) -> Failure | None:
    failed = result.outcome is Outcome.FAILED if isinstance(result, Case) else result.exception
    return Failure(result.exception, result.message) if failed else None
