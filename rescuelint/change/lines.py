"""Which lines of a file changed."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

_CONTEXT = 3
_MAX_COMPARISONS = 250_000  # difflib is quadratic at best, so it sees only short stretches


class Edit(NamedTuple):
    """Line numbers, from 1, that were replaced and that replace them. Either may be empty."""

    old: range
    new: range


class LineDiff:
    def __init__(self, old: str, new: str) -> None:
        self.old = old.removesuffix("\n").split("\n") if old else []
        self.new = new.removesuffix("\n").split("\n") if new else []

    @cached_property
    def edits(self) -> list[Edit]:
        edits: list[Edit] = []
        old_start = new_start = 0
        for old_end, new_end in [*self._anchors(), (len(self.old), len(self.new))]:
            if old_end > old_start or new_end > new_start:
                edits += self._between(old_start, old_end, new_start, new_end)
            old_start, new_start = old_end + 1, new_end + 1
        return edits

    @cached_property
    def added(self) -> frozenset[int]:
        return frozenset(line for edit in self.edits for line in edit.new)

    @cached_property
    def removed(self) -> frozenset[int]:
        return frozenset(line for edit in self.edits for line in edit.old)

    def after_line(self, old_line: int) -> int:
        """Where a line of the old file stands now, or what stands in its place."""
        index = bisect_right(self.edits, old_line, key=lambda edit: edit.old.start)
        line = old_line
        if index:
            old, new = self.edits[index - 1]
            inside = new.start + min(old_line - old.start, max(len(new) - 1, 0))
            line = inside if old_line in old else new.stop + old_line - old.stop
        return max(1, min(line, len(self.new)))

    def unified(self) -> str:
        groups: list[list[Edit]] = []
        for edit in self.edits:
            if groups and edit.old.start - groups[-1][-1].old.stop <= 2 * _CONTEXT:
                groups[-1].append(edit)
            else:
                groups.append([edit])
        return "".join(f"{line}\n" for group in groups for line in self._hunk(group))

    def _hunk(self, edits: list[Edit]) -> Iterator[str]:
        first, last = edits[0], edits[-1]
        lead, trail = min(_CONTEXT, first.old.start - 1), min(_CONTEXT, len(self.old) + 1 - last.old.stop)
        old = range(first.old.start - lead, last.old.stop + trail)
        new = range(first.new.start - lead, last.new.stop + trail)
        yield f"@@ -{old.start - (not old)},{len(old)} +{new.start - (not new)},{len(new)} @@"
        position = old.start
        for edit in edits:
            yield from (f" {self.old[line - 1]}" for line in range(position, edit.old.start))
            yield from (f"-{self.old[line - 1]}" for line in edit.old)
            yield from (f"+{self.new[line - 1]}" for line in edit.new)
            position = edit.old.stop
        yield from (f" {self.old[line - 1]}" for line in range(position, old.stop))

    def _anchors(self) -> list[tuple[int, int]]:
        """The longest run, in order, of lines that each side holds once (patience diff)."""
        old_counts, new_counts = Counter(self.old), Counter(self.new)
        places = {line: at for at, line in enumerate(self.new) if new_counts[line] == old_counts[line] == 1}
        tops: list[tuple[int, int]] = []
        previous = {}
        for anchor in ((at, places[line]) for at, line in enumerate(self.old) if line in places):
            pile = len(tops)
            if tops and tops[-1][1] > anchor[1]:
                pile = bisect_left(tops, anchor[1], key=lambda top: top[1])
            if pile:
                previous[anchor] = tops[pile - 1]
            tops[pile : pile + 1] = [anchor]
        run = tops[-1:]
        while run and run[-1] in previous:
            run.append(previous[run[-1]])
        return run[::-1]

    def _between(self, old_start: int, old_end: int, new_start: int, new_end: int) -> Iterator[Edit]:
        while old_start < old_end and new_start < new_end and self.old[old_start] == self.new[new_start]:
            old_start, new_start = old_start + 1, new_start + 1
        while old_start < old_end and new_start < new_end and self.old[old_end - 1] == self.new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
        old, new = range(old_start + 1, old_end + 1), range(new_start + 1, new_end + 1)
        if 1 < len(old) * len(new) <= _MAX_COMPARISONS:
            matcher = SequenceMatcher(None, self.old[old_start:old_end], self.new[new_start:new_end])
            for tag, a, b, c, d in matcher.get_opcodes():
                if tag != "equal":
                    yield Edit(range(old.start + a, old.start + b), range(new.start + c, new.start + d))
        elif old or new:
            yield Edit(old, new)
