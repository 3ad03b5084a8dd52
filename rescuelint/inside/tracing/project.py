"""Which running code is the project's, and the names by which its users reach it."""

import dis
import inspect
import os
import sys
import sysconfig
from types import CodeType, FrameType, FunctionType
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Tuple

DEPENDENCIES = tuple(os.path.join(sysconfig.get_path(key), "") for key in ("purelib", "platlib"))
INSTALLED = (os.path.dirname(os.__file__), *DEPENDENCIES)
_UNWRAPPING = 4  # decorators deep


class Address(NamedTuple):
    module: str
    name: str  # dotted, within the module
    public: bool


class Project:
    def __init__(self, job: Dict[str, Any]) -> None:
        self.modules: Dict[str, str] = job["modules"]  # name -> path in the repository
        self._spans: Dict[str, List[Tuple[int, int, str]]] = job.get("touched", {})
        self._paths: Dict[str, str] = {}
        self._touched: Dict[Tuple[str, int], Tuple[str, ...]] = {}
        self._addresses: Dict[int, Tuple[Any, Address]] = {}

    def path_of(self, frame: FrameType) -> str:
        """The project's file that a frame runs; empty for anyone else's."""
        filename = frame.f_code.co_filename
        path = self._paths.get(filename)
        if path is None:
            spec = frame.f_globals.get("__spec__")  # it keeps the true name under `python -m`
            name = getattr(spec, "name", None) or frame.f_globals.get("__name__")
            path = self.modules.get(name, "") if isinstance(name, str) else ""
            if os.path.basename(path) != os.path.basename(filename):
                path = ""
            self._paths[filename] = path
        return path

    def touched(self, path: str, code: CodeType) -> Tuple[str, ...]:
        """The changed functions that some code is, or lies within."""
        if not code.co_flags & inspect.CO_OPTIMIZED:  # the body of a module or a class
            return ()
        line = code.co_firstlineno
        if (path, line) not in self._touched:
            spans = self._spans.get(path, ())
            self._touched[path, line] = tuple(name for first, last, name in spans if first <= line <= last)
        return self._touched[path, line]

    def defines(self, definition: Any) -> bool:
        return module_of(definition) in self.modules

    def made(self, value: Any) -> bool:
        """Whether an object's class is the project's, or derives from one that is."""
        return any(self.defines(base) for base in type(value).__mro__)

    def address(self, value: Any) -> Optional[Address]:
        """The best name for something that a module of the project holds."""
        if id(value) not in self._addresses:
            found = sorted(self._names(value), key=lambda at: (not at.public, at.module.count("."), at))
            if not found:
                return None
            self._addresses[id(value)] = (value, found[0])  # holding the value keeps its id its own
        return self._addresses[id(value)][1]

    def loaded(self) -> Iterator[Tuple[str, Dict[str, Any]]]:
        for name in self.modules:
            if name in sys.modules:
                yield name, attributes(sys.modules[name])

    def _names(self, value: Any) -> Iterator[Address]:
        is_definition = issubclass(type(value), type) or any(functions(value))
        home = module_of(value) if is_definition else ""
        for module, namespace in self.loaded():
            for name, held in list(namespace.items()):
                # A module that merely imports a name for its own use does not offer it.
                if held is value and (
                    home in ("", module) or "__path__" in namespace or name in namespace.get("__all__", ())
                ):
                    yield Address(module, name, is_public(module + "." + name))
        outer, _, name = str(getattr(value, "__qualname__", "") if home else "").rpartition(".")
        if outer and home in self.modules and resolve(sys.modules.get(home), outer + "." + name) is value:
            owner = self.address(resolve(sys.modules[home], outer))
            if owner:
                yield Address(owner.module, owner.name + "." + name, owner.public and is_public(name))


def is_public(dotted: str) -> bool:
    return all(not part.startswith("_") or part[:2] == part[-2:] == "__" for part in dotted.split("."))


def module_of(definition: Any) -> str:
    name = getattr(definition, "__module__", "")
    return name if isinstance(name, str) else ""


def is_installed(module: str) -> bool:
    """Whether a module is the interpreter's or a dependency's, rather than a test or an example."""
    if module == "__main__" or module not in sys.modules:
        return False
    filename = getattr(sys.modules[module], "__file__", None)
    return module in sys.builtin_module_names or str(filename).startswith(INSTALLED)


def resolve(holder: Any, dotted: str) -> Any:
    for name in dotted.split("."):
        holder = getattr(holder, name, None)
    return holder


def attributes(value: Any) -> Dict[str, Any]:
    """What an object stores, read without running any of its code."""
    try:
        found = dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        found = {}
    for base in type(value).__mro__:
        if "__slots__" in vars(base):
            for name, slot in vars(base).items():
                if inspect.ismemberdescriptor(slot):
                    try:
                        found[name] = slot.__get__(value)
                    except AttributeError:
                        continue  # not set yet
    return found


def functions(value: Any, depth: int = _UNWRAPPING) -> Iterator[FunctionType]:
    """The plain functions behind a method, a property or a decorated function."""
    kind = type(value)
    if depth < 0 or issubclass(kind, (type, type(sys))):
        return
    if kind is FunctionType:
        yield value
        inner = [*closure(value).values(), attributes(value).get("__wrapped__")]
    elif issubclass(kind, property):
        inner = [value.fget, value.fset]
    elif issubclass(kind, (staticmethod, classmethod)):
        inner = [value.__func__]
    else:
        stored = attributes(value)
        inner = [stored.get(name) for name in ("__wrapped__", "func", "fget")]
    for item in inner:
        if item is not None:
            yield from functions(item, depth - 1)


def closure(function: FunctionType) -> Dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        try:
            found[name] = cell.cell_contents
        except ValueError:
            continue  # not bound yet
    return found


def instruction(frame: FrameType, offset: Optional[int] = None) -> str:
    return dis.opname[frame.f_code.co_code[max(frame.f_lasti if offset is None else offset, 0)]]


def leaving(frame: FrameType) -> str:
    """Why a trace function was told of a return: "return", "yield" or "raise"."""
    name = instruction(frame)
    if name.startswith("RETURN"):
        return "return"
    # Around `yield from` and `await`, some versions leave the pointer one instruction to either side.
    following = frame.f_lasti + 2 < len(frame.f_code.co_code) and instruction(frame, frame.f_lasti + 2)
    return "yield" if name.startswith(("YIELD", "RESUME")) or following == "YIELD_FROM" else "raise"
