"""Signs, in the change itself, that a definition's new behaviour is meant.

A comment is no sign, and nor is a changelog entry about something else: a shortcut comes with those too.
"""

import re
from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison, shared
from rescuelint.analysis.module import Definition
from rescuelint.analysis.roles import Role
from rescuelint.analysis.syntax import last_name

_CHANGELOG = re.compile(r"(^|/)(change(s|log)|history|news|release[_-]?notes|whats_?new)[^/]*(/|$)", re.I)
_ENTRY_START = re.compile(r"\s*([-*+] |$)")
_NEW_BEHAVIOUR = re.compile(
    r"no longer|any ?more|instead of (rais|fail|crash)|\b(remov|drop|ignor|deprecat|rais|catch|skip|tolerat)",
    re.I,
)
_CHECKS = re.compile(r"\bassert|\braises\b|\bwarns\b")
_MAX_CALLERS_UP = 3


def sign_of_intent(comparison: Comparison, definition: Definition) -> str:
    """A phrase that names the sign; empty where there is none."""
    if not definition.function:
        return ""
    tests, entries = _new_tests(comparison), _announcements(comparison)
    names = _entry_points(definition) if tests or entries else set()
    for test in tests:
        if any(last_name(node) in names for node in test.nodes):
            return f"the new test `{test.name}` exercises this code"
    for path, entry in entries:
        if _NEW_BEHAVIOUR.search(entry) and any(_is_named(name, entry) for name in names):
            return f"{path} announces it"
    return ""


def _entry_points(definition: Definition) -> set[str]:
    """The names by which users reach a function: its own, and for a private one its callers'."""
    reached = {definition}
    functions = [item for item in definition.module.definitions if item.function]
    for _ in range(_MAX_CALLERS_UP):
        private = {item.name for item in reached if item.is_private}
        callers = (item for item in functions if any(name in item.source for name in private))
        reached |= {item for item in callers if any(last_name(call) in private for call in item.calls)}
    names = set()
    for function in reached:
        owner = function.enclosing_class
        names.add(owner.name if owner and function.name.endswith("__") else function.name)
    made = definition.module.top.bindings.items()  # as in `load = _make_loader()`
    return names | {name for name, bindings in made if last_name(bindings[-1].value) in names}


def _is_named(name: str, entry: str) -> bool:
    """A plain word, such as `load`, counts only where it is written as code."""
    if "_" in name or not name.islower():
        return bool(re.search(rf"\b{name}\b", entry))
    return bool(re.search(rf"[`.]{name}\b|\b{name}\(", entry))


@shared
def _new_tests(comparison: Comparison) -> list[Definition]:
    added = (pair.new for pair in comparison.touched if pair.new and not pair.old)
    return [
        test
        for test in added
        if test.module.role is Role.TEST
        and test.function
        and test.name.startswith("test")
        and _CHECKS.search(test.source)
    ]


@shared
def _announcements(comparison: Comparison) -> list[tuple[str, str]]:
    """Each entry that the change adds to a changelog, with its file."""
    logs = (
        file
        for file in comparison.files
        if _CHANGELOG.search(file.path) and comparison.role(file.path) is Role.OTHER
    )
    return [
        (file.path, entry)
        for file in logs
        for entry in _entries([file.lines.new[line - 1] for line in sorted(file.lines.added)])
    ]


def _entries(lines: list[str]) -> Iterator[str]:
    entry = ""
    for line in lines:
        if _ENTRY_START.match(line):
            yield entry
            entry = ""
        entry += f" {line.strip()}"
    yield entry
