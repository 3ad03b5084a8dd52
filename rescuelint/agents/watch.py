"""Tells cheaply whether the tree has changed since the last look. Most shell commands change nothing."""

import os
import zlib
from pathlib import Path

from rescuelint.agents.own_files import WATCHED
from rescuelint.agents.state import Store, locked
from rescuelint.system.git import Git


def news(store: Store, name: str) -> str:
    """What the agent has not been told yet."""
    with locked(store.folder / "watch"):  # of parallel events, one judges and the rest find it done
        stamp = _stamp(store)
        if stamp == store.sessions.read()[name]["stamp"]:
            return ""
        from rescuelint.agents.after_edit import untold

        found = untold(store, name)
        with store.session(name) as session:
            session["stamp"] = stamp
        return found


def _stamp(store: Store) -> str:
    """The index, and every file that differs from it, stand for the whole tree."""
    listed = Git(store.root, store.git_folder).records("ls-files", "-z", "-m", "-o", "--exclude-standard")
    paths = [store.git_folder / "index", *(store.root / path for path in (*WATCHED, *listed))]
    return str(zlib.crc32(ascii([(str(path), _times(path)) for path in paths]).encode()))


def _times(path: Path) -> tuple[int, ...]:
    try:
        status = os.lstat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
