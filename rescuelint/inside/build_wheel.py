"""Call a project's build backend, as PEP 517 describes."""

import functools
import importlib
import json
import os
import sys
from typing import Any, Dict, List


def load_backend(system: Dict[str, Any]) -> Any:
    sys.path[:1] = [os.path.abspath(folder) for folder in system.get("backend-path", [])]
    module, _, attributes = system["build-backend"].partition(":")
    return functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))


def watch_setup(tests_require: List[str]) -> None:
    """Note the test requirements that setup.py computes: setuptools itself throws them away."""
    setuptools: Any = sys.modules.get("setuptools")
    if setuptools is None:
        return
    original = setuptools.setup

    def setup(**attributes: Any) -> Any:
        given = attributes.get("tests_require")
        if isinstance(given, (str, list, tuple, set)):
            tests_require[:] = given.splitlines() if isinstance(given, str) else map(str, given)
        return original(**attributes)

    setuptools.setup = setup


def build(request: Dict[str, Any]) -> List[str]:
    """What the build needs or, once it is done, what the tests need."""
    backend = load_backend(request["system"])
    if request["hook"] == "requires":
        return list(getattr(backend, "get_requires_for_build_wheel", list)())
    tests_require: List[str] = []
    watch_setup(tests_require)
    backend.build_wheel(request["output"])
    return tests_require


if __name__ == "__main__":
    request_path, result_path = sys.argv[1:]
    with open(request_path) as request_file:
        result = build(json.load(request_file))
    with open(result_path, "w") as result_file:
        json.dump(result, result_file)
