"""A pytest plugin that records, with coverage.py, which tests run each line of some files.

It reads paths.json in the folder that RESCUELINT_COVERAGE names, and writes lines.json there. The project's
own coverage settings and pragmas play no part, so a change cannot exclude its lines.
"""

import atexit
import glob
import importlib
import json
import os
import re
from typing import Any, Dict, List

coverage: Any = importlib.import_module("coverage")

EXCHANGE = os.environ["RESCUELINT_COVERAGE"]
ROOT = os.path.realpath(os.getcwd())
SETTINGS = """[run]
parallel = True
data_file = {exchange}/data
context = ${{RESCUELINT_TEST}}
disable_warnings = no-data-collected, already-imported
include =
    {files}
"""
# For the Python processes that tests start.
CHILD_STARTUP = (
    "try:\n    import coverage\nexcept ImportError:\n    pass\nelse:\n    coverage.process_startup()\n"
)


def start() -> Any:
    with open(os.path.join(EXCHANGE, "paths.json")) as file:
        patterns = [re.sub(r"[^\w/. -]", "?", os.path.join(ROOT, path)) for path in json.load(file)]
    settings = os.path.join(EXCHANGE, "coveragerc")
    with open(settings, "w") as file:
        file.write(SETTINGS.format(exchange=EXCHANGE, files="\n    ".join(patterns)))
    with open(os.path.join(EXCHANGE, "sitecustomize.py"), "w") as file:
        file.write(CHILD_STARTUP)
    os.environ["RESCUELINT_TEST"] = ""
    os.environ["COVERAGE_PROCESS_START"] = settings
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [EXCHANGE, os.environ.get("PYTHONPATH")]))
    started = coverage.Coverage(config_file=settings)
    started.start()
    return started


def pytest_runtest_logstart(nodeid: str) -> None:
    tests.append(nodeid)  # by number, since an id can hold anything
    os.environ["RESCUELINT_TEST"] = str(len(tests) - 1)
    measurement.switch_context(str(len(tests) - 1))


def finish() -> None:
    measurement.stop()
    measurement.save()
    if os.getpid() != process_id:
        return
    found: Dict[str, Dict[int, List[str]]] = {}
    for name in glob.glob(os.path.join(EXCHANGE, "data.*")):
        data = coverage.CoverageData(name)
        try:
            data.read()
            by_file = {path: data.contexts_by_lineno(path) for path in data.measured_files()}
        except coverage.CoverageException:  # a child that was killed as it wrote
            continue
        for path, by_line in by_file.items():
            lines = found.setdefault(os.path.relpath(path, ROOT), {})
            for line, contexts in by_line.items():
                lines.setdefault(line, []).extend(tests[int(each)] if each else "" for each in contexts)
    with open(os.path.join(EXCHANGE, "lines.json"), "w") as file:
        json.dump(found, file)


tests: List[str] = []
process_id = os.getpid()
measurement = start()
atexit.register(finish)
