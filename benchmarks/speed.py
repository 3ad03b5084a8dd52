"""Times `check` against checkwash, from PATH, and against the floor, on each clone's newest commits.

    python benchmarks/speed.py CLONE... [--commits 10]

The floor is starting Python, reading both sides of the changed Python files from git, and parsing them.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import RESCUELINT, measure

FLOOR = """
import ast, io, subprocess, sys
git = lambda *arguments, **options: subprocess.check_output(["git", *arguments], **options)
rows = git("diff-tree", "-r", "--no-commit-id", sys.argv[1], "--", "*.py").splitlines()
ids = [blob for row in rows for blob in row.split()[2:4] if blob.strip(b"0")]
blobs = io.BytesIO(git("cat-file", "--batch", input=b"".join(blob + b"\\n" for blob in ids)))
for _ in ids:
    try:
        ast.parse(blobs.read(int(blobs.readline().split()[2]) + 1))
    except SyntaxError:
        pass
"""


def costs(clone, commits):
    """Yields each commit's cost for each tool."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "--quiet", "--shared", clone, folder], check=True)
        newest = ["git", "rev-list", "--no-merges", "--min-parents=1", f"-{commits}", "HEAD", "--", "*.py"]
        for commit in subprocess.check_output(newest, cwd=folder, text=True).split():
            commands = {
                "rescuelint": [RESCUELINT, "check", "--base", f"{commit}^", "--head", commit],
                "checkwash": ["checkwash", "check", f"{commit}^..{commit}"],
                "floor": [sys.executable, "-c", FLOOR, commit],
            }
            yield {tool: measure(command, cwd=folder) for tool, command in commands.items()}


def summarise(title, rows):
    peer = sum(row["checkwash"].seconds for row in rows)
    print(f"{title}: {len(rows)} commits")
    for tool in rows[0]:
        seconds = [row[tool].seconds for row in rows]
        ratio = statistics.median(row[tool].seconds / row["checkwash"].seconds for row in rows)
        print(
            f"  {tool:11}median {statistics.median(seconds):.3f} s, slowest {max(seconds):.2f} s, "
            f"peak {max(row[tool].megabytes for row in rows):.0f} MB; "
            f"of checkwash's time: {sum(seconds) / peer:.2f} in all, {ratio:.2f} on the median commit"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=10)
    options = parser.parse_args()
    everything = []
    for clone in options.clones:
        rows = list(costs(clone, options.commits))
        summarise(clone, rows)
        everything += rows
    summarise("all", everything)


if __name__ == "__main__":
    main()
