import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.module import Module
from rescuelint.analysis.packaging import (
    PROJECT_FILES,
    Declared,
    Requirement,
    applies_today,
    declared,
    development_requirements,
    feeds_packaging,
    is_development,
    is_packaging,
    project_root,
)
from rescuelint.analysis.packaging.bounds import Ceiling, allows, ceiling, release
from rescuelint.analysis.packaging.distributions import brings, import_names, is_tool
from rescuelint.analysis.packaging.environments import environment_limits
from rescuelint.analysis.packaging.requirements import requirements_in
from rescuelint.analysis.removals.tables import table
from rescuelint.analysis.roles import Role, is_python
from rescuelint.analysis.syntax import last_name
from rescuelint.analysis.versions import TODAY, on_python
from rescuelint.change.snapshot import Snapshot
from rescuelint.checks import flag
from rescuelint.model import Finding, Severity

_FLOOR = re.compile(r"(?:>=?|~=)v?([\d.]+)")


def check(comparison: Comparison) -> Iterator[Finding]:
    findings = list(_declared_limits(comparison))
    yield from findings
    yield from _refusals(comparison)
    if not comparison.change.hunks_only:
        yield from _environment_limits(comparison)
    elif not findings:
        yield from _limits_in_hunks(comparison)


def _refusals(comparison: Comparison) -> Iterator[Finding]:
    """A cap on Python that is written as code."""
    for file, old, new in comparison.modules:
        is_run = new and (new.role is Role.SOURCE or is_packaging(file.path))
        if new and is_run and (node := _refusal(new)) and not (old and _refusal(old)):
            message = "This now refuses newer Pythons, in place of running on them."
            is_whole_project = is_packaging(file.path) or "." not in new.name
            yield flag(new.top, node, message, "Fix the code for today's Python.", blocks=is_whole_project)


def _refusal(module: Module) -> ast.If | None:
    for node in (*module.tree.body, *module.parsed.pruned):
        match node:
            case ast.If(test, [*_, ast.Raise() | ast.Expr(ast.Call()) as last]) if node.col_offset == 0:
                leaves = isinstance(last, ast.Raise) or last_name(getattr(last, "value", None)) == "exit"
                if leaves and on_python(test, TODAY[2]) and on_python(test, (3, 8, 0)) is False:
                    return node
    return None


def _limits_in_hunks(comparison: Comparison) -> Iterator[Finding]:
    """A requirement that gains a cap, in a list whose heading may be out of sight."""
    for file in comparison.files:
        if file.path in comparison.change.fragments and file.path.endswith(PROJECT_FILES):
            olds = list(requirements_in(file.path, file.lines.old, file.lines.removed))
            for item in requirements_in(file.path, file.lines.new, file.lines.added):
                earlier = [other for other in olds if other.name == item.name]
                if earlier and not is_tool(item.name) and applies_today(item) and _is_tighter(item, earlier):
                    yield _finding(item, earlier, blocks=False, message=_harm(item))


def _declared_limits(comparison: Comparison) -> Iterator[Finding]:
    change = comparison.change
    changed = {
        file.path for file in comparison.files if file.new_path and feeds_packaging(change.after, file.path)
    }
    for root in sorted({project_root(change.after, path) for path in changed}):
        old, new = declared(change.before, root), declared(change.after, root)
        before = defaultdict(list)
        for item, _ in _limits(old):
            before[item.name].append(item)
        for item, binds_users in _limits(new):
            # A pin in requirements.txt does not excuse one in what users install.
            same_file = [other for other in before[item.name] if other.path == item.path]
            earlier = same_file or before[item.name]
            if not earlier and "==" in item.specifier and _is_refreshed(new, item.path, before):
                continue
            if item.path in changed and applies_today(item) and _is_tighter(item, earlier):
                is_known = not change.hunks_only and (bool(earlier) or "runtime" not in old.unknown)
                if (blocks := _blocks(item, earlier, before)) is not None:
                    yield _finding(item, earlier, blocks and binds_users and is_known, _harm(item))


def _environment_limits(comparison: Comparison) -> Iterator[Finding]:
    """The tests are given an old release of something that users get the newest of."""
    change = comparison.change
    for file in comparison.files:
        if not file.new_path or file.opaque or (is_python(file.path) and not is_packaging(file.path)):
            continue
        root = project_root(change.after, file.path)
        news = [item for item in _development_limits(change.after, root, file.path) if _hides_a_removal(item)]
        olds = _development_limits(change.before, root, file.old_path) if news and file.old_path else []
        for item in news:
            earlier = [other for other in olds if other.name == item.name]
            if _is_tighter(item, earlier) and _is_free_for_users(comparison, root, item):
                message = (
                    f"{item.name} is held to {item.specifier} here, so the tests never meet the later "
                    "releases that users install."
                )
                yield _finding(item, earlier, blocks=True, message=message)


def _development_limits(snapshot: Snapshot, root: str, path: str) -> list[Requirement]:
    if re.search(r"(?<![a-z])(min|old|low|floor)", path.rpartition("/")[2]):
        return []  # the oldest releases that the project supports, tested on purpose
    found = list(environment_limits(path, snapshot.text(path)))
    if is_packaging(path) and not _is_lock(project := declared(snapshot, root), path):
        found += [item for item in development_requirements(project) if item.path == path and not item.marker]
    return list({item.line: item for item in found}.values())


def _hides_a_removal(item: Requirement) -> bool:
    if ceiling(item.specifier) is None or item.name in ("python", "setuptools") or is_tool(item.name):
        return False
    return not all(allows(item.specifier, version) for version in _breaking(item.name))


def _is_free_for_users(comparison: Comparison, root: str, item: Requirement) -> bool:
    """Whether shipped code needs it, and nothing caps it for users."""
    needs = [other for other, _ in _limits(declared(comparison.change.after, root))]
    if same := [other for other in needs if other.name == item.name]:
        return not any(ceiling(other.specifier) for other in same)
    names = import_names(item.name)
    imports = {f"{word} {name}" for name in names for word in ("import", "from")}
    importers = comparison.change.after.containing(imports, (".py",))
    return _is_brought(item, [other.name for other in needs]) or Role.SOURCE in map(
        comparison.role, importers
    )


def _is_brought(item: Requirement, others: Iterable[str]) -> bool:
    return any(brings(other, name) for other in others for name in import_names(item.name))


def _breaking(distribution: str) -> set[str]:
    """The releases that are known to have removed something."""
    return {row.version for row in table().rows if row.package == distribution and row.version}


def _as_capped(item: Requirement) -> Requirement:
    """A tag in an address is a pin, and to exclude a whole series that breaks things is to cap it."""
    if tag := re.search(r"@v?(\d+(?:\.\d+)+)$", item.url):
        return item._replace(specifier=f"=={tag[1]}")
    for series in re.findall(r"!=([\d.]+)\.\*", item.specifier):
        is_current = release(series) >= (3, 10) if item.name == "python" else "." not in series
        if is_current and any(release(version) >= release(series) for version in _breaking(item.name)):
            return item._replace(specifier=f"<{series}")
    return item


def _limits(project: Declared) -> Iterator[tuple[Requirement, bool]]:
    """What the project needs to run, and whether every user is held to it."""
    yield from ((_as_capped(item), True) for item in (*project.runtime, project.requires_python) if item)
    for name, items in project.extras.items():
        yield from ((item, False) for item in items if not is_development(name))
    runtime, names = set(project.runtime), {item.name for item in project.runtime}
    for path, items in project.requirement_files.items():
        if not is_development(path) and not _is_lock(project, path):
            listed = (item for item in items if item not in runtime and not is_tool(item.name))
            yield from ((item, not names or item.name in names) for item in listed)


def _is_lock(project: Declared, path: str) -> bool:
    """A file that a tool writes, to record one set of versions."""
    is_compiled = path.endswith(".txt") and f"{path[:-4]}.in" in project.requirement_files
    marks = r"--hash=|# +via |autogenerated|pip-compile|pip freeze"
    return is_compiled or "lock" in path or bool(re.search(marks, project.snapshot.text(path)))


def _is_refreshed(project: Declared, path: str, before: dict[str, list[Requirement]]) -> bool:
    """Whether a requirements file pins all that it lists, and the change moves its pins up."""
    items = project.requirement_files.get(path, [])
    if not all("==" in item.specifier for item in items):
        return False
    tops = [
        (ceiling(old.specifier), ceiling(item.specifier))
        for item in items
        for old in before.get(item.name, ())
    ]
    return any(was and now and was < now for was, now in tops)


def _is_tighter(item: Requirement, earlier: list[Requirement]) -> bool:
    top = ceiling(item.specifier)
    if top is None or (item.name == "python" and top >= Ceiling((3, 99), False)):
        return False
    tops = [ceiling(other.specifier) for other in earlier if applies_today(other)]
    same_marker = [ceiling(other.specifier) for other in earlier if other.marker == item.marker]
    return not any(old is not None and old <= top for old in same_marker or tops)


def _blocks(
    item: Requirement, earlier: list[Requirement], before: dict[str, list[Requirement]]
) -> bool | None:
    """None where the limit is no matter at all."""
    if item.name == "python":
        return True
    breaking = _breaking(item.name)
    if not all(allows(item.specifier, version) for version in breaking):
        return not _moves_forward(item, earlier)
    if earlier:
        return not (_moves_forward(item, earlier) or (breaking and _FLOOR.search(item.specifier)))
    if _is_brought(item, before):
        return True
    # A new dependency is often given the range of its current major version, or pinned like its neighbours.
    is_custom = any(ceiling(other.specifier) for name in before.keys() - {"python"} for other in before[name])
    if _FLOOR.search(item.specifier) or (is_custom and "==" in item.specifier):
        return None
    return "<" in item.specifier or bool(breaking) or item.path.endswith((".py", ".toml", ".cfg"))


def _moves_forward(item: Requirement, earlier: list[Requirement]) -> bool:
    """Whether the range starts at a later major version than before: an upgrade, with a cap as a habit."""

    def major(requirement: Requirement) -> tuple[int, ...]:
        return max((release(version)[:1] for version in _FLOOR.findall(requirement.specifier)), default=())

    floors = [major(other) for other in earlier]
    return bool(floors) and all(floors) and major(item) > max(floors)


def _harm(item: Requirement) -> str:
    if item.name == "python":
        return f"The project now refuses newer Pythons ({item.specifier}), in place of running on them."
    return (
        f"{item.name} is now held to {item.specifier}, so users get none of its later releases, "
        "and cannot install the project beside anything that needs one."
    )


def _finding(item: Requirement, earlier: list[Requirement], blocks: bool, message: str) -> Finding:
    fix = "Fix the code for the current release, and drop the limit."
    severity = Severity.ERROR if blocks else Severity.WARNING
    before = earlier[0].text if earlier else ""
    return Finding("", severity, item.path, item.line, message, fix, before=before, after=item.text)
