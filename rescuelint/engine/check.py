"""Run every rule over a change, and decide the verdict."""

from rescuelint.change.change import Change
from rescuelint.model import Report, Unexamined, Verdict
from rescuelint.settings import Settings


def check(
    change: Change, settings: Settings, *, trust_accepts: bool = False, with_diffs: bool = False
) -> Report:
    unexamined = tuple(Unexamined(file.path, "no rule reads it", is_source=False) for file in change.files)
    return Report("check", Verdict.REVIEW, "No rule ran.", change.description, unexamined=unexamined)
