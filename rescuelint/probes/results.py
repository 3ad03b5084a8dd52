"""From a probe's problems to its result."""

from collections.abc import Iterable
from dataclasses import replace

from rescuelint.model import Problem, Status


def worst(problems: Iterable[Problem]) -> Status:
    """The status of a probe that has these problems, and has seen something work."""
    statuses = {problem.status for problem in problems}
    for status in (Status.FAILED, Status.ERROR, Status.WARNED):
        if status in statuses:
            return status
    return Status.PASSED


def with_each_traceback_once(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """One bad line fails every module and test that leads to it."""
    seen, kept = set(), []
    for problem in problems:
        cause = (problem.path, problem.line, problem.message)
        kept.append(replace(problem, detail="") if cause in seen else problem)
        seen.add(cause)
    return tuple(kept)
