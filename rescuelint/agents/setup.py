"""`init`: work out every edit first, so that a refusal or a dry run changes nothing."""

import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rescuelint import settings
from rescuelint.agents import guarded, own_files, setup_files
from rescuelint.agents.rescue import CURRENT, origin_in_contract, origin_of, verify_command
from rescuelint.agents.state import Origin, Store
from rescuelint.model import InputError
from rescuelint.system.git import Git

HOOK_FILES = {"claude": own_files.CLAUDE_HOOKS, "codex": own_files.CODEX_HOOKS}
_ACTION = re.compile(r"[\w.-]+/[\w./-]+@[\w./-]+")
_BOM = "\ufeff"


@dataclass(frozen=True)
class Request:
    agents: tuple[str, ...] = ()
    start: str | None = None
    python: str | None = None
    no_sandbox: bool = False
    pre_commit: bool = False
    workflow: str | None = None  # the Action's address


class Edit(NamedTuple):
    name: str
    path: Path
    old: bytes | None
    new: bytes


class Plan(NamedTuple):
    origin: Origin
    is_new_start: bool
    agents: tuple[str, ...]
    edits: list[Edit]


def plan(store: Store, request: Request) -> Plan:
    git, read = Git(store.root, store.git_folder), guarded.on_disk(store.root)
    stored = store.origins.read().get(CURRENT)
    if stored and not request.start:
        origin = stored
    else:
        settings.find(read)  # refuse a mistyped setting now, not in the agent's loop
        earlier = stored or origin_in_contract(git)
        start = earlier["start"] if earlier and not request.start else _commit(git, request.start)
        origin = origin_of(start, read)
        if earlier:
            origin["python"], origin["sandbox"] = earlier["python"], earlier["sandbox"]
    if request.python:
        from rescuelint.lab import interpreters

        interpreters.named(request.python)
        origin["python"] = str(Path(request.python).absolute()) if "/" in request.python else request.python
    origin["sandbox"] &= not request.no_sandbox
    hooked = tuple(agent for agent, name in HOOK_FILES.items() if b"rescuelint hook" in (read(name) or b""))
    agents = tuple(dict.fromkeys(request.agents)) or hooked or tuple(HOOK_FILES)
    edits = [_edit(store.root, name, merge) for name, merge in _merges(store.root, request, origin, agents)]
    is_new_start = not stored or bool(request.start)
    return Plan(origin, is_new_start, agents, [edit for edit in edits if edit.new != edit.old])


def _commit(git: Git, ref: str | None) -> str:
    if commit := git.known_commit(ref) if ref else git.commit("HEAD"):
        return commit
    raise InputError("a rescue starts from a commit, and this repository has none. Commit the project first.")


def _merges(
    root: Path, request: Request, origin: Origin, agents: tuple[str, ...]
) -> Iterator[tuple[str, Callable[[str], str]]]:
    command = verify_command(origin)
    yield own_files.CONTRACT, partial(setup_files.with_contract, verify_command=command)
    if "claude" in agents and not own_files.is_same(root / own_files.CLAUDE_NOTES, root / own_files.CONTRACT):
        yield own_files.CLAUDE_NOTES, setup_files.with_import
    for agent in agents:
        yield HOOK_FILES[agent], partial(setup_files.with_hooks, agent=agent)
    if request.pre_commit:
        yield own_files.PRE_COMMIT, setup_files.with_pre_commit
    if request.workflow:
        if not _ACTION.fullmatch(request.workflow):
            raise InputError("--workflow takes the Action's address on GitHub, as OWNER/rescuelint@REF.")
        yield own_files.WORKFLOW, partial(setup_files.with_workflow, action=request.workflow)


def _edit(root: Path, name: str, merge: Callable[[str], str]) -> Edit:
    """Keeps the file's byte-order mark, its line endings, and any bytes that are not UTF-8."""
    path = own_files.real(root / name)
    try:
        if not path.is_relative_to(root) or path.is_relative_to(root / ".git"):
            raise InputError("it is a link that leads out of the repository's files")
        if any(parent.is_file() for parent in path.parents):
            raise InputError("a file stands where its folder should be")
        old = path.read_bytes() if path.exists() else None
        if old and b"\0" in old:
            raise InputError("it is not UTF-8. Save it again as UTF-8")
        raw = (old or b"").decode("utf-8", "surrogateescape")
        bom, is_crlf = _BOM * raw.startswith(_BOM), raw.count("\r\n") == raw.count("\n") > 0
        text = raw.removeprefix(_BOM)
        merged = merge(text.replace("\r\n", "\n")).replace("\n", "\r\n") if is_crlf else merge(text)
    except InputError as error:
        raise InputError(f"nothing was changed, because of {name}: {str(error).rstrip()}") from None
    return Edit(name, path, old, (bom + merged).encode("utf-8", "surrogateescape"))


def carry_out(store: Store, chosen: Plan) -> None:
    before = guarded.meanings(guarded.on_disk(store.root))
    for edit in chosen.edits:
        edit.path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = edit.path.with_name(f"{edit.path.name}.rescuelint-part")
        with unfinished.open("xb") as file:
            if edit.old is not None:
                shutil.copymode(edit.path, unfinished)
            file.write(edit.new)
        unfinished.replace(edit.path)
    ours = dict(guarded.meanings(guarded.on_disk(store.root)).items() - before.items())
    chosen.origin["guard"] |= ours
    if store.origins.read().get(CURRENT) != chosen.origin:
        with store.origins.edit() as origins:
            origins[CURRENT] = chosen.origin
    if chosen.is_new_start or ours:  # an agent that is at work must not be blamed for these edits
        with store.sessions.edit() as sessions:
            for session in sessions.values():
                session["guard"] = {} if chosen.is_new_start else session["guard"] and session["guard"] | ours
