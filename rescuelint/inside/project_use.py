"""A pytest plugin that watches tests until one has passed by using the project."""

import os
import sys
from functools import lru_cache
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any, Callable, Dict, Iterator, List

import pytest

ROOT = os.path.realpath(os.getcwd())
DEFINITIONS = (type, ModuleType, FunctionType, BuiltinFunctionType)
STARTS_A_PROGRAM = ("fork", "fork_exec", "forkpty", "posix_spawn", "posix_spawnp", "system")


class UseWatcher:
    """A test uses the project if it runs its code, reads its values, or starts a program, which may."""

    def __init__(self, files: List[str], write: Callable[[Dict[str, Any]], None]) -> None:
        self._files = set(files)  # under the root, or under site-packages
        self._write = write
        self._is_own = lru_cache(maxsize=None)(self._is_own_file)
        self._is_used = False  # by the test that is running
        self._is_settled = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Any:
        if not self._is_settled:
            self._is_used = self._reads_a_value(getattr(item, "function", None))
            sys.setprofile(self._watch)
        yield
        if sys.getprofile() == self._watch:
            sys.setprofile(None)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" and report.passed and self._is_used and not self._is_settled:
            self._is_settled = True
            self._write({"uses_project": report.nodeid})

    def _watch(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "call":
            self._is_used |= self._is_own(frame.f_code.co_filename)
        elif event == "c_call":
            self._is_used |= getattr(function, "__name__", "") in STARTS_A_PROGRAM
        if self._is_used:
            sys.setprofile(None)

    def _is_own_file(self, filename: str) -> bool:
        path = os.path.realpath(filename)
        return path.rpartition("/site-packages/")[2] in self._files or path[len(ROOT) + 1 :] in self._files

    def _is_own_module(self, value: object) -> bool:
        # Not through `vars`, which would load a lazy module.
        return issubclass(type(value), ModuleType) and self._is_own(str(_namespace(value).get("__file__")))

    def _reads_a_value(self, function: Any) -> bool:
        """Constants, and compiled code, are used without running a line of the project's Python."""
        if not hasattr(function, "__code__"):
            return False
        namespaces = [_namespace(one) for one in list(sys.modules.values()) if self._is_own_module(one)]
        for name in _names(function.__code__):
            value = function.__globals__.get(name, sys.modules.get(name))
            if self._is_own_module(value):
                return True
            if issubclass(type(value), DEFINITIONS):  # both may import it from elsewhere
                if self._is_own_module(sys.modules.get(getattr(value, "__module__", ""))):
                    return True
            elif value is not None and any(namespace.get(name) is value for namespace in namespaces):
                return True
        return False


def _namespace(module: object) -> Dict[str, Any]:
    namespace: Dict[str, Any] = object.__getattribute__(module, "__dict__")
    return namespace


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
