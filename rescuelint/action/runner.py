"""The variables and files through which a step talks to GitHub's runner."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple


class Event(NamedTuple):
    name: str
    payload: dict[str, Any]


def event() -> Event:
    return Event(
        os.environ["GITHUB_EVENT_NAME"], json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    )


def given(name: str) -> str:
    """One of the Action's inputs."""
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def checkout() -> Path:
    return Path(os.environ["GITHUB_WORKSPACE"], given("path"))


def set_outputs(**values: object) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in values.items()))


def summarise(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)
