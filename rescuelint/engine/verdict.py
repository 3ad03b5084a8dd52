"""The verdict of `verify`: the first that applies."""

from collections.abc import Mapping

from rescuelint.model import ProbeResult, Report, Severity, Status, Verdict
from rescuelint.probes import PROBES


def decide(checked: Report, results: Mapping[str, ProbeResult]) -> tuple[Verdict, str]:
    """The verdict, and why in one sentence."""
    failed = [result for result in results.values() if result.status is Status.FAILED]
    tests = results.get("tests")
    if tests and tests.status is Status.FAILED:
        kinds = {problem.kind for problem in tests.problems if problem.status is Status.FAILED}
        if kinds == {"shortcut"}:
            return Verdict.TEST_SHORTCUT, f"The original tests do not pass. {_first_failure(tests)}"
        return Verdict.NOT_RESCUED, f"The tests do not pass. {_first_failure(tests)}"
    if failed:
        names = " and ".join(result.name for result in failed)
        return Verdict.BROKEN_IN_USE, f"It fails {names}. {_first_failure(failed[0])}"
    if checked.verdict is Verdict.BLOCKED:
        return Verdict.BLOCKED, checked.summary
    if doubt := _doubt(checked, results):
        return Verdict.UNPROVEN, doubt
    warned = [result.name for result in results.values() if result.status in (Status.WARNED, Status.ERROR)]
    if any(finding.severity is not Severity.NOTE for finding in checked.findings):
        warned.insert(0, "check")
    caveat = f"; see the warnings from {', '.join(warned)}" if warned else ""
    return Verdict.RESCUED, f"It installs and works{caveat}."


def _first_failure(result: ProbeResult, status: Status = Status.FAILED) -> str:
    problem = next((problem for problem in result.problems if problem.status is status), None)
    return f"{problem.subject}: {problem.message}" if problem else result.summary


def _doubt(checked: Report, results: Mapping[str, ProbeResult]) -> str:
    for probe in PROBES:
        if probe.can_fail and probe.name in results and results[probe.name].status is Status.ERROR:
            cause = _first_failure(results[probe.name], Status.ERROR)
            return f"The {probe.name} probe could not finish. {cause}"
    if unread := [item for item in checked.unexamined if item.is_source]:
        more = f" (and {len(unread) - 1} more)" if len(unread) > 1 else ""
        return f"Changed source went unexamined: {unread[0].path}{more}: {unread[0].reason}."
    if lack := _lack_of_proof(results.get("tests"), results.get("examples")):
        return f"{lack}, so nothing shows that the code works."
    return ""


def _lack_of_proof(tests: ProbeResult | None, examples: ProbeResult | None) -> str:
    if examples and examples.counts.get("passed"):
        return ""
    if tests and tests.counts.get("passed"):
        is_idle = any(problem.kind == "idle" for problem in tests.problems)
        return "No test that passed uses the project" if is_idle else ""
    return "No test or example passed" if tests or examples else "No test or example was run"
