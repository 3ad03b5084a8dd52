"""Runs Semgrep, offline, on files that are held in memory."""

import json
import os
import shutil
import signal
import subprocess
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from rescuelint.model import InputError

_SECONDS = 600
_OPTIONS = (
    *("scan", "--json", "--quiet", "--metrics=off", "--disable-version-check", "--no-rewrite-rule-ids"),
    *("--disable-nosem", "--no-git-ignore", "--max-target-bytes=0", "--timeout=20", "--jobs=1"),
)
_IGNORE_FILES = (".semgrepignore", ".gitignore")


class Match(NamedTuple):
    rule: str
    path: str
    lines: range
    text: str
    message: str
    severity: str
    metadata: dict[str, Any]


class Scan(NamedTuple):
    matches: list[Match]
    scanned: set[str]
    failures: dict[str, str]  # the files that were not read to the end, and why


class SemgrepError(Exception):
    """Semgrep gave no result at all."""


def executable() -> str | None:
    """The extra's, or else one on the PATH. A relative entry there could lead into the checked code."""
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    return shutil.which("semgrep", path=os.pathsep.join(item for item in folders if Path(item).is_absolute()))


def scan(program: str, packs: Mapping[str, bytes], trees: Sequence[Mapping[str, str]]) -> list[Scan]:
    """Each tree has a process of its own, so that a pack's paths mean what they do in the repository."""
    with tempfile.TemporaryDirectory(prefix="rescuelint-") as scratch, ExitStack() as running:
        home = Path(scratch)
        configs = []
        for index, (name, content) in enumerate(packs.items()):
            (pack := home / f"{index}-{Path(name).name}").write_bytes(content)
            configs.append(f"--config={pack}")
        processes = [
            _start([program, *_OPTIONS, *configs, "."], tree, home / f"tree{index}", running)
            for index, tree in enumerate(trees)
        ]
        return [_result(process, tree) for process, tree in zip(processes, trees, strict=True)]


def _start(
    command: list[str], tree: Mapping[str, str], folder: Path, running: ExitStack
) -> subprocess.Popen[bytes]:
    root = folder / "files"
    (root / ".git").mkdir(parents=True)  # so that no folder above is taken for the project
    (root / ".semgrepignore").touch()  # without one, tests/ and build/ are skipped
    for path, text in tree.items():
        if Path(path).name not in _IGNORE_FILES:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(text.encode())
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("SEMGREP_", "GIT_"))
    }
    own = {"SEMGREP_SETTINGS_FILE": str(folder / "settings.yml"), "SEMGREP_LOG_FILE": str(folder / "log")}
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        command,
        cwd=root,
        env=inherited | own,
        stdin=subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
    )
    running.enter_context(process)
    running.callback(_end, process)
    return process


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)


def _result(process: subprocess.Popen[bytes], tree: Mapping[str, str]) -> Scan:
    try:
        output, errors = process.communicate(timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise SemgrepError(f"Semgrep did not finish in {_SECONDS} seconds") from None
    try:
        report = json.loads(output)
    except ValueError:
        last = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise SemgrepError(f"Semgrep ended with status {process.returncode}: {last}") from None
    failures = {}
    for error in report["errors"]:
        kind = error["type"] if isinstance(error["type"], str) else error["type"][0]
        if error.get("path") in tree:
            failures[error["path"]] = f"Semgrep could not read all of it ({kind})"
        elif error["level"] == "error":
            reason = error.get("long_msg") or error.get("message") or kind
            raise InputError(f"Semgrep refused a pack in semgrep-packs: {' '.join(reason.split())}")
    contents = {path: text.encode() for path, text in tree.items()}
    matches = [_match(item, contents[item["path"]]) for item in report["results"] if item["path"] in tree]
    return Scan(
        sorted(matches, key=lambda m: (m.path, m.lines.start)), set(report["paths"]["scanned"]), failures
    )


def _match(item: dict[str, Any], content: bytes) -> Match:
    start, end, extra = item["start"], item["end"], item["extra"]
    return Match(
        item["check_id"],
        item["path"],
        range(start["line"], end["line"] + 1),
        content[start["offset"] : end["offset"]].decode(errors="replace"),
        extra["message"].strip(),
        extra["severity"],
        extra["metadata"],
    )
