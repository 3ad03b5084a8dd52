"""Watches a replayed program run."""

import sys
from types import FrameType
from typing import Any, Dict, List, Set, Tuple

from .project import DEPENDENCIES, Project, instruction
from .state import globals_state

FILENAME = "<replayed>"
_MAX_WORDINGS = 100


class Witness:
    """Sees which changed code runs, and which words come from outside the project."""

    def __init__(self, project: Project, changed: Dict[str, List[int]]) -> None:
        self._project = project
        self._changed = {path: set(lines) for path, lines in changed.items()}
        self._globals: Dict[str, Tuple[Dict[str, Any], str]] = {}
        self.lines: Set[str] = set()
        self.reached: Set[str] = set()
        self.wordings: Set[str] = set()
        self.entered = False
        self.used_dependency = False

    def forget(self) -> None:
        """Before each program. The lines stay, since those that ran on import still bear on it."""
        self._globals, self.reached, self.wordings, self.used_dependency = {}, set(), set(), False

    def saw_globals_change(self) -> bool:
        return any(globals_state(namespace) != state for namespace, state in self._globals.values())

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        path = self._project.path_of(frame)
        if not path:
            self.used_dependency = self.used_dependency or frame.f_code.co_filename.startswith(DEPENDENCIES)
            return None
        self.entered = True
        if path not in self._globals:
            self._globals[path] = (frame.f_globals, globals_state(frame.f_globals))
        self.reached.update(self._project.touched(path, frame.f_code))
        if sys.version_info >= (3, 7):
            frame.f_trace_lines = path in self._changed
        return self._trace_frame

    def _trace_frame(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            path = self._project.path_of(frame)
            if frame.f_lineno in self._changed.get(path, ()):
                self.lines.add("{}:{}".format(path, frame.f_lineno))
        elif event == "exception" and len(self.wordings) < _MAX_WORDINGS:
            error = argument[1]
            if isinstance(error, Exception) and not self.is_deliberate(argument[2]):
                self.wordings.update(text for text in (repr(error), str(error)) if " " in text)
        return self._trace_frame

    def is_deliberate(self, trail: Any) -> bool:
        """Whether an exception began at a `raise` of the project's, or of the recorded test's."""
        while trail and trail.tb_next:
            trail = trail.tb_next
        if not trail or instruction(trail.tb_frame, trail.tb_lasti) != "RAISE_VARARGS":
            return False
        return bool(self._project.path_of(trail.tb_frame)) or trail.tb_frame.f_code.co_filename == FILENAME
