"""Writes down the calls that reach a changed function while the original's tests and examples run."""

import inspect
import os
import sys
import threading
from collections import Counter
from types import FrameType, FunctionType
from typing import Any, Callable, Dict, Optional, Set

from .calls import Callee, Callees, first_argument, is_offered, optional, spell_call
from .memory import Memory
from .project import Project, leaving
from .script import Step, Unportable, Variable, assemble
from .spelling import Speller
from .state import SCALARS, globals_state, is_mutable, summary

# How many calls of one function are looked at, and kept. The project's own calls come in thousands.
_TRIED = {"user": 3000, "project": 60}
_KEPT = 200
_RUNNER_VARIABLES = ("PYTEST_", "PYTHON", "RESCUELINT_", "COV", "COLUMNS", "LINES")


class Call:
    def __init__(self, outer: Optional["Call"], touched: Any) -> None:
        self.outer = outer
        self.touched = bool(touched)
        self.from_user: bool = outer is None or (outer.from_user and outer.transparent)
        self.transparent: bool = False  # a decorator's wrapper: the call that matters is the next one
        self.importing: bool = outer is not None and outer.importing  # its module is still half built
        self.reached: Set[str] = set(touched)
        self.callee: Optional[Callee] = None
        self.step: Optional[Step] = None
        self.text = ""
        self.obstacle = ""
        self.receiver: Any = None
        self.module_state = ""


class Recorder:
    def __init__(self, project: Project, write: Callable[[Dict[str, Any]], None]) -> None:
        self._project = project
        self._write = write
        self._memory = Memory(project)
        self._callees = Callees(self._memory)
        self._thread = threading.local()
        self._calls: Dict[FrameType, Call] = {}
        self._counts: Counter[Any] = Counter()
        self._written: Set[Any] = set()
        self._test = ""
        self._globals = Variable("globals")  # the calls of this test that changed the project's globals
        self._environment = dict(os.environ)

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        path = self._project.path_of(frame)
        if not path and frame.f_code.co_name != "__init__":
            return None
        call = self._calls.get(frame)  # a generator that is resumed
        try:
            if not path and not self._callees.constructor(frame):
                return None
            outer = getattr(self._thread, "call", None)
            if call is None:
                call = self._calls[frame] = Call(outer, self._project.touched(path, frame.f_code))
                self._begin(frame, call)
            call.outer = outer
        except Exception as error:  # whatever the project's objects do, the test must run as it would
            if call is None:
                return None
            call.obstacle = str(error) if isinstance(error, Unportable) else "a value that could not be read"
        self._thread.call = call
        if sys.version_info >= (3, 7):
            frame.f_trace_lines = False
        return self._trace_end

    def _trace_end(self, frame: FrameType, event: str, value: Any) -> Any:
        if event == "return" and frame in self._calls:
            how = leaving(frame)
            call = self._calls[frame] if how == "yield" else self._calls.pop(frame)
            self._thread.call = call.outer
            if call.outer:
                call.outer.reached |= call.reached
            try:
                self._end(frame, call, how, value)
                if call.reached and is_mutable(type(value)) and not self._project.made(value):
                    self._memory.note_makers(value, call.reached)
            except Exception as error:
                self._note(call, str(error) if isinstance(error, Unportable) else "an unreadable value")
        return self._trace_end

    def _begin(self, frame: FrameType, call: Call) -> None:
        code = frame.f_code
        if not code.co_flags & inspect.CO_OPTIMIZED:
            call.transparent = frame.f_globals.get("__name__") == "__main__"
            call.importing = not call.transparent
            return
        caller = "user" if call.from_user else "project"
        self._counts[code, caller] += 1
        if self._counts[code, caller] > _TRIED[caller] or call.importing:
            return
        call.callee = callee = self._callees.of(frame)
        if callee is None:
            call.transparent = bool(code.co_freevars) and not code.co_name.startswith("__")
            return
        offered = call.from_user or is_offered(callee, self._memory)
        if not (offered or call.touched or callee.kind == "construct"):
            return
        speller = Speller(self._memory, call.from_user)
        self._surroundings(speller.step)
        call.receiver = None if callee.kind in ("function", "static", "closure") else first_argument(frame)
        call.module_state = globals_state(frame.f_globals) if call.from_user else ""
        call.text = spell_call(frame, callee, speller)
        call.step = speller.step
        call.step.private |= not offered
        call.step.reached = call.reached
        call.step.write("result = " + call.text)

    def _surroundings(self, step: Step) -> None:
        """What a test set outside the call: the project's globals, the environment, the command line."""
        test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
        if test != self._test:
            self._test, self._globals = test, Variable("globals")
        speller = Speller(self._memory, from_user=True)
        setting, outside, lines = speller.step, Variable("outside"), []
        for name, value in os.environ.items():
            if self._environment.get(name) != value and not name.startswith(_RUNNER_VARIABLES):
                lines.append(setting.named("os", "environ[{!r}] = {}".format(name, speller.spell(value))))
        if sys.argv[1:]:
            lines.append(setting.named("sys", "argv = " + speller.spell(["program", *sys.argv[1:]])))
        setting.write("\n".join(lines), outside)
        step.use(self._globals)
        if lines:
            step.use(outside)

    def _end(self, frame: FrameType, call: Call, how: str, value: Any) -> None:
        if call.step is None or call.callee is None:
            self._note(call, call.obstacle)
            return
        constructed = call.callee.kind == "construct" and how == "return"
        if constructed or (call.from_user and how != "yield"):
            made = call.receiver if call.callee.name == "__init__" else value
            resumable = frame.f_code.co_flags & inspect.CO_GENERATOR
            self._remember(frame, call, call.step, None if how == "raise" or resumable else made, how)
        key = (frame.f_code, frozenset(call.reached), how)
        if self._counts[key] >= _KEPT:
            return
        program = assemble(call.step)
        if program.reached and (program.source, how) not in self._written:
            self._written.add((program.source, how))
            self._counts[key] += 1
            outer = call.outer
            self._write(
                {
                    "source": program.source,
                    "target": "{}:{}".format(
                        frame.f_globals.get("__name__"), call.callee.function.__qualname__
                    ),
                    "reached": sorted(program.reached),
                    "fed_by": sorted(program.fed_by),
                    "used_by": self._test,
                    "raised": how == "raise",
                    "private": program.private,
                    "optional": optional(call.callee.function),
                    "exact": program.exact,
                    "caller_changed": not call.from_user and outer is not None and outer.touched,
                }
            )

    def _remember(self, frame: FrameType, call: Call, spelled: Step, made: Any, how: str) -> None:
        """Add the call to the history of whatever it made or changed."""
        changed = []
        for variable in spelled.uses:
            if variable.state and call.from_user:
                state = summary(variable.value)
                # A call that ran changed code is kept even if it did nothing: on the other side it may.
                if state != variable.state or (call.reached and len(variable.steps) < 6):
                    variable.state = state
                    changed.append(variable)
        if call.from_user and call.module_state != globals_state(frame.f_globals):
            changed.append(self._globals)
        step, code = spelled.copy(), call.text
        if how == "raise":
            code = "with {}(Exception):\n    {}".format(step.named("contextlib", "suppress"), code)
        elif frame.f_code.co_flags & inspect.CO_GENERATOR and "enter_context(" not in code:
            code = "list({})".format(code)
        elif self._is_worth_keeping(made) and self._is_new(made, call, spelled):
            changed.append(self._memory.keep(made, "" if self._project.made(made) else "returned"))
            code = changed[-1].mark + " = " + code
        step.write(code, *changed)

    def _is_new(self, value: Any, call: Call, step: Step) -> bool:
        """The user's call is a better recipe for an object than the project's own, made during it."""
        known = self._memory.find(value)
        return known is None or (call.from_user and all(one.order > step.order for one in known.steps))

    def _is_worth_keeping(self, value: Any) -> bool:
        kind = type(value)
        if kind in (list, tuple, dict):
            items = list(value.values() if kind is dict else value)[:3]
            return any(self._project.made(item) for item in items)
        if kind is FunctionType:
            return bool(value.__closure__)
        if kind in SCALARS or issubclass(kind, type):
            return False
        return self._project.made(value)

    def _note(self, call: Call, obstacle: str) -> None:
        """Say once that a changed function ran, and what kept the call from being written down."""
        if call.touched or obstacle:
            key = (frozenset(call.reached), obstacle)
            if call.reached and key not in self._written:
                self._written.add(key)
                self._write({"reached": sorted(call.reached), "obstacle": obstacle})
