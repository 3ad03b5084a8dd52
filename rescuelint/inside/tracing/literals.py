"""Source text for values that need nothing but the standard library's own constructors."""

import io
import keyword
import math
import re
import sys
from typing import Any, Callable, Optional

from .script import Step, Unportable
from .state import SCALARS

_MAX_ITEMS = 2000
_BY_TEXT = {"decimal.Decimal", "fractions.Fraction", "uuid.UUID"}
_BY_TEXT |= {"ipaddress.IPv{}{}".format(version, kind) for version in "46" for kind in ("Address", "Network")}
_BY_REPR = {"datetime." + name for name in ("date", "time", "datetime", "timedelta", "timezone")}

Spell = Callable[[Any], str]


def scalar(value: Any) -> str:
    if type(value) is float and not math.isfinite(value):
        return "float('{}')".format(value)
    return "complex('{}')".format(value) if type(value) is complex else repr(value)


def container(value: Any, spell: Spell) -> Optional[str]:
    kind = type(value)
    if kind not in (list, tuple, set, frozenset, dict):
        return None
    if len(value) > _MAX_ITEMS:
        raise Unportable("too large a value")
    if kind is dict:
        return "{" + ", ".join(spell(key) + ": " + spell(item) for key, item in list(value.items())) + "}"
    items = [spell(item) for item in list(value)]
    if kind is list:
        return "[" + ", ".join(items) + "]"
    if kind is tuple:
        return "(" + ", ".join(items) + ("," if len(items) == 1 else "") + ")"
    text = "{" + ", ".join(sorted(items)) + "}" if items else ""
    return text if text and kind is set else "{}({})".format(kind.__name__, text)


def plain(value: Any, depth: int = 6) -> str:
    """A literal, or Unportable."""
    if type(value) in SCALARS:
        return scalar(value)
    text = container(value, lambda item: plain(item, depth - 1)) if depth else None
    if text is None:
        raise Unportable(type(value).__name__)
    return text


def standard(value: Any, spell: Spell, step: Step) -> Optional[str]:
    """A value of one of the well-known types."""
    kind = type(value)
    module, name = kind.__module__.lstrip("_"), kind.__name__
    dotted = module + "." + name
    if kind in (range, slice, bytearray, type(Ellipsis)):
        return repr(value)
    if dotted in _BY_REPR and "<" not in repr(value):
        step.imports.add(module)
        return repr(value)
    if kind is type(re.compile("")):
        flags = value.flags & ~re.UNICODE.value
        return step.named("re", "compile({!r}{})".format(value.pattern, ", {}".format(flags) * bool(flags)))
    if kind is type(iter([])) or kind is type(iter(())):
        _, (items,), *start = value.__reduce__()
        return "iter({})".format(spell(items[start[0] if start else 0 :]))
    if issubclass(kind, io.IOBase):
        return _stream(value, spell, step)
    arguments = _arguments(dotted, value, spell)
    if arguments is None:
        return None
    return "{}({})".format(step.named(module, "array" if name == "ndarray" else name), arguments)


def _arguments(dotted: str, value: Any, spell: Spell) -> Optional[str]:
    if dotted in _BY_TEXT:
        return repr(str(value))
    if dotted in ("collections.OrderedDict", "collections.Counter"):
        return spell(dict(value.items()))
    if dotted == "collections.defaultdict":
        return spell(value.default_factory) + ", " + spell(dict(value))
    if dotted == "collections.deque":
        return spell(list(value)) + ("" if value.maxlen is None else ", {}".format(value.maxlen))
    if dotted in ("argparse.Namespace", "types.SimpleNamespace"):
        return keywords(vars(value), spell)
    if dotted == "functools.partial":
        parts = [*map(spell, (value.func, *value.args)), keywords(value.keywords, spell)]
        return ", ".join(filter(None, parts))
    if dotted == "numpy.ndarray" and value.dtype.kind in "biufU" and 0 < value.size <= _MAX_ITEMS:
        return "{}, dtype={!r}".format(spell(value.tolist()), str(value.dtype))
    if dotted.startswith(("numpy.float", "numpy.int", "numpy.uint")):
        return spell(value.item())
    return None


def keywords(values: Any, spell: Spell) -> str:
    return ", ".join(
        "{}={}".format(name, spell(item))
        if name.isidentifier() and not keyword.iskeyword(name) and name not in ("async", "await")
        else "**{{{!r}: {}}}".format(name, spell(item))
        for name, item in list(values.items())
    )


def _stream(value: Any, spell: Spell, step: Step) -> Optional[str]:
    for name in ("stdout", "stderr"):
        if value is getattr(sys, name):
            return step.named("sys", name)
    if value.closed or not value.seekable() or value.tell():
        return None
    if type(value) in (io.StringIO, io.BytesIO):
        content = value.getvalue()
        return step.named("io", "{}({})".format(type(value).__name__, repr(content) if content else ""))
    if isinstance(getattr(value, "name", None), str) and value.mode in ("r", "rb"):
        encoding = ", encoding={!r}".format(value.encoding) if value.mode == "r" else ""
        return "open({}, {!r}{})".format(spell(value.name), value.mode, encoding)
    return None
