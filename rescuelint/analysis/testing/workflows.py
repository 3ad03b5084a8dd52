"""The test settings in a CI service's YAML. The services differ in layout, and share their few key words."""

import re
from collections.abc import Iterator

import yaml

from rescuelint.analysis.testing.commands import options, script
from rescuelint.analysis.testing.setting import Effect, Setting

_SCRIPTS = {
    "run",
    "script",
    "test_script",
    "command",
    "commands",
    "bash",
    "pwsh",
    "powershell",
    "cmd",
    "sh",
    "ps",
}
_FORGIVING = {"continue-on-error", "allow_failure", "continueOnError", "soft_fail"}
_NEVER = re.compile(r"(\$\{\{)?\s*(false|0|never|manual)\s*(&&.*)?(\}\})?|.*&&\s*false\s*(\}\})?", re.I)
_NOT_TODAY = re.compile(
    r"python[\w-]* *!= *.3\.1[2-9]|! *(startsWith|contains)\(matrix.python[\w-]*, *.3\.1[2-9]"
)
_TODAY = re.compile(r"(?<![\d.])3\.(1[1-9])(?![\d]|-dev)")
_MAX_NODES = 100_000


def read(text: str, path: str) -> Iterator[Setting]:
    try:
        root = (
            yaml.compose(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            if text.count("[") < 5000
            else None
        )
    except yaml.YAMLError:
        return
    if isinstance(root, yaml.MappingNode):
        found = _Reader(path, bool(re.search(r"shell: bash|pipefail", text))).node(root, "")
        yield from found
        if any(setting.kind == Effect.RUNS for setting in found):
            yield from _triggers(root, path)


class _Reader:
    def __init__(self, path: str, has_pipefail: bool = False) -> None:
        self._path = path
        self._has_pipefail = has_pipefail
        self._seen: set[int] = set()  # an alias repeats a node, and may do so without end

    def node(self, node: yaml.Node, key: str) -> list[Setting]:
        if id(node) in self._seen or len(self._seen) > _MAX_NODES:
            return []
        self._seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node)
        if isinstance(node, yaml.SequenceNode):
            return [setting for item in node.value for setting in self.node(item, key)]
        line = node.start_mark.line + 1 + (getattr(node, "style", "") in ("|", ">"))
        if key in _SCRIPTS:
            return list(script(node.value, self._path, line, has_pipefail=self._has_pipefail))
        if key == "PYTEST_ADDOPTS":
            return list(options(node.value, self._path, line))
        if key == "uses" and re.search(r"test|tox", node.value):
            return [Setting(Effect.RUNS, node.value, self._path, line)]
        versions = _TODAY.findall(node.value) if key.lower().startswith("python") else []
        return [Setting(Effect.PYTHON, f"3.{minor}", self._path, line) for minor in versions]

    def _mapping(self, node: yaml.MappingNode) -> list[Setting]:
        entries = {str(key.value): value for key, value in node.value}
        found = [
            s
            for key, value in entries.items()
            if key not in ("exclude", "allow_failures")
            for s in self.node(value, key)
        ]
        if "allow_failures" in entries:
            allowed = _Reader(self._path).node(entries["allow_failures"], "python")
            found += [
                s._replace(kind=Effect.FORGIVES, value=f"allow_failures: {s.value}")
                for s in allowed
                if s.kind == Effect.PYTHON
            ]
        if not any(setting.kind == Effect.RUNS for setting in found):
            return found
        for key, value in entries.items():
            text, line = (
                str(value.value) if isinstance(value, yaml.ScalarNode) else "",
                value.start_mark.line + 1,
            )
            is_trial = re.search(r"experimental|dev|nightly|allow|pypy|~|alpha|beta|prerelease", text, re.I)
            if key in _FORGIVING and text.lower() not in ("false", "") and not is_trial:
                found.append(Setting(Effect.FORGIVES, f"{key}: {text}", self._path, line))
            elif key in ("if", "when", "condition") and (_NEVER.fullmatch(text) or _NOT_TODAY.search(text)):
                found.append(Setting(Effect.IDLES, f"{key}: {text}", self._path, line))
        return found


def _ignores_python(events: yaml.Node) -> bool:
    """Whether a change to Python files alone starts no run."""
    filters = [value for _, value in events.value] if isinstance(events, yaml.MappingNode) else []
    for entries in (item.value for item in filters if isinstance(item, yaml.MappingNode)):
        for key, paths in entries:
            is_ignored = key.value == "paths-ignore" and isinstance(paths, yaml.SequenceNode)
            if is_ignored and any(path.value in ("**", "**.py", "**/*.py") for path in paths.value):
                return True
    return False


def _triggers(root: yaml.MappingNode, path: str) -> Iterator[Setting]:
    events = next((value for key, value in root.value if key.value == "on"), None)
    if events is None:
        yield Setting(Effect.TRIGGER, "", path, 1)  # other services run on every push
        return
    if _ignores_python(events):
        return
    listed = (
        [events]
        if isinstance(events, yaml.ScalarNode)
        else [i[0] if isinstance(i, tuple) else i for i in events.value]
    )
    if any(
        str(event.value).startswith(("push", "pull_request", "workflow_call", "merge_group"))
        for event in listed
    ):
        yield Setting(Effect.TRIGGER, "", path, events.start_mark.line + 1)
