"""Times a whole command, as its user waits for it."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

RESCUELINT = Path(sys.executable).with_name("rescuelint")


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    exit_code: int


def measure(command, rounds=3, **options):
    """The quickest of a few runs: load on the machine only ever adds time."""
    return min(_once(command, options) for _ in range(rounds))


def _once(command, options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment, **quiet, **options) as process:
        _, status, usage = os.wait4(process.pid, 0)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
