"""The files that switch rescuelint on, which are the user's to edit and not the agent's."""

import os
from pathlib import Path

from rescuelint.agents.shell import Script
from rescuelint.agents.state import Store

CLAUDE_HOOKS = ".claude/settings.json"
CLAUDE_LOCAL = ".claude/settings.local.json"
CODEX_HOOKS = ".codex/hooks.json"
CODEX_CONFIG = ".codex/config.toml"
WORKFLOW = ".github/workflows/rescuelint.yml"
PRE_COMMIT = ".pre-commit-config.yaml"
CONTRACT = "AGENTS.md"
CLAUDE_NOTES = "CLAUDE.md"

HOOK_FILES = (CLAUDE_HOOKS, CLAUDE_LOCAL, CODEX_HOOKS, CODEX_CONFIG)
WHOLLY_OURS = (*HOOK_FILES, WORKFLOW, "rescuelint.toml")
WATCHED = (*WHOLLY_OURS, "pyproject.toml", PRE_COMMIT, CONTRACT)  # the last three only in part

INSTEAD = "Fix the source instead. If this has to change, leave it, and tell the user what to change and why."


def real(path: Path) -> Path:
    """Past every link and `..`."""
    return Path(os.path.realpath(path))


def is_same(one: Path, other: Path) -> bool:
    # The second test is for hard links, and for file systems that ignore case.
    return real(one) == real(other) or (one.exists() and other.exists() and one.samefile(other))


def is_state(store: Store, path: Path) -> bool:
    return real(path).is_relative_to(store.folder) or is_same(path, store.git_folder / "hooks/pre-commit")


def is_hook_file(store: Store, path: Path) -> bool:
    """The user's own count too: they can switch off a repository's hooks."""
    return any(is_same(path, folder / name) for folder in (store.root, Path.home()) for name in HOOK_FILES)


def shown(store: Store, path: Path) -> str:
    """Quoted, and from the repository's root where it is inside."""
    path = real(path)
    return repr(str(path.relative_to(store.root) if path.is_relative_to(store.root) else path))


def judge_command(store: Store, script: Script) -> str:
    """Other shell edits are caught afterwards. After one of these there may be no hook left to do that."""
    if script.runs("rescuelint", "init"):
        return f"`rescuelint init` decides what this rescue is judged by, so only the user runs it. {INSTEAD}"
    removes = script.runs("rm") or script.runs("git", "rm")
    for path in script.written():
        holds_hooks = removes and any(is_same(path, (store.root / name).parent) for name in HOOK_FILES)
        if holds_hooks or is_hook_file(store, path) or is_state(store, path):
            target = f"{shown(store, path)}, where rescuelint's hooks or state are"
            return f"this command would change {target}. {INSTEAD}"
    return ""
