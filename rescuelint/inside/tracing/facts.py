"""Describes values as facts that mean the same on every interpreter.

A fact is keyed by the expression that reaches the value, so that a difference reads as an assertion.
"""

import dis
import enum
import io
from collections import OrderedDict, deque
from collections.abc import Iterator as AnyIterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from types import CodeType, FunctionType
from typing import Any, Callable, Deque, Dict, Iterator, List, Optional, Set, Tuple

from .literals import plain, scalar
from .project import Project, attributes, functions, is_installed, is_public, module_of
from .script import Unportable
from .state import SCALARS, fingerprint

MAX_FACTS = 600
MAX_ITEMS = 100
_MAX_TEXT = 20_000
_TEXTUAL = ("decimal", "fractions", "uuid", "datetime", "ipaddress", "pathlib")
_READERS = {"__len__": "len({})", "__iter__": "list({})", "__str__": "str({})", "__repr__": "repr({})"}

Fact = Dict[str, Any]
Parts = List[Tuple[str, Any]]


class _Class:
    """What holds for every value of one class."""

    def __init__(self, cls: type, project: Project) -> None:
        self.cls = cls  # holding it keeps its id its own
        self.fact = class_fact(cls, project)
        self.is_dynamic = hasattr(cls, "__getattr__")
        own = [base for base in cls.__mro__ if project.defines(base) or not is_installed(module_of(base))]
        # Its attributes are the project's or the test's to keep.
        self.is_open = not issubclass(cls, (type, enum.Enum)) and (
            any(map(project.defines, cls.__mro__)) or cls in own or "Namespace" in cls.__name__
        )
        self.members = [
            (name, member)
            for base in own
            for name, member in vars(base).items()
            if not name.startswith("_") and type(member) is not FunctionType
        ]
        # What a library's base class keeps on the object changes with the library.
        self.mentioned: Optional[Set[str]] = None
        if own and any(_stores(base) for base in cls.__mro__ if base not in own):
            self.mentioned = {name for base in own for code in codes(base) for name in code.co_names}


def class_fact(cls: type, project: Project) -> Fact:
    """A type's name, and the names that it also answers to."""
    also = [base.__name__ for base in cls.__mro__[1:-1] if cls is not bool]
    if project.defines(cls):
        for _, namespace in project.loaded():
            also += [name for name, held in namespace.items() if held is cls]
    fact: Fact = {"type": cls.__name__.replace("bool_", "bool")}
    if also:
        fact["also"] = sorted(set(also), key=also.index)
    if not is_public(cls.__name__):
        fact["private"] = True
    return fact


class Describer:
    def __init__(self, project: Project, mask: Callable[[str], str], properties: bool) -> None:
        self._project = project
        self._mask = mask
        self._properties = properties  # reading them runs code, which only the end of a replay can afford
        self._seen: Dict[int, Any] = {}
        self._classes: Dict[int, _Class] = {}

    def facts(self, roots: Dict[str, Any]) -> Dict[str, Fact]:
        found: Dict[str, Fact] = {}
        for root, whole in roots.items():
            self._seen = {}
            queue: Deque[Tuple[str, str, Any]] = deque([("", root, whole)])
            limit = len(found) + MAX_FACTS
            while queue and len(found) < limit:
                parent, path, value = queue.popleft()
                try:
                    fact, parts = self._describe(value)
                except Exception:  # an object that cannot be looked at
                    fact, parts = {"type": "object"}, []
                found[path] = dict(fact, root=root, parent=parent)
                queue.extend((path, route.replace("\0", path), part) for route, part in parts)
        return found

    def _describe(self, value: Any) -> Tuple[Fact, Parts]:
        cls = self._classes.get(id(type(value)))
        if cls is None:
            cls = self._classes[id(type(value))] = _Class(type(value), self._project)
        fact = dict(cls.fact)
        view, text, parts = self._content(value)
        if view:
            fact.update(view=view, text=text)
        if cls.is_open:
            named = self._attributes(value, cls)
            parts += [("\0." + name, item) for name, item in named.items()]
            fact.update(attributes=sorted(named), dynamic=cls.is_dynamic)
        elif not view and not isinstance(value, BaseException):
            fact = {
                "type": "iterator" if isinstance(value, AnyIterator) else "object",
                "also": [fact["type"]],
            }
        if parts and id(value) in self._seen:
            parts = []
        self._seen[id(value)] = value
        return fact, parts

    def _content(self, value: Any) -> Tuple[str, str, Parts]:
        """How to look at a value, what that shows, and the values within it."""
        kind = type(value)
        if issubclass(kind, enum.Enum):
            return "{}.name", repr(value.name), [("\0.value", value.value)] * is_public(kind.__name__)
        if issubclass(kind, SCALARS):
            return "{}", self._scalar(value), []
        if issubclass(kind, type):
            return ("{}.__name__", repr(value.__name__), []) if is_public(value.__name__) else ("", "", [])
        if issubclass(kind, (dict, type(vars(type)), type({}.keys()), set, frozenset)):
            return self._keyed(value)
        if issubclass(kind, (list, tuple, deque, range)):
            items = enumerate(islice(value, MAX_FACTS))
            return "len({})", str(len(value)), [("\0[{}]".format(at), item) for at, item in items]
        if kind in (io.StringIO, io.BytesIO):
            return (
                "{}.closed",
                repr(value.closed),
                [] if value.closed else [("\0.getvalue()", value.getvalue())],
            )
        if kind is bytearray:
            return "bytes({})", self._scalar(bytes(value)), []
        if module_of(kind).partition(".")[0] in _TEXTUAL:
            # A time's text changes with the clock; whether it has a zone does not.
            zone = [("\0.utcoffset()", value.utcoffset())] if kind.__name__ == "datetime" else []
            return "str({})", self._scalar(str(value)), zone
        if module_of(kind) == "numpy" and hasattr(value, "tolist"):
            return "{}.shape", repr(value.shape), [("\0.tolist()", value.tolist())] * (value.size < 10_000)
        return "", "", []

    def _scalar(self, value: Any) -> str:
        if isinstance(value, str):
            return repr(self._mask(str.__str__(value)[:_MAX_TEXT]) + "…" * (len(value) > _MAX_TEXT))
        if isinstance(value, bytes):
            return repr(bytes(value))
        base: Any = next(base for base in SCALARS if isinstance(value, base))
        return scalar(value if type(value) is base else base(value))

    def _keyed(self, value: Any) -> Tuple[str, str, Parts]:
        try:
            keys = {plain(key): key for key in islice(value, MAX_FACTS * 10)}
        except Unportable:
            return "len({})", str(len(value)), []
        if any(self._mask(text) != text for text in keys):
            return "len({})", str(len(value)), []
        parts = []
        if hasattr(value, "items"):
            held = dict(dict.items(value) if isinstance(value, dict) else value.items())
            parts = [("\0[{}]".format(text), held[keys[text]]) for text in sorted(keys) if keys[text] in held]
        if isinstance(value, OrderedDict):
            parts.append(("list(\0)", list(value)))
        return "set({})", "{" + ", ".join(sorted(keys)) + "}" if keys else "set()", parts

    def _attributes(self, value: Any, cls: _Class) -> Dict[str, Any]:
        found = attributes(value)
        if cls.mentioned is not None:
            found = {name: item for name, item in found.items() if name in cls.mentioned}
        for name, member in cls.members:
            if name in found:
                continue
            if not hasattr(type(member), "__get__"):
                found[name] = member
            elif self._properties and not (
                callable(member) or isinstance(member, (classmethod, staticmethod))
            ):
                with suppress(Exception):
                    found[name] = getattr(value, name)
        names = sorted(name for name in found if str(name).isidentifier() and not name.startswith("_"))
        return {name: found[name] for name in names}


def _stores(cls: type) -> bool:
    return any(functions(vars(cls).get("__init__")))


def codes(cls: type) -> Iterator[CodeType]:
    for member in vars(cls).values():
        yield from (function.__code__ for function in functions(member))


def private_state(name: str, value: Any) -> Dict[str, str]:
    """Private attributes as literals where they are plain, and as opaque marks where not."""
    found = {}
    for attribute, item in attributes(value).items():
        if attribute.startswith("_"):
            try:
                found[name + "." + attribute] = plain(item)[:_MAX_TEXT]
            except Unportable:
                found[name + "." + attribute] = "#" + fingerprint(item)[:_MAX_TEXT]
    return found


def readers(value: Any, project: Project) -> Dict[str, List[str]]:
    """For each private attribute, the calls without arguments that read it and store nothing."""
    found: Dict[str, List[str]] = {}
    private: Set[str] = {name for name in attributes(value) if name.startswith("_")}
    for base in filter(project.defines, type(value).__mro__):
        for name, member in vars(base).items():
            form = _READERS.get(name, "" if name.startswith("_") else "{}." + name + "()")
            if form and type(member) is type(readers) and _only_reads(member):
                for attribute in private.intersection(member.__code__.co_names):
                    found.setdefault(attribute, []).append(form)
    return found


@lru_cache(maxsize=None)
def _only_reads(method: Any) -> bool:
    code = method.__code__
    stores = any(one.opname in ("STORE_ATTR", "DELETE_ATTR") for one in dis.get_instructions(code))
    return not stores and code.co_argcount - len(method.__defaults__ or ()) == 1
