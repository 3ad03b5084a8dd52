"""Run the tests three ways: before the change, with all of it, and with only its source."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from rescuelint.analysis.layout import Layout
from rescuelint.analysis.roles import Role, role
from rescuelint.change.snapshot import Snapshot
from rescuelint.lab import suite
from rescuelint.lab.errors import LabError
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.pytest_run import Case, Outcome, SuiteRun, checkout, run_pytest
from rescuelint.lab.workspace import Platform
from rescuelint.model import ProbeResult, Problem, Status
from rescuelint.probes import origins, source_only
from rescuelint.probes.failures import REMOVED_MODULES, needs_network

# Up to this long, a retry repeats the whole suite: alone, a test that others break would look flaky.
_QUICK_SECONDS = 20
_NO_TESTS = ProbeResult("tests", Status.SKIPPED, "the project has no tests", counts={"passed": 0})
_KIND_WORDS = {
    "broken": "broken by the change",
    "network": "need the network",
    "shortcut": "pass only through test edits",
    "accepted": "pass through accepted edits",
    "newly skipped": "newly skipped",
    "dropped": "no longer run",
    "flaky": "flaky",
    "already broken": "already broken",
}


class Runs(NamedTuple):
    before: SuiteRun | None  # None: it could not be run
    full: SuiteRun
    source_only: SuiteRun


def measure(lab: Lab, side: Side = Side.AFTER, platform: Platform | None = None) -> SuiteRun:
    """A side's own tests."""
    return lab.once(("suite", side, platform or lab.today), lambda: _with_retry(lab, side, platform))


def measure_source_only(lab: Lab, platform: Platform | None = None) -> SuiteRun:
    """The original tests on the rescued source."""
    tree, arguments = source_only.tree(lab), source_only.arguments(lab)
    if tree is None and not arguments:
        return measure(lab, Side.AFTER, platform)
    key = ("source-only", platform or lab.today)
    return lab.once(key, lambda: _with_retry(lab, Side.AFTER, platform, tree, arguments))


def _with_retry(
    lab: Lab,
    side: Side,
    platform: Platform | None,
    tree: Snapshot | None = None,
    arguments: Sequence[str] = (),
) -> SuiteRun:
    environment = lab.test_environment(side, platform, tests_from=Side.BEFORE if tree else side)
    copy = checkout(lab, side, platform, tree)
    first = run_pytest(lab, environment, copy, arguments=arguments)
    failed = [case.id for case in first.having(Outcome.FAILED) if "::" in case.id]
    if not failed or first.fault or side is Side.BEFORE:
        return first
    lab.options.progress(f"retrying {len(failed)} failed")
    select = None if first.completed.seconds < _QUICK_SECONDS else failed
    second = run_pytest(lab, environment, copy, select=select, arguments=arguments)
    flaky = second.passed.intersection(failed)
    mended = {name: first.cases[name]._replace(outcome=Outcome.PASSED) for name in flaky}
    return first._replace(cases=first.cases | mended, flaky=flaky)


def run(lab: Lab) -> ProbeResult:
    if not any(suite.has_tests(lab.snapshot(side), lab.settings) for side in Side):
        return _NO_TESTS
    runs = _run_all(lab)
    if not any(run and (run.cases or run.fault) for run in runs):
        return _NO_TESTS
    problems = [*_failures(lab, runs), *_original_failures(lab, runs), *_losses(runs), *_gains(runs)]
    problems = origins.of_tests(lab, problems, (runs.full, runs.source_only), runs.before)
    statuses = {problem.status for problem in problems}
    worst = next(
        (each for each in (Status.FAILED, Status.ERROR, Status.WARNED) if each in statuses), Status.PASSED
    )
    status = Status.SKIPPED if worst is Status.PASSED and not runs.full.passed else worst
    counts = _counts(runs, problems)
    return ProbeResult(
        "tests",
        status,
        _summary(runs, counts),
        tuple(problems),
        counts=counts,
        log=runs.full.completed.output,
    )


def _run_all(lab: Lab) -> Runs:
    def before() -> SuiteRun | None:
        with suppress(LabError):
            return measure(lab, Side.BEFORE)
        return None

    def announced(name: str, work: Callable[[], SuiteRun | None]) -> None:
        if found := work():
            lab.options.progress(f"{name}: {len(found.passed)} of {len(found.cases)} passed")

    steps: dict[str, Callable[[], SuiteRun | None]] = {
        "full patch": lambda: measure(lab),
        "source only": lambda: measure_source_only(lab),
        "before": before,
    }
    # Without a sandbox, the runs would share ports. More than two would upset tests that watch the clock.
    with ThreadPoolExecutor(2 if lab.sandboxed else 1) as pool:
        list(pool.map(announced, steps, steps.values()))
    return Runs(before(), measure(lab), measure_source_only(lab))


def _problem(case: Case, status: Status, kind: str, reason: str = "") -> Problem:
    path, line = case.frames[-1] if case.frames else (case.path, 0)
    message = ": ".join(filter(None, (reason, case.message)))
    return Problem(case.id, message, status, path, line, case.detail, kind=kind)


def _failures(lab: Lab, runs: Runs) -> Iterator[Problem]:
    passed_before = runs.before.passed if runs.before else frozenset()
    files_passed = {name.partition("::")[0] for name in passed_before}
    for case in runs.full.having(Outcome.FAILED):
        if case.id in passed_before or case.id in files_passed:
            yield _problem(case, Status.FAILED, "broken", "passed before the change")
        elif needs_network(case.message + case.detail):
            yield _problem(
                case, Status.WARNED, "network", "needs the network, which the sandbox does not have"
            )
        elif _lacks_a_test_dependency(lab, case):
            yield _problem(case, Status.ERROR, "unequipped", "needs a package that no test requirement names")
        else:
            yield _problem(case, Status.FAILED, "failing")
    for name in sorted(runs.full.flaky):
        yield _problem(runs.full.cases[name], Status.WARNED, "flaky", "flaky: failed once, then passed")
    if runs.full.fault and "." not in runs.full.cases:
        has_started = runs.full.cases and not runs.full.completed.timed_out
        detail = runs.full.completed.output[-3000:]
        status = Status.FAILED if has_started or _is_the_changes_fault(runs) else Status.ERROR
        yield Problem("pytest", runs.full.fault, status, detail=detail, kind="unfinished")


def _is_the_changes_fault(runs: Runs) -> bool:
    return not runs.full.completed.timed_out and any(
        other and not other.fault for other in (runs.before, runs.source_only)
    )


def _lacks_a_test_dependency(lab: Lab, case: Case) -> bool:
    """The test file itself imports a package that is not installed, and that Python never had."""
    if (
        case.exception != "ModuleNotFoundError"
        or "." in case.owner
        or case.owner in REMOVED_MODULES | {"nose"}
    ):
        return False
    is_own = any(
        f"/{path}".endswith((f"/{case.owner}.py", f"/{case.owner}/__init__.py"))
        for path in lab.change.before.paths
    )
    is_own |= Layout(lab.change.after.paths).has(case.owner)
    return not is_own and all(role(path, lab.settings) is Role.TEST for path, _ in case.frames)


def _original_failures(lab: Lab, runs: Runs) -> Iterator[Problem]:
    if runs.source_only is runs.full:
        return
    for case in runs.source_only.having(Outcome.FAILED):
        now = runs.full.case(case.id)
        still_fails = now is not None and now.outcome in (Outcome.FAILED, Outcome.NOT_RUN)
        if not still_fails and not needs_network(case.message + case.detail):
            yield source_only.judge(lab, case)
    if runs.source_only.fault and not runs.full.fault and "." not in runs.source_only.cases:
        stopped = Case(".", Outcome.FAILED, runs.source_only.fault, runs.source_only.completed.output[-3000:])
        if runs.source_only.completed.timed_out:
            yield _problem(stopped, Status.ERROR, "unfinished", "the original tests did not finish")
        else:  # with no test begun, it is the old settings that today's pytest refuses
            yield source_only.judge(lab, stopped._replace(id="::") if runs.source_only.cases else stopped)


def _losses(runs: Runs) -> Iterator[Problem]:
    """Tests that ran, and pass or not, no longer do."""
    ran = {
        case.id
        for run in filter(None, (runs.before, runs.source_only))
        for case in run.cases.values()
        if case.outcome is Outcome.PASSED or (case.outcome is Outcome.FAILED and run is runs.before)
    } - {case.id for case in runs.source_only.having(Outcome.FAILED)}
    names = Counter(map(_test_name, runs.full.cases))  # a test that only moved is not lost
    for name in sorted(name for name in ran if "::" in name and not runs.full.fault):
        now = runs.full.case(name)
        if now and now.outcome is Outcome.SKIPPED:
            yield _problem(now._replace(id=name), Status.WARNED, "newly skipped", "newly skipped")
        elif not now and not names[_test_name(name)]:
            yield _problem(Case(name, Outcome.NOT_RUN), Status.WARNED, "dropped", "it is no longer run")


def _test_name(test_id: str) -> str:
    return test_id.partition("[")[0].rpartition("::")[2]


def _restored(runs: Runs) -> list[str]:
    before = runs.before
    earlier = {name: before.case(name) for name in runs.full.passed} if before else {}
    return sorted(name for name, case in earlier.items() if case and case.outcome is Outcome.FAILED)


def _gains(runs: Runs) -> Iterator[Problem]:
    if restored := _restored(runs):
        message = f"{len(restored)} that failed before the change now pass"
        yield Problem("restored", message, Status.PASSED, detail="\n".join(restored), kind="restored")


def _counts(runs: Runs, problems: list[Problem]) -> dict[str, int]:
    counts = {}
    for prefix, run in (("", runs.full), ("source_only_", runs.source_only), ("before_", runs.before)):
        for outcome in Outcome if run else ():
            counts[prefix + outcome.replace(" ", "_")] = len(run.having(outcome)) if run else 0
    kinds = Counter(problem.kind for problem in problems)
    counts |= {kind.replace(" ", "_"): kinds[kind] for kind in (*_KIND_WORDS, "ported")}
    return counts | {"restored": len(_restored(runs))}


def _summary(runs: Runs, counts: dict[str, int]) -> str:
    def tally(run: SuiteRun | None) -> str:
        if run is None:
            return "could not be run"
        found = [f"{len(cases)} {outcome}" for outcome in Outcome if (cases := run.having(outcome))]
        return ", ".join(found) or "no test ran"

    remarks = [f"{n} {words}" for kind, words in _KIND_WORDS.items() if (n := counts[kind.replace(" ", "_")])]
    now = tally(runs.full) + (f" ({', '.join(remarks)})" if remarks else "")
    original = "" if runs.source_only is runs.full else f"; original tests: {tally(runs.source_only)}"
    return f"{now}{original}; before: {tally(runs.before)}"
