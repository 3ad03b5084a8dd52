"""Reads a patch, however it was saved, into commits of file patches. unidiff reads the hunks."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from rescuelint.change.patchpaths import compared_folders, git_path, shared_tail, unquote, without_prefix
from rescuelint.model import InputError

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_PADDED = re.compile(r"^index [0-9a-f.]+( \d+)? +\r?$", re.MULTILINE)
_COMMIT = re.compile(r"^(?=From [0-9a-f]{40,64} |commit [0-9a-f]{7,64}\b)", re.MULTILINE)
_SECTION = re.compile(r"^(?=diff -)", re.MULTILINE)
_NOT_UNIFIED = re.compile(r"diff -.*\n(\*\*\* |\d+(,\d+)?[acd]\d)")
_ONLY_IN = re.compile(r"^Only in (.+?): (.+)$", re.MULTILINE)
_SUMMARY = re.compile(r"^---\n(?: .*\|.*\n)+ (\d{1,9}) files? changed", re.MULTILINE)
_EPOCH = re.compile(r"1970-01-01|1969-12-31|Jan +1 .*1970|Dec 31 .*1969")
_GIT_FIELD = re.compile(
    r"^(---|\+\+\+|index|(?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)) (.*?)\t?$",
    re.MULTILINE,
)
_NOTHING = "/dev/null"
CUT_OFF = "the patch is cut off or damaged{}. Save it again, whole."


class Hunk(NamedTuple):
    old_start: int  # from 0
    new_start: int
    old: list[bytes]  # lines with their newline, where they have one
    new: list[bytes]
    section: bytes = b""  # the enclosing definition, as diff guessed it

    def reversed(self) -> "Hunk":
        return Hunk(self.new_start, self.old_start, self.new, self.old, self.section)


class FilePatch(NamedTuple):
    old: str | None
    new: str | None
    hunks: tuple[Hunk, ...] = ()
    old_id: str = ""  # abbreviated git object ids
    new_id: str = ""
    old_mode: str = ""
    new_mode: str = ""
    is_copy: bool = False
    unseen: str = ""  # why the patch does not hold the contents

    @property
    def path(self) -> str:
        return self.new or self.old or ""

    def reversed(self) -> "FilePatch":
        hunks = tuple(hunk.reversed() for hunk in self.hunks)
        old = None if self.is_copy else self.old  # undoing a copy deletes it
        modes = (self.new_mode, self.old_mode)
        return FilePatch(self.new, old, hunks, self.new_id, self.old_id, *modes, self.is_copy, self.unseen)


Commit = list[FilePatch]


def decode(content: bytes) -> str:
    try:
        text = content.decode(json.detect_encoding(content), "surrogateescape")
    except UnicodeError:
        raise InputError(CUT_OFF.format(": its UTF-16 does not decode")) from None
    if re.search(r"^\x1b\[[0-9;]*m(diff|---|@@)", text, re.MULTILINE):
        text = _COLOUR.sub("", text)
    if _PADDED.search(text):  # copied from a terminal, which fills each line with spaces
        text = re.sub(r"(?<![ \n]) +(?=\r?$)", "", text, flags=re.MULTILINE)
    return re.sub(r"\r{1,2}\n", "\n", text)


def read_commits(text: str) -> list[Commit]:
    """Oldest first."""
    if "\r@@ " in text and "\n@@ " not in text:
        raise InputError("its lines end in a lone carriage return. Save it again with LF or CRLF.")
    parts = _COMMIT.split(text if text.endswith("\n") else text + "\n")
    commits = [commit for part in parts if (commit := _commit(part))]
    if not commits:
        raise InputError(
            "this is not a patch: it holds no unified diff. Make one with `git diff` or `diff -ruN`."
        )
    is_log = text.startswith("commit ") and not _follow_on(commits)  # `git log` starts from the newest
    return commits[::-1] if is_log else commits


def _follow_on(commits: list[Commit]) -> bool:
    """Whether some commit starts from a version of a file that an earlier one made."""
    made: set[tuple[str, str]] = set()
    for commit in commits:
        if any((patch.path, patch.old_id) in made for patch in commit if patch.old):
            return True
        made |= {(patch.path, patch.new_id) for patch in commit}
    return False


def _commit(text: str) -> Commit:
    promised = 0
    if _COMMIT.match(text):  # a commit's message may quote anything
        summary = _SUMMARY.search(text)
        promised, text = (int(summary[1]), text[summary.end() :]) if summary else (0, text)
        text = text[start.start() :] if (start := _SECTION.search(text)) else text
    folders = compared_folders(text)
    patches = [_within(patch, *folders) for section in _SECTION.split(text) for patch in _section(section)]
    if len(patches) < promised:
        raise InputError(CUT_OFF.format(f": it lists {promised} files and holds {len(patches)}"))
    unseen = "the patch names it without its contents; make it with diff -N"
    only = [f"{folder.rstrip('/')}/{name}" for folder, name in _ONLY_IN.findall(text)]
    return patches + [FilePatch(None, without_prefix(path, text), unseen=unseen) for path in only]


def _within(patch: FilePatch, old_folder: str, new_folder: str) -> FilePatch:
    """Where git compares two folders, it leaves them on the names of added, deleted and renamed files."""
    if patch.old == patch.new or old_folder == new_folder:
        return patch
    return patch._replace(
        old=patch.old and patch.old.lstrip("/").removeprefix(old_folder),
        new=patch.new and patch.new.lstrip("/").removeprefix(new_folder),
    )


def _section(text: str) -> Iterator[FilePatch]:
    if text.startswith(("diff --cc", "diff --combined")):
        raise InputError("this is a merge's combined diff. Use `git diff COMMIT^ COMMIT`, or --base.")
    if _NOT_UNIFIED.match(text):
        raise InputError("this is not a patch in the unified format. Make it again with `diff -ruN`.")
    if text.startswith("diff --git "):
        header, at, body = text.partition("\n@@")
        first, *others = _parse("--- a\n+++ b" + (at + body or "\n"), header.partition("\n")[0])
        yield _git_patch(header, _hunks(first))
    else:
        others = _parse(text, "")
        if not others and re.search(r"^diff -.*\n(--- .*\n(\+.*\n)?|-*\n?)\Z", text):
            raise InputError(CUT_OFF.format(" in its last header"))
    yield from (_plain_patch(file, text) for file in others)


def _parse(text: str, header: str) -> list[PatchedFile]:
    lines = [f"{line}\n" for line in text.split("\n")[:-1]]
    where = f" under {header!r}" if header else ""
    try:
        files = list(PatchSet(lines))
    except (UnidiffParseError, ValueError) as error:
        raise InputError(CUT_OFF.format(f"{where} ({str(error).strip()[:80]})")) from None
    for hunk in (hunk for file in files for hunk in file):
        end = max((line.diff_line_no or 0 for line in hunk), default=0)
        following = lines[end] if 0 < end < len(lines) else ""
        is_header = re.match(r"-- ?\n|--- |@@ -\d+(,\d+)? \+\d+(,\d+)? @@", following)
        if following.startswith(("+", "-", "@")) and not is_header:  # unidiff would skip it as commentary
            raise InputError(CUT_OFF.format(f"{where} (a hunk does not end where its header says)"))
    return files


def _hunks(file: PatchedFile) -> tuple[Hunk, ...]:
    hunks = []
    for hunk in file:
        old: list[bytes] = []
        new: list[bytes] = []
        sides: list[list[bytes]] = []
        for line in hunk:
            if line.line_type == "\\":  # no newline at the end of the file
                for side in sides:
                    side[-1] = side[-1].removesuffix(b"\n")
                continue
            sides = {"-": [old], "+": [new], " ": [old, new]}.get(line.line_type, [])
            for side in sides:
                side.append(_bytes(line.value))
        starts = (max(0, hunk.source_start - bool(old)), max(0, hunk.target_start - bool(new)))
        hunks.append(Hunk(*starts, old, new, _bytes(hunk.section_header)))
    return tuple(hunks)


def _git_patch(header: str, hunks: tuple[Hunk, ...]) -> FilePatch:
    fields = dict(reversed(_GIT_FIELD.findall(header)))
    old_id, _, rest = fields.get("index", "").partition("..")
    new_id, _, mode = rest.partition(" ")
    old_mode = fields.get("old mode") or fields.get("deleted file mode") or mode
    new_mode = fields.get("new mode") or fields.get("new file mode") or mode
    source, target = (fields.get(f"rename {end}") or fields.get(f"copy {end}") for end in ("from", "to"))
    if source and target:
        old, new = unquote(source), unquote(target)
    else:
        old = new = git_path(header.partition("\n")[0].removeprefix("diff --git "))
    if not new:
        raise InputError(CUT_OFF.format(f" at {header[:80]!r}"))
    unseen = (
        "it is a binary file" if re.search(r"^(Binary files|GIT binary patch)", header, re.MULTILINE) else ""
    )
    if "160000" in (old_mode, new_mode):
        unseen = "it is a submodule"
    is_empty = any(object_id.startswith(("e69de29", "473a0f4")) for object_id in (old_id, new_id))
    has_no_edit = not fields.get("index") and ((source and target) or "new mode" in fields)
    if not (hunks or unseen or has_no_edit or (is_empty and "---" not in fields)):
        raise InputError(CUT_OFF.format(f": {new} has a header and no hunks"))
    is_added = "new file mode" in fields or fields.get("---") == _NOTHING
    is_deleted = "deleted file mode" in fields or fields.get("+++") == _NOTHING
    names = (None if is_added else old, None if is_deleted else new)
    return FilePatch(*names, hunks, old_id, new_id, old_mode, new_mode, "copy to" in fields, unseen)


def _plain_patch(file: PatchedFile, text: str) -> FilePatch:
    if not (file or file.is_binary_file):
        raise InputError(CUT_OFF.format(f": {file.target_file} has a header and no hunks"))
    hunks = _hunks(file)
    old, new = unquote(file.source_file), unquote(file.target_file)
    if _NOTHING in (old, new):
        path = without_prefix(new if old == _NOTHING else old, text)
    else:
        path = shared_tail(old, new) or new.removeprefix("b/")
    # diff -N dates a missing file at the epoch; so do some archives, for files that are there.
    had_lines, has_lines = any(h.old or h.old_start for h in hunks), any(h.new or h.new_start for h in hunks)
    is_added = old == _NOTHING or (_EPOCH.search(file.source_timestamp or "") and not had_lines)
    is_deleted = new == _NOTHING or (_EPOCH.search(file.target_timestamp or "") and not has_lines)
    unseen = "it is a binary file" if file.is_binary_file else ""
    return FilePatch(None if is_added else path, None if is_deleted else path, hunks, unseen=unseen)


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
