"""The list of rescues that `batch` verifies."""

import re
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from rescuelint import rulebook, settings
from rescuelint.change.naming import ChangeName
from rescuelint.model import InputError

MAX_BYTES = 16 << 20
_CHANGES = ({"repo", "base", "head"}, {"repo", "base"}, {"repo", "patch"}, {"before", "after"})
_PATHS = ("repo", "patch", "before", "after")


class Entry(NamedTuple):
    """A [[rescue]] table, as it is written."""

    project: str
    author: str
    repo: str = ""
    base: str = ""
    head: str = ""
    patch: str = ""
    before: str = ""
    after: str = ""
    python: str = ""
    downstream: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """A file name that is the same on every machine, and no other entry's."""
        readable = re.sub(r"[^A-Za-z0-9]+", "-", f"{self.project[:40]} {self.author[:40]}")
        return f"{readable}-{sha256(ascii(tuple(self)).encode()).hexdigest()[:12]}".lstrip("-")

    def change(self, folder: Path) -> ChangeName:
        """Its change, with paths taken from the manifest's folder."""
        paths = {key: folder / Path(value).expanduser() for key in _PATHS if (value := getattr(self, key))}
        return ChangeName(
            repo=paths.get("repo"),
            patch=paths.get("patch"),
            base=self.base or None,
            head=self.head or None,
            before=paths.get("before"),
            after=paths.get("after"),
        )


def read(path: Path) -> list[Entry]:
    document = _document(path)
    tables = document.pop("rescue", None)
    if document or not tables or not isinstance(tables, list):
        found = f", not {next(iter(document))!r}" if document else ""
        raise InputError(f"{path} must hold one [[rescue]] table for each rescue{found}.")
    numbers: dict[Entry, int] = {}
    for number, table in enumerate(tables, 1):
        try:
            entry = _entry(table)
        except InputError as error:
            raise InputError(f"{path}, rescue {number}: {error}") from None
        if numbers.setdefault(entry, number) != number:
            raise InputError(
                f"{path}: rescue {number} repeats rescue {numbers[entry]}, and would count twice."
            )
    return list(numbers)


def _document(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES >> 20} MiB. Split it.")
    return settings.parse_toml(str(path), content)


def _entry(table: object) -> Entry:
    if not isinstance(table, dict):
        raise InputError("it must be a table.")
    downstream = table.pop("downstream", [])
    if not isinstance(downstream, list) or not all(isinstance(spec, str) for spec in downstream):
        raise InputError('downstream must be a list, such as ["a", "b"].')
    for key, value in table.items():
        if key not in Entry._fields:
            hint = rulebook.suggest(key, Entry._fields) or f" The keys are: {', '.join(Entry._fields)}."
            raise InputError(f"there is no key {key!r}.{hint}")
        if not isinstance(value, str) or not value:
            raise InputError(f"{key} must be text in quotes, not {value!r}.")
    if missing := [key for key in ("project", "author") if key not in table]:
        raise InputError(f"it has no {missing[0]}.")
    if table.keys() - {"project", "author", "python"} not in _CHANGES:
        raise InputError("name one change: repo with base and head, repo with patch, or before and after.")
    return Entry(**table, downstream=tuple(downstream))
