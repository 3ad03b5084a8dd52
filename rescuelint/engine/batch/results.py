"""One file for each finished rescue: its JSON report, or why it has none, and what it was made from."""

import json
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from rescuelint.engine import saved
from rescuelint.engine.batch.manifest import Entry
from rescuelint.model import InputError, Report


class Result(NamedTuple):
    report: Report | None = None
    error: str = ""  # why there is no report
    inputs: str = ""  # a digest of everything that the report depends on


def save(folder: Path, entry: Entry, result: Result) -> None:
    data = saved.as_data(result.report) if result.report else {"error": result.error}
    unfinished = folder / f".{uuid4().hex}.part"  # so that a kill leaves the file whole or absent
    unfinished.write_text(json.dumps({**data, "inputs": result.inputs}))
    unfinished.replace(_path(folder, entry))


def load(folder: Path, entry: Entry) -> Result | None:
    path = _path(folder, entry)
    try:
        content = path.read_bytes()
        data = json.loads(content)
        if "error" in data:
            return Result(error=str(data["error"]))
        return Result(saved.load(path.name, content), inputs=data["inputs"])
    except FileNotFoundError:
        return None
    except (InputError, ValueError, TypeError, KeyError, RecursionError):
        return Result(error=f"its saved result, {path.name}, is damaged")


def find(folders: tuple[Path, ...], entry: Entry) -> Result:
    """Its result from the first folder that has one."""
    found = filter(None, (load(folder, entry) for folder in folders))
    return next(found, Result(error="no result was saved for it; did its shard finish?"))


def forget(folder: Path, entry: Entry) -> None:
    _path(folder, entry).unlink(missing_ok=True)


def _path(folder: Path, entry: Entry) -> Path:
    return folder / f"{entry.name}.json"
