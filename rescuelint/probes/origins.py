"""Labels the failures of the other probes with when they began, and excuses those that always were."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from rescuelint.lab.errors import NotInstallable
from rescuelint.lab.history_failures import Failure
from rescuelint.lab.history_labels import Attempt, Label, label
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.loading import Loaded
from rescuelint.lab.pytest_run import Case, Outcome, SuiteRun, checkout, run_pytest
from rescuelint.lab.workspace import Platform
from rescuelint.model import Origin, Problem, Status
from rescuelint.probes import past, source_only

K = TypeVar("K", bound=Hashable)


def labels(lab: Lab, failures: Mapping[K, Failure], attempt: Attempt[K]) -> dict[K, Label]:
    return label(lab, lambda: past.history(lab), failures, attempt) if failures else {}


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
            return {problem.subject: Failure(NotInstallable.__name__, str(error))}
        return {problem.subject: None}

    failure = attempt(Side.AFTER, lab.today)[problem.subject] or Failure(
        NotInstallable.__name__, problem.message
    )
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
    """`rescued` are today's runs on the rescued source, the one that speaks first in front."""
    failed = {case.id: case for run in rescued[::-1] for case in run.having(Outcome.FAILED)}
    wanted = {one.subject for one in problems if one.status is Status.FAILED} & failed.keys()
    # Whole files, since a test may lean on those before it.
    files = sorted({failed[name].path for name in wanted})
    select = files if all(path.endswith(".py") for path in files) else None

    def attempt(side: Side, platform: Platform) -> dict[str, Failure | None]:
        run = before
        if (side, platform) != (Side.BEFORE, lab.today):
            is_original = side is Side.BEFORE
            copy = checkout(lab, side, platform) if is_original else checkout(lab, tree=source_only.tree(lab))
            environment = lab.test_environment(Side.BEFORE, platform)
            run = run_pytest(lab, environment, copy, select=select, timeout=past.patience(lab))
        return {name: failure_of(case) for name in wanted if run and (case := _decided(run, name))}

    found = of_results(lab, {name: failed[name] for name in wanted}, attempt)
    return [labelled(problem, found.get(problem.subject)) for problem in problems]


def _decided(run: SuiteRun, name: str) -> Case | None:
    """A test that passed or failed. A file that fails to load today passed if one of its tests did."""
    case = run.case(name)
    if case is None and "::" not in name:
        prefixes = ("",) if name == "." else (f"{name}::", f"{name}/")
        case = next((one for one in run.having(Outcome.PASSED) if one.id.startswith(prefixes)), None)
    return case if case and case.outcome in (Outcome.PASSED, Outcome.FAILED) else None


def failure_of(result: Case | Loaded) -> Failure | None:
    failed = result.outcome is Outcome.FAILED if isinstance(result, Case) else result.exception
    return Failure(result.exception, result.message) if failed else None
