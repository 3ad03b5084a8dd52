"""Where a condition in a test holds: on which of today's Pythons, and on which platforms."""

import ast
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from rescuelint.analysis.evaluate import UNKNOWN, evaluate, truth
from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import dotted, lookup_constant, symbol
from rescuelint.analysis.parsing import parse_text
from rescuelint.analysis.syntax import last_name
from rescuelint.analysis.versions import TODAY, version_value

_PLATFORMS = (
    {"sys.platform": "linux", "os.name": "posix", "platform.system": "Linux"},
    {"sys.platform": "darwin", "os.name": "posix", "platform.system": "Darwin"},
    {"sys.platform": "win32", "os.name": "nt", "platform.system": "Windows"},
)
_WORLDS = [(version, platform) for platform in _PLATFORMS for version in TODAY]
_MAX_HOPS = 8
EVERYWHERE = (1 << len(_WORLDS)) - 1
NEWEST_LINUX = 0b111 << (len(TODAY) - 3)


class When(NamedTuple):
    """Two sets of (Python, platform) pairs, as bits."""

    surely: int
    maybe: int

    def both(self, other: "When") -> "When":
        return When(self.surely & other.surely, self.maybe & other.maybe)

    @property
    def opposite(self) -> "When":
        return When(EVERYWHERE & ~self.maybe, EVERYWHERE & ~self.surely)


ALWAYS, NEVER, SOMETIMES = When(EVERYWHERE, EVERYWHERE), When(0, 0), When(0, EVERYWHERE)


def when(scope: Definition, test: ast.AST, known: Callable[[ast.expr], Any] = lambda _: UNKNOWN) -> When:
    if isinstance(test, ast.Constant) and isinstance(test.value, str):  # pytest evaluates such a string
        with suppress(SyntaxError, ValueError, IndexError):
            test = getattr(parse_text(test.value).body[0], "value", test)
    if not isinstance(test, ast.expr):
        return SOMETIMES
    surely = maybe = 0
    for index, (version, platform) in enumerate(_WORLDS):
        world = _World(version, platform)
        answer = truth(test, world.reader(scope, known, 0))
        if not world.matters:
            return SOMETIMES if answer is None else ALWAYS if answer else NEVER
        surely |= (answer is True) << index
        maybe |= (answer is not False) << index
    return When(surely, maybe)


class _World:
    def __init__(self, version: tuple[int, ...], platform: dict[str, str]) -> None:
        self._version = version
        self._platform = platform
        self.matters = False

    def reader(
        self, scope: Definition, known: Callable[[ast.expr], Any], hops: int
    ) -> Callable[[ast.expr], Any]:
        def read(node: ast.expr) -> Any:
            if (value := known(node)) is not UNKNOWN or hops > _MAX_HOPS:
                return value
            found = symbol(scope, node)
            if found.scope and found.value is not None and not isinstance(found.value, ast.List | ast.Set):
                value = evaluate(found.value, self.reader(found.scope, lambda _: UNKNOWN, hops + 1))
                return version_value(node, self._version) if value is UNKNOWN else value
            name = dotted(scope, node.func) if isinstance(node, ast.Call) else found.name
            value = self._platform.get(name, version_value(node, self._version))
            self.matters |= value is not UNKNOWN
            is_setting = (
                value is UNKNOWN and isinstance(node, ast.Call) and last_name(node) in ("get", "getenv")
            )
            return lookup_constant(scope, node) if is_setting else value

        return read
