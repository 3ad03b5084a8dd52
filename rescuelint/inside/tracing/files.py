"""Carries the small files that a call names into the empty folder where it is replayed."""

import os
import re
from typing import Iterator

from .script import Step, Unportable, Variable

_MAX_FILES = 20
_MAX_BYTES = 20_000
_CHANCE = re.compile(r"pytest-of-[^/]+/pytest-\d+/[^/]+|(?<![^/])tmp\w{8}(?![^/.])")
_HOMES = (os.path.join(os.environ.get("TMPDIR", "/tmp"), ""), os.path.join(os.getcwd(), ""))


def spell_text(text: str, step: Step) -> str:
    """A string; where it is a path of the test's, one that holds the same in the replay."""
    if not re.fullmatch(r"[\w ./+@=-]{1,400}", text) or not re.search(r"[./]", text) or ".." in text:
        return repr(text)
    if not os.path.isabs(text):
        if os.path.normpath(text) != "." and os.path.exists(text):
            _carry(text, os.path.normpath(text), step)
        return repr(text)
    homes = [home for home in _HOMES if text.startswith(home)]
    if not homes or not os.path.isdir(os.path.dirname(text)):
        return repr(text)
    name = _CHANCE.sub("data", text[len(max(homes, key=len)) :]) or "."
    _carry(text, name, step)
    return step.named("os", "path.abspath({!r})".format(name))


def _carry(path: str, name: str, user: Step) -> None:
    step, lines, size = Step(), [], 0
    folders = {name if os.path.isdir(path) else os.path.dirname(name)}
    for count, source in enumerate(_files(path)):
        size += os.path.getsize(source)
        if count >= _MAX_FILES or size > _MAX_BYTES:
            raise Unportable("a large file or folder")
        target = os.path.normpath(os.path.join(name, os.path.relpath(source, path)))
        folders.add(os.path.dirname(target))
        with open(source, "rb") as file:
            lines.append(step.named("pathlib", "Path({!r}).write_bytes({!r})".format(target, file.read())))
    made = [step.named("os", "makedirs({!r}, exist_ok=True)".format(one)) for one in sorted(folders - {""})]
    files = Variable("files")
    step.write("\n".join(made + lines), files)
    user.use(files)


def _files(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    for folder, _, names in os.walk(path):
        paths = (os.path.join(folder, name) for name in sorted(names))
        yield from filter(os.path.isfile, paths)
