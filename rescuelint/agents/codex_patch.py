"""Codex's apply_patch format, read as leniently as Codex reads it."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rescuelint.agents.events import unusable

_FILE = re.compile(r"\*\*\* (Add|Delete|Update) File: (.+)")
_MOVE = "*** Move to: "
_END_OF_FILE = "*** End of File"
_SPACES = "".join(map(chr, (0xA0, *range(0x2002, 0x200B), 0x202F, 0x205F, 0x3000)))
_LOOK_ALIKES = {
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
    "'": "\u2018\u2019\u201a\u201b",
    '"': "\u201c\u201d\u201e\u201f",
    " ": _SPACES,
}
_PLAIN = {ord(fancy): plain for plain, others in _LOOK_ALIKES.items() for fancy in others}
# Each is tried over the whole file before the next.
_LENIENCES: tuple[Callable[[str], str], ...] = (
    str,
    str.rstrip,
    str.strip,
    lambda line: line.strip().translate(_PLAIN),
)


class Section(NamedTuple):
    action: str  # Add, Delete or Update
    path: str
    body: list[str]

    @property
    def destination(self) -> str:
        moves = self.action == "Update" and self.body and self.body[0].startswith(_MOVE)
        return self.body[0].removeprefix(_MOVE).strip() if moves else self.path

    def applied_to(self, text: str) -> str | None:
        """The text after an Add or an Update. None if the patch does not fit, which Codex will say."""
        if self.action == "Add":
            return "".join(f"{line[1:]}\n" for line in self.body if line.startswith("+"))
        lines = text.removesuffix("\n").split("\n") if text else []
        replacements, position = [], 0
        for chunk in _chunks(self.body):
            located = _locate(chunk, lines, position)
            if located is None:
                return None
            start, stop, new, position = located
            replacements.append((start, stop, new))
        replacements.sort(key=lambda item: item[0])
        for start, stop, new in reversed(replacements):
            lines[start:stop] = new
        return "".join(f"{line}\n" for line in lines)


class _Chunk(NamedTuple):
    anchor: str | None  # the line after "@@"
    old: list[str]
    new: list[str | int]  # a number keeps that old line as the file has it, however the patch spells it
    at_end: bool = False


def sections(patch: str) -> list[Section]:
    found: list[Section] = []
    lines = patch.replace("\r\n", "\n").split("\n")
    marks = [line.strip() for line in lines]
    if "*** Begin Patch" not in marks or "*** End Patch" not in marks:
        unusable("its patch lacks `*** Begin Patch` or `*** End Patch`")
    end = len(marks) - 1 - marks[::-1].index("*** End Patch")
    for line in lines[marks.index("*** Begin Patch") + 1 : end]:
        # In an update, a leading space makes it a line of context.
        is_context = found and found[-1].action == "Update" and line.startswith(" ")
        if not is_context and (header := _FILE.fullmatch(line.strip())):
            found.append(Section(header[1], header[2], []))
        elif found:
            found[-1].body.append(line)
    return found


def _chunks(body: list[str]) -> Iterator[_Chunk]:
    chunk = _Chunk(None, [], [])
    for line in body:
        if line.startswith("@@"):
            if chunk.anchor is not None or chunk.old or chunk.new:
                yield chunk
            chunk = _Chunk(line[3:] if line[3:].strip() else None, [], [])
        elif line.rstrip() == _END_OF_FILE:
            chunk = chunk._replace(at_end=True)
        elif not chunk.at_end and not line.startswith(_MOVE):
            if not line.startswith("-"):
                chunk.new.append(line[1:] if line.startswith("+") else len(chunk.old))
            if not line.startswith("+"):
                chunk.old.append(line[1:])
    yield chunk


def _locate(chunk: _Chunk, lines: list[str], position: int) -> tuple[int, int, list[str], int] | None:
    """The lines to replace, what replaces them, and where the next chunk's search begins."""
    if chunk.anchor is not None:
        anchor = _seek(lines, [chunk.anchor], position)
        if anchor is None:
            return None
        position = anchor + 1
    old, new = chunk.old, chunk.new
    # With no context, Codex appends to the file, whatever the anchor.
    start = _seek(lines, old, position, chunk.at_end) if old else len(lines)
    if start is None and old[-1] == "":  # that stands for the file's last line break
        old = old[:-1]
        new = [line for line in new if line != len(old)]
        start = _seek(lines, old, position, chunk.at_end)
    if start is None:
        return None
    replacement = [line if isinstance(line, str) else lines[start + line] for line in new]
    return start, start + len(old), replacement, start + len(old) if chunk.old else position


def _seek(lines: list[str], wanted: list[str], start: int, at_end: bool = False) -> int | None:
    if not wanted:
        return start
    last = len(lines) - len(wanted)
    for lenience in _LENIENCES:
        pattern = list(map(lenience, wanted))
        for index in range(max(last, 0) if at_end else start, last + 1):
            if all(lenience(lines[index + offset]) == line for offset, line in enumerate(pattern)):
                return index
    return None
