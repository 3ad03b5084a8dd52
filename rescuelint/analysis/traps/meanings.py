"""Code that is spelled alike in Python 2 and 3, and means something else: iterators, views and division."""

import ast
from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import dotted, follow
from rescuelint.analysis.syntax import last_name, walk, written

_LAZY = ("map", "filter", "zip")
_VIEWS = ("keys", "values", "items")
_DRAINS = {
    *_LAZY,
    "list",
    "tuple",
    "set",
    "dict",
    "sorted",
    "sum",
    "min",
    "max",
    "any",
    "all",
    "join",
    "extend",
    "enumerate",
}
_ALTERING = ("append", "extend", "sort", "reverse", "insert", "remove")
_NO_DICTS = ("objects", "filter", "queryset", "qs", "df", "frame", "series")
_KEEP_LIST = "Wrap it in list()."


class Shift(NamedTuple):
    node: ast.AST
    harm: str
    fix: str


def shifts(scope: Definition) -> Iterator[Shift]:
    """What is wrong on Python 3, and was right on Python 2."""
    for node in scope.nodes:
        match node:
            case ast.Call(ast.Name(name)) if name in _LAZY and dotted(scope, node.func) == name:
                yield from _iterator(scope, node, f"{name}() gives an iterator in Python 3")
            case ast.ExceptHandler(name=str(name)) if _is_read_after(scope, node, name):
                harm = f"Python 3 unbinds `{name}` when the handler ends, and it is read later."
                yield Shift(node, harm, "Keep the exception under another name.")
            case ast.ListComp(_, [ast.comprehension(ast.Name(name))]) if _is_read_after(scope, node, name):
                harm = f"In Python 3 `{name}` does not outlive the comprehension, and it is read later."
                yield Shift(node, harm, "Use a for loop.")
            case ast.GeneratorExp():
                yield from _iterator(scope, node, "This is a generator")
            case ast.Call(ast.Attribute(owner, name), [], []) if name in _VIEWS and _may_be_dict(owner):
                yield from _view(scope, node, name)
            case ast.Call(ast.Name("range")) if dotted(scope, node.func) == "range":
                if any(_is_altered(scope, place) for place in _places(scope, node)):
                    yield Shift(
                        node, "range() gives no list in Python 3, and this one is altered.", _KEEP_LIST
                    )
            case ast.BinOp(op=ast.Div()) if _is_arithmetic(node):
                if any(_needs_whole_number(scope, place) for place in _places(scope, node)):
                    yield Shift(
                        node, "/ gives a float in Python 3, and this is used as a whole number.", "Use //."
                    )


def floored_divisions(old: Definition, new: Definition) -> Iterator[Shift]:
    """`/` became `//` where it already kept the fraction."""
    was_true_division = "division" in old.module.top.bindings
    olds = {
        (ast.dump(node.left), ast.dump(node.right))
        for node in old.nodes
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)
        if was_true_division or _is_float(old, node.left) or _is_float(old, node.right)
        if not _is_rounded(old, node)
    }
    for node in new.nodes if olds else ():
        match node:
            case ast.BinOp(left, ast.FloorDiv(), right) if (ast.dump(left), ast.dump(right)) in olds:
                yield Shift(node, "This division kept the fraction before, and // drops it.", "Keep /.")


def _is_float(scope: Definition, node: ast.expr) -> bool:
    match follow(scope, node)[1]:
        case ast.Constant(float()) | ast.Call(ast.Name("float")):
            return True
    return False


def _is_rounded(scope: Definition, node: ast.expr) -> bool:
    return any(
        last_name(scope.parents[place]) in ("int", "long", "floor") or _needs_whole_number(scope, place)
        for place in _places(scope, node)
    )


def _is_read_after(scope: Definition, node: ast.ExceptHandler | ast.ListComp, name: str) -> bool:
    """Whether a function reads, after the node, a name that only handlers and comprehensions bind."""
    binders = [binding.node for binding in scope.bindings.get(name, ())]
    if not scope.function or name in scope.module.top.bindings:
        return False
    if not all(isinstance(binder, ast.ExceptHandler | ast.comprehension) for binder in binders):
        return False
    reaches = {scope.parents[item] if isinstance(item, ast.comprehension) else item for item in binders}
    later = (read for read in scope.loads.get(name, ()) if read.lineno > node.lineno)
    return any(reaches.isdisjoint(scope.ancestors(read)) for read in later)


def _places(scope: Definition, node: ast.expr) -> list[ast.expr]:
    """The expression, or the reads of a variable that holds nothing else."""
    match scope.parents[node]:
        case ast.Assign([ast.Name(name)]) if scope.function and len(scope.bindings.get(name, ())) == 1:
            return list(scope.loads.get(name, ()))
    return [node]


def _iterator(scope: Definition, node: ast.expr, what: str) -> Iterator[Shift]:
    places = _places(scope, node)
    drained = [place for place in places if _is_drained(scope, place)]
    if isinstance(scope.parents[node], ast.Expr):
        yield Shift(node, f"{what}, and nothing reads it, so the work is never done.", "Use a for loop.")
    elif any(_needs_list(scope, place) or last_name(scope.parents[place]) == "len" for place in places):
        yield Shift(node, f"{what}, and it is used as a list.", _KEEP_LIST)
    elif any(_is_tested(scope, place) for place in places):
        yield Shift(node, f"{what}, which is true even when it is empty.", _KEEP_LIST)
    elif any(_both_run(scope, *pair) for pair in combinations(drained[:10], 2)) or any(
        _is_repeated(scope, node, place) for place in drained
    ):
        yield Shift(node, f"{what}, and it is read twice: the second time it is empty.", _KEEP_LIST)


def _may_be_dict(owner: ast.expr) -> bool:
    """A query set and a data frame have such methods too, and theirs can be indexed."""
    return not any(last_name(node) in _NO_DICTS for node in walk([owner]))


def _view(scope: Definition, call: ast.Call, name: str) -> Iterator[Shift]:
    if any(_needs_list(scope, place) for place in _places(scope, call)):
        yield Shift(
            call, f"A dict's {name}() gives a view in Python 3, and it is used as a list.", _KEEP_LIST
        )
    loop, table = scope.parents[call], written(getattr(call.func, "value", None))
    if isinstance(loop, ast.For) and table:
        body = list(walk(loop.body))
        is_left = any(isinstance(node, ast.Break | ast.Return) for node in body)
        if not is_left and any(_removes_from(node, table) for node in body):
            harm = (
                f"{name}() is no copy in Python 3, so shrinking `{table}` in this loop raises RuntimeError."
            )
            yield Shift(call, harm, _KEEP_LIST)


def _removes_from(node: ast.AST, table: str) -> bool:
    match node:
        case ast.Subscript(owner, _, ast.Del()) | ast.Call(ast.Attribute(owner, "pop")):
            return written(owner) == table
    return False


def _needs_list(scope: Definition, place: ast.expr) -> bool:
    match scope.parents[place]:
        case ast.Subscript(value):
            return value is place
        case ast.BinOp(op=ast.Add()):
            return True
        case ast.Call(_, [first, *_]) as call if last_name(call) in ("choice", "dumps"):
            return first is place and dotted(scope, call.func) in ("random.choice", "json.dumps")
    return _is_altered(scope, place)


def _is_altered(scope: Definition, place: ast.expr) -> bool:
    match scope.parents[place]:
        case ast.Attribute(_, method):
            return method in _ALTERING
        case ast.Subscript(value, _, ast.Store() | ast.Del()):
            return value is place
        case ast.Call() as call:
            return dotted(scope, call.func) == "random.shuffle"
    return False


def _is_tested(scope: Definition, place: ast.expr) -> bool:
    parent = scope.parents[place]
    return getattr(parent, "test", None) is place or isinstance(getattr(parent, "op", None), ast.Not)


def _is_drained(scope: Definition, place: ast.expr) -> bool:
    """Read to its end. A loop that breaks off may be meant to go on later."""
    match scope.parents[place]:
        case ast.For(_, source, body):
            return source is place and not any(isinstance(node, ast.Break) for node in walk(body))
        case ast.comprehension(_, source) | ast.Compare(_, [ast.In() | ast.NotIn()], [source]):
            return source is place
        case ast.Call() as call:
            return last_name(call) in _DRAINS
    return False


def _both_run(scope: Definition, first: ast.expr, second: ast.expr) -> bool:
    """Whether the first stands in no branch that the second is outside of."""
    around_second = {second, *scope.ancestors(second)}
    for inner, outer in pairwise([first, *scope.ancestors(first)]):
        if isinstance(outer, ast.If | ast.IfExp | ast.Try | ast.Match) and inner is not getattr(
            outer, "test", None
        ):
            body = getattr(outer, "body", None)
            if not (isinstance(body, list) and inner in body and not around_second.isdisjoint(body)):
                return False
        if outer in around_second:
            break
    return True


def _is_repeated(scope: Definition, made: ast.expr, place: ast.expr) -> bool:
    """Whether it is read in the body of a loop, and made outside that loop."""
    around_making = set(scope.ancestors(made))
    is_last = isinstance(scope.statement_of(place), ast.Return | ast.Raise)
    return not is_last and any(
        isinstance(outer, ast.For | ast.While) and inner in outer.body and outer not in around_making
        for inner, outer in pairwise([place, *scope.ancestors(place)])
    )


def _is_arithmetic(node: ast.BinOp) -> bool:
    """And not the joining of a path."""
    return isinstance(getattr(node.right, "value", None), int) or last_name(node.left) == "len"


def _needs_whole_number(scope: Definition, place: ast.expr) -> bool:
    match scope.parents[place]:
        case ast.Slice():
            return True
        case ast.Subscript(_, index):
            return index is place and any(
                last_name(node) == "len" for node in walk([follow(scope, place)[1]])
            )
        case ast.Call(ast.Name("range" | "chr")):
            return True
        case ast.BinOp(op=ast.Add() | ast.Sub()) as outer:
            return _needs_whole_number(scope, outer)
    return False
