import re
from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.graph.api import api_breaks, lost_commands, standing
from rescuelint.checks import flag, flag_loss
from rescuelint.model import Finding, Severity


def check(comparison: Comparison) -> Iterator[Finding]:
    seen = set()
    for loss in api_breaks(comparison):
        scope, node, message, fix, is_sure, _ = loss.found
        # One break shows under every name that exports it; the shortest comes first.
        if (key := (node, re.sub(r"`[\w.]+`", "", message, count=1))) in seen:
            continue
        seen.add(key)
        doubt = standing(comparison, loss)
        message, blocks = f"{message} {doubt}".strip(), is_sure and not doubt
        if scope.module.project is comparison.after:
            yield flag(scope, node, message, fix, blocks=blocks)
        else:
            yield flag_loss(comparison, scope, node, message, fix, blocks=blocks)
    for point in lost_commands(comparison):
        path, line = comparison.place(point.path, point.line)
        message, was = f"The command `{point.name}` is no longer installed.", f"{point.name} = {point.target}"
        yield Finding("", Severity.ERROR, path, line, message, "Keep its entry point.", before=was)
