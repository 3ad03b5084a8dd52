"""Runs one side's tests and examples under a tracer from inside/tracing, in every process that they start."""

import json
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rescuelint.lab import project as packaging
from rescuelint.lab.errors import NotInstallable
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.pytest_run import Outcome, checkout, run_pytest
from rescuelint.lab.sandbox import INSIDE
from rescuelint.lab.suite import has_tests
from rescuelint.lab.workspace import Platform, read_records
from rescuelint.probes.examples.trial import find, run_examples
from rescuelint.probes.reach import changed_sources

PACKAGE = "_rescuelint_tracing"  # a name that no project has
_FOR_TESTS = 0.75  # of the time; the examples get what is left
_STARTUP = """import sys
sys.path.insert(0, {folder!r})
from {package}.start import start
del sys.path[0]
start({job!r})
"""


class Traced(NamedTuple):
    records: list[dict[str, Any]]
    failed_tests: frozenset[str]
    cut_short: bool


def modules(lab: Lab, side: Side) -> dict[str, str]:
    """The path of each source module, by the name under which it is imported."""
    project = lab.comparison.before if side is Side.BEFORE else lab.comparison.after
    tree = lab.snapshot(side)
    roots = [f"{root}/".lstrip("/") for root in packaging.import_roots(tree, lab.wheel_if_it_builds())]
    found: dict[str, str] = {}
    for path in packaging.source_modules(tree, lab.settings):
        stems = [path.removeprefix(root)[:-3] for root in roots if root and path.startswith(root)]
        names = [stem.removesuffix("/__init__").replace("/", ".") for stem in stems]
        found |= dict.fromkeys([project.layout.name(path), *names], path)
    return found


def changed_lines(lab: Lab) -> dict[str, list[int]]:
    """Every line of each changed statement, since interpreters disagree on which of them they report."""
    return {
        source.path: sorted({line for added in source.lines for line in source.statements[added]})
        for source in changed_sources(lab)
        if source.lines
    }


def install_package(folder: Path) -> None:
    shutil.copytree(INSIDE / "tracing", folder / PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))


def trace(lab: Lab, side: Side, platform: Platform, job: dict[str, object], seconds: float) -> Traced:
    folder = lab.workspace.folder()
    output = folder / "records"
    startup = _write_startup(folder, {**job, "modules": modules(lab, side), "output": str(output)})
    failed: frozenset[str] = frozenset()
    cut_short = False
    if has_tests(lab.snapshot(side), lab.settings):
        path = ":".join(filter(None, (str(folder), lab.settings.verify.env.get("PYTHONPATH"))))
        environment, copy = lab.test_environment(side, platform), checkout(lab, side, platform)
        run = run_pytest(
            lab, environment, copy, env={"PYTHONPATH": path}, writable=[folder], timeout=_FOR_TESTS * seconds
        )
        failed, cut_short = frozenset(case.id for case in run.having(Outcome.FAILED)), run.completed.timed_out
        seconds -= run.completed.seconds
    deadline = time.monotonic() + seconds
    # What a rescue deleted from the README is still an example of its use.
    readmes = [side] if find(lab, Side.BEFORE) == find(lab, side) else [side, Side.BEFORE]
    for readme in readmes:
        if find(lab, readme) and (left := deadline - time.monotonic()) > 0:
            with suppress(NotInstallable):
                environment = lab.environment(side, platform)
                run_examples(lab, environment, readme, startup, left)
    return Traced(read_records(output), failed, cut_short or time.monotonic() > deadline)


def _write_startup(folder: Path, job: dict[str, object]) -> Path:
    install_package(folder)
    (folder / "job.json").write_text(json.dumps(job))
    startup = folder / "sitecustomize.py"
    startup.write_text(
        _STARTUP.format(folder=str(folder), package=PACKAGE, job=str(folder / "job.json")), "utf-8"
    )
    return startup
