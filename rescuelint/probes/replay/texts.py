"""When two literals say the same, allowing for what is not the project's doing."""

import math
import re
from collections.abc import Iterable

MASK = "…"  # the replayer's stand-in for an address, a path or an interpreter's message
_TOKEN = re.compile(r"\d+\.\d+(?:e[-+]?\d+)?|\w+")
_RESPELLED = re.compile(r"(OrderedDict|Error|Exception|Warning|Namespace|namespace)\(")
_TIMEDELTA = re.compile(r"datetime\.timedelta\([^)]*\)")
_ARGPARSE_WORDS = {"optional", "arguments", "options"}


def same(old: str, new: str, versions: Iterable[str] = ()) -> bool:
    if old == new or same_number(old, new):
        return True
    if not old.startswith(("'", '"')):
        return False
    old, new = (_TIMEDELTA.sub(MASK, text[1:-1].replace("\\'", "'")) for text in (old, new))
    for version in sorted(versions, key=len, reverse=True):
        old, new = (re.sub(rf"(?<![\d.]){re.escape(version)}(?!\.?\d)", "\0", text) for text in (old, new))
    if "usage: " in old and "usage: " in new:
        # argparse lays out and words its help anew every few versions, and a new option breaks no promise.
        return set(_tokens(old)) - set(_tokens(new)) <= _ARGPARSE_WORDS
    return _fits(old, new) or _fits(new, old) or (bool(_RESPELLED.search(old)) and same_words(old, new))


def same_words(old: str, new: str) -> bool:
    """Whether only punctuation, order and the last digits of floats differ."""
    return sorted(_tokens(old)) == sorted(_tokens(new))


def only_requoted(old: str, new: str) -> bool:
    """Whether two string literals differ in nothing but the kind of their quotation marks."""
    old, new = (re.sub(r"""\\*['"]""", "'", text) for text in (old, new))
    return old == new


def _tokens(text: str) -> list[str]:
    words = _TOKEN.findall(re.sub(r"\\[nt]", " ", text))
    return [f"{float(word):.9g}" if "." in word else word for word in words]


def same_number(old: str, new: str, tolerance: float = 1e-9) -> bool:
    if old.lstrip("-").isdigit():
        return False
    try:
        return math.isclose(float(old), float(new), rel_tol=tolerance, abs_tol=1e-14)
    except ValueError:
        return False


def _fits(pattern: str, text: str) -> bool:
    first, *rest = pattern.split(MASK)
    if not rest or not text.startswith(first):
        return pattern == text
    position = len(first)
    for piece in rest[:-1]:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return text[position:].endswith(rest[-1])
