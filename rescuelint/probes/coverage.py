"""Which changed source lines no test runs."""

from itertools import groupby

from rescuelint.lab.lab import Lab
from rescuelint.model import ProbeResult, Problem, Status
from rescuelint.probes import suite_runs
from rescuelint.probes.reach import ChangedSource, changed_sources, measure

_EXCERPT_LINES = 12


def run(lab: Lab) -> ProbeResult:
    sources = [source for source in changed_sources(lab) if source.lines]
    if not sources:
        return ProbeResult(
            "coverage", Status.SKIPPED, "the change adds or edits no line of Python source that runs"
        )
    if suite_runs.timed_out(lab):
        return ProbeResult("coverage", Status.SKIPPED, suite_runs.TOO_SLOW)
    reach = measure(lab)
    total = sum(len(source.lines) for source in sources)
    missed = {source: [line for line in source.lines if not reach.tests(source, line)] for source in sources}
    count = sum(map(len, missed.values()))
    counts = {"changed": total, "covered": total - count, "uncovered": count}
    if not count:
        return ProbeResult(
            "coverage", Status.PASSED, f"the tests run every changed line ({total})", counts=counts
        )
    problems = [_gap(source, gap) for source, lines in missed.items() for gap in _stretches(source, lines)]
    summary = f"no test runs {count} of {total} changed lines, first {problems[0].subject}"
    summary += f"; {reach.run.fault}" if reach.run.fault else ""
    return ProbeResult("coverage", Status.WARNED, summary, tuple(problems), counts=counts)


def _stretches(source: ChangedSource, lines: list[int]) -> list[list[int]]:
    """Lines with no other statement between them."""
    rank = {line: index for index, line in enumerate(sorted(source.statements))}
    runs = groupby(enumerate(lines), key=lambda pair: rank[pair[1]] - pair[0])
    return [[line for _, line in run] for _, run in runs]


def _gap(source: ChangedSource, lines: list[int]) -> Problem:
    first, last = lines[0], lines[-1]
    subject = f"{source.path}:{first}" + (f"-{last}" if last > first else "")
    message = (
        "no test runs this changed line"
        if last == first
        else f"no test runs these {len(lines)} changed lines"
    )
    excerpt = "\n".join(f"+{line}" for line in source.diff.new[first - 1 : last][:_EXCERPT_LINES])
    return Problem(subject, message, Status.WARNED, source.path, first, excerpt, end_line=last)
