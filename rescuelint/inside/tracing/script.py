"""A recorded call is a short Python program: the steps that build its inputs, then the call.

Source text is the one encoding that every interpreter reads, that holds no private state, and that a
person can paste into a test.
"""

import builtins
import itertools
import keyword
import re
from typing import Any, Dict, Iterable, List, NamedTuple, Set

_MAX_STEPS = 60
_MAX_CHARACTERS = 40_000
_RESERVED = {*dir(builtins), *keyword.kwlist, "result", "async", "await", "capfd", "tmp_path", "monkeypatch"}
_RESERVED |= {"pytest", "re", "itertools", "pathlib", "printed", "caught", "self", "cls"}
_numbers = itertools.count()


class Unportable(Exception):
    """A value cannot be rebuilt in another process. The message says what it is."""


class Variable:
    """A name in the program, with the steps that gave its object the state that it has."""

    def __init__(self, hint: str, value: Any = None, fixed: bool = False) -> None:
        self.hint = hint
        self.value = value
        self.fixed = fixed  # copied source refers to it, so it cannot be renamed
        self.steps: List[Step] = []
        self.state: Dict[str, str] = {}
        self.exact = True  # the steps account for all that happened to the object
        self.mark = hint if fixed else "\0{}\0".format(next(_numbers))


class Step:
    def __init__(self) -> None:
        self.code = ""
        self.order = 0
        self.uses: List[Variable] = []
        self.imports: Set[str] = set()
        self.reached: Set[str] = set()  # the changed functions that it ran
        self.fed_by: Set[str] = set()  # those that made a value which it has as a literal
        self.private = False  # it names something that the rescue was free to rename

    def use(self, variable: Variable) -> str:
        self.uses.append(variable)
        return variable.mark

    def named(self, module: str, name: str) -> str:
        if module == "builtins":
            return name
        self.imports.add(module)
        return module + "." + name

    def write(self, code: str, *changed: Variable) -> None:
        self.code, self.order = code, next(_numbers)
        for variable in changed:
            if len(variable.steps) < _MAX_STEPS // 2:
                variable.steps.append(self)
            else:
                variable.exact = False

    def copy(self) -> "Step":
        step = Step()
        step.uses, step.imports, step.private = list(self.uses), set(self.imports), self.private
        step.reached, step.fed_by = self.reached, self.fed_by
        return step


class Program(NamedTuple):
    source: str
    private: bool
    exact: bool
    reached: Set[str]
    fed_by: Set[str]


def assemble(call: Step) -> Program:
    variables: List[Variable] = []
    steps = [call]
    for step in steps:
        for variable in step.uses:
            if variable not in variables:
                variables.append(variable)
                steps += [one for one in variable.steps if one.order < call.order and one not in steps]
        if len(steps) > _MAX_STEPS:
            raise Unportable("an object that took more than {} steps to build".format(_MAX_STEPS))
    steps.sort(key=lambda step: step.order)
    imports = sorted({module for step in steps for module in step.imports})
    names = _names(variables, (module.partition(".")[0] for module in imports))
    lines = ["import " + module for module in imports] + [step.code for step in steps if step.code]
    source = re.sub("\0\\d+\0", lambda match: names[match.group()], "\n".join(lines))
    if len(source) > _MAX_CHARACTERS:
        raise Unportable("too large a value")
    return Program(
        source,
        private=any(step.private for step in steps),
        exact=all(variable.exact for variable in variables),
        reached={name for step in steps for name in step.reached},
        fed_by={name for step in steps for name in step.fed_by},
    )


def _names(variables: List[Variable], modules: Iterable[str]) -> Dict[str, str]:
    taken = set(modules)
    for variable in variables:
        if variable.fixed:
            if variable.hint in taken:
                raise Unportable("test code that gives the name {} two meanings".format(variable.hint))
            taken.add(variable.hint)
    taken |= _RESERVED
    names = {}
    for variable in variables:
        if not variable.fixed:
            stem = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", variable.hint).lower().strip("_")
            stem = stem if stem.isidentifier() else "value"
            choices = itertools.chain([stem], (stem + str(number) for number in itertools.count(2)))
            names[variable.mark] = next(name for name in choices if name not in taken)
            taken.add(names[variable.mark])
    return names
