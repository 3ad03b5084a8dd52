"""Workflow commands that GitHub shows as annotations on a pull request's lines."""

from collections import Counter

from rescuelint.model import Report, Severity
from rescuelint.report import inert, wording
from rescuelint.report.remarks import remarks

_SHOWN_PER_LEVEL = 10
_MESSAGE_WIDTH = 4000
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}


def render(report: Report) -> str:
    annotations = [
        (remark.severity, "\n".join(remark.paragraphs), remark.rule, remark.path, remark.line)
        for remark in remarks(report)
    ]
    annotations += [
        (Severity.WARNING if item.is_source else Severity.NOTE, item.reason, "not examined", item.path, 0)
        for item in report.unexamined
    ]
    annotations += [
        (Severity.NOTE, f"{item.message}\nAccepted: {item.accept_reason}", item.rule, item.path, item.line)
        for item in report.accepted
    ]
    annotations += [(Severity.NOTE, note, "note", "", 0) for note in report.notes]
    lines = [annotation(*fields) for fields in annotations]
    for severity, count in Counter(fields[0] for fields in annotations).items():
        if count > _SHOWN_PER_LEVEL:
            lines.append(f"GitHub shows {_SHOWN_PER_LEVEL} of these {count} {severity}s; this log has all.")
    lines.append(f"{report.verdict}: {inert.line(report.summary)}")
    return "\n".join([*lines, wording.PARTIAL] if report.partial else lines) + "\n"


def annotation(severity: Severity, message: str, title: str, path: str = "", line: int = 0) -> str:
    properties = {"file": path, "line": str(line) if path and line > 0 else "", "title": title}
    listed = ",".join(f"{name}={_property(value)}" for name, value in properties.items() if value)
    text = inert.shorten("\n".join(inert.lines(message)), _MESSAGE_WIDTH)
    return f"::{_LEVELS[severity]} {listed}::{_data(text)}"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(inert.line(text)).replace(":", "%3A").replace(",", "%2C")
