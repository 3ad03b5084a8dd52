"""Folders that are kept between runs. Only rescuelint writes here, never the code that it runs."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

_KEEP_SECONDS = 30 * 24 * 3600


def root() -> Path:
    return platformdirs.user_cache_path("rescuelint").resolve()


def entry(key: object, fill: Callable[[Path], None]) -> Path:
    """The folder for a key. `fill` makes it, once, however many runs ask at the same time."""
    folder = root() / "entries" / hashlib.sha256(repr(key).encode()).hexdigest()[:32]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            unfinished = folder.with_suffix(".part")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            try:
                fill(unfinished)
                unfinished.rename(folder)
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)
        os.utime(folder)
    return folder


def prune() -> None:
    """Remove what no run has used for a month."""
    for lock in root().glob("entries/*.lock"):
        folder = lock.with_suffix("")
        with suppress(OSError):  # it is in use, or is being made
            if _is_stale(folder):
                with FileLock(lock, timeout=0):
                    if _is_stale(folder):
                        shutil.rmtree(folder.rename(folder.with_suffix(".part")))


def _is_stale(folder: Path) -> bool:
    return folder.stat().st_mtime < time.time() - _KEEP_SECONDS
