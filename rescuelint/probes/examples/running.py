"""Runs examples in the sandbox, against an installed project."""

import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rescuelint.change.snapshot import Overlay, Snapshot
from rescuelint.lab.errors import LabError
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.sandbox import INSIDE
from rescuelint.lab.workspace import Environment
from rescuelint.probes.examples import statements
from rescuelint.probes.examples.model import Error, Kind, Observation, Step
from rescuelint.probes.examples.original import Original

STEP_LIMIT = 60
_ENDLESS_LIMIT = 3
_GRACE = 4  # for the runner to report a time-out before it is killed
_ENVIRONMENT = re.compile(r"/[\w./-]*/site-packages/")  # a new place on every run
_RESTARTS = 3
_CRASHES = {4, 6, 7, 8, 11}  # SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV


class Runner(NamedTuple):
    lab: Lab
    environment: Environment
    original: Original
    side: Side  # whose README and examples/ these are
    deadline: float  # on time.monotonic()
    startup: Path | None = None  # a script that every Python process runs first; its folder is writable
    imports_first: tuple[Path, ...] = ()  # folders that stand in for the installed project

    def observe(self, steps: Sequence[Step], hash_seed: int = 0) -> list[Observation | None]:
        """What each step did; None for one that was skipped, or that time did not allow."""
        seen: dict[int, Observation] = {}
        pending = {index: step for index, step in enumerate(steps) if not step.skip}
        for _ in range(_RESTARTS):
            if not pending or time.monotonic() >= self.deadline:
                break
            seen |= self._attempt(pending, hash_seed)
            fatal = {index for index in pending if index in seen and seen[index].stopped in ("crash", "exit")}
            if not fatal or pending.keys() <= seen.keys():
                break
            pending = {index: step for index, step in pending.items() if index not in fatal}
        return [seen.get(index) for index in range(len(steps))]

    def _attempt(self, steps: dict[int, Step], hash_seed: int) -> dict[int, Observation]:
        timeout = self.lab.workspace.timeout
        budget = min(self.deadline - time.monotonic(), max(timeout - _GRACE, timeout / 2))
        # One slow step must leave time for the others.
        limit = min(STEP_LIMIT, budget / 2) if len(steps) > 1 else min(STEP_LIMIT, budget)
        request = {"budget": budget, "steps": [_planned(index, step, limit) for index, step in steps.items()]}
        watch = self.lab.workspace.folder()
        (watch / "sitecustomize.py").write_bytes((INSIDE / "example_watch.py").read_bytes())
        variables = {
            "PYTHONPATH": ":".join(map(str, (watch, *self.imports_first))),
            "PYTHONHASHSEED": str(hash_seed),
            "PYTHONUNBUFFERED": "1",
            "RESCUELINT_EVENTS": str(watch / "events"),
            "RESCUELINT_STARTUP": str(self.startup or ""),
            "BROWSER": "true",
            "OMP_NUM_THREADS": "1",  # on small examples, numerical libraries lose time to their threads
        }
        run = self.lab.run_script(
            self.environment,
            "run_examples",
            request,
            cwd=self.lab.copy(self._surroundings(steps.values())),
            env=variables,
            timeout=budget + _GRACE,
            readable=self.imports_first,
            writable=[watch, self.startup.parent] if self.startup else [watch],
        )
        records = run.records
        if not records and not run.completed.ok and not run.completed.timed_out:
            raise LabError(f"the examples could not be started: {run.completed.reason}", run.completed.output)
        code = run.completed.code
        crashed = -code in _CRASHES or code - 128 in _CRASHES
        ending = "time" if run.completed.timed_out else "crash" if crashed else "exit"
        found = {}
        for record in records:
            with suppress(KeyError, TypeError, ValueError, OverflowError):
                found[int(record["id"])] = (
                    _observation(record) if "seconds" in record else Observation(stopped=ending)
                )
        return {index: observation for index, observation in found.items() if index in steps}

    def _surroundings(self, steps: Iterable[Step]) -> Snapshot:
        """The checkout, for its data files, less the modules that would hide the installed ones."""
        tree = self.lab.snapshot(self.side)
        names = "|".join(map(re.escape, self.original.project.modules))
        roots = "|".join(re.escape(f"{root}/".lstrip("/")) for root in self.original.roots[self.side])
        hides = re.compile(rf"({roots})({names})(/|\.py$)")
        files: dict[str, bytes | None] = dict.fromkeys(filter(hides.match, tree.paths))
        for step in steps:
            if step.kind is Kind.SCRIPT and step.python2:
                files[step.path] = statements.modernise(step.source)[0].encode()
        return Overlay(files, tree)


def _planned(index: int, step: Step, limit: float) -> dict[str, object]:
    return {
        "id": index,
        "shell": step.kind is not Kind.PYTHON,
        "lasting": step.kind is Kind.COMMAND and bool(re.fullmatch(r"(cd|export) [^|&;]+", step.code)),
        "file": step.path,
        "line": step.line,
        "code": step.code,
        "echo": step.echo,
        "limit": min(limit, _ENDLESS_LIMIT) if step.endless and step.kind is Kind.PYTHON else limit,
    }


def _observation(record: dict[str, Any]) -> Observation:
    notes = dict(record["events"])
    is_command = "exit_code" in record  # where a traceback that did not end it was a child's
    return Observation(
        stdout=str(record["stdout"]),
        stderr=str(record["stderr"]),
        error=_error(notes["error"])
        if "error" in notes and (not is_command or record["exit_code"])
        else None,
        thread_error=_error(notes["thread"]) if "thread" in notes else None,
        exit_code=int(record.get("exit_code", 0)),
        stopped=str(record.get("stopped", "")),
        events=tuple((str(kind), value) for kind, value in record["events"] if isinstance(value, str)),
        seconds=float(record["seconds"]),
    )


def _error(record: dict[str, Any]) -> Error:
    return Error(
        types=tuple(map(str, record["types"])) or ("Exception",),
        files=tuple(map(str, record["files"])),
        deliberate=bool(record["deliberate"]),
        message=_ENVIRONMENT.sub("", str(record["message"])),
        missing_module=str(record["missing_module"]),
        missing_file=str(record["missing_file"]),
        traceback=_ENVIRONMENT.sub("", str(record["traceback"])),
    )
