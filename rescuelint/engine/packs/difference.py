"""What a change introduced, given Semgrep's matches on its two sides."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from pathlib import PurePosixPath

from rescuelint.change.change import FileChange
from rescuelint.engine.packs.side import Side, role
from rescuelint.model import Finding, Severity
from rescuelint.system.semgrep import Match

_SEVERITIES = {
    **dict.fromkeys(("CRITICAL", "HIGH", "ERROR"), Severity.ERROR),
    **dict.fromkeys(("MEDIUM", "WARNING"), Severity.WARNING),
}
_LITERAL = re.compile(r'"(?:\\.|[^"\\\n])*"|\b\d+(?:\.\d*[1-9])?')
_CONTEXT = 3  # lines from a match's start that tell it from others with the same text

Key = Callable[[Match, bool], Hashable]  # of a match, given whether it is from the side before


def introduced(files: list[FileChange], before: list[Match], after: list[Match]) -> Iterator[Finding]:
    difference = _Difference(files, before, after)
    faults = difference.new_faults()
    yield from map(difference.fault, faults)
    kept, gone = difference.tests()
    yield from map(difference.removal, gone)
    for old, new in kept:
        is_reported = any(fault.path == new.path and fault.lines.start in new.lines for fault in faults)
        finding = difference.lost_check(old, new)
        if not finding and not is_reported:
            finding = difference.changed_value(old, new)
        if finding:
            yield finding


class _Difference:
    def __init__(self, files: list[FileChange], before: list[Match], after: list[Match]) -> None:
        self._old_files = {file.old_path: file for file in files}
        self._new_files = {file.new_path: file for file in files}
        self._before = Side(match for match in before if match.path in self._old_files)
        self._after = Side(match for match in after if match.path in self._new_files)

    def new_faults(self) -> list[Match]:
        _, _, fresh = self._pair("", self._moved, self._in_place, self._in_scope)
        return fresh

    def tests(self) -> tuple[list[tuple[Match, Match]], list[Match]]:
        """Those on both sides, and those that are gone."""
        kept, gone, _ = self._pair("test", self._in_place, self._by_name, self._by_text)
        return kept, gone

    def _pair(self, wanted: str, *keys: Key) -> tuple[list[tuple[Match, Match]], list[Match], list[Match]]:
        """The matches that are on both sides, only before, and only after. The surest key comes first."""
        olds, news = self._before.having(wanted), self._after.having(wanted)
        pairs = []
        for key in keys:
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

    def _file(self, match: Match, is_old: bool) -> FileChange:
        return (self._old_files if is_old else self._new_files)[match.path]

    def _in_place(self, match: Match, is_old: bool) -> Hashable:
        """The same line or, where that was edited, the same run of edited lines."""
        file, line = self._file(match, is_old), match.lines.start
        if is_old:
            is_edited = line in file.lines.removed
            line = file.lines.after_line(_start_of_run(line, file.lines.removed))
        if not is_old or is_edited:
            line = _start_of_run(line, file.lines.added)
        return file, line, match.message if role(match) else ""

    def _moved(self, match: Match, is_old: bool) -> Hashable:
        lines, start = self._file(match, is_old).lines, match.lines.start - 1
        return "".join("".join((lines.old if is_old else lines.new)[start : start + _CONTEXT]).split())

    def _in_scope(self, match: Match, is_old: bool) -> Hashable:
        """The same method of the same file. A match that is in none pairs with nothing."""
        scope = (self._before if is_old else self._after).around("scope", match.path, match.lines.start)
        return (self._file(match, is_old), scope.message) if scope else object()

    def _by_name(self, match: Match, _: bool) -> Hashable:
        return match.message.lower().removeprefix("test").replace("_", "")

    def _by_text(self, match: Match, _: bool) -> Hashable:
        """A renamed test has the same body, give or take the spelling of its checks."""
        return frozenset(re.findall(r"\w+", match.text.partition("{")[2])) - {"Assert", "Assertions"}

    def fault(self, match: Match) -> Finding:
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

    def lost_check(self, old: Match, new: Match) -> Finding | None:
        had = self._before.within("check", self._before.bodies(old))
        has = self._after.within("check", self._after.bodies(new))
        fewer = Counter(check.rule for check in had) - Counter(check.rule for check in has)
        lost = [check for check in had if check.rule == min(fewer, default=None)]
        edited = (check for check in lost if check.lines.start in self._file(check, True).lines.removed)
        return self._loss(next(edited, lost[0]), new) if lost else None

    def changed_value(self, old: Match, new: Match) -> Finding | None:
        """A value is kept if its literals are in the test, its helpers, or a new line outside the tests."""
        lines = self._new_files[new.path].lines
        texts = [body.text for body in self._after.bodies(new)]
        texts += [lines.new[at - 1] for at in lines.added if not self._after.around("test", new.path, at)]
        kept = {literal for text in texts for literal in _LITERAL.findall(text)}
        for value in self._before.within("value", [old]):
            is_edited = not self._file(value, True).lines.removed.isdisjoint(value.lines)
            if is_edited and not kept.issuperset(_LITERAL.findall(value.text)):
                return self._loss(value, new)
        return None

    def _loss(self, lost: Match, test: Match) -> Finding:
        """At what replaces an old line of a test, or else at the test's start."""
        file = self._old_files[lost.path]
        line = file.lines.after_line(lost.lines.start) if file.new_path == test.path else 0
        shown = file.lines.old[lost.lines.start - 1].strip()
        line = line if line in test.lines else test.lines.start
        return _finding(lost, test.path, line, lost.message, before=shown)


def _start_of_run(line: int, edited: frozenset[int]) -> int:
    while line in edited and line - 1 in edited:
        line -= 1
    return line


def _finding(match: Match, path: str, line: int, message: str, before: str = "", after: str = "") -> Finding:
    rule, fix = str(match.metadata.get("rule", match.rule)), str(match.metadata.get("fix", ""))
    severity = _SEVERITIES.get(match.severity, Severity.NOTE)
    return Finding(rule, severity, path, line, message, fix, before=before, after=after)
