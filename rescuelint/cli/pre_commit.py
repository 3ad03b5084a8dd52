"""What `check` does differently when pre-commit runs it."""

import os
from dataclasses import replace
from typing import Any

from rescuelint.model import Report, Verdict

_NOTHING_STAGED = (
    "rescuelint judges a change, so --all-files and --files give it nothing to read. "
    "To check a branch: pre-commit run rescuelint --from-ref BASE --to-ref HEAD"
)
_GO_ON = (
    "A person who has read these findings and wants the change anyway can put SKIP=rescuelint "
    "before the git command. An agent should fix them, or ask."
)
_UNTRUSTED = "Accept comments lift nothing here, unless the hook has `args: [--trust-accepts]`."


def name_change(options: dict[str, Any]) -> dict[str, Any]:
    """Pre-commit's range, or else the staged changes, unless the hook's `args` name a change."""
    if any(options[way] for way in ("patch", "staged", "base", "before")):
        return options
    base, head = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    return options | ({"base": base, "head": head} if base and head else {"staged": True})


def with_advice(report: Report, *, nothing_staged: bool) -> Report:
    notes = [_NOTHING_STAGED] if nothing_staged else []
    if report.verdict is Verdict.BLOCKED:
        notes.append(_GO_ON)
        if any(finding.accept_reason for finding in report.findings):
            notes.append(_UNTRUSTED)
    return replace(report, notes=(*report.notes, *notes))
