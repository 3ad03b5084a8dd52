"""Run the tests three ways: before the change, with all of it, and with only its source."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from rescuelint.change.snapshot import Snapshot
from rescuelint.lab import suite
from rescuelint.lab.errors import LabError
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.pytest_run import Case, Outcome, SuiteRun, checkout, run_pytest
from rescuelint.probes import shipped, source_only
from rescuelint.probes.remembered import original_tests

# Up to this long, a retry repeats the whole suite: alone, a test that others break would look flaky.
_QUICK_SECONDS = 20
_NOSE = re.compile(r"(import|from) nose\b|def (setup|teardown)\((self)?\)|^ +yield \(?[\w.]+,", re.M)
_OLD_ASSERTION = re.compile(r"\.(assert(\w*Equals|\w*Regexp\w*|ItemsEqual|_)|fail(If|Unless)\w*)\(")
_ASSERTIONS = ("AssertionError", "Failed")
TOO_SLOW = "the tests did not finish in time; --timeout raises the limit"


class Runs(NamedTuple):
    before: SuiteRun | None  # None: it could not be run
    full: SuiteRun
    source_only: SuiteRun  # the same object as `full` where the change leaves the tests alone
    hidden: dict[str, Case]  # failures of original tests, found once what kept them from running was mended


def measure(lab: Lab) -> SuiteRun:
    """The full patch's tests."""
    return lab.once("full patch", lambda: _on_rescued_source(lab, None))


def timed_out(lab: Lab) -> bool:
    """Whether the `tests` probe ran into the time limit, as another run of them would."""
    result = lab.results.get("tests")
    return result is not None and "failed" in result.counts and measure(lab).completed.timed_out


def run_all(lab: Lab) -> Runs:
    tree = source_only.tree(lab)
    has_edits = bool(tree or source_only.arguments(lab))
    # Without a sandbox, the runs would share ports. More than two would upset tests that watch the clock.
    with ThreadPoolExecutor(2 if lab.sandboxed else 1) as pool:
        full = original = pool.submit(_announced, lab, "full patch", lambda: measure(lab))
        if has_edits:
            work = partial(_on_rescued_source, lab, tree or lab.change.after)
            original = pool.submit(_announced, lab, "source only", work)
        before = pool.submit(_before, lab)
    hidden = _hidden_failures(lab, original.result()) if has_edits else {}
    return Runs(before.result(), full.result(), original.result(), hidden)


def _announced(lab: Lab, name: str, work: Callable[[], SuiteRun]) -> SuiteRun:
    run = work()
    lab.options.progress(f"{name}: {len(run.passed)} of {len(run.cases)} passed")
    return run


def _before(lab: Lab) -> SuiteRun | None:
    with suppress(LabError):
        return _announced(lab, "before", lambda: original_tests(lab, lab.today, lab.options.timeout))
    return None


def _on_rescued_source(
    lab: Lab, original: Snapshot | None, tools: tuple[str, ...] = (), plugins: Sequence[str] = ()
) -> SuiteRun:
    """The change's own tests or, given their tree, the original ones. A failure gets one retry."""
    environment = lab.test_environment(tools=tools, tests_from=Side.BEFORE if original else Side.AFTER)
    arguments = source_only.arguments(lab) if original else []
    copy, watched = checkout(lab, tree=original), [] if original else shipped.own_files(lab)
    run = partial(run_pytest, lab, environment, copy, arguments=arguments, plugins=plugins, watched=watched)
    first = run()
    failed = [case.id for case in first.having(Outcome.FAILED) if "::" in case.id]
    if not failed or first.fault:
        return first
    lab.options.progress(f"retrying {len(failed)} failed")
    second = run(select=None if first.completed.seconds < _QUICK_SECONDS else failed)
    flaky = second.passed.intersection(failed)
    mended = {name: first.cases[name]._replace(outcome=Outcome.PASSED) for name in flaky}
    uses_project = first.uses_project or second.uses_project
    return first._replace(cases=first.cases | mended, flaky=flaky, uses_project=uses_project)


def _hidden_failures(lab: Lab, original: SuiteRun) -> dict[str, Case]:
    """An original test that cannot run hides how the source fares under it. Two more runs can show that."""
    stuck = [case for case in original.having(Outcome.FAILED) if source_only.cannot_run(lab, case)]
    found = {}
    if stuck and (revived := _with_old_tools(lab)):
        stuck = []
        for case in revived.having(Outcome.FAILED):
            if case.exception in _ASSERTIONS or source_only.reaches_source(lab, case):
                found[case.id] = case
            else:
                stuck.append(case)
    ported = {case.path for case in stuck} & {file.old_path for file in lab.change.files}
    if ported and (tree := source_only.tree(lab, but_for=ported)):  # their ports, in the old harness
        for case in _on_rescued_source(lab, tree).having(Outcome.FAILED):
            if source_only.reaches_source(lab, case):
                found[case.id] = case
    return found


def _with_old_tools(lab: Lab) -> SuiteRun | None:
    """The original tests, with unittest's old names and a nose that still works. None if they use neither."""
    before = lab.change.before
    code = "\n".join(map(before.text, suite.test_modules(before, lab.settings)))
    tools = (suite.NOSE_FOR_TODAY,) if _NOSE.search(code) else ()
    if tools or _OLD_ASSERTION.search(code):
        with suppress(LabError):
            return _on_rescued_source(lab, source_only.tree(lab), tools, ["unittest_aliases"])
    return None
