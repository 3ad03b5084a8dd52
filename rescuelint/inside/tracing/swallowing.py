"""Notes the programming errors that changed lines raise, and what the project did next."""

import atexit
import os
from types import FrameType, TracebackType
from typing import Any, Callable, Dict, Optional, Set, Tuple

from .project import Project, instruction, is_installed

_PROGRAMMING_ERRORS = (AttributeError, TypeError, NameError, ImportError)
_FOLLOWED_LINES = 40  # enough to get through a handler


class Watcher:
    def __init__(
        self, project: Project, job: Dict[str, Any], write: Callable[[Dict[str, Any]], None]
    ) -> None:
        self._project = project
        self._write = write
        self._changed = {path: set(lines) for path, lines in job["changed"].items()}
        self._met: Dict[FrameType, Dict[str, Any]] = {}
        self._last: Dict[FrameType, int] = {}
        self._written: Set[Tuple[Any, ...]] = set()
        atexit.register(self._flush)

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        return self._trace_frame if self._project.path_of(frame) else None

    def _trace_frame(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "exception":
            self._last.pop(frame, None)
            self._close(frame)
            self._meet(frame, argument[1], argument[2])
            return self._trace_frame
        path = self._project.path_of(frame)
        finished = self._last.pop(frame, None)
        if finished is not None:
            self._once({"ran": [path, finished]}, (path, finished))
        if event == "return":
            self._close(frame)
            return self._trace_frame
        if frame.f_lineno in self._changed.get(path, ()):
            self._last[frame] = frame.f_lineno
        if frame in self._met:
            self._met[frame]["then"].append(frame.f_lineno)
            if len(self._met[frame]["then"]) > _FOLLOWED_LINES:
                self._close(frame)
        return self._trace_frame

    def _meet(self, frame: FrameType, error: Any, traceback: Optional[TracebackType]) -> None:
        if not isinstance(error, _PROGRAMMING_ERRORS):
            return
        origin, on_purpose = (self._project.path_of(frame), frame.f_lineno), False
        while traceback:
            path = self._project.path_of(traceback.tb_frame)
            if path:
                origin = (path, traceback.tb_lineno)
            # A dependency's `raise TypeError` reports a misuse; the project's or a test's is meant.
            on_purpose = instruction(traceback.tb_frame, traceback.tb_lasti) == "RAISE_VARARGS" and (
                bool(path) or not is_installed(str(traceback.tb_frame.f_globals.get("__name__")))
            )
            traceback = traceback.tb_next
        if not on_purpose and origin[1] in self._changed.get(origin[0], ()):
            self._met[frame] = {
                "raised": origin,
                "met": (self._project.path_of(frame), frame.f_lineno),
                "error": type(error).__name__,
                "message": str(error)[:300],
                "used_by": os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0],
                "then": [],
            }

    def _close(self, frame: FrameType) -> None:
        met = self._met.pop(frame, None)
        if met:
            self._once(met, (met["raised"], met["met"], met["error"], tuple(met["then"][:4])))

    def _flush(self) -> None:
        for frame in list(self._met):
            self._close(frame)

    def _once(self, record: Dict[str, Any], key: Tuple[Any, ...]) -> None:
        if key not in self._written:
            self._written.add(key)
            self._write(record)
