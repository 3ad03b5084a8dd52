"""Dotted names kept as text, in settings, registries and configuration files, that lead nowhere now."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.graph.alterations import alterations
from rescuelint.analysis.graph.faults import dangling
from rescuelint.analysis.project import Project
from rescuelint.analysis.roles import Role
from rescuelint.analysis.syntax import last_name

_CONFIGURATION = (".yaml", ".yml", ".ini", ".cfg", ".conf", ".toml", ".json")
_DOTTED = r"(?<![\w./:-])[A-Za-z_]\w*(?:[.:]\w+)+(?![\w/-])"


class StaleText(NamedTuple):
    path: str
    line: int
    name: str
    is_module: bool  # a module's name may as well be a logger's


def stale_texts(comparison: Comparison) -> Iterator[StaleText]:
    """Only in lines that the change left alone: what it writes may be a table of the old names."""
    before, after = comparison.before, comparison.after
    gone = [
        item for item in alterations(comparison) if item.is_gone and item.scope.module.role is Role.SOURCE
    ]
    modules = {item.scope.module.name for item in gone}
    words = {item.name for item in gone}
    written = {file.path: file for file in comparison.files}
    starts = {f"{name}{mark}" for name in modules for mark in ".:\"'"}
    for path in after.snapshot.containing(starts, (".py", *_CONFIGURATION)):
        if comparison.role(path) is Role.TEST or comparison.settings.excludes(path):
            continue
        for line, name in _dotted_names(after, path, words):
            parts = re.split(r"[.:]", name)
            if (path in written and line in written[path].lines.added) or not before.layout.has(parts[0]):
                continue
            if dangling(after, before, parts[0], parts[1:]) and not dangling(
                before, before, parts[0], parts[1:]
            ):
                is_module = before.layout.has(name)
                if path.endswith(".py") or not is_module:
                    yield StaleText(path, line, name, is_module)


def _dotted_names(project: Project, path: str, words: set[str]) -> list[tuple[int, str]]:
    """Those with one of the words in them, each with its line."""
    found = [
        (number, name)
        for number, line in enumerate(project.text(path).split("\n"), 1)
        if any(word in line for word in words)
        for name in re.findall(_DOTTED, line.partition("#")[0])
        if not path.endswith(".py") or f'"{name}"' in line or f"'{name}'" in line
    ]
    if not (found and path.endswith(".py") and (module := project.module(path))):
        return found
    strings = {
        (node.lineno, str(node.value))
        for scope in module.definitions
        for node, parent in scope.parents.items()
        if isinstance(node, ast.Constant) and "log" not in last_name(parent).lower()
    }
    return [item for item in found if item in strings]
