"""Run the tests three ways: before the change, with all of it, and with only its source."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from rescuelint.change.snapshot import Snapshot
from rescuelint.lab import suite
from rescuelint.lab.errors import LabError
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.pytest_run import Case, Outcome, SuiteRun, checkout, run_pytest
from rescuelint.lab.workspace import Platform
from rescuelint.model import ProbeResult, Problem, Status
from rescuelint.probes import origins, source_only, suite_problems
from rescuelint.probes.results import with_each_traceback_once, worst
from rescuelint.probes.suite_problems import Runs

# Up to this long, a retry repeats the whole suite: alone, a test that others break would look flaky.
_QUICK_SECONDS = 20
_NOSE = re.compile(r"(import|from) nose\b|def (setup|teardown)\((self)?\)|^ +yield \(?[\w.]+,", re.M)
_OLD_ASSERTION = re.compile(r"\.(assert(\w*Equals|\w*Regexp\w*|ItemsEqual|_)|fail(If|Unless)\w*)\(")
_ASSERTIONS = ("AssertionError", "Failed")
_NO_TESTS = ProbeResult("tests", Status.SKIPPED, "the project has no tests", counts={"passed": 0})
_KIND_WORDS = {
    "broken": "broken by the change",
    "network": "need the network",
    "unsupported": "need a module that this Python lacks",
    "shortcut": "pass only through test edits",
    "accepted": "pass through accepted edits",
    "newly skipped": "newly skipped",
    "dropped": "no longer run",
    "flaky": "flaky",
    "already broken": "already broken",
}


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
    tools: tuple[str, ...] = (),
    plugins: Sequence[str] = (),
) -> SuiteRun:
    environment = lab.test_environment(side, platform, tools, tests_from=Side.BEFORE if tree else side)
    copy = checkout(lab, side, platform, tree)
    first = run_pytest(lab, environment, copy, arguments=arguments, plugins=plugins)
    failed = [case.id for case in first.having(Outcome.FAILED) if "::" in case.id]
    if not failed or first.fault or side is Side.BEFORE:
        return first
    lab.options.progress(f"retrying {len(failed)} failed")
    select = None if first.completed.seconds < _QUICK_SECONDS else failed
    second = run_pytest(lab, environment, copy, select=select, arguments=arguments, plugins=plugins)
    flaky = second.passed.intersection(failed)
    mended = {name: first.cases[name]._replace(outcome=Outcome.PASSED) for name in flaky}
    return first._replace(cases=first.cases | mended, flaky=flaky)


def run(lab: Lab) -> ProbeResult:
    if not any(suite.has_tests(lab.snapshot(side), lab.settings) for side in Side):
        return _NO_TESTS
    runs = _run_all(lab)
    if not any(run and (run.cases or run.fault) for run in (runs.before, runs.full, runs.source_only)):
        return _NO_TESTS
    problems = suite_problems.find(lab, runs)
    original = runs.source_only._replace(cases=runs.source_only.cases | runs.hidden)
    problems = origins.of_tests(lab, problems, (runs.full, original), runs.before)
    status = worst(problems)
    if status is Status.PASSED and not runs.full.passed:
        status = Status.SKIPPED
    counts = _counts(runs, problems)
    summary, log = _summary(runs, counts), runs.full.completed.output
    return ProbeResult("tests", status, summary, with_each_traceback_once(problems), counts=counts, log=log)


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
    original = measure_source_only(lab)
    return Runs(before(), measure(lab), original, _hidden_failures(lab, original))


def _hidden_failures(lab: Lab, original: SuiteRun) -> dict[str, Case]:
    """An original test that cannot run hides how the source fares under it. Two more runs can show that."""
    stuck = [case for case in original.having(Outcome.FAILED) if source_only.cannot_run(lab, case)]
    if not stuck or original is measure(lab):
        return {}
    found = []
    if revived := _with_old_tools(lab):
        failed = revived.having(Outcome.FAILED)
        found += [
            case for case in failed if case.exception in _ASSERTIONS or source_only.reaches_source(lab, case)
        ]
        stuck = [case for case in failed if case not in found]
    ported = {case.path for case in stuck} & {file.old_path for file in lab.change.files}
    if ported and (tree := source_only.tree(lab, but_for=ported)):  # their ports, in the old harness
        failed = _with_retry(lab, Side.AFTER, None, tree, source_only.arguments(lab)).having(Outcome.FAILED)
        found += [case for case in failed if source_only.reaches_source(lab, case)]
    return {case.id: case for case in found}


def _with_old_tools(lab: Lab) -> SuiteRun | None:
    """The original tests, with unittest's old names and a nose that still works. None if they use neither."""
    before = lab.change.before
    code = "\n".join(map(before.text, suite.test_modules(before, lab.settings)))
    tools = (suite.NOSE_FOR_TODAY,) if _NOSE.search(code) else ()
    if tools or _OLD_ASSERTION.search(code):
        with suppress(LabError):
            tree, arguments = source_only.tree(lab), source_only.arguments(lab)
            return _with_retry(lab, Side.AFTER, None, tree, arguments, tools, ["unittest_aliases"])
    return None


def _counts(runs: Runs, problems: list[Problem]) -> dict[str, int]:
    counts = {}
    for prefix, run in (("", runs.full), ("source_only_", runs.source_only), ("before_", runs.before)):
        for outcome in Outcome if run else ():
            counts[prefix + outcome.replace(" ", "_")] = len(run.having(outcome)) if run else 0
    kinds = Counter(problem.kind for problem in problems)
    counts |= {kind.replace(" ", "_"): kinds[kind] for kind in (*_KIND_WORDS, "ported")}
    return counts | {"restored": len(suite_problems.restored(runs))}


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
