"""The report for programs."""

import json
from dataclasses import asdict

from rescuelint.model import SCHEMA, Report


def render(report: Report) -> str:
    return json.dumps({"schema": SCHEMA, **asdict(report)}, indent=2) + "\n"
