"""A pytest plugin for what nose did and pytest no longer does: `yield` tests, and plain `setup` functions."""

import functools
import inspect
import sys
import unittest
from contextlib import ExitStack, contextmanager
from types import FunctionType, MethodType
from typing import Any, Iterator, Tuple

import pytest

SET_UP = ("setup", "setUp", "setup_package", "setUpPackage")
TEAR_DOWN = ("teardown", "tearDown", "teardown_package", "tearDownPackage")


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: Any, name: str, obj: Any) -> Any:
    if not (inspect.isgeneratorfunction(obj) and collector.istestfunction(obj, name)):
        return None

    @functools.wraps(obj)
    def run_all(*instance: Any) -> None:
        for case in obj(*instance):
            check, *arguments = case if isinstance(case, tuple) else (case,)
            with prepared(check):
                check(*arguments)

    setattr(collector.obj, name, run_all)
    return collector.ihook.pytest_pycollect_makeitem(collector=collector, name=name, obj=run_all)


@contextmanager
def prepared(holder: Any) -> Iterator[None]:
    call_first(holder, SET_UP)
    try:
        yield
    finally:
        call_first(holder, TEAR_DOWN)


def call_first(holder: Any, names: Tuple[str, ...]) -> None:
    for name in names:
        function = getattr(holder, name, None)
        if isinstance(function, (FunctionType, MethodType)) and not inspect.signature(function).parameters:
            function()
            return


@pytest.fixture(autouse=True, scope="module")
def nose_module(request: Any) -> Iterator[None]:
    parts = getattr(request.module, "__name__", "").split(".")
    with ExitStack() as stack:
        for depth in range(len(parts)):
            if "test" in ".".join(parts[: depth + 1]).lower():  # not the project's own `setup`
                stack.enter_context(prepared(sys.modules.get(".".join(parts[: depth + 1]))))
        yield


@pytest.fixture(autouse=True)
def nose_test(request: Any) -> Iterator[None]:
    instance = None if isinstance(request.instance, unittest.TestCase) else request.instance
    with prepared(instance), prepared(getattr(request.node, "obj", None)):
        yield
