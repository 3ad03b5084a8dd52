"""Whether output is what a README shows, allowing for what differs between interpreters and runs."""

import ast
import json
import math
import re
import warnings
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

from rescuelint.probes.examples.model import Shown

_MAX_PARSED = 20_000
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\x1b\[[\d;]*m|<BLANKLINE>", ""),
        (r"(?<=at )0x([0-9a-fA-F]+L?|\.\.\.)|(?<=[ =@])0x[0-9a-f]{9,12}\b", "0x"),
        (r"(?<![\w'\"])u(?=r?['\"])", ""),
        (r"(?<=\d)L(?=[,:)\]}]|\s*$)", ""),
        (r"<type '", "<class '"),
        (r"<class '(unicode|long)'>", lambda match: f"<class '{'str' if match[1] == 'unicode' else 'int'}'>"),
        (r" instance at 0x", " object at 0x"),
        (r"<(\w+\.)+(?:<locals>\.)?(?=\w+ object at 0x)", "<"),
        (r"<(function|generator object) [\w.<>]+ at 0x", r"<\1 at 0x"),
        (r"\b(?:np|numpy)\.(?:float|int|uint|str_|bool_?)\d*\(([^()]*)\)", r"\1"),
        (r"\b(?:np|numpy)\.(True|False)_", r"\1"),
        (r"(?<=[\d.])\s+(?=[,\]])|(?<=\[)\s+", ""),
        (r"…", "..."),
        ("[\ufe0e\ufe0f\u200b]", ""),  # invisible, and added or dropped by editors
    )
]
_VIEWS = {"dict_keys", "dict_values", "dict_items", "odict_keys", "odict_values", "odict_items"}
_VIEWS |= {"KeysView", "ValuesView", "ItemsView"}
_FLOAT = re.compile(r"(-?\d+\.\d+(?:e[+-]?\d+)?)")
_REMARK = re.compile(r"\s+(#|\(|--? |<-|—).*|,\s+(as|since|because|which|not|i\.e\.)\b.*|\.$")


def is_literal(text: str) -> bool:
    if (tree := _expression(respell(text))) is None or text.strip() == "...":
        return False
    try:
        ast.literal_eval(tree)
    except (ValueError, TypeError):
        return False
    return True


def agrees(shown: Shown, got: str) -> bool:
    wants, gots = [shown.text], [got]
    wants.append(re.sub(r"\s+# .*", "", shown.text))  # a remark beside the output
    wants += filter(is_literal, re.split(r"\n\s*\n", shown.text)[:1])  # prose after a value
    if shown.in_comment:
        wants += [_REMARK.sub("", shown.text), shown.text.strip("`"), shown.text.partition("\n")[0]]
        gots += [got.strip().rpartition("\n")[2]]  # the value, after what the call printed
    if shown.in_comment or not is_literal(shown.text) or not is_literal(got):
        wants += [text for want in wants if (text := _unquoted(want)) is not None]
        gots += [text for one in gots if (text := _unquoted(one)) is not None]
    return any(
        _same(respell(want), respell(one)) for want in dict.fromkeys(wants) for one in dict.fromkeys(gots)
    )


def is_reordering(want: str, got: str) -> bool:
    return sorted(re.findall(r"\w+", respell(want))) == sorted(
        word for word in re.findall(r"\w+", respell(got)) if word not in _VIEWS
    )


def is_bytes_for_text(shown: Shown, got: str) -> bool:
    """Whether the output differs only as Python 2's `str`, which was bytes, does from Python 3's."""
    return agrees(shown, re.sub(r"(?:^|(?<=[\[({])|(?<=[,:] ))b(?=['\"])", "", got, flags=re.M))


def resembles(want: str, got: str) -> bool:
    return SequenceMatcher(None, want.strip()[:500], got.strip()[:500]).ratio() > 0.7


def respell(text: str) -> str:
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return text.strip()


def _same(want: str, got: str) -> bool:
    flat_want, flat_got = " ".join(want.split()), " ".join(got.split())
    if flat_want == flat_got or ("..." in want and _fills(flat_want, flat_got)):
        # Spaces inside a string are part of its value; elsewhere they are layout.
        return "..." in want or not (is_literal(want) and is_literal(got)) or _same_value(want, got)
    return _same_value(want, got) or _same_but_rounding(flat_want, flat_got)


def _fills(want: str, got: str) -> bool:
    first, *middle, last = (piece.strip() for piece in re.split(r"\[\.\.\.\]|\.{3,}", want))
    if not got.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        if (found := got.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return got[position:].endswith(last)


def _same_but_rounding(want: str, got: str) -> bool:
    wants, gots = _FLOAT.split(want), _FLOAT.split(got)
    return wants[::2] == gots[::2] and all(map(_rounds_to, wants[1::2], gots[1::2]))


def _rounds_to(want: str, got: str) -> bool:
    """Whether a number is the shown one with noise in its last digits, or with the digits that were cut."""
    digits = len(want.partition(".")[2])
    if want != got and float(want) == float(got):
        return False  # "1.50" for "1.5" is a change of format
    cut = len(got) > len(want) + 4 and digits >= 2 and "e" not in want
    return math.isclose(float(want), float(got), rel_tol=1e-9, abs_tol=10**-digits if cut else 0)


def _same_value(want: str, got: str) -> bool:
    with suppress(ValueError, RecursionError):  # JSON, perhaps as a string's repr
        documents = [json.loads(_unquoted(text) or text) for text in (want, got)]
        if isinstance(documents[0], dict) and want[0] == got[0]:
            return json.dumps(documents[0], sort_keys=True) == json.dumps(documents[1], sort_keys=True)
    if not re.search(r"[\[({]", want) and not is_literal(want):
        return False  # words, though they may parse
    trees = _expression(want), _expression(got)
    try:
        return None not in trees and _canonical(trees[0]) == _canonical(trees[1])
    except RecursionError:
        return False


def _expression(text: str) -> ast.expr | None:
    with (
        warnings.catch_warnings(action="ignore"),
        suppress(SyntaxError, ValueError, RecursionError, MemoryError),
    ):
        return ast.parse(text.strip(), mode="eval").body if len(text) < _MAX_PARSED else None
    return None


def _unquoted(text: str) -> str | None:
    match _expression(text):
        case ast.Constant(value=str(value)):
            return value
    return None


def _canonical(node: Any) -> str:
    """A repr, with whatever has no order sorted."""
    match node:
        case ast.Dict(keys=keys, values=values):
            return _unordered([f"{_canonical(k)}:{_canonical(v)}" for k, v in zip(keys, values, strict=True)])
        case ast.Set(elts=items) | ast.Call(func=ast.Name(id="set"), args=[ast.List(elts=items)]):
            return "set" + _unordered([_canonical(item) for item in items])
        case ast.Call(func=ast.Name(id="set"), args=[]):
            return "set{}"
        case ast.Call(func=ast.Name(id="frozenset"), args=[ast.List(elts=items) | ast.Set(elts=items)]):
            return "frozenset" + _unordered([_canonical(item) for item in items])
        case ast.Call(func=ast.Name(id="OrderedDict"), args=[ast.Dict(keys=keys, values=values)]):
            pairs = [
                ast.Tuple([key, value], ast.Load()) for key, value in zip(keys, values, strict=True) if key
            ]
            return _canonical(ast.Call(node.func, [ast.List([*pairs], ast.Load())], []))
        case ast.Call(func=ast.Name(id=name), args=[ast.List() as items]) if name in _VIEWS:
            return _canonical(items)
        case ast.Call(func=ast.Attribute(attr="timedelta"), args=args, keywords=keywords):
            parts = dict(zip(("days", "seconds", "microseconds"), args, strict=False))
            parts |= {str(keyword.arg): keyword.value for keyword in keywords}
            return _unordered(
                [f"{name}={ast.unparse(part)}" for name, part in parts.items() if ast.unparse(part) != "0"]
            )
        case ast.Call(func=function, args=args, keywords=keywords):
            return _canonical(function) + _canonical(args) + _unordered([_canonical(k) for k in keywords])
        case ast.Constant(value=float(value)):
            return f"float {value:.10g}"
        case ast.AST():
            return type(node).__name__ + _canonical([value for _, value in ast.iter_fields(node)])
        case list():
            return f"[{','.join(map(_canonical, node))}]"
    return repr(node)


def _unordered(parts: list[str]) -> str:
    return "{" + ",".join(sorted(parts)) + "}"
