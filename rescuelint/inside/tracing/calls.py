"""From a running frame back to the call that its user wrote."""

import inspect
import sys
from types import CodeType, FrameType, FunctionType
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Tuple

from .literals import keywords
from .memory import Memory
from .project import attributes, functions, is_public
from .script import Step, Variable
from .spelling import Speller

_BINARY = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "matmul": "@",
    "and": "&",
    "or": "|",
    "xor": "^",
    "lshift": "<<",
    "rshift": ">>",
}
_ORDER = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BUILTINS = ("len", "str", "repr", "bytes", "bool", "int", "float", "abs", "iter", "next", "reversed")
_OPERATORS = {
    **{name: "{0} " + sign + " ({1})" for name, sign in {**_BINARY, **_ORDER}.items()},
    **{"r" + name: "({1}) " + sign + " {0}" for name, sign in _BINARY.items()},
    **{name: name + "({0})" for name in _BUILTINS},
    **{name: name + "({0}, {1})" for name in ("getattr", "delattr", "format")},
    "getitem": "{0}[{1}]",
    "contains": "({1}) in {0}",
    "neg": "-{0}",
    "setattr": "setattr({0}, {1}, {2})",
}
# The rest are the interpreter's business: hashes, pickled state, descriptors, finalisers.
_BY_NAME = {"setitem", "delitem", "call", "enter", "exit", "pow", "copy", *("i" + name for name in _BINARY)}
_COLLECT = "async def collect(items):\n    return [item async for item in items]"


class Callee(NamedTuple):
    kind: str  # function, static, method, class, getter, setter, construct or closure
    name: str
    holder: Any  # what a module holds: the function itself, or the class that defines it
    function: Any


class Callees:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._known: Dict[int, Dict[CodeType, Callee]] = {}

    def of(self, frame: FrameType) -> Optional[Callee]:
        code = frame.f_code
        if code.co_name == "__init__":
            return self.constructor(frame)
        namespace = frame.f_globals
        if id(namespace) not in self._known:
            self._known[id(namespace)] = dict(_members(dict(namespace), namespace.get("__name__")))
        callee = self._known[id(namespace)].get(code)
        if callee is None:
            return self._closure(code)
        if callee.kind in ("function", "static"):
            return callee
        receiver = first_argument(frame)
        if callee.name == "__new__":
            return callee._replace(holder=receiver)
        # A call through super() is part of the overriding one, and cannot be written by itself.
        owner = receiver if callee.kind == "class" else type(receiver)
        found = next((base for base in getattr(owner, "__mro__", ()) if callee.name in vars(base)), None)
        return callee if found is callee.holder else None

    def constructor(self, frame: FrameType) -> Optional[Callee]:
        receiver = first_argument(frame)
        if not self._memory.project.made(receiver) or issubclass(type(receiver), type):
            return None
        for function in functions(inspect.getattr_static(type(receiver), "__init__")):
            if function.__code__ is frame.f_code:
                return Callee("construct", "__init__", type(receiver), function)
        return None

    def _closure(self, code: CodeType) -> Optional[Callee]:
        for variable in self._memory.latest():
            if type(variable.value) is FunctionType and variable.value.__code__ is code:
                return Callee("closure", code.co_name.lstrip("_"), variable.value, variable.value)
        return None


def first_argument(frame: FrameType) -> Any:
    code = frame.f_code
    if code.co_argcount:
        return frame.f_locals.get(code.co_varnames[0])
    rest = frame.f_locals.get(inspect.getargs(code).varargs or "")
    return rest[0] if rest else None


def _members(namespace: Dict[str, Any], module: Any, cls: Any = None) -> Iterator[Tuple[CodeType, Callee]]:
    for name, member in namespace.items():
        if issubclass(type(member), type):
            inside = cls is None or member.__qualname__.startswith(cls.__qualname__ + ".")
            if inside and member.__module__ == module:
                yield from _members(dict(vars(member)), module, member)
            continue
        for function in functions(member):
            code = function.__code__
            if code.co_name == name or (type(member) is not FunctionType and code.co_name == "<lambda>"):
                kind = _kind(name, member, function) if cls else "function"
                if kind:
                    yield code, Callee(kind, name, cls or member, function)


def _kind(name: str, member: Any, function: FunctionType) -> str:
    if name == "__new__":
        return "construct"
    if name.startswith("__") and name.strip("_") not in {*_OPERATORS, *_BY_NAME}:
        return ""
    if isinstance(member, (staticmethod, classmethod)):
        return "static" if isinstance(member, staticmethod) else "class"
    if isinstance(member, property) and function in functions(member.fset):
        return "setter"
    return "method" if callable(member) else "getter"


def is_offered(callee: Callee, memory: Memory) -> bool:
    """Whether the project offers this to its users, as opposed to only calling it itself."""
    address = memory.project.address(callee.holder)
    if address is None or not address.public or not is_public(callee.name):
        return False
    listed = attributes(sys.modules[address.module]).get("__all__")
    return listed is None or address.name.partition(".")[0] in listed


def spell_call(frame: FrameType, callee: Callee, speller: Speller) -> str:
    kind, name = callee.kind, callee.name
    speller.step.private |= not is_public(name)
    bound = kind not in ("function", "static", "closure")
    if kind in ("function", "construct", "closure"):
        target = receiver = speller.spell(callee.holder)
    else:
        receiver = speller.spell(first_argument(frame) if bound else callee.holder)
        target = receiver if name == "__call__" else receiver + "." + name
    if kind == "getter":
        return target
    operator = _OPERATORS.get(name.strip("_")) if name.startswith("__") and kind == "method" else None
    arguments = _arguments(frame, callee.function, bound, speller, bool(operator) or kind == "setter")
    if kind == "setter":
        return "setattr({}, {!r}, {})".format(receiver, name, arguments[0])
    if operator:
        return operator.format(receiver, *arguments)
    return _driven("{}({})".format(target, ", ".join(arguments)), frame.f_code, callee, speller.step)


def _arguments(
    frame: FrameType, function: FunctionType, bound: bool, speller: Speller, bare: bool
) -> List[str]:
    """Defaults are left out, so that a changed default shows."""
    code, values = frame.f_code, frame.f_locals
    names, star, stars = inspect.getargs(code)
    ordinary = names[: code.co_argcount]
    defaults = _defaults(function)
    rest = list(values[star])[bound and not ordinary :] if star else []
    in_place = ordinary if rest or bare else ordinary[: getattr(code, "co_posonlyargcount", 0)]
    spelled = []
    for name in names[bound and bool(ordinary) :]:
        if name in in_place or (name in ordinary and name not in defaults):
            spelled.append(speller.argument(name, values[name]))
        elif name not in defaults or values[name] is not defaults[name]:
            spelled.append(name + "=" + speller.argument(name, values[name]))
    at = len(ordinary) - (bound and bool(ordinary))
    spelled[at:at] = [speller.argument("argument", item) for item in rest]
    if stars and values[stars]:
        spelled.append(keywords(values[stars], lambda item: speller.argument("option", item)))
    return spelled


def _defaults(function: FunctionType) -> Dict[str, Any]:
    code, values = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(values) : code.co_argcount]
    return {**dict(zip(names, values)), **(function.__kwdefaults__ or {})}


def optional(function: FunctionType) -> Dict[str, str]:
    """The parameters whose default shows what else could be passed."""
    defaults = _defaults(function).items()
    return {name: repr(one) for name, one in defaults if type(one) in (bool, int, str) and is_public(name)}


def _driven(call: str, code: CodeType, callee: Callee, step: Step) -> str:
    """What it takes for the body of a coroutine or a context manager to run."""
    if code.co_flags & inspect.CO_ASYNC_GENERATOR:
        call = "{}({})".format(step.use(_COLLECTOR), call)
    elif not code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ITERABLE_COROUTINE):
        member = vars(callee.holder).get(callee.name) if isinstance(callee.holder, type) else callee.holder
        if any(one.__code__.co_filename.endswith("contextlib.py") for one in functions(member)):
            return "{}.enter_context({})".format(step.use(_EXITS), call)
        return call
    return "{}.run_until_complete({})".format(step.use(_LOOP), call)


def _prelude(variable: Variable, module: str, code: str) -> Variable:
    step = Step()
    step.imports.update(module.split())
    step.write(code.replace("NAME", variable.mark), variable)
    return variable


_LOOP = _prelude(Variable("loop"), "asyncio", "NAME = asyncio.new_event_loop()\nasyncio.set_event_loop(NAME)")
_EXITS = _prelude(Variable("stack"), "contextlib", "NAME = contextlib.ExitStack()")
_COLLECTOR = _prelude(Variable("collect", fixed=True), "", _COLLECT)
