"""Writes live values as the source that rebuilds them on the other side.

An object of the project is never copied: a rescue may rename or reshape its private state. It is rebuilt
as its user built it, by the recorded calls that made and changed it.
"""

import enum
import os
import re
import sys
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, Dict, Iterator, List, Optional, Tuple

from . import literals
from .files import spell_text
from .memory import SEARCHED, Memory
from .project import attributes, is_installed, is_public, module_of, resolve
from .script import Step, Unportable, Variable
from .sources import source_of
from .state import CONTENTS, SCALARS, is_mutable, summary

_MAX_DEPTH = 12
_CONTAINERS = (dict, list, tuple, set, frozenset, str, bytes, int, float)


class Speller:
    """Spells the values of one step."""

    def __init__(self, memory: Memory, from_user: bool) -> None:
        self.step = Step()
        self._memory = memory
        self._project = memory.project
        self._from_user = from_user  # no call of the project's is under way, so objects are at rest
        self._given: Dict[int, Variable] = {}
        self._open: List[int] = []

    def argument(self, name: str, value: Any) -> str:
        """Gives what a call could change a name, so that its state afterwards can be seen."""
        if not is_mutable(type(value)) or self._project.made(value) or value is sys.stdout:
            return self.spell(value)
        if id(value) not in self._given:
            self._given[id(value)] = self._assign(Variable(name, value))
        return self.step.use(self._given[id(value)])

    def spell(self, value: Any) -> str:
        if type(value) is str:
            return spell_text(value, self.step)
        if type(value) in SCALARS:
            return literals.scalar(value)
        if id(value) in self._given:
            return self.step.use(self._given[id(value)])
        if id(value) in self._open or len(self._open) > _MAX_DEPTH:
            raise Unportable("a value that holds itself, or is nested too deeply")
        self.step.fed_by |= self._memory.makers(value)
        self._open.append(id(value))
        try:
            return literals.container(value, self.spell) or self._object(value)
        finally:
            self._open.pop()

    def _nested(self) -> "Speller":
        speller = Speller(self._memory, self._from_user)
        speller._given, speller._open = self._given, self._open
        return speller

    def _assign(self, variable: Variable) -> Variable:
        nested = self._nested()
        nested.step.write(variable.mark + " = " + nested.spell(variable.value), variable)
        return variable

    def _object(self, value: Any) -> str:
        kind = type(value)
        variable = self._memory.find(value)
        if variable:
            self._catch_up(variable)
            return self.step.use(variable)
        if issubclass(kind, ModuleType) and (
            value.__name__ in self._project.modules or is_installed(value.__name__)
        ):
            self.step.imports.add(value.__name__)
            return str(value.__name__)
        if kind in (MethodType, BuiltinFunctionType) and type(value.__self__) not in (ModuleType, type(None)):
            self.step.private |= not is_public(value.__name__)
            return "{}.{}".format(self.argument("items", value.__self__), value.__name__)
        if issubclass(kind, enum.Enum) and value.name in kind.__members__:
            return "{}.{}".format(self.spell(kind), value.name)
        if issubclass(kind, os.PathLike) and module_of(kind).startswith("pathlib"):
            name = "PurePosixPath" if "Pure" in kind.__name__ else "Path"
            return self.step.named("pathlib", "{}({})".format(name, self.spell(str(value))))
        if self._project.made(value) and not issubclass(kind, type):
            return self._instance(value)
        return (
            literals.standard(value, self.spell, self.step) or self._definition(value) or self._foreign(value)
        )

    def _definition(self, value: Any) -> Optional[str]:
        if not callable(value) or module_of(type(value)).endswith("mock"):
            return None
        module, name = module_of(value), getattr(value, "__qualname__", "")
        if module in self._project.modules:
            return self._addressed(value)
        if is_installed(module) and resolve(sys.modules[module], name) is value:
            return self.step.named(_public_module(module, name, value), name)
        if is_installed(module) or not isinstance(value, (type, FunctionType)):
            return None
        name = value.__code__.co_name if isinstance(value, FunctionType) else value.__name__
        return self.step.use(self._copy(name, value))

    def _addressed(self, value: Any) -> Optional[str]:
        address = self._project.address(value)
        if address is None:
            return None
        self.step.private |= not address.public
        return self.step.named(address.module, address.name)

    def _copy(self, name: str, value: Any) -> Variable:
        """A function or class of the test's own, after whatever it reads."""
        if (name, id(value)) not in self._memory.copied:
            variable = (
                Variable("callback", value) if name == "<lambda>" else Variable(name, value, fixed=True)
            )
            source, nested = source_of(value), self._nested()
            self._memory.copied[name, id(value)] = variable  # first, since it may refer to itself
            try:
                for other, held in source.names.items():
                    nested._provide(other, held)
            except Unportable:
                del self._memory.copied[name, id(value)]
                raise
            nested.step.imports |= source.modules
            nested.step.private |= _names_private(source.text)
            nested.step.write(
                source.text if variable.fixed else variable.mark + " = " + source.text, variable
            )
        return self._memory.copied[name, id(value)]

    def _provide(self, name: str, value: Any) -> None:
        key = (name, id(value))
        if isinstance(value, ModuleType) and value.__name__ == name:
            self.spell(value)
        elif key in self._memory.copied:
            self.step.use(self._memory.copied[key])
        else:
            nested = self._nested()
            text = nested.spell(value)
            if text == name:  # a definition that was just copied under this name, or a builtin
                self.step.uses += nested.step.uses
                return
            variable = self._memory.copied[key] = Variable(name, value, fixed=True)
            nested.step.write(name + " = " + text, variable)
            self.step.use(variable)

    def _instance(self, value: Any) -> str:
        """An object of the project whose constructor was not seen to run."""
        kind, nested = type(value), self._nested()
        found = nested._addressed(value) or nested._part_of_known(value)
        if not found and any(self._constructs(base) for base in kind.__mro__):
            raise Unportable("a {} that the project made for itself".format(kind.__name__))
        text = found or "{}({})".format(nested.spell(kind), nested._contents(value))
        variable = self._memory.keep(value)
        nested.step.write(variable.mark + " = " + text, variable)
        if not found:
            variable.state = {CONTENTS: variable.state[CONTENTS]}
            self._catch_up(variable)
        return self.step.use(variable)

    def _constructs(self, cls: type) -> bool:
        return type(vars(cls).get("__init__")) is FunctionType or (
            "__new__" in vars(cls) and not hasattr(cls, "_fields") and not is_installed(module_of(cls))
        )

    def _contents(self, value: Any) -> str:
        if isinstance(value, BaseException):
            return ", ".join(map(self.spell, value.args))
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return ", ".join(map(self.spell, tuple.__iter__(value)))
        for base in _CONTAINERS:
            if issubclass(type(value), base):
                return self.spell(dict(dict.items(value)) if base is dict else base(value))
        return ""

    def _part_of_known(self, value: Any) -> Optional[str]:
        for variable in list(self._memory.latest()):
            for route, part in _parts(variable.value):
                for rest, inner in [("", part), *_parts(part)]:
                    if inner is value:
                        return self.step.use(variable) + route + rest
        return None

    def _foreign(self, value: Any) -> str:
        kind = type(value)
        if issubclass(kind, BaseException) or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
            return "{}({})".format(self.spell(kind), self._contents(value))
        if kind is object:
            variable, nested = self._memory.keep(value, "sentinel"), self._nested()
            nested.step.write(variable.mark + " = " + (nested._addressed(value) or "object()"), variable)
            return self.step.use(variable)
        if any(is_installed(module_of(base)) for base in kind.__mro__[:-1]):
            found = self._addressed(value)
            if found:
                return found
            raise Unportable("a mock" if module_of(kind).endswith("mock") else "a " + kind.__name__)
        # The test's own class travels with the call, so its state is safe to copy.
        variable, nested = Variable(kind.__name__, value), self._nested()
        lines = ["{} = object.__new__({})".format(variable.mark, nested.spell(kind))]
        for name, item in attributes(value).items():
            lines.append("{}.{} = {}".format(variable.mark, name, nested.spell(item)))
        nested.step.write("\n".join(lines), variable)
        self._given[id(value)] = variable
        return self.step.use(variable)

    def _catch_up(self, variable: Variable) -> None:
        """Account for what was done to an object between the recorded calls."""
        if not self._project.made(variable.value):
            return
        now, held = summary(variable.value), attributes(variable.value)
        changed = [
            name for name in sorted({*now, *variable.state}) if now.get(name) != variable.state.get(name)
        ]
        if changed and not self._from_user:
            raise Unportable("a {} in the middle of its work".format(type(variable.value).__name__))
        variable.state = now
        for name in changed:
            nested = self._nested()
            try:
                if name not in held or not name.isidentifier() or not is_public(name):
                    raise Unportable(name)
                nested.step.write(
                    "{}.{} = {}".format(variable.mark, name, nested.spell(held[name])), variable
                )
            except Unportable:
                variable.exact = False


def _parts(value: Any) -> Iterator[Tuple[str, Any]]:
    if type(value) in (list, tuple):
        yield from (("[{}]".format(index), item) for index, item in enumerate(value[:SEARCHED]))
    elif type(value) is dict:
        pairs = list(value.items())[:SEARCHED]
        yield from (("[{!r}]".format(key), item) for key, item in pairs if type(key) in (str, int))
    elif type(value) not in SCALARS:
        named = attributes(value).items()
        yield from (("." + name, item) for name, item in named if name.isidentifier() and is_public(name))


def _public_module(module: str, name: str, value: Any) -> str:
    """Where a library offers something: its inner modules move between versions."""
    parts = module.lstrip("_").split(".")
    shorter = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
    return next((one for one in shorter if resolve(sys.modules.get(one), name) is value), module)


def _names_private(source: str) -> bool:
    """Whether test code reaches for a private attribute that it does not set itself."""
    named = set(re.findall(r"(?:\.|def )(_(?!_)\w+)", source))
    return bool(named - set(re.findall(r"self\.(_\w+) = ", source)))
