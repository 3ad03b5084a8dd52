"""What a tree says of itself before it is built. Nothing here follows an index option, a URL or a path."""

import configparser
import posixpath
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from rescuelint.change.snapshot import Snapshot
from rescuelint.lab.wheels import Wheel

_INCLUDE = re.compile(r"(?:-r|--requirement)[=\s]*(?:\{toxinidir\}/)?(\S+)")


def pyproject(tree: Snapshot, *keys: str) -> dict[str, Any]:
    """A table of pyproject.toml; empty where there is none."""
    try:
        table: Any = tomllib.loads(tree.text("pyproject.toml"))
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def ini(tree: Snapshot, path: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):  # what was read up to the fault is kept
        parser.read_string(tree.text(path))
    return {name: {key: str(value) for key, value in parser[name].items()} for name in parser.sections()}


def is_packaged(tree: Snapshot) -> bool:
    if "setup.py" in tree.paths:
        return True
    is_application = (
        pyproject(tree, "tool", "poetry").get("package-mode") is False
        or pyproject(tree, "tool", "uv").get("package") is False
    )
    tables = re.search(r"^\s*\[(project|build-system|tool\.poetry)\b", tree.text("pyproject.toml"), re.M)
    return bool(tables) and not is_application


def allowed_pythons(tree: Snapshot) -> SpecifierSet:
    in_setup = re.search(
        r"""^[^#\n]*python_requires["']?\s*[=:]\s*["']([^"']+)""", tree.text("setup.py"), re.M
    )
    declared = (
        pyproject(tree, "project").get("requires-python")
        or ini(tree, "setup.cfg").get("options", {}).get("python_requires")
        or (in_setup and in_setup[1])
        or pyproject(tree, "tool", "poetry", "dependencies").get("python")
    )
    try:
        return SpecifierSet(re.sub(r"\^(\d)", r">=\1", str(declared or "")))
    except InvalidSpecifier:
        return SpecifierSet()


def runtime_requirements(tree: Snapshot) -> list[str]:
    """For a project that has no wheel to say so."""
    return valid(strings(pyproject(tree, "project").get("dependencies"))) + requirements_file(
        tree, "requirements.txt"
    )


def requirements_file(tree: Snapshot, path: str) -> list[str]:
    return requirement_lines(tree, [f"-r {path}"])


def requirement_lines(tree: Snapshot, lines: Iterable[str]) -> list[str]:
    """The named requirements among lines in pip's format, and in the tree's files that they include."""
    seen = set()

    def expand(lines: Iterable[str], folder: str) -> Iterator[str]:
        for line in lines:
            line = re.sub(r"(^|\s)#.*|\s--hash.*", "", line).strip()
            if not (included := _INCLUDE.match(line)):
                yield line
            elif (path := posixpath.normpath(posixpath.join(folder, included[1]))) not in seen:
                seen.add(path)
                yield from expand(tree.text(path).replace("\\\n", " ").splitlines(), posixpath.dirname(path))

    return valid(expand(lines, ""))


def valid(texts: Iterable[str]) -> list[str]:
    found = []
    for text in texts:
        with suppress(InvalidRequirement):
            found.append(str(Requirement(text)))
    return found


def strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def import_roots(tree: Snapshot, wheel: Wheel | None) -> list[str]:
    """The folders from which a checkout's code is imported; "" is the root."""
    if wheel is None:
        folders = [top for top in ("src", "lib") if f"{top}/__init__.py" not in tree.paths]
        return [top for top in folders if any(path.startswith(f"{top}/") for path in tree.paths)] + [""]
    shipped = set(wheel.modules.values())
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for path in sorted(tree.paths, key=lambda path: (path.startswith("build/"), len(path), path)):
        parts = path.split("/")
        for depth in range(len(parts)):
            if "/".join(parts[depth:]) in shipped:
                votes[parts[depth]]["/".join(parts[:depth])] += 1
    roots = [folders.most_common(1)[0][0] for folders in votes.values()]
    return list(dict.fromkeys([*roots, ""]))


def name(text: str) -> str:
    return canonicalize_name(Requirement(text).name)


def unpinned(text: str) -> str:
    requirement = Requirement(text)
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return requirement.name + extras + (f"; {requirement.marker}" if requirement.marker else "")
