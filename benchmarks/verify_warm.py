"""Time a warm `rescuelint verify`, without mutation, against plain venv, pip and pytest on the same project.

    python benchmarks/verify_warm.py BEFORE AFTER [--python PATH] [--runs 3]

`verify` is timed with and without the probes that trace the code, whose work the plain way has no part of.
The plain way runs the project's code with no sandbox: give it only code that you trust.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from rescuelint.lab import interpreters
from rescuelint.probes import PROBES

TRACING = ("replay", "swallowed")


def plain(python: str, project: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        run = partial(subprocess.run, cwd=shutil.copytree(project, f"{scratch}/project"), capture_output=True)
        inside = f"{scratch}/venv/bin/python"
        run([python, "-m", "venv", f"{scratch}/venv"], check=True)
        run([inside, "-m", "pip", "install", ".", "pytest"], check=True)
        return run([inside, "-m", "pytest", "-q"], text=True).stdout.splitlines()[-1]


def verify(python: str, before: Path, after: Path, without: tuple[str, ...]) -> str:
    command = [sys.executable, "-m", "rescuelint", "verify", "--before", before, "--after", after]
    command += ["--python", python, "--format=json"]
    command += [f"--probe={probe.name}" for probe in PROBES if probe.name not in without]
    report = json.loads(subprocess.run(command, capture_output=True).stdout)
    probes = ", ".join(f"{probe['name']} {probe['seconds']}" for probe in report["probes"])
    return f"{report['verdict']}; {probes}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("before", type=Path)
    parser.add_argument("after", type=Path)
    parser.add_argument("--python", help="a version or a path; the default is the newest")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # with it, no run is warm
    python = str(interpreters.named(arguments.python or "3").path)
    verify_without = partial(verify, python, arguments.before, arguments.after)
    ways = {
        "verify, less mutation": partial(verify_without, ("mutation",)),
        "verify, less mutation, replay and swallowed": partial(verify_without, ("mutation", *TRACING)),
        "venv, pip and pytest": partial(plain, python, arguments.after),
    }
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(1 + arguments.runs):  # in turns, so that all meet the same load
        for name, way in ways.items():
            started = time.monotonic()
            outcome = way()
            seconds[name].append(time.monotonic() - started)
            print(f"{name}: {seconds[name][-1]:.1f} s ({outcome})", file=sys.stderr)
    for name, (_warm_up, *times) in seconds.items():
        print(f"{name}: median {statistics.median(times):.1f} s, from {min(times):.1f} to {max(times):.1f}")


if __name__ == "__main__":
    main()
