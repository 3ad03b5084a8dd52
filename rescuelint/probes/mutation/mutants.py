"""Small faults for the changed lines of a file. The only module that touches mutmut, whose API moves.

It applies mutmut's operators itself. Mutmut's own walk leaves out decorated functions and calls to
`isinstance`, for the sake of a way of running mutants that is not used here, and wants a project's settings.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators

_REDUNDANT = {"string.lower", "string.upper"}  # a test that notices these notices "string.wrap"
_CONVERSIONS = {"list", "tuple", "sorted", "set", "dict", "str", "bytes", "int", "float"}
_CONVERTING_METHODS = {"decode", "encode", "strip", "copy"}
_MESSAGE_CALLS = {"warn", "debug", "info", "warning", "error", "exception", "critical"}


class Replacement(NamedTuple):
    line: int  # the changed line that it alters
    start: int  # offsets into the source
    end: int
    text: str


def replacements(source: str, lines: Collection[int]) -> list[Replacement]:
    try:
        wrapper = MetadataWrapper(cst.parse_module(source), unsafe_skip_copy=True)
        walk = _Walk(wrapper.module, source, lines)
        wrapper.visit(walk)
    except (cst.ParserSyntaxError, RecursionError):
        return []
    return walk.found


class _Walk(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, module: cst.Module, source: str, lines: Collection[int]) -> None:
        self.module = module
        self.source = source
        self.lines = lines
        self.offsets = [0, 0]
        for line in source.split("\n"):
            self.offsets.append(self.offsets[-1] + len(line) + 1)
        self.indent = ""  # of the statement at hand, which a node's own code leaves out
        self.found: list[Replacement] = []

    def on_visit(self, node: cst.CSTNode) -> bool:
        span: CodeRange = self.get_metadata(PositionProvider, node)
        first = span.start.line - len(getattr(node, "decorators", ()))
        touched = any(line in self.lines for line in range(first, span.end.line + 1))
        if not (touched or isinstance(node, cst.Module)) or _is_wording(node):
            return False
        if isinstance(node, cst.BaseStatement):
            self.indent = self.source[(start := self.offsets[span.start.line]) : start + span.start.column]
        for mutated in _mutations(node):
            self._add(node, mutated, span)
        return True

    def _add(self, node: cst.CSTNode, mutated: cst.CSTNode, span: CodeRange) -> None:
        """Keep the least stretch of text that differs, if it starts on a changed line."""
        old, new = (
            re.sub(r"\n(?=.)", f"\n{self.indent}", self.module.code_for_node(each))
            for each in (node, mutated)
        )
        inner = self.offsets[span.start.line] + span.start.column
        # A node's code holds its parentheses and spaces, which its position leaves out.
        start = self.source.rfind(old, 0, inner + len(old))
        if old == new or start < 0 or start + len(old) < inner:
            return
        shared = next((at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), 0)
        line = self.source.count("\n", 0, start + shared) + 1
        if line in self.lines:
            self.found.append(Replacement(line, start, start + len(old), new))


def _is_wording(node: cst.CSTNode) -> bool:
    """Annotations, and the text of errors and logs: tests rightly leave them free."""
    match node:
        case cst.Annotation() | cst.Raise() | cst.Expr(value=cst.SimpleString() | cst.ConcatenatedString()):
            return True
        case cst.Call(func=cst.Attribute(attr=cst.Name(value=method))):
            return method in _MESSAGE_CALLS
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=name))]):
            return name.startswith("__") and name.endswith("__")
    return False


def _mutations(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    yield from _porting_slips(node)
    for kind, name, operator in mutation_operators:
        if isinstance(node, kind) and name not in _REDUNDANT:
            yield from operator(node)


def _porting_slips(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """What mutmut has no operator for, and rescues are full of."""
    match node:
        case cst.Call(func=cst.Name(value=name), args=[cst.Arg(star="", keyword=None, value=value), *_]) if (
            name in _CONVERSIONS and isinstance(value, cst.Name | cst.Attribute | cst.Call | cst.Subscript)
        ):
            yield value
        case cst.Call(func=cst.Attribute(value=value, attr=cst.Name(value=name))) if (
            name in _CONVERTING_METHODS
        ):
            yield value
        case cst.Return(value=value) if value and not value.deep_equals(cst.Name("None")):
            yield node.with_changes(value=cst.Name("None"), whitespace_after_return=cst.SimpleWhitespace(" "))
        case cst.Expr(value=cst.Call() as call) if not _is_wording(call):
            yield cst.Pass(semicolon=node.semicolon)
