"""The source of the callbacks and classes that tests and examples define for themselves."""

import ast
import builtins
import dis
import inspect
import linecache
import re
import sys
import textwrap
from types import CodeType, FunctionType
from typing import Any, Dict, Iterator, List, NamedTuple, Set, Tuple

from .project import closure, functions
from .script import Unportable

_LAMBDA_LINES = 6


class Source(NamedTuple):
    text: str
    names: Dict[str, Any]  # what it reads from around it
    modules: Set[str]  # the submodules that it reaches through their packages


def source_of(definition: Any) -> Source:
    try:
        if isinstance(definition, FunctionType):
            inner = [definition]
            text = _lambda(definition) if definition.__name__ == "<lambda>" else _function(definition)
        else:
            inner = [one for member in vars(definition).values() for one in functions(member)]
            text = _class(definition, inner)
        tree = ast.parse(text)
    except (OSError, TypeError, SyntaxError, StopIteration):
        raise Unportable("a {} whose source is unknown".format(type(definition).__name__)) from None
    around = dict(vars(sys.modules.get(definition.__module__, builtins)))
    for function in inner:
        if function.__module__ == definition.__module__:
            around.update(function.__globals__)
            around.update(closure(function))
    around.update({base.__name__: base for base in getattr(definition, "__bases__", ())})
    read = set(_read(compile(unnested(text), "<copy>", "exec")))
    names = {name: around[name] for name in sorted(read & set(around)) if not name.startswith("__")}
    chains = {_dotted(node) for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    modules = {chain for chain in chains & set(sys.modules) if chain.partition(".")[0] in names}
    return Source(text, names, modules)


def unnested(text: str) -> str:
    """Source that was written inside a function, fit to run at the top of a module."""
    return text.replace(" nonlocal ", " global ")


def _read(code: CodeType) -> Iterator[str]:
    for one in dis.get_instructions(code):
        if one.opname in ("LOAD_NAME", "LOAD_GLOBAL", "STORE_GLOBAL"):
            yield one.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _read(constant)


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return _dotted(node.value) + "." + node.attr
    return node.id if isinstance(node, ast.Name) else "?"


def _lines(code: CodeType) -> List[str]:
    return linecache.getlines(code.co_filename)


def _block(lines: List[str], start: int) -> str:
    return textwrap.dedent("".join(inspect.getblock(lines[start:]))).rstrip()


def _function(function: FunctionType) -> str:
    """Without its decorators: this is the object that they were given."""
    code = function.__code__
    lines = _lines(code)
    heading = re.compile(r"\s*(async\s+)?def\s+{}\b".format(re.escape(code.co_name)))
    return _block(
        lines, next(at for at in range(code.co_firstlineno - 1, len(lines)) if heading.match(lines[at]))
    )


def _class(cls: type, methods: List[FunctionType]) -> str:
    own = [one.__code__ for one in methods if one.__qualname__.startswith(cls.__qualname__ + ".")]
    own = [code for code in own if _lines(code)]
    if not own:
        return textwrap.dedent(inspect.getsource(cls)).rstrip()
    # Tests reuse class names, and inspect would give the first in the file: go up from a method.
    lines, heading = _lines(own[0]), re.compile(r"\s*class\s+{}\b".format(re.escape(cls.__name__)))
    start = next(at for at in range(own[0].co_firstlineno - 1, -1, -1) if heading.match(lines[at]))
    while start and lines[start - 1].lstrip().startswith("@"):
        start -= 1
    return _block(lines, start)


def _lambda(function: FunctionType) -> str:
    """Old interpreters keep no columns, so find the stretch of text that compiles to the same code."""
    code = function.__code__
    lines = _lines(code)[code.co_firstlineno - 1 :][:_LAMBDA_LINES]
    text = "".join(lines)
    header = "def outer({}): return (".format(", ".join(code.co_freevars))
    for start in re.finditer(r"\blambda\b", "".join(lines[:1])):
        for end in re.compile(r"[,)\]}\n#;]|\sfor\s|$").finditer(text, start.end()):
            candidate = text[start.start() : end.start()].strip()
            try:
                outer = compile(header + candidate + ")", "<copy>", "exec").co_consts[0]
            except SyntaxError:
                continue
            if any(isinstance(one, CodeType) and _shape(one) == _shape(code) for one in outer.co_consts):
                return "(" + candidate + ")"
    raise OSError("no such lambda")


def _shape(code: CodeType) -> Tuple[Any, ...]:
    constants = [one for one in code.co_consts if not isinstance(one, CodeType) and "<" not in repr(one)]
    return code.co_code, code.co_names, code.co_varnames, constants
