"""The report for a terminal."""

from rescuelint.model import Report


def render(report: Report) -> str:
    lines = []
    for finding in report.findings:
        where = f", in {finding.symbol}" if finding.symbol else ""
        lines += [
            f"{finding.severity}[{finding.rule}] {finding.path}:{finding.line}{where}",
            f"  {finding.message}",
        ]
        lines += [f"    - {line}" for line in finding.before.splitlines()]
        lines += [f"    + {line}" for line in finding.after.splitlines()]
        lines += [f"  {finding.fix}", ""]
    lines += [f"not examined: {item.path}: {item.reason}" for item in report.unexamined]
    for probe in report.probes:
        lines.append(f"{probe.name}: {probe.status}: {probe.summary}")
        lines += [f"  {problem.subject}: {problem.message}" for problem in probe.problems]
    return "\n".join([*lines, f"{report.verdict}: {report.summary}", ""])
