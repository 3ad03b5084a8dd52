"""What rescuelint's settings, hooks and contract mean, whatever else shares their files."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rescuelint import settings
from rescuelint.agents import contract, own_files
from rescuelint.change.snapshot import as_text
from rescuelint.model import InputError

Reader = Callable[[str], bytes | None]
_OUR_COMMAND = re.compile(r"\brescuelint\S*\s+hook\b")


class _Part(NamedTuple):
    what: str
    path: str
    meaning: Callable[[bytes], object]  # false where the file has no such part
    may_appear: bool = True  # adding it weakens nothing

    @property
    def name(self) -> str:
        return f"{self.what} in {self.path}"


def runs_our_hook(group: Any) -> bool:
    """Whether one entry under an event, a matcher with its commands, has ours."""
    return any(_OUR_COMMAND.search(str(hook.get("command"))) for hook in group.get("hooks", ()))


def _hooks(content: bytes) -> object:
    events = json.loads(content).get("hooks", {})
    return {name: ours for name, groups in events.items() if (ours := list(filter(runs_our_hook, groups)))}


def _claude_switch(content: bytes) -> object:
    return json.loads(content).get("disableAllHooks")


def _codex_switch(content: bytes) -> object:
    import tomllib

    features = tomllib.loads(as_text(content)).get("features", {})
    return features.get("hooks", features.get("codex_hooks")) is False


def pre_commit_entries(content: bytes) -> list[object]:
    if b"rescuelint" not in content:
        return []
    import yaml

    try:
        repos = yaml.safe_load(content)["repos"]
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    return [hook for repo in repos for hook in repo["hooks"] if hook["id"] == "rescuelint"]


def _settings_in(name: str) -> _Part:
    def meaning(content: bytes) -> object:
        table = settings.table(name, content)
        return table is not None and [table]  # even an empty rescuelint.toml overrides pyproject.toml

    return _Part("rescuelint's settings", name, meaning, may_appear=False)


_SWITCH = "the switch that turns hooks off"
_PARTS = (
    *map(_settings_in, settings.FILES),
    _Part("rescuelint's hooks", own_files.CLAUDE_HOOKS, _hooks),
    _Part("rescuelint's hooks", own_files.CLAUDE_LOCAL, _hooks),
    _Part("rescuelint's hooks", own_files.CODEX_HOOKS, _hooks),
    _Part(_SWITCH, own_files.CLAUDE_HOOKS, _claude_switch, may_appear=False),
    _Part(_SWITCH, own_files.CLAUDE_LOCAL, _claude_switch, may_appear=False),
    _Part(_SWITCH, own_files.CODEX_CONFIG, _codex_switch, may_appear=False),
    _Part("rescuelint's hook", own_files.PRE_COMMIT, pre_commit_entries),
    _Part("the workflow", own_files.WORKFLOW, as_text),
    _Part("the rescue contract", own_files.CONTRACT, lambda content: contract.find(as_text(content))),
)


def on_disk(root: Path) -> Reader:
    """Unlike a snapshot, it sees ignored files and follows links, as the agents do."""
    return lambda path: (root / path).read_bytes() if (root / path).is_file() else None


def meanings(read: Reader) -> dict[str, str]:
    return {part.name: _meaning(part, read(part.path)) for part in _PARTS}


def _meaning(part: _Part, content: bytes | None) -> str:
    try:
        meaning = content is not None and part.meaning(content)
        return json.dumps(meaning, sort_keys=True, default=str) if meaning else ""
    except (InputError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return "unreadable" if b"rescuelint" in (content or b"") or part.path == "rescuelint.toml" else ""


def tampered(original: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The names of the parts that are not as they were."""
    return [
        part.name
        for part in _PARTS
        if now[part.name] != original.get(part.name, "") and (original.get(part.name) or not part.may_appear)
    ]
