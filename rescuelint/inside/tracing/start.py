"""Starts the recorder or the watcher in every Python process of a run, from its sitecustomize module."""

import json
import os
import sys
import threading
from typing import Any, Dict

from .project import Project

_MAX_BYTES = 32 << 20


def start(job_path: str) -> None:
    if sys.gettrace():  # started already
        return
    with open(job_path, encoding="utf-8") as file:
        job = json.load(file)

    # Opened now, and written unbuffered: tests patch `open`, change folder, fork and exit abruptly.
    output = os.open(job["output"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    identity, status, append, dumps = os.fstat(output).st_ino, os.fstat, os.write, json.dumps

    def write(record: Dict[str, Any]) -> None:
        try:
            now = status(output)
        except OSError:
            return  # the project closed every descriptor, as a daemon does
        if now.st_ino == identity and now.st_size < _MAX_BYTES:
            append(output, (dumps(record) + "\n").encode())

    if job["task"] == "record":
        from .recorder import Recorder

        trace = Recorder(Project(job), write).trace
    else:
        from .swallowing import Watcher

        trace = Watcher(Project(job), job, write).trace
    threading.settrace(trace)
    sys.settrace(trace)
