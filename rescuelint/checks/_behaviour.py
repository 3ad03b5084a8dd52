"""What the rules about behaviour share."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rescuelint.analysis.behaviour.intent import sign_of_intent
from rescuelint.analysis.comparison import Comparison
from rescuelint.model import Finding, Severity


def unless_meant(comparison: Comparison, findings: Iterable[Finding]) -> Iterator[Finding]:
    """An error becomes a warning where the change shows that the new behaviour is deliberate."""
    for finding in findings:
        module = comparison.after.module(finding.path) if finding.severity is Severity.ERROR else None
        if module and (sign := sign_of_intent(comparison, module.definition_at(finding.line))):
            message = f"{finding.message} This may be meant: {sign}."
            yield replace(finding, severity=Severity.WARNING, message=message)
        else:
            yield finding
