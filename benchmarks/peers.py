"""Asks other tools about a commit. Each answers "blocked", "review" or "clean", as `check` does."""

import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from rescuelint.change.naming import ChangeName, open_change

# Ruff's correctness rules, and each of its rules that looks for something that rescuelint looks for.
RUFF_RULES = "E722,E9,F,B,BLE,S110,S112,ARG,A005,PLE,PLW1510,NPY001,NPY201,UP005,UP026"


def checkwash(repo, commit):
    run = _run(repo, "checkwash", "check", f"{commit}^..{commit}", "--format=json")
    findings = json.loads(run.stdout)["findings"] if run.returncode < 2 else []
    if run.returncode == 1:
        return "blocked"
    return "review" if any(finding["severity"] != "info" for finding in findings) else "clean"


def ruff(repo, commit):
    """Counts only what the commit added: more of some diagnostic than the changed files had before."""
    files = open_change(ChangeName(repo=repo, base=f"{commit}^", head=commit)).files
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            for side, content in (("old", file.old), ("new", file.new)):
                path = Path(folder, side, file.path)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        options = ["--isolated", "--no-cache", "--target-version=py313", "--output-format=json"]
        found = json.loads(_run(folder, "ruff", "check", *options, f"--select={RUFF_RULES}").stdout)
    old, new = (
        Counter(item["code"] for item in found if Path(item["filename"]).is_relative_to(Path(folder, side)))
        for side in ("old", "new")
    )
    return "blocked" if new - old else "clean"


def griffe(repo, commit):
    paths = _run(repo, "git", "ls-tree", "-r", "--name-only", f"{commit}^").stdout.splitlines()
    tops = {match[1] for path in paths if (match := re.match(r"(?:src/)?(\w+)(/.*)?\.py$", path))}
    for package in sorted(top for top in tops if not re.match(r"test|conftest|setup|docs|examples", top)):
        sides = ["--against", f"{commit}^", "--base-ref", commit]
        run = _run(repo, "griffe", "check", package, *sides, "--search=.", "--search=src", "--no-inspection")
        if run.returncode == 1 and "Traceback" not in run.stderr:
            return "blocked"
    return "clean"


PEERS = {"checkwash": checkwash, "ruff": ruff, "griffe": griffe}


def _run(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
