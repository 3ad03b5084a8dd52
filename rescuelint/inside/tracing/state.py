"""A cheap summary of an object's contents, to tell whether a call changed them."""

import io
from collections import OrderedDict, defaultdict, deque
from itertools import islice
from typing import Any, Dict, List

from .project import attributes

CONTENTS = ""  # the key for what an object holds as a container, rather than in an attribute
SCALARS = (type(None), bool, int, float, complex, str, bytes)
_NODES = 200
_SMALL = 8


def is_mutable(kind: type) -> bool:
    return (
        any(hasattr(kind, name) for name in ("__setitem__", "add", "write")) or "Namespace" in kind.__name__
    )


def summary(value: Any) -> Dict[str, str]:
    found = {name: fingerprint(item) for name, item in attributes(value).items()}
    found[CONTENTS] = fingerprint(_contents(value))
    return found


def globals_state(namespace: Dict[str, Any]) -> str:
    """The data that a module holds, in its globals and in its own classes."""
    held = []
    for name, value in list(namespace.items()):
        if not issubclass(type(value), type):
            held.append((name, value))
        elif value.__module__ == namespace.get("__name__"):
            held += vars(value).items()
    marks = []
    for name, value in held:
        if type(value) in SCALARS and not name.startswith("__"):
            marks.append(repr(value)[:80])
        elif type(value) in (dict, list, set, defaultdict, OrderedDict) and not name.startswith("__"):
            marks.append(fingerprint(value) if len(value) < _SMALL else str(len(value)))
    return ",".join(marks)


def fingerprint(value: Any) -> str:
    marks, seen, queue = [], set(), deque([value])
    for _ in range(_NODES):
        if not queue:
            break
        item = queue.popleft()
        kind = type(item)
        if kind in SCALARS:
            marks.append(repr(item[:200] + item[-200:] if kind in (str, bytes) else item))
        elif id(item) not in seen and not issubclass(kind, (type, type(fingerprint), type(io))):
            seen.add(id(item))
            marks.append(kind.__name__)
            queue.extend(_contents(item) + list(attributes(item).values()))
    return ",".join(marks)


def _contents(value: Any) -> List[Any]:
    """Read through the built-in base, since a subclass's own methods are code under test."""
    kind = type(value)
    if issubclass(kind, dict):
        return [dict.__len__(value), *(part for pair in islice(dict.items(value), _NODES) for part in pair)]
    bases: Any = (list, tuple, set, frozenset, deque, bytearray)
    for base in bases:
        if issubclass(kind, base):
            return [base.__len__(value), *islice(base.__iter__(value), _NODES)]
    if kind in (io.StringIO, io.BytesIO) and not value.closed:
        return [value.tell(), value.getvalue()]
    return []
