"""Tells real work from code that only talks, converts or stands in."""

import ast
import re
from collections.abc import Iterable

from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import dotted, follow, symbol
from rescuelint.analysis.renames import METHODS
from rescuelint.analysis.syntax import FUNCTIONS, is_filler, keyword, last_name, walk, written

QUIET, WARNS, ALARMS = 1, 2, 3
_LEVELS = {
    "debug": QUIET,
    "info": QUIET,
    "trace": QUIET,
    "log": QUIET,
    "msg": QUIET,
    "warn": WARNS,
    "warning": WARNS,
}
_LEVELS |= dict.fromkeys(("error", "exception", "critical", "fatal", "err"), ALARMS)
_LOGGER = re.compile(r"log|warnings", re.IGNORECASE)
_EMPTY_MAKERS = {"dict", "list", "set", "tuple", "frozenset", "str", "bytes", "object", "iter", "OrderedDict"}
_EMPTY_MAKERS |= {"Mock", "MagicMock", "SimpleNamespace", "nullcontext", "float", "int", "bool"}
# Calls that a port to Python 3 rightly adds or drops.
_CONVERSIONS = {
    "encode",
    "decode",
    "isinstance",
    "str",
    "bytes",
    "unicode",
    "text_type",
    "ord",
    "chr",
    "list",
    "u",
    "b",
}
_CONVERSIONS |= {
    "reload",
    "setdefaultencoding",
    "hasattr",
    "super",
    "tuple",
    "type",
    "len",
    "dict",
    "set",
    "iter",
}
_CONVERTER = re.compile(
    r"(to|as|force|smart|ensure)_?(native|unicode|text|bytes|str|binary)|native_?str|py[23]", re.I
)


def loudness(scope: Definition, call: ast.AST) -> int:
    """How loudly a call logs or prints; 0 where it does something else."""
    if not isinstance(call, ast.Call):
        return 0
    name = dotted(scope, call.func)
    if name.startswith("traceback.print") or name == "sys.stderr.write":
        return ALARMS
    if name in ("print", "click.echo", "sys.stdout.write"):
        return ALARMS if keyword(call, "file") or keyword(call, "err") else WARNS
    owner = call.func.value if isinstance(call.func, ast.Attribute) else None
    if last_name(call) in _LEVELS and (_LOGGER.search(last_name(owner)) or _LOGGER.search(name)):
        return _LEVELS[last_name(call)]
    return 0


def is_talk(scope: Definition, statement: ast.stmt) -> bool:
    """A statement with no effect on the result: a docstring, `pass`, an import, a log line."""
    if isinstance(statement, ast.Expr) and loudness(scope, statement.value):
        return True
    match statement:
        case ast.Assign([ast.Name("_")], ast.Name() | ast.Tuple()) | ast.Delete([ast.Name(), *_]):
            return True
    return is_filler(statement) or isinstance(statement, ast.Import | ast.ImportFrom | ast.Global)


def is_placeholder(scope: Definition, value: ast.expr | None) -> bool:
    """A value that takes no work: a literal, an empty container, a lambda that returns one."""
    if value is None:
        return True
    scope, value = follow(scope, value)
    match value:
        case ast.Constant() | ast.UnaryOp(_, ast.Constant()):
            return True
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return all(isinstance(item, ast.Constant) or _is_empty(item) for item in items)
        case ast.Dict(_, values):
            return all(isinstance(item, ast.Constant) or _is_empty(item) for item in values)
        case ast.Lambda(_, body):
            return isinstance(body, ast.Name | ast.Constant) or _is_empty(body)
    return _is_empty(value)


def _is_empty(value: ast.expr) -> bool:
    match value:
        case ast.List([]) | ast.Tuple([]) | ast.Dict([]):
            return True
        case ast.Call(_, values, _) if last_name(value) in _EMPTY_MAKERS:
            return all(isinstance(item, ast.Constant) or _is_empty(item) for item in values)
    return False


def does_nothing(scope: Definition, body: Iterable[ast.stmt], depth: int = 0) -> bool:
    """Whether statements only talk, and give back a placeholder or what they were given."""
    for statement in body:
        match statement:
            case ast.Return(value) | ast.Expr(ast.Yield(value) | ast.YieldFrom(value)):
                if not (
                    is_placeholder(scope, value) or _is_echo(scope, value) or _calls_stub(scope, value, depth)
                ):
                    return False
                if isinstance(statement, ast.Return):
                    return True
            case ast.Assign([ast.Name()], value) if is_placeholder(scope, value):
                pass
            case ast.FunctionDef(body=inner) if does_nothing(scope, inner, depth):
                pass
            case ast.Continue() | ast.Break():
                return True
            case _ if not is_talk(scope, statement):
                if not (isinstance(statement, ast.Expr) and _calls_stub(scope, statement.value, depth)):
                    return False
    return True


def _is_echo(scope: Definition, value: ast.expr | None) -> bool:
    if not isinstance(value, ast.Name):
        return False
    return all(
        isinstance(binding.node, (ast.arg, *FUNCTIONS)) for binding in scope.bindings.get(value.id, ())
    ) and (value.id in scope.bindings or not scope.function)


def _calls_stub(scope: Definition, value: ast.expr | None, depth: int) -> bool:
    if (
        not isinstance(value, ast.Call)
        or depth > 1
        or any(isinstance(item, ast.Call) for item in walk(value.args))
    ):
        return False
    target = symbol(scope, value.func).definition
    # A method may be a hook that subclasses fill in.
    return bool(
        target
        and target.function
        and not target.receiver
        and does_nothing(target, target.node.body, depth + 1)
    )


def call_name(scope: Definition, call: ast.Call) -> str:
    """What a call is known by on both sides: the last part of its name today."""
    head = written(call.func).partition(".")[0]
    name = (
        dotted(scope, call.func).rpartition(".")[2]
        if head and isinstance(call.func, ast.Name)
        else last_name(call)
    )
    return METHODS.get(name, name)


def is_conversion(call: ast.Call) -> bool:
    return last_name(call) in _CONVERSIONS or bool(_CONVERTER.search(last_name(call)))


def real_calls(scope: Definition, nodes: Iterable[ast.AST]) -> list[ast.Call]:
    """The calls in some code, but for logging and conversions between text and bytes."""
    found, skipped = [], set()
    for node in walk(nodes):
        if isinstance(node, ast.Call) and node not in skipped:
            if loudness(scope, node):
                skipped |= set(walk([node]))
            elif not is_conversion(node):
                found.append(node)
    return found


def is_real_work(scope: Definition, body: list[ast.stmt]) -> bool:
    if any(isinstance(node, ast.Raise) and last_name(node.exc) == "NotImplementedError" for node in body):
        return False
    if real_calls(scope, body):
        return True
    nodes = list(walk(statement for statement in body if not is_talk(scope, statement)))
    if any(isinstance(node, ast.Call) and last_name(node) != "len" for node in nodes):
        return any(isinstance(node, ast.Raise) for node in nodes)  # otherwise it only converts
    kinds = (
        ast.Raise,
        ast.Assert,
        ast.For,
        ast.While,
        ast.Compare,
        ast.BinOp,
        ast.comprehension,
        ast.AugAssign,
    )
    return any(isinstance(node, kinds) or _is_store(node) for node in nodes)


def _is_store(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
