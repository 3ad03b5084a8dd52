"""The files as they would be after an agent's edit."""

import re
from pathlib import Path

from rescuelint.agents import codex_patch
from rescuelint.agents.events import Event, field
from rescuelint.agents.own_files import real

Files = dict[Path, bytes | None]  # by real path; None is deleted
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")

# JSON can hold a lone surrogate. Those left out here stand for a file's bytes that are not UTF-8.
_HALF_A_CHARACTER = re.compile("[\ud800-\udc7f\udd00-\udfff]")


def proposed(event: Event) -> Files:
    """A file that the edit does not fit is given as it is: the agent's own tool will refuse that."""
    if event.tool == "apply_patch":
        return _patched(event.cwd, field(event.input, "command", str))
    given = field(event.input, "notebook_path" if event.tool == "NotebookEdit" else "file_path", str)
    path = real(event.cwd / (Path(given).expanduser() if given.startswith("~/") else given))
    if event.tool == "Write":
        return {path: _encoded(field(event.input, "content", str))}
    content = _content(path)
    if event.tool == "NotebookEdit":  # no rule reads notebooks, so only the path matters
        return {path: content}
    text: str | None = _decoded(content)
    for edit in field(event.input, "edits", list) if event.tool == "MultiEdit" else [event.input]:
        old, new = (field(edit, key, str).replace("\r\n", "\n") for key in ("old_string", "new_string"))
        text = None if text is None else _replaced(text, old, new, bool(edit.get("replace_all")))
    return {path: content if text is None else _encoded(text)}


def _replaced(text: str, old: str, new: str, everywhere: bool) -> str | None:
    if not old:  # this creates a file
        return None if text.strip() else new
    if old not in text:  # Claude Code lets straight and curly quotes match
        start = text.translate(_STRAIGHT_QUOTES).find(old.translate(_STRAIGHT_QUOTES))
        if start < 0:
            return None
        old = text[start : start + len(old)]
    return text.replace(old, new, -1 if everywhere else 1)


def _patched(cwd: Path, patch: str) -> Files:
    files: Files = {}
    for section in codex_patch.sections(patch):
        named = cwd / section.path
        source, entry = real(named), real(named.parent) / named.name  # removing a link leaves its target
        if section.action == "Delete":
            files[entry] = None
            continue
        content = files[source] if source in files else _content(source)
        text = section.applied_to(_decoded(content))
        if section.destination != section.path:
            files[entry] = None
        files[real(cwd / section.destination)] = content if text is None else _encoded(text)
    return files


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _decoded(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")


def _encoded(text: str) -> bytes:
    return _HALF_A_CHARACTER.sub("\ufffd", text).encode("utf-8", "surrogateescape")
