"""The report for programs."""

import json
from typing import Any

from rescuelint.engine import saved
from rescuelint.model import Report
from rescuelint.report import inert


def render(report: Report) -> str:
    return dumps(saved.as_data(report))


def dumps(data: dict[str, Any]) -> str:
    """ASCII that reads back unchanged, and is safe to print in a terminal or a CI log."""
    return inert.without_commands(json.dumps(data, indent=2), bracket="\\u005b") + "\n"
