"""What a tree says of itself before it is built."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from rescuelint.analysis import packaging
from rescuelint.analysis.layout import Layout
from rescuelint.analysis.roles import Role, role
from rescuelint.change.snapshot import Snapshot
from rescuelint.lab.wheels import Wheel
from rescuelint.settings import Settings

_FOR_USERS = re.compile(r"requirements(/(base|common|main|prod|production))?\.txt")


def is_packaged(tree: Snapshot) -> bool:
    pyproject = tree.text("pyproject.toml")
    has_tables = re.search(r"^\s*\[(project|build-system|tool\.poetry)\b", pyproject, re.M)
    is_application = re.search(r"^\s*package(-mode)?\s*=\s*false", pyproject, re.M)  # to uv or Poetry
    return "setup.py" in tree.paths or bool(has_tables and not is_application)


def allowed_pythons(tree: Snapshot) -> SpecifierSet:
    declared = packaging.declared(tree).requires_python
    with suppress(InvalidSpecifier):
        return SpecifierSet(declared.specifier if declared else "")
    return SpecifierSet()


def runtime_requirements(tree: Snapshot) -> list[str]:
    """For a project that has no wheel to say so."""
    declared = packaging.declared(tree)
    for_users = (items for path, items in declared.requirement_files.items() if _FOR_USERS.fullmatch(path))
    folders = [root.removesuffix("src/") for root in Layout(tree.paths).roots]
    nested = [
        item
        for folder in folders
        if role(f"{folder}x.py", Settings()) is Role.SOURCE
        for item in packaging.declared(tree, folder).runtime
    ]
    return texts(declared.runtime or next(for_users, nested))


def modules(tree: Snapshot, wheel: Wheel | None) -> dict[str, str]:
    """Each module that users get, with its path in the tree; "" for one that the build generates."""
    layout = Layout(tree.paths)
    if wheel is None:
        found = {layout.name(path): path for path in sorted(tree.paths) if path.endswith(".py")}
        return {name: path for name, path in found.items() if all(map(str.isidentifier, name.split(".")))}
    roots = import_roots(tree, wheel)
    places = {name: [f"{root}/{file}".lstrip("/") for root in roots] for name, file in wheel.modules.items()}
    return {name: next((path for path in paths if path in tree.paths), "") for name, paths in places.items()}


def import_roots(tree: Snapshot, wheel: Wheel | None) -> list[str]:
    """The folders from which a checkout's code is imported; "" is the root."""
    if wheel is None:
        return [root.rstrip("/") for root in Layout(tree.paths).roots]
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


def texts(declared: Iterable[packaging.Requirement]) -> list[str]:
    return valid(item.text for item in declared)


def valid(lines: Iterable[str]) -> list[str]:
    """The lines that are requirements, in their standard spelling."""
    found = []
    for line in lines:
        with suppress(InvalidRequirement):
            found.append(str(Requirement(line)))
    return found
