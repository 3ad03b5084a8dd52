"""Who imports whom, which files run, and which only look like those that do."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from os.path import commonpath
from typing import TYPE_CHECKING

from rescuelint.analysis.graph.users import import_word
from rescuelint.analysis.module import Module
from rescuelint.analysis.project import Project
from rescuelint.analysis.roles import Role, role

if TYPE_CHECKING:
    from rescuelint.analysis.packaging.model import EntryPoint

_RETIRED_WORDS = r"old|bak|orig|legacy|unused|obsolete|attic|archived|backups|py2k?"
_VARIANT_WORDS = r"new|backup|copy|original|archive|fixed|patched|tmp|draft|deprecated|impl|v\d+|py3k?"
_RETIRED = re.compile(rf"(?<![a-z])(?:{_RETIRED_WORDS})(?![a-z])|^build/", re.IGNORECASE)
_VARIANT = re.compile(rf"(?<![a-z])(?:{_RETIRED_WORDS}|{_VARIANT_WORDS})(?![a-z])|^build/", re.IGNORECASE)
_DOTTED = re.compile(r"""["'](\.*[A-Za-z_][\w.]*)(?::[\w.]+)?["']""")
_TOP_LEVEL_NAME = re.compile(r"^(?:(?:async )?def|class) (\w+)", re.MULTILINE)
_MAX_NAMESAKES = 20


@lru_cache(maxsize=4)
def graph_of(project: Project) -> "Graph":
    return Graph(project)


class Graph:
    """Each question reads only the files that mention what is asked about."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._imports: dict[str, frozenset[str]] = {}
        self._mentions: dict[str, list[str]] = {}
        self._dead: dict[str, str] = {}

    def imports(self, module: Module) -> frozenset[str]:
        """The project's files that a module loads: anywhere in it, and also by name in a string."""
        if module.path not in self._imports:
            layout = self.project.layout
            names = {name for whole in _imported_names(module) for name in _with_packages(whole)}
            paths = (layout.path(name, module.path) for name in names)
            self._imports[module.path] = frozenset(path for path in paths if path and path != module.path)
        return self._imports[module.path]

    def search(self, paths: Iterable[str]) -> None:
        """Look for the importers of many files at once, which is quicker than one by one."""
        words = {import_word(self.project, path) for path in paths} - self._mentions.keys()
        holders = self.project.snapshot.containing(words, (".py",))
        for word in words:
            self._mentions[word] = [at for at in holders if len(words) == 1 or word in self.project.text(at)]

    def importers(self, path: str) -> Iterator[Module]:
        """Nearest first, so that asking whether there is one reads little."""
        self.search([path])
        paths = set(self._mentions[import_word(self.project, path)])
        if path.endswith("/__init__.py"):
            folder = path.removesuffix("__init__.py")
            paths |= {
                at for at in self.project.snapshot.paths if at.startswith(folder) and at.endswith(".py")
            }
        for other in _nearest(path, paths):
            if (module := self.project.module(other)) and path in self.imports(module):
                yield module

    @cached_property
    def entry_points(self) -> list["EntryPoint"]:
        from rescuelint.analysis.packaging import declared

        roots = {root.removesuffix("src/") for root in self.project.layout.roots} | {""}
        return [
            point for root in sorted(roots) for point in declared(self.project.snapshot, root).entry_points
        ]

    def is_entry(self, path: str) -> bool:
        """Whether running or importing the project can start at a file."""
        layout = self.project.layout
        is_top_package = path.endswith("__init__.py") and "." not in layout.name(path)
        if (is_top_package or path.endswith("__main__.py")) and not _RETIRED.search(path):
            return True
        return any(layout.path(point.module) == path for point in self.entry_points)

    def is_plainly_used(self, path: str) -> bool:
        """Whether a file is the top package or one that this imports, which takes no search to see."""
        top = self.project.module_named(self.project.layout.name(path).partition(".")[0])
        return bool(
            top
            and top.is_package
            and not _RETIRED.search(top.path)
            and path in {top.path, *self.imports(top)}
        )

    def is_used(self, path: str) -> bool:
        """Whether a chain of imports leads to a file from an entry point, or from a module open to users."""
        chain = [path]
        for current in chain:
            if self.is_plainly_used(current) or self.is_entry(current):
                return True
            for module in self.importers(current):
                if module.role is Role.SOURCE and module.path not in chain:
                    if not self._is_doubtful(module.path):
                        return True
                    chain.append(module.path)
        return False

    def why_dead(self, path: str) -> str:
        """Why a source file never runs. Empty for one that does, or that users may well import."""
        if path not in self._dead:
            is_source = role(path, self.project.settings) is Role.SOURCE and path.endswith(".py")
            self._dead[path] = self._why_dead(path) if is_source else ""
        return self._dead[path]

    def _why_dead(self, path: str) -> str:
        if winner := self.shadow(path):
            return f"`import {self.project.layout.name(path)}` loads {winner}"
        is_doubtful = self._is_doubtful(path) or any(map(self.is_used, self._originals(path)))
        return "no shipped code imports it" if is_doubtful and not self.is_used(path) else ""

    def is_dead_copy(self, path: str) -> bool:
        is_copy = self.shadow(path) or _RETIRED.search(path) or self._originals(path)
        return bool(is_copy and self.why_dead(path))

    def shadow(self, path: str) -> str | None:
        """The file that Python loads in place of this one."""
        winner = self.project.layout.path(self.project.layout.name(path))
        if winner is None or winner == path:
            return None
        from rescuelint.analysis.packaging import project_root

        snapshot = self.project.snapshot
        return winner if project_root(snapshot, winner) == project_root(snapshot, path) else None

    def _is_doubtful(self, path: str) -> bool:
        """Whether it takes an importer to believe that a file runs: it is private, retired or a variant."""
        is_private = any(part.startswith("_") and not part.startswith("__") for part in path.split("/"))
        if is_private or _RETIRED.search(path) or self.shadow(path):
            return True
        return bool(_VARIANT.search(path)) and not all(map(_VARIANT.search, self.look_alikes(path)))

    def _originals(self, path: str) -> list[str]:
        return [other for other in self.look_alikes(path) if not are_peers(path, other)]

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.project.snapshot.paths:
            if path.endswith(".py"):
                found[_stem(path)].append(path)
        return found

    def look_alikes(self, path: str) -> list[str]:
        """The source files with much the same name and much the same definitions."""
        namesakes = _nearest(path, self._by_stem[_stem(path)])[:_MAX_NAMESAKES]
        text = self.project.text
        return [
            other
            for other in namesakes
            if role(other, self.project.settings) is Role.SOURCE and are_alike(text(path), text(other))
        ]


def are_peers(path: str, other: str) -> bool:
    """backends/a/base.py is no copy of backends/b/base.py, though backends/old/base.py is."""
    is_parallel = other.count("/") == path.count("/") > 1 and other.endswith(path[path.rindex("/") :])
    return is_parallel and bool(_VARIANT.search(path)) <= bool(_VARIANT.search(other))


def are_alike(one: str, other: str) -> bool:
    """Whether two files define mostly the same functions and classes."""
    ours, theirs = (
        set(_TOP_LEVEL_NAME.findall(text)) - {"main", "Command", "Migration"} for text in (one, other)
    )
    return 2 * len(ours & theirs) > min(len(ours), len(theirs)) > 0


def _stem(path: str) -> str:
    name = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2].lower()
    return re.sub(r"[\W_]|(?<![_\d])\d$", "", _VARIANT.sub("", name)) or name


def _nearest(path: str, others: Iterable[str]) -> list[str]:
    return sorted(set(others) - {path}, key=lambda other: (-len(commonpath([path, other])), other))


def _with_packages(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]


def _imported_names(module: Module) -> Iterator[str]:
    package = module.name if module.is_package else module.name.rpartition(".")[0]
    for definition in module.definitions:
        for statement in definition.statements:
            if isinstance(statement, ast.Import):
                names = [alias.name for alias in statement.names]
            elif isinstance(statement, ast.ImportFrom):
                names = [
                    f"{module.absolute(statement)}.{alias.name}".lstrip(".") for alias in statement.names
                ]
            else:
                continue
            yield from names
            # Python 2 looked beside the importer first, and a rescue has yet to mend that.
            beside = (name for name in names if not module.project.is_importable(name.partition(".")[0]))
            yield from (f"{package}.{name}" for name in beside if package and module.parsed.flaw)
    is_dynamic = "import_module" in module.text or "__import__" in module.text
    for name in _DOTTED.findall(module.text):
        if is_dynamic:
            yield from (name.lstrip("."), f"{package}.{name.lstrip('.')}")
        elif "." in name.strip("."):
            yield name
