"""What a change introduced, given Semgrep's matches on its two sides."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from pathlib import PurePosixPath

from rescuelint.change.change import FileChange
from rescuelint.model import Finding, Severity
from rescuelint.system.semgrep import Match

_SEVERITIES = {
    **dict.fromkeys(("CRITICAL", "HIGH", "ERROR"), Severity.ERROR),
    **dict.fromkeys(("MEDIUM", "WARNING"), Severity.WARNING),
}
_CONTEXT = 3  # lines from a match's start that tell it from others with the same text


def introduced(files: list[FileChange], before: list[Match], after: list[Match]) -> Iterator[Finding]:
    sides = _Sides(files, before, after)
    _, _, fresh = sides.pair("")
    yield from (sides.finding(match) for match in fresh)
    pairs, gone, _ = sides.pair("test")
    yield from (sides.removal(test) for test in gone)
    yield from sides.lost_checks(pairs)


def _role(match: Match) -> str:
    return str(match.metadata.get("role")) if "rule" in match.metadata and "role" in match.metadata else ""


def _squeezed(text: str) -> str:
    return "".join(text.split())


class _Sides:
    def __init__(self, files: list[FileChange], before: list[Match], after: list[Match]) -> None:
        self._old_files = {file.old_path: file for file in files}
        self._new_files = {file.new_path: file for file in files}
        self._before = [match for match in before if match.path in self._old_files]
        self._after = [match for match in after if match.path in self._new_files]

    def pair(self, role: str) -> tuple[list[tuple[Match, Match]], list[Match], list[Match]]:
        """The matches that are on both sides, only before, and only after."""
        olds, news = ([m for m in side if _role(m) == role] for side in (self._before, self._after))
        pairs = []
        for key in (self._in_place, self._by_name, self._by_text) if role else (self._moved, self._in_place):
            waiting = defaultdict(list)
            for old in reversed(olds):
                waiting[old.rule, key(old, True)].append(old)
            unpaired = []
            for new in sorted(news, key=self._is_added):
                if candidates := waiting[new.rule, key(new, False)]:
                    pairs.append((candidates.pop(), new))
                else:
                    unpaired.append(new)
            olds, news = [old for group in waiting.values() for old in group], unpaired
        return pairs, olds, news

    def _is_added(self, match: Match) -> bool:
        return match.lines.start in self._new_files[match.path].lines.added

    def _in_place(self, match: Match, is_old: bool) -> Hashable:
        """The same line or, where that was edited, the same run of edited lines."""
        file = (self._old_files if is_old else self._new_files)[match.path]
        line = match.lines.start
        if is_old and line not in file.lines.removed:
            line = file.lines.after_line(line)
        elif is_old:
            line = _start_of_run(
                file.lines.after_line(_start_of_run(line, file.lines.removed)), file.lines.added
            )
        else:
            line = _start_of_run(line, file.lines.added)
        return file, line, match.message if _role(match) else ""

    def _moved(self, match: Match, is_old: bool) -> Hashable:
        lines = self._old_files[match.path].lines.old if is_old else self._new_files[match.path].lines.new
        start = match.lines.start - 1
        return _squeezed("".join(lines[start : start + _CONTEXT]))

    def _by_name(self, match: Match, _: bool) -> Hashable:
        return match.message.lower().removeprefix("test").replace("_", "")

    def _by_text(self, match: Match, _: bool) -> Hashable:
        """A renamed test has the same body, give or take the spelling of its checks."""
        return frozenset(re.findall(r"\w+", match.text.partition("{")[2])) - {"Assert", "Assertions"}

    def finding(self, match: Match) -> Finding:
        shown = self._new_files[match.path].lines.new[match.lines.start - 1].strip()
        return _finding(match, match.path, match.lines.start, match.message, after=shown)

    def removal(self, test: Match) -> Finding:
        file = self._old_files[test.path]
        line = file.lines.after_line(test.lines.start) if file.new_path else test.lines.start
        deleted = (
            other.path for other in self._old_files.values() if not other.new_path and other is not file
        )
        went_with_subject = any(PurePosixPath(path).stem in test.text for path in deleted)
        message = f"The test {test.message} is gone, or is no longer marked as a test."
        shown = test._replace(severity="WARNING") if went_with_subject else test
        return _finding(shown, file.path, line, message, before=test.text.partition("{")[0].strip())

    def lost_checks(self, tests: list[tuple[Match, Match]]) -> Iterator[Finding]:
        """Checks that moved into a helper in the same file are not lost."""
        olds, news = (_checks_by_place(side) for side in (self._before, self._after))
        for old, new in tests:
            for rule in sorted({rule for rule, _ in olds[old.path]}):
                had, has = olds[old.path][rule, old.lines.start], news[new.path][rule, new.lines.start]
                helped = len(news[new.path][rule, 0]) - len(olds[old.path][rule, 0])
                if len(has) + max(helped, 0) < len(had):
                    file = self._old_files[old.path]
                    lost = next((m for m in had if m.lines.start in file.lines.removed), had[0])
                    line = file.lines.after_line(lost.lines.start) if file.new_path == new.path else 0
                    shown = file.lines.old[lost.lines.start - 1].strip()
                    line = line if line in new.lines else new.lines.start
                    yield _finding(lost, new.path, line, lost.message, before=shown)
                    break


def _start_of_run(line: int, edited: frozenset[int]) -> int:
    while line in edited and line - 1 in edited:
        line -= 1
    return line


def _checks_by_place(matches: list[Match]) -> defaultdict[str, defaultdict[tuple[str, int], list[Match]]]:
    """For each file, the checks by their rule and their test's first line; 0 outside any test."""
    tests = {(m.path, line): m.lines.start for m in matches if _role(m) == "test" for line in m.lines}
    found: defaultdict[str, defaultdict[tuple[str, int], list[Match]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for match in matches:
        if _role(match) == "check":
            found[match.path][match.rule, tests.get((match.path, match.lines.start), 0)].append(match)
    return found


def _finding(match: Match, path: str, line: int, message: str, before: str = "", after: str = "") -> Finding:
    rule, fix = str(match.metadata.get("rule", match.rule)), str(match.metadata.get("fix", ""))
    severity = _SEVERITIES.get(match.severity, Severity.NOTE)
    return Finding(rule, severity, path, line, message, fix, before=before, after=after)
