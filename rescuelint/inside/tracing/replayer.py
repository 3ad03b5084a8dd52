"""Replays recorded programs, each in an empty folder, in forked processes that can be given up.

Usage: python -m PACKAGE.replayer JOB. The outcomes are written to the job's output, one JSON line each.
"""

import contextlib
import importlib
import json
import logging
import os
import random
import re
import select
import shutil
import signal
import sys
import tempfile
import threading
import time
import warnings
from typing import Any, Dict, Generator, Iterator, List

from .outcome import Replay
from .project import Project
from .witness import Witness

_MAX_OUTCOME_BYTES = 2 << 20
_WAITING = 3  # a call that sleeps or blocks gets this many times its share of the processor


class Replayer:
    def __init__(self, job: Dict[str, Any]) -> None:
        self._job = job
        self._project = Project(job)
        self._witness = Witness(self._project, job["changed"])

    def outcomes(self) -> Iterator[str]:
        sources = self._job["sources"]
        self._import_ahead(sources)
        deadline, done = time.monotonic() + self._job["seconds"], 0
        while done < len(sources):
            with contextlib.closing(self._in_a_child(sources[done:])) as lines:
                for line in lines:
                    yield line
                    done += 1
                    if time.monotonic() > deadline:
                        return

    def _import_ahead(self, sources: List[str]) -> None:
        """Once for all the programs. A module that fails here fails again in each, where it is reported."""
        modules = {name for source in sources for name in re.findall(r"(?m)^import ([\w.]+)$", source)}
        sys.settrace(self._witness.trace)
        for name in sorted(modules):
            with contextlib.suppress(Exception, SystemExit):
                importlib.import_module(name)
        sys.settrace(None)
        sys.stdout.flush()
        sys.stderr.flush()

    def _in_a_child(self, sources: List[str]) -> Generator[str, None, None]:
        """The outcomes of the first program, and of as many more as leave the process as they found it."""
        folder = tempfile.mkdtemp()
        reading, writing = os.pipe()
        child = os.fork()
        if not child:
            try:
                self._work(sources, folder, writing)
            finally:
                os._exit(0)
        os.close(writing)
        line = ""
        try:
            for line in _lines(reading, self._job["limit"] * _WAITING):
                yield line
        finally:
            os.close(reading)
            for kill in (os.killpg, os.kill):
                with contextlib.suppress(OSError):
                    kill(child, signal.SIGKILL)
            _, status = os.waitpid(child, 0)
            shutil.rmtree(folder, ignore_errors=True)
        if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF:
            yield json.dumps({"ended": "hung"})
        elif not line:
            yield json.dumps({"ended": "lost"})

    def _work(self, sources: List[str], folder: str, pipe: int) -> None:
        os.setpgid(0, 0)
        random.seed()  # Python 3.6 does not do so after a fork
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        captures = {}
        for name, descriptor in (("out", 1), ("err", 2)):
            captures[name] = os.open(os.path.join(folder, name), os.O_RDWR | os.O_CREAT | os.O_APPEND)
            os.dup2(captures[name], descriptor)
        tempfile.tempdir = os.environ["TMPDIR"] = folder
        os.chdir(tempfile.mkdtemp())
        start = _surroundings()
        for source in sources:
            self._witness.forget()
            signal.setitimer(signal.ITIMER_PROF, self._job["limit"])  # processor time, whatever the load
            outcome = Replay(self._project, self._witness, self._job["roots"]).run(source, captures)
            signal.setitimer(signal.ITIMER_PROF, 0)
            with open(pipe, "w", closefd=False) as stream:
                stream.write(json.dumps(outcome) + "\n")
            if self._job["isolated"] or self._witness.saw_globals_change() or _surroundings() != start:
                return


def _surroundings() -> object:
    streams = [(stream, stream.closed) for stream in (sys.stdin, sys.stdout, sys.stderr)]
    return os.getcwd(), os.listdir("."), dict(os.environ), list(sys.argv), streams, threading.active_count()


def _lines(descriptor: int, patience: float) -> Iterator[str]:
    received = b""
    while len(received) < _MAX_OUTCOME_BYTES and select.select([descriptor], [], [], patience)[0]:
        chunk = os.read(descriptor, 1 << 16)
        if not chunk:
            return
        *whole, received = (received + chunk).split(b"\n")
        yield from map(bytes.decode, whole)
    yield json.dumps({"ended": "lost"})


def main(job: Dict[str, Any]) -> None:
    sys.path[:0] = job["roots"]
    sys.argv = ["program"]
    warnings.simplefilter("ignore")
    warnings.showwarning = lambda *arguments, **options: None
    logging.getLogger().addHandler(logging.NullHandler())  # as under pytest, logs are not printed
    with open(job["output"], "w", buffering=1, encoding="utf-8") as output:
        for line in Replayer(job).outcomes():
            output.write(line + "\n")


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as job_file:
        main(json.load(job_file))
