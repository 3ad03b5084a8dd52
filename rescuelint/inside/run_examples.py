"""Runs the steps of one README in order, and writes down what each did.

usage: run_examples.py PLAN RESULTS, with example_watch.py loaded as `sitecustomize`.
RESULTS gets two lines of JSON for each step, one as it starts and one as it ends.
"""

import ast
import builtins
import faulthandler
import json
import linecache
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import types
from typing import IO, Any, Dict, Optional

SHELL = shutil.which("bash") or "/bin/sh"
TICK = 0.1
SERVER_PATIENCE = 2.0  # a step that listens, and has not ended this much later, is waiting for clients
MAX_OUTPUT = 4 << 20
KEPT_OUTPUT = 50000
watch: Any = sys.modules["sitecustomize"]
clock = time.monotonic  # examples may freeze the clock


class Stop(BaseException):
    """Ends a step that will not end by itself."""


class Run:
    """One step's output, notes and time."""

    def __init__(self, limit: float, notes: IO[str]) -> None:
        self.limit = limit
        self.notes = notes
        self.started = clock()
        self.listening_since: Optional[float] = None
        self.result: Dict[str, Any] = {"events": []}
        os.lseek(0, 0, os.SEEK_SET)
        for descriptor in (1, 2):
            os.ftruncate(descriptor, 0)
            os.lseek(descriptor, 0, os.SEEK_SET)

    def read_notes(self) -> None:
        for line in self.notes.readlines():
            try:
                kind, value = json.loads(line)
            except ValueError:
                continue
            if kind == "listen":
                self.listening_since = self.listening_since or clock()
            elif value == SHELL:
                continue
            elif len(self.result["events"]) < 200 or kind == "error":
                self.result["events"].append([kind, value])

    def must_stop(self) -> bool:
        self.read_notes()
        if self.listening_since and clock() - self.listening_since > min(SERVER_PATIENCE, self.limit / 2):
            self.result["stopped"] = "server"
        elif clock() - self.started > self.limit:
            self.result["stopped"] = "time"
        elif os.fstat(1).st_size + os.fstat(2).st_size > MAX_OUTPUT:
            self.result["stopped"] = "output"
        return "stopped" in self.result

    def finish(self) -> Dict[str, Any]:
        for stream in (sys.stdout, sys.stderr):
            if not getattr(stream, "closed", False):
                stream.flush()
        self.read_notes()
        # A file that the step went on to make was no missing input.
        events = self.result["events"]
        events[:] = [note for note in events if note[0] != "file" or not os.access(note[1], os.F_OK)]
        if os.lseek(0, 0, os.SEEK_CUR):
            self.result["events"].append(["input", ""])
        for descriptor, name in ((1, "stdout"), (2, "stderr")):
            self.result[name] = os.pread(descriptor, KEPT_OUTPUT, 0).decode("utf-8", "replace")
        self.result["seconds"] = clock() - self.started
        return self.result


def echo(value: object) -> None:
    """Show a value as the prompt does, and note that it was not printed by the example."""
    if value is not None:
        vars(builtins)["_"], text = value, repr(value)
        print(text)
        watch.note("echo", text[:2000])


def execute(step: Dict[str, Any], namespace: Dict[str, Any]) -> None:
    name = step["file"]
    source = "\n" * (step["line"] - 1) + step["code"] + "\n"
    lines = linecache.cache.get(name, (0, None, [], name))[2]  # type: ignore[misc]
    lines[len(lines) :] = ["\n"] * (source.count("\n") - len(lines))
    lines[step["line"] - 1 : source.count("\n")] = (step["code"] + "\n").splitlines(True)
    linecache.cache[name] = (0, None, lines, name)
    body = ast.parse(source, name).body
    flags = 0
    for feature in namespace.values():
        if type(feature).__module__ == "__future__":
            flags |= feature.compiler_flag
    if step["echo"] and body:
        code = compile(ast.Interactive(body), name, "single", flags)
    else:
        code = compile(source, name, "exec", flags)
    exec(code, namespace)


def run_python(step: Dict[str, Any], run: Run, namespace: Dict[str, Any]) -> None:
    running = True

    def on_tick(*_: object) -> None:
        if running and run.must_stop():
            raise Stop

    chance = random.getstate()
    signal.signal(signal.SIGALRM, on_tick)
    signal.setitimer(signal.ITIMER_REAL, 5 * TICK, 5 * TICK)
    # Code that swallows Stop, or never returns to the interpreter, ends with the whole process.
    faulthandler.dump_traceback_later(run.limit + 3, exit=True, file=2)
    try:
        try:
            execute(step, namespace)
        finally:
            running = False
    except Stop:
        pass
    except SystemExit as request:
        run.result["exit_code"] = request.code if isinstance(request.code, int) else int(bool(request.code))
        if isinstance(request.code, str):
            print(request.code, file=sys.stderr)
    except BaseException as error:
        trace = error.__traceback__
        while trace and trace.tb_frame.f_globals is globals():
            trace = trace.tb_next
        watch.note("error", watch.describe(error.with_traceback(trace)))
    signal.setitimer(signal.ITIMER_REAL, 0)
    faulthandler.cancel_dump_traceback_later()
    if random.getstate() != chance:
        watch.note("chance", "")


def run_command(step: Dict[str, Any], run: Run, shell: Dict[str, str]) -> None:
    """Each line has a shell of its own, so `cd` and `export` are replayed before the later ones."""
    process = subprocess.Popen(
        [SHELL, "-c", shell["prelude"] + step["code"]], cwd=shell["folder"], start_new_session=True
    )
    while not run.must_stop():
        try:
            run.result["exit_code"] = process.wait(TICK)
            break
        except subprocess.TimeoutExpired:
            continue
    try:  # noqa: SIM105
        os.killpg(process.pid, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass
    process.wait()
    if step["lasting"] and run.result.get("exit_code") == 0:
        shell["prelude"] += step["code"] + "\n"


def main(plan_path: str, results_path: str) -> None:
    with open(plan_path, encoding="utf-8") as file:
        plan = json.load(file)
    for descriptor in (0, 1, 2):
        with tempfile.TemporaryFile() as stream:
            os.dup2(stream.fileno(), descriptor)
    os.write(0, b"\n")  # its offset then tells whether a step read from the terminal
    module = types.ModuleType("__main__")  # a real one, so that pickle and dataclasses find its classes
    runner, sys.modules["__main__"] = sys.modules["__main__"], module
    sys.argv[:] = ["example.py"]
    sys.displayhook = echo
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(runner.__file__ or "")]
    shell = {"folder": os.getcwd(), "prelude": ""}
    deadline, process_id = clock() + plan["budget"], os.getpid()
    with open(results_path, "a", buffering=1) as results, open(os.environ["RESCUELINT_EVENTS"]) as notes:
        notes.seek(0, os.SEEK_END)
        for step in plan["steps"]:
            if clock() >= deadline:
                break
            limit = min(step["limit"], deadline - clock())
            results.write(json.dumps({"id": step["id"]}) + "\n")
            run = Run(limit, notes)
            if step["shell"]:
                run_command(step, run, shell)
            else:
                run_python(step, run, vars(module))
            if os.getpid() != process_id:  # the example forked
                os._exit(0)
            results.write(json.dumps(dict(run.finish(), id=step["id"])) + "\n")
    faulthandler.dump_traceback_later(5, exit=True, file=2)
    __import__("atexit")._run_exitfuncs()
    os._exit(0)  # without waiting for the threads that examples left running


if __name__ == "__main__":
    main(*sys.argv[1:])
