"""Time each kind of hook event against `rescuelint --version`.

    python benchmarks/hook.py REPOSITORY SOURCE_FILE TEST_FILE [ROUNDS]

Works in a clone of the repository; the two files are paths in it. Each round runs every case once, so that
the machine's load weighs on all alike. Stop is timed without the test run that `init` would add.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = Path(sys.executable).with_name("rescuelint")
BASELINE = "rescuelint --version"


def cases(source: Path, test: Path) -> dict[str, dict[str, object] | None]:
    def tool(event: str, name: str, **given: str) -> dict[str, object]:
        return {"hook_event_name": event, "tool_name": name, "tool_input": given}

    def write(event: str, path: Path, addition: str) -> dict[str, object]:
        return tool(event, "Write", file_path=str(path), content=path.read_text() + addition)

    return {
        BASELINE: None,
        "after a read": tool("PostToolUse", "Read", file_path=str(source)),
        "before a command": tool("PreToolUse", "Bash", command="python -m pytest -q"),
        "after a command that changed nothing": tool("PostToolUse", "Bash", command="ls"),
        "before an edit of source": write("PreToolUse", source, "\nEDITED = 1\n"),
        "before an edit of a test": write("PreToolUse", test, "\ndef test_new():\n    assert EDITED\n"),
        "after an edit": write("PostToolUse", source, ""),
        "Stop": {"hook_event_name": "Stop"},
    }


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(clone: Path, event: dict[str, object] | None) -> tuple[float, float]:
    stdin = json.dumps({"session_id": "benchmark", "cwd": str(clone), **(event or {})}).encode()
    started, cpu = time.perf_counter(), cpu_seconds()
    arguments = [COMMAND, "hook" if event else "--version"]
    subprocess.run(arguments, input=stdin, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started, cpu_seconds() - cpu


def main(repository: str, source: str, test: str, rounds: str = "20") -> None:
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, "clone")
        subprocess.run(["git", "clone", "--quiet", repository, clone], check=True)
        events = cases(clone / source, clone / test)
        times: dict[str, list[tuple[float, float]]] = {name: [] for name in events}
        for number in range(int(rounds) + 1):
            for name, event in events.items():
                if name == "after an edit":
                    with (clone / source).open("a") as file:
                        file.write(f"\nROUND_{number} = 1\n")
                times[name].append(measure(clone, event))
    medians = {
        name: list(map(statistics.median, zip(*runs[1:], strict=True))) for name, runs in times.items()
    }
    print(f"{'median of ' + rounds:40}{'wall ms':>9}{'CPU ms':>9}{'CPU ratio':>11}")
    for name, (wall, cpu) in medians.items():
        print(f"{name:40}{wall * 1000:9.0f}{cpu * 1000:9.0f}{cpu / medians[BASELINE][1]:11.2f}")


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    main(*sys.argv[1:])
