from collections.abc import Callable, Iterator

from rescuelint.analysis.behaviour.bodies import bodies
from rescuelint.analysis.behaviour.children import Child, children
from rescuelint.analysis.comparison import Comparison
from rescuelint.checks import flag
from rescuelint.model import Finding

_KEPT: list[tuple[str, Callable[[Child], bool]]] = [
    ("its output", lambda child: child.stream("stdout") == "kept"),
    ("its output", lambda child: child.stream("stdout") != "discarded"),
    ("its error output", lambda child: child.stream("stderr") == "kept"),
    ("its error output", lambda child: child.stream("stderr") != "discarded"),
    ("its exit status", lambda child: child.checks or child.keeps_status),
    ("its working folder", lambda child: child.has_folder),
    ("the environment that it was given", lambda child: child.has_environment),
    ("the environment that it inherited", lambda child: child.inherits_environment),
    ("what earlier runs wrote to its log", lambda child: child.log_mode != "w"),
]


def check(comparison: Comparison) -> Iterator[Finding]:
    for old, new in bodies(comparison).edits:
        before, after = children(old), children(new)
        if not (before and after) or (not comparison.is_whole(new.definition) and len(before) != len(after)):
            continue
        losses: dict[Child, dict[str, Child]] = {}
        for what, holds in _KEPT:
            had = [child for child in before if holds(child)]
            lacking = [child for child in after if not holds(child) and not child.is_opaque]
            has_fewer = len(after) - len(lacking) < len(had)
            if has_fewer and len(lacking) > len(before) - len(had):
                index = next(
                    (
                        i
                        for i, child in enumerate(after)
                        if child in lacking and before[i:][:1] and before[i] in had
                    ),
                    None,
                )
                now, then = (lacking[0], had[0]) if index is None else (after[index], before[index])
                losses.setdefault(now, {})[what] = then
        for child, lost in losses.items():
            then, site = next(iter(lost.values())), child.step.site
            yield flag(
                site.scope,
                site.node,
                f"This command has lost {' and '.join(lost)}.",
                "Give the new call the options that keep what the old one kept.",
                before=then.step.scope.module.excerpt(then.call),
            )
