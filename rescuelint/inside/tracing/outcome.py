"""Runs one recorded program, and says what came of its last call."""

import ast
import base64
import json
import os
import re
import sys
import time
import traceback
import zlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any, Dict, List, Optional, Tuple

from .facts import MAX_ITEMS, Describer, Fact, class_fact, private_state, readers
from .project import INSTALLED, Project, module_of
from .sources import unnested
from .witness import FILENAME, Witness

_MAX_BYTES = 20_000
_VERSION = re.compile(r"\d+\.\d")
_PYTHON = "{}.{}.{}".format(*sys.version_info)
_VOLATILE = re.compile(
    r"(?<= at )0x[0-9a-fA-F]+|(?<=<)[\w.<>]+(?= object at )"
    r"|(?s:Traceback \(most recent call last\):\n.*?\n(?=\S))"
)


class Replay:
    def __init__(self, project: Project, witness: Witness, places: List[str]) -> None:
        self._project = project
        self._witness = witness
        self._places = [os.getcwd(), *places, sys.executable, sys.prefix, _PYTHON]
        self._places += map(os.path.normpath, INSTALLED)
        self._namespace: Dict[str, Any] = {"__name__": "replayed"}

    def run(self, source: str, captures: Dict[str, int]) -> Dict[str, Any]:
        started = time.process_time()
        program: Any = ast.parse(unnested(source))
        call = ast.Expression(program.body.pop().value)
        sys.settrace(self._witness.trace)
        try:
            exec(compile(program, FILENAME, "exec"), self._namespace)
            self._look_up_names(call)
        except BaseException as error:
            sys.settrace(None)
            return {"ended": "unbuilt", "reason": "{}: {}".format(type(error).__name__, error)[:200]}
        sys.settrace(None)
        before = self._describer(properties=False).facts({**self._variables(), **_files()})
        private_before = self._private_state(self._variables())
        offsets = {name: _flushed(descriptor) for name, descriptor in captures.items()}
        outcome, roots = self._call(compile(call, FILENAME, "eval"))
        for name, descriptor in captures.items():
            _flushed(descriptor)
            printed = os.pread(descriptor, _MAX_BYTES, offsets[name])
            roots["printed." + name] = printed.decode("utf-8", "replace")
        objects = {**self._variables(), "result": roots.get("result")}
        outcome.update(
            reached=sorted(self._witness.reached),
            lines=sorted(self._witness.lines),
            used_dependency=self._witness.used_dependency,
            seconds=time.process_time() - started,
            before=_by_root(before),
            versions=self._versions(),
            private_before=private_before,
            private=self._private_state(objects),
            readers={
                name + "." + attribute: [form.format(name) for form in forms]
                for name, value in objects.items()
                for attribute, forms in readers(value, self._project).items()
            },
        )
        roots.update(self._variables(), **_files())
        outcome["facts"] = _by_root(self._describer(properties=True).facts(roots))
        return outcome

    def _call(self, code: Any) -> Tuple[Dict[str, Any], Dict[str, Any]]:
        witness = self._witness
        witness.entered = False
        outcome: Dict[str, Any] = {"ended": "returned"}
        sys.settrace(witness.trace)
        try:
            result = eval(code, self._namespace)
            if (
                isinstance(result, Iterator)
                and not hasattr(result, "read")
                and not self._project.made(result)
            ):
                outcome["iterated"] = True
                result = list(islice(result, MAX_ITEMS))
        except BaseException as error:
            sys.settrace(None)
            outcome.update(self._raised(error))
            return outcome, {"caught.value.code": error.code} if isinstance(error, SystemExit) else {}
        sys.settrace(None)
        return outcome, {"result": result}

    def _raised(self, error: BaseException) -> Dict[str, Any]:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][1:]
        ours = [one for one in frames if self._project.path_of(one) or one.f_code.co_filename == FILENAME]
        if isinstance(error, TypeError) and not self._witness.entered and "argument" in str(error):
            return {"ended": "unbuilt", "reason": "its parameters changed: {}".format(error)[:200]}
        kind = next(base for base in type(error).__mro__ if not base.__name__.startswith("_"))
        return {
            "ended": "raised",
            "error": dict(
                class_fact(kind, self._project),
                message=self._mask(str(error))[:2000],
                wording=str(error)[:300],
                deliberate=self._witness.is_deliberate(error.__traceback__),
                in_test=bool(ours) and not self._project.path_of(ours[-1]) and self._witness.entered,
                entered=self._witness.entered,
                spelled=self._spelled(kind),
            ),
        }

    def _spelled(self, cls: type) -> Optional[List[str]]:
        address = self._project.address(cls)
        if address:
            return [address.module, address.name]
        return [module_of(cls), cls.__qualname__] if "<" not in cls.__qualname__ else None

    def _look_up_names(self, call: ast.AST) -> None:
        """A function that is gone is for `check` and `imports` to report, not a different outcome."""
        for node in ast.walk(call):
            if isinstance(node, ast.Attribute):
                root: Any = node
                while isinstance(root, ast.Attribute):
                    root = root.value
                if isinstance(self._namespace.get(getattr(root, "id", "")), ModuleType):
                    eval(compile(ast.Expression(node), FILENAME, "eval"), self._namespace)

    def _variables(self) -> Dict[str, Any]:
        return {
            name: value
            for name, value in self._namespace.items()
            if not name.startswith("__") and not issubclass(type(value), (type, ModuleType, FunctionType))
        }

    def _private_state(self, objects: Dict[str, Any]) -> Dict[str, str]:
        found = {}
        for name, value in objects.items():
            if self._project.made(value):
                found.update(private_state(name, value))
        return found

    def _versions(self) -> List[str]:
        """What the project calls its version, which any rescue may raise."""
        return [
            value
            for _, namespace in self._project.loaded()
            for name, value in namespace.items()
            if "version" in name.lower() and type(value) is str and _VERSION.match(value)
        ]

    def _describer(self, properties: bool) -> Describer:
        return Describer(self._project, lru_cache(maxsize=None)(self._mask), properties)

    def _mask(self, text: str) -> str:
        for volatile in sorted({*self._places, *self._witness.wordings}, key=len, reverse=True):
            text = text.replace(volatile, "…")
        return _VOLATILE.sub("…", text)


def _by_root(facts: Dict[str, Fact]) -> List[str]:
    """Compressed JSON for each variable. Most recur from call to call, so their reader unpacks each once."""
    roots: Dict[str, Dict[str, Fact]] = {}
    for path, fact in facts.items():
        roots.setdefault(fact["root"], {})[path] = fact
    packed = (zlib.compress(json.dumps(group).encode(), 1) for group in roots.values())
    return [base64.b64encode(content).decode() for content in packed]


def _flushed(descriptor: int) -> int:
    for stream in (sys.stdout, sys.stderr):
        if not getattr(stream, "closed", True):
            stream.flush()
    return os.fstat(descriptor).st_size


def _files() -> Dict[str, str]:
    """The text files in the replay's folder. Other formats hold dates and library versions."""
    found = {}
    paths = (os.path.join(folder, name)[2:] for folder, _, names in os.walk(".") for name in sorted(names))
    for path in islice(filter(os.path.isfile, paths), MAX_ITEMS):
        try:
            with open(path, encoding="utf-8") as file:
                found["pathlib.Path({!r}).read_text('utf-8')".format(path)] = file.read(_MAX_BYTES)
        except (OSError, UnicodeError):
            continue
    return found
