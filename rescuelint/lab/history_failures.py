"""Whether two failures are the same one, and whether a removal could lie behind one."""

import re
from typing import NamedTuple

from rescuelint.analysis.project import Project
from rescuelint.analysis.roles import Role, role
from rescuelint.change.snapshot import Snapshot
from rescuelint.settings import Settings

_PYTHON_2_NAMES = """apply basestring buffer cmp coerce execfile file intern long raw_input reduce reload
    StandardError unichr unicode xrange"""
_UNLOADABLE = ("SyntaxError", "IndentationError", "TabError", "DistributionNotFound", "NotInstallable")
_REMOVAL = re.compile(
    r"remov|deprecat|no longer|not supported|(unexpected|invalid) keyword|bytes-like|not bytes|to bytes"
    r"|can't concat|cannot be interpreted as an integer|indices must be|must be encoded|invalid mode"
    r"|['\"](dict_\w+|map|filter|zip|range|bytes)['\"]|not an iterator|non-iterator|raised StopIteration"
    r"|unhashable|bad escape|global flags|yield tests|called directly|fixture '|\bb['\"]"
    r"|<(map|filter|zip) object|dict_keys\(",
    re.I,
)


class Failure(NamedTuple):
    exception: str  # the name of its class; empty where a result was merely wrong
    message: str

    @classmethod
    def from_line(cls, line: str) -> "Failure":
        named = re.search(r"\b(\w*(?:Error|Exception|NotFound|Exit))\b:? ?(.*)", line, re.S)
        return cls(named[1], named[2]) if named else cls("", line)

    def is_like(self, other: "Failure") -> bool:
        ours, theirs = self._gist, other._gist
        # pytest cuts long values short, and each version in another place.
        shorter = min((text.find("...") for text in (ours, theirs) if "..." in text), default=None)
        return self.exception == other.exception and ours[:shorter] == theirs[:shorter]

    @property
    def _gist(self) -> str:
        text = self.message.removeprefix(f"{self.exception}: ")
        text = re.sub(r"\.? Did you (mean|forget).*|0x[0-9a-f]+|\S*/\S*/\S*|\b\w+\.(?=\w+\(\))", "", text)
        return " ".join(re.sub(r"(cannot import name \S+).*", r"\1", text).split())

    @property
    def stops_import(self) -> bool:
        return self.exception in ("ImportError", "ModuleNotFoundError", *_UNLOADABLE)


class Removals:
    """Errs towards yes: a failure that may come from a removal is never excused."""

    def __init__(self, original: Snapshot, settings: Settings) -> None:
        self._tree = original
        self._layout = Project(original, settings, frozenset()).layout
        sources = [
            path for path in original.paths if path.endswith(".py") and role(path, settings) is Role.SOURCE
        ]
        self._source = "\n".join(map(original.text, sources))
        self._packages = {self._layout.name(path).partition(".")[0] for path in sources}

    def may_explain(self, failure: Failure) -> bool:
        message = failure.message
        names = re.findall(r"'([\w.]+)'", message)
        if self._was_for_python_2 or failure.exception in _UNLOADABLE:
            return True
        if failure.exception in ("ImportError", "ModuleNotFoundError"):
            return not any(name.partition(".")[0] in self._packages for name in names[:2])
        if failure.exception == "NameError":
            return not set(names).isdisjoint(_PYTHON_2_NAMES.split())
        if failure.exception == "AttributeError":
            return not (names and self._is_own(names[0]))
        if failure.exception == "TypeError" and (
            called := re.search(r"(\w+)\(\) (takes|missing|got)", message)
        ):
            return not re.search(rf"\bdef {called[1]}\(", self._source) or called[1] == "__init__"
        return bool(_REMOVAL.search(message)) or failure.exception.endswith(("Warning", "UnicodeDecodeError"))

    def _is_own(self, name: str) -> bool:
        """A module of the project, or a class that inherits nothing from outside it."""
        plain_class = rf"\bclass {re.escape(name)}(\((object)?\))?:"
        return (
            name == "NoneType"
            or name.partition(".")[0] in self._packages
            or bool(re.search(plain_class, self._source))
        )

    @property
    def _was_for_python_2(self) -> bool:
        """Then no Python 3 shows how it behaved in its day: `/` alone changes results."""
        packaging = "".join(map(self._tree.text, ("setup.py", "setup.cfg", "pyproject.toml", "PKG-INFO")))
        return "Python :: 2" in packaging and "Python :: 3" not in packaging
