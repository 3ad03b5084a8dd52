"""From the names in a patch's headers to paths in the repository."""

import codecs
import os
import re
from itertools import takewhile

from rescuelint.model import InputError

_LONGEST_HEADER = 8192


def git_path(names: str) -> str:
    """The one path in `a/path b/path`, whatever the prefixes, and though the path may hold spaces."""
    spaces = re.finditer(" ", names[:_LONGEST_HEADER])
    splits = [(unquote(names[: space.start()]), unquote(names[space.end() :])) for space in spaces]
    return max((shared_tail(*split) for split in splits), key=len, default="")


def shared_tail(old: str, new: str) -> str:
    """`pkg/io.py`, for old/pkg/io.py and new/pkg/io.py."""
    pairs = zip(reversed(old.split("/")), reversed(new.split("/")), strict=False)
    return "/".join(reversed([part for part, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]))


def without_prefix(name: str, patch: str) -> str:
    """A name that has no partner loses the folder that the patch's other names lose."""
    prefixes = ["a/", "b/"]
    if pair := re.search(
        r"^--- (?!/dev/null)([^\t\n]+).*\n\+\+\+ (?!/dev/null)([^\t\n]+)", patch, re.MULTILINE
    ):
        prefixes = [side.removesuffix(shared_tail(*pair.groups())) for side in pair.groups()]
    return next((name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix)), name)


def compared_folders(patch: str) -> tuple[str, str]:
    """`old/` and `new/`, for `git diff --no-index old new`. Empty for any other patch."""
    edited = re.search(r'^diff --git .*\nindex .*\n--- "?a/(.*)\n\+\+\+ "?b/(.*)', patch, re.MULTILINE)
    if not edited or not (tail := shared_tail(edited[1], edited[2])):
        return "", ""
    return edited[1].removesuffix(tail), edited[2].removesuffix(tail)


def unquote(name: str) -> str:
    if not re.fullmatch(r'"([^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])*"', name):
        return name
    return os.fsdecode(codecs.escape_decode(os.fsencode(name[1:-1]))[0])


def inside_repository(path: str) -> str:
    parts = [part for part in path.split("/") if part not in ("", ".")]
    climbs = {"..", ".git"} & set(re.split(r"[/\\]", path))
    if climbs or not parts or "\0" in path or re.match(r"[/\\]|[A-Za-z]:[/\\]", path):
        raise InputError(f"the patch names {path!r}, a path that leads outside the repository's files.")
    return "/".join(parts)
