"""The two ways in which the lab can fail to give a probe what it asked for."""

import re


class LabError(Exception):
    """Nothing was learnt about the project: a time-out, no network, a missing compiler."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class NotInstallable(LabError):
    """The build or the dependencies fail, as they would for a user."""


_ERROR_LINE = re.compile(r"\s*(E +)?([\w.]*(Error|Exception|Exit|NotFound)\b|(fatal )?error\b)", re.I)


def decisive_line(output: str) -> str:
    """The last line that names an error, or else the last line."""
    lines = [line for line in output.splitlines() if line.strip()] or ["no output"]
    return next(filter(_ERROR_LINE.match, reversed(lines)), lines[-1]).strip()[:300]
