"""Semgrep's matches on one side of a change, by the roles that docs/semgrep.md describes."""

import re
from collections import defaultdict
from collections.abc import Iterable

from rescuelint.system.semgrep import Match

_CALL = re.compile(r"(\w+)\s*\(|::(\w+)")
_MAX_CALLS = 3  # from a test to the helper that holds a check


def role(match: Match) -> str:
    """Empty for a match that is a fault in itself."""
    return str(match.metadata.get("role", "")) if "rule" in match.metadata else ""


class Side:
    def __init__(self, matches: Iterable[Match]) -> None:
        self._matches: dict[str, dict[str, list[Match]]] = defaultdict(lambda: defaultdict(list))
        for match in matches:
            self._matches[role(match)][match.path].append(match)
        self._helpers = defaultdict(list)
        for scope in self.having("scope"):
            if not self.around("test", scope.path, scope.lines[-1]):
                self._helpers[scope.message].append(scope)

    def having(self, wanted: str) -> list[Match]:
        return [match for matches in self._matches[wanted].values() for match in matches]

    def around(self, wanted: str, path: str, line: int) -> Match | None:
        return next((match for match in self._matches[wanted][path] if line in match.lines), None)

    def within(self, wanted: str, bodies: Iterable[Match]) -> list[Match]:
        return [
            match
            for body in bodies
            for match in self._matches[wanted][body.path]
            if match.lines.start in body.lines
        ]

    def bodies(self, test: Match) -> list[Match]:
        """A test and the helpers that it calls, each as often as the test itself calls it."""
        found = [test]
        level = self._called(test)
        for _ in range(_MAX_CALLS):
            found += level
            called = {id(helper): helper for body in level for helper in self._called(body)}
            level = [helper for helper in called.values() if helper not in found]
        return found

    def _called(self, body: Match) -> list[Match]:
        """Of several helpers with one name, the one in the same file."""
        names = (call or reference for call, reference in _CALL.findall(body.text.partition("{")[2]))
        choices = (self._helpers[name] for name in names if name in self._helpers)
        return [min(helpers, key=lambda helper: helper.path != body.path) for helpers in choices]
