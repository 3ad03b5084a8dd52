"""What the recorder and the replayer wrote, checked for shape: the project's code ran beside them."""

import ast
import base64
import json
import warnings
import zlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple


class Case(NamedTuple):
    """A program whose last line is `result = CALL`."""

    source: str
    target: str  # the function that it calls
    reached: frozenset[str] = frozenset()  # the changed functions that it ran
    used_by: str = ""  # the test, where it was one
    raised: bool = False
    real: bool = True  # a test or an example made this very call
    private: bool = False
    caller_changed: bool = False  # the project made the call itself, from code that changed too
    fed_by: frozenset[str] = frozenset()  # the changed functions that made one of its inputs
    stale: bool = False  # and they may no longer make it so
    optional: tuple[tuple[str, str], ...] = ()  # parameters and their defaults

    @property
    def setup(self) -> str:
        return self.source[: self.source.rfind("\n") + 1]

    @property
    def call(self) -> str:
        return self.source.rpartition("\n")[2].removeprefix("result = ")

    def varied(self, source: str) -> "Case":
        return self._replace(source=source, real=False)


class Fact(NamedTuple):
    """One value, as the expression that is its key reaches it."""

    type: str  # "object" and "iterator" stand for a library's types, whose names change
    root: str = ""
    parent: str = ""
    view: str = ""  # how it was looked at, such as len({})
    text: str = ""  # the literal that this gave
    also: tuple[str, ...] = ()  # base classes and aliases
    private: bool = False
    attributes: tuple[str, ...] | None = None
    dynamic: bool = False  # it may have attributes that it does not store


class Raised(NamedTuple):
    type: str
    also: tuple[str, ...] = ()
    message: str = ""  # with what varies masked
    wording: str = ""
    deliberate: bool = False  # by a `raise` of the project's
    in_test: bool = False  # in a callback of the test's
    entered: bool = True  # some of the project's code ran
    spelled: tuple[str, ...] = ()  # the module and the name of its class


class Outcome(NamedTuple):
    ended: str  # returned, raised, hung, unbuilt, lost or untried
    reason: str = ""
    error: Raised | None = None
    iterated: bool = False
    facts: Mapping[str, Fact] = {}
    before: Mapping[str, Fact] = {}  # the same, before the call
    private: Mapping[str, str] = {}
    private_before: Mapping[str, str] = {}
    readers: Mapping[str, tuple[str, ...]] = {}
    reached: frozenset[str] = frozenset()
    lines: frozenset[str] = frozenset()  # the changed lines that ran, as path:number
    versions: tuple[str, ...] = ()
    used_dependency: bool = False
    seconds: float = 0.0

    @property
    def finished(self) -> bool:
        return self.ended in ("returned", "raised")


UNTRIED = Outcome("untried")
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError, RecursionError, zlib.error)
_MAX_UNPACKED = 2 << 20  # bytes


def parse(source: str) -> ast.Module | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def read_case(record: dict[str, Any]) -> Case | None:
    try:
        case = Case(
            str(record["source"]),
            str(record["target"]),
            frozenset(_texts(record["reached"])),
            str(record["used_by"]),
            raised=bool(record["raised"]),
            real=bool(record["exact"]),
            private=bool(record["private"]),
            caller_changed=bool(record["caller_changed"]),
            fed_by=frozenset(_texts(record["fed_by"])),
            optional=tuple((str(name), str(text)) for name, text in record["optional"].items()),
        )
    except _MALFORMED:
        return None
    return case if case.source.rpartition("\n")[2].startswith("result = ") and parse(case.source) else None


def read_outcome(record: dict[str, Any]) -> Outcome:
    try:
        if record["ended"] not in ("returned", "raised"):
            return Outcome(str(record["ended"]), str(record.get("reason", "")))
        return Outcome(
            record["ended"],
            error=_raised(record["error"]) if record["ended"] == "raised" else None,
            iterated=bool(record.get("iterated")),
            facts=_facts(record["facts"]),
            before=_facts(record["before"]),
            private={path: str(text) for path, text in record["private"].items()},
            private_before={path: str(text) for path, text in record["private_before"].items()},
            readers={path: _texts(calls) for path, calls in record["readers"].items()},
            reached=frozenset(_texts(record["reached"])),
            lines=frozenset(_texts(record["lines"])),
            versions=_texts(record["versions"]),
            used_dependency=bool(record["used_dependency"]),
            seconds=float(record["seconds"]),
        )
    except _MALFORMED:
        return Outcome("lost")


def _facts(texts: Iterable[str]) -> dict[str, Fact]:
    found: dict[str, Fact] = {}
    for text in texts:
        found |= _of_one_variable(text)
    return found


@lru_cache(maxsize=256)
def _of_one_variable(text: str) -> Mapping[str, Fact]:
    content = zlib.decompressobj().decompress(base64.b64decode(text), _MAX_UNPACKED)
    return {path: _fact(fact) for path, fact in json.loads(content).items()}


def _fact(record: dict[str, Any]) -> Fact:
    return Fact(
        str(record["type"]),
        str(record["root"]),
        str(record["parent"]),
        str(record.get("view", "")),
        str(record.get("text", "")),
        _texts(record.get("also", ())),
        bool(record.get("private")),
        _texts(record["attributes"]) if "attributes" in record else None,
        bool(record.get("dynamic")),
    )


def _raised(record: dict[str, Any]) -> Raised:
    return Raised(
        str(record["type"]),
        _texts(record.get("also", ())),
        str(record["message"]),
        str(record["wording"]),
        bool(record["deliberate"]),
        bool(record["in_test"]),
        bool(record["entered"]),
        _texts(record["spelled"] or ()),
    )


def _texts(items: Any) -> tuple[str, ...]:
    return tuple(map(str, items))
