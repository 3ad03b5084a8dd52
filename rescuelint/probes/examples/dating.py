"""Asks the original's own environment when each failing example began to fail."""

import time
from dataclasses import replace
from pathlib import Path

from rescuelint.lab.history.failures import Failure
from rescuelint.lab.history.labels import Label
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.workspace import Platform
from rescuelint.model import Origin, Status
from rescuelint.probes import origins, past
from rescuelint.probes.examples.judge import judge
from rescuelint.probes.examples.model import Outcome, Step
from rescuelint.probes.examples.running import Runner
from rescuelint.probes.examples.trial import find, original

_NEW = Label(Origin.INTRODUCED, "The change added or rewrote this example.")


def dated(lab: Lab, outcomes: list[Outcome]) -> list[Outcome]:
    """An example that the change wrote is its own to get right, so only the original's are tried."""
    groups = find(lab, Side.BEFORE)
    former = {_identity(step) for steps in groups for step in steps}
    failures = {
        _identity(one.step): Failure.from_line(one.symptom or one.message)
        for one in outcomes
        if _is_in_question(one) and _identity(one.step) in former
    }

    def attempt(side: Side, platform: Platform) -> dict[object, Failure | None]:
        roots: tuple[Path, ...] = ()
        if side is Side.AFTER:
            folder = lab.once("rescued source", lambda: lab.copy(Side.AFTER))
            roots = tuple(folder / root for root in original(lab).roots[side])
        environment = lab.environment(Side.BEFORE, platform)
        deadline = time.monotonic() + past.patience(lab)
        runner = Runner(lab, environment, original(lab), Side.BEFORE, deadline, imports_first=roots)
        return {
            _identity(one.step): Failure.from_line(one.symptom) if one.symptom else None
            for steps in groups
            if any(_identity(step) in failures for step in steps)
            for one in judge(steps, runner.observe(steps), runner.original)
            if _is_in_question(one) or (one.status is Status.PASSED and not one.symptom)
        }

    found = origins.labels(lab, failures, attempt)
    return [
        _labelled(one, found.get(_identity(one.step)) if _identity(one.step) in former else _NEW)
        for one in outcomes
    ]


def _identity(step: Step) -> object:
    return step.source, step.shown


def _is_in_question(outcome: Outcome) -> bool:
    is_doubted = outcome.unsure or outcome.status is Status.WARNED
    return bool(outcome.symptom) and (outcome.status is Status.FAILED or is_doubted)


def _labelled(outcome: Outcome, label: Label | None) -> Outcome:
    if label is None or not _is_in_question(outcome):
        return outcome
    known = replace(outcome, origin=label.origin, detail=f"{label.evidence}\n{outcome.detail}".rstrip())
    if label.origin is Origin.ALREADY_BROKEN:
        return replace(known, status=Status.WARNED) if outcome.status is Status.FAILED else known
    if outcome.unsure and label.proven:
        return replace(known, status=Status.FAILED, message=outcome.symptom, unsure=False)
    return known if outcome.status is Status.FAILED else outcome
