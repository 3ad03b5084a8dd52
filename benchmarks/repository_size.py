"""Time `check` on one small change, in a repository of 500 modules and in one of 5,000.

    python benchmarks/repository_size.py [ROUNDS]

The change mends a removed API and renames a helper, so the rules have to look for twins and for callers.
Every run has an empty cache folder. Exits 1 if the larger repository takes more than twice as long.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = Path(sys.executable).with_name("rescuelint")
SIZES = (500, 5000)
PER_PACKAGE = 50
WAYS = {"working tree": [], "two commits": ["--base", "HEAD~1", "--head", "HEAD"]}

FUNCTION = """

def step_{number}_{index}(record, limit={index}):
    try:
        values = [json.loads(item) for item in record.get("items", ())[:limit]]
    except ValueError as error:
        raise LookupError(record) from error
    return {{"path": os.path.join("data", str(limit)), "values": values}}
"""
OLD = """\
import collections


def _is_table(value):
    return isinstance(value, collections.Mapping)


def flatten(value):
    return list(value.items()) if _is_table(value) else [value]
"""
NEW = OLD.replace("collections", "collections.abc").replace("_is_table", "_is_mapping")
STALE_CALLER = "from app.tables import _is_table\n"


def module(number: int) -> str:
    earlier = max(number - 7, 0)
    text = f"import json\nimport os\n\nfrom app.part{earlier // PER_PACKAGE} import unit{earlier}\n"
    text += "from app.tables import flatten\n" if number % 10 == 0 else ""
    return text + "".join(FUNCTION.format(number=number, index=index) for index in range(12))


def git(root: Path, *arguments: str) -> None:
    settings = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments], cwd=root, check=True, stdout=subprocess.DEVNULL)


def build(root: Path, size: int) -> None:
    """The last commit holds the change. A second checkout, beside it, holds it uncommitted."""
    files = {"app/__init__.py": "", "app/tables.py": OLD, "app/report.py": STALE_CALLER}
    files["pyproject.toml"] = '[project]\nname = "app"\nversion = "1"\n'
    for number in range(size):
        files[f"app/part{number // PER_PACKAGE}/__init__.py"] = ""
        files[f"app/part{number // PER_PACKAGE}/unit{number}.py"] = module(number)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    git(root, "init", "--quiet", "--initial-branch=main")
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--message=before")
    git(root, "gc", "--quiet")  # as a clone would be
    git(root, "worktree", "add", "--quiet", "--detach", f"{root}-edited")
    for tree in (root, Path(f"{root}-edited")):
        (tree / "app/tables.py").write_text(NEW)
    git(root, "commit", "--quiet", "--all", "--message=after")


def measure(root: Path, options: list[str]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    with tempfile.TemporaryDirectory() as cache:
        started, cpu = time.perf_counter(), sum(os.times()[2:4])
        done = subprocess.run(
            [COMMAND, "check", *options],
            cwd=root if options else f"{root}-edited",
            env=os.environ | {"XDG_CACHE_HOME": cache},
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - started, sum(os.times()[2:4]) - cpu
    if "stale-reference" not in done.stdout:
        sys.exit(f"check missed the stale caller:\n{done.stdout}{done.stderr}")
    return seconds


def main(rounds: str = "7") -> int:
    worst = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        roots = [Path(scratch, str(size)) for size in SIZES]
        for root, size in zip(roots, SIZES, strict=True):
            build(root, size)
        for way, options in WAYS.items():
            runs = [[measure(root, options) for root in roots] for _ in range(int(rounds))]
            for kind, label in enumerate(("clock", "CPU")):
                small, large = (statistics.median(run[at][kind] for run in runs) for at in range(len(SIZES)))
                print(f"{way:14}{label:6}{small:6.2f} s{large:6.2f} s   ratio {large / small:.2f}")
                worst = max(worst, large / small) if label == "clock" else worst
    return int(worst > 2)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
