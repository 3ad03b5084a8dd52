"""Time a warm `rescuelint verify`, without mutation, against plain venv, pip and pytest on the same project.

The plain way runs the project's code with no sandbox: give it only code that you trust.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rescuelint.probes import PROBES


def plain(python: str, project: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(project, f"{scratch}/project")
        inside = f"{scratch}/venv/bin/python"
        subprocess.run([python, "-m", "venv", f"{scratch}/venv"], check=True)
        subprocess.run(
            [inside, "-m", "pip", "install", ".", "pytest"], cwd=copy, check=True, capture_output=True
        )
        tests = subprocess.run([inside, "-m", "pytest", "-q"], cwd=copy, capture_output=True, text=True)
    return tests.stdout.splitlines()[-1]


def verify(python: str, before: Path, after: Path, probes: list[str]) -> str:
    command = [sys.executable, "-m", "rescuelint", "verify", "--before", before, "--after", after]
    command += ["--python", python, "--format=json", *(f"--probe={name}" for name in probes)]
    report = json.loads(subprocess.run(command, capture_output=True).stdout)
    return f"{report['verdict']}; " + ", ".join(
        f"{each['name']} {each['seconds']}" for each in report["probes"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before", type=Path)
    parser.add_argument("after", type=Path)
    parser.add_argument("--python", default=sys.executable, help="an interpreter's path")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--probe", action="append", help="time only these; the default is all but mutation")
    arguments = parser.parse_args()
    probes = arguments.probe or [probe.name for probe in PROBES if probe.name != "mutation"]
    ways: dict[str, Callable[[], str]] = {
        "verify": lambda: verify(arguments.python, arguments.before, arguments.after, probes),
        "venv, pip and pytest": lambda: plain(arguments.python, arguments.after),
    }
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(1 + arguments.runs):  # in turns, so that both meet the same load
        for name, way in ways.items():
            started = time.monotonic()
            outcome = way()
            seconds[name].append(time.monotonic() - started)
            print(f"{name}: {seconds[name][-1]:.1f} s ({outcome})", file=sys.stderr)
    for name, (_warm_up, *times) in seconds.items():
        print(f"{name}: median {statistics.median(times):.1f} s, from {min(times):.1f} to {max(times):.1f}")


if __name__ == "__main__":
    main()
