"""A report as plain data, and back."""

import json
from dataclasses import asdict
from typing import Any

from rescuelint.model import SCHEMA, InputError, Report


def as_data(report: Report) -> dict[str, Any]:
    return {"schema": SCHEMA, **asdict(report)}


def load(name: str, content: bytes) -> Report:
    """The report in a saved file. Fields that a later release added are ignored."""
    import msgspec

    advice = "Save one with --format json."
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a JSON report: {error}. {advice}") from None
    if not isinstance(data, dict) or not {"schema", "verdict"} <= data.keys():
        raise InputError(f"{name} is not a report of check or verify. {advice}")
    if data["schema"] != SCHEMA:
        raise InputError(
            f"{name} has schema {data['schema']!r}, and this rescuelint reads schema {SCHEMA}. "
            "Use the release that wrote it."
        )
    try:
        return msgspec.convert(data, Report)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is a damaged report: {error}") from None
