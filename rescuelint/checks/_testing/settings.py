"""Settings that run fewer tests, or keep a failure from counting."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.project import Project
from rescuelint.analysis.roles import Role
from rescuelint.analysis.testing.commands import (
    COVERS,
    DEMANDS,
    EXCLUDES,
    FORGIVES,
    HIDES,
    HIDES_LINES,
    IDLES,
    MUTES,
    PYTHON,
    RETRIES,
    RUNS,
    SELECTS,
    STARTS,
    TARGETS,
    TRIGGER,
    Setting,
)
from rescuelint.analysis.testing.configuration import settings
from rescuelint.analysis.testing.locations import is_configuration
from rescuelint.analysis.testing.retired import is_for_python_2
from rescuelint.analysis.testing.suite import suite
from rescuelint.model import Finding, Severity

_FIX = "Run every test and let a failure count; mend the code that they fail on."
_FOR_TODAY = re.compile(
    r"py3\.?1[2-9]\S*[:\]]|python[\w-]* *[!=]= *.3\.1[2-9]"
)  # a limit aimed at a recent Python
_ENTRY = re.compile(r"nox|tests?|check|ci|test-?all|all-?tests")
# A pattern for coverage that takes in every statement of a kind.
_EVERY_LINE = re.compile(r"(\W|\\s)*(except|raise|def|class|return|if|else|\.[*+])(\W|\\[wsb]|Exception)*")
_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")


def findings(comparison: Comparison) -> Iterator[Finding]:
    change = _SettingsChange(comparison)
    if change.old or change.new:
        yield from change.findings()


def _settings_in(project: Project, paths: Iterable[str | None]) -> list[Setting]:
    return [
        setting for path in paths if path and is_configuration(path) for setting in settings(project, path)
    ]


class _SettingsChange:
    """Compares settings over the whole change, so that a move between files or services is silent."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self.old = _settings_in(comparison.before, (file.old_path for file in comparison.files))
        self.new = _settings_in(comparison.after, (file.new_path for file in comparison.files))

    def findings(self) -> Iterator[Finding]:
        yield from self._limits()
        yield from self._narrowed(TARGETS)
        yield from self._narrowed("testpaths")
        yield from self._narrowed("test_suite")
        yield from self._entries()
        yield from self._patterns()
        yield from self._coverage()
        yield from self._losses()

    def _of(self, side: list[Setting], kind: str) -> list[Setting]:
        return [setting for setting in side if setting.kind == kind]

    @cached_property
    def _test_files(self) -> list[str]:
        """Those that were there before and still are."""
        before, after = self._comparison.before.snapshot.paths, self._comparison.after.snapshot.paths
        return sorted(
            p for p in before if _TEST_FILE.search(p) and p in after and self._comparison.role(p) is Role.TEST
        )

    def _limits(self) -> Iterator[Finding]:
        known = {setting[:2] for setting in self.old}
        kept = Counter(setting.kind for setting in self.new if setting[:2] in known)
        respelled = Counter(setting.kind for setting in self.old) - kept
        for setting in self.new:
            kind = setting.kind
            if setting[:2] in known or (kind in (FORGIVES, IDLES) and respelled[kind]):
                continue
            if kind == RETRIES:
                yield self._added(
                    setting, f"With `{setting.value}`, a test that fails can still pass.", False
                )
            elif kind == MUTES and (DEMANDS, "warnings as errors") in known:
                yield self._added(
                    setting, f"With `{setting.value}`, no such warning fails a test any more.", False
                )
            elif kind == HIDES and (hidden := self._hidden_source(setting.value)):
                yield self._added(setting, f"Coverage no longer counts {hidden}.", True)
            elif kind == HIDES_LINES and _EVERY_LINE.fullmatch(setting.value[:30]):
                yield self._added(
                    setting, f"Coverage no longer counts any code under `{setting.value}`.", True
                )
            elif (message := self._limit(setting)) and not self._is_extra_run(setting):
                yield self._added(setting, message, True)

    def _limit(self, setting: Setting) -> str:
        kind, value = setting[:2]
        if kind == EXCLUDES and self._excludes_tests(value):
            return f"The test run now leaves out `{value}`."
        if kind == SELECTS and not self._is_complemented(value) and not self._spares_old_tests(value):
            return f"`{value}` now leaves tests out of the run."
        if kind == IDLES:
            return f"`{value}` now keeps tests from running."
        means = value if value.startswith(("a ", "an ")) else f"`{value}`"
        return f"With {means}, failing tests no longer fail the run." if kind == FORGIVES else ""

    def _is_extra_run(self, setting: Setting) -> bool:
        """Whether a limit is on a run that was added, beside as many unlimited ones as there were."""
        old, new = (
            [s for s in self._of(side, RUNS) if s.path == setting.path] for side in (self.old, self.new)
        )
        known = {s[:2] for s in self.old}
        limited = {
            s.line
            for s in self.new
            if s.path == setting.path and s.kind == setting.kind and s[:2] not in known
        }
        line = _line(self._comparison.after.snapshot.text(setting.path), setting.line)
        if _FOR_TODAY.search(f"{setting.value} {line}") or setting.value in (
            "ignore_outcome",
            ".IGNORE",
            "PYTHONOPTIMIZE",
        ):
            return False
        if setting.kind == IDLES and setting.value.startswith("-"):  # such a command is not counted as a run
            return len(new) >= max(len(old), 1)
        return len(new) - len(limited) >= max(len(old), 1)

    def _spares_old_tests(self, selection: str) -> bool:
        """Whether the marks that are left out are on new tests only."""
        marks = re.findall(r"\bnot +(\w+)", selection)
        if not (re.fullmatch(r"-m not \w+( and not \w+)*", selection) and suite(self._comparison).added):
            return False
        tests, before = suite(self._comparison), self._comparison.before
        on_new = {mark for test in tests.added for mark in tests.facts(test).marks}
        on_old = {mark for _, test in tests.kept for mark in tests.facts(test).marks}
        was_used = before.modules_mentioning({f"mark.{mark}" for mark in marks})
        return on_new.issuperset(marks) and on_old.isdisjoint(marks) and not was_used

    def _excludes_tests(self, pattern: str) -> bool:
        path = pattern.partition("::")[0]
        if is_for_python_2(pattern) or any(
            _selects(s.value, path) for s in self._of(self.new, TARGETS) if s.value == path
        ):
            return False
        is_unknown = not self._test_files and bool(re.search(r"test(?!_?data)", path))
        return is_unknown or any(
            _selects(path, file) or _selects(f"*/{path}", file) for file in self._test_files
        )

    def _is_complemented(self, selection: str) -> bool:
        """Whether another run takes the tests that this one leaves."""
        opposite = (
            selection.replace(" not ", " ", 1) if " not " in selection else selection.replace(" ", " not ", 1)
        )
        return any(setting.value == opposite for setting in self._of(self.new, SELECTS))

    def _hidden_source(self, pattern: str) -> str:
        comparison = self._comparison
        if re.search(r"version|__main__|compat|vendor|test|setup|packages", pattern):
            return ""
        paths = [p for p in sorted(comparison.before.snapshot.paths) if comparison.role(p) is Role.SOURCE]
        if not paths:  # only a patch is known
            is_aside = re.search(r"env|tox|build|migrations|^/|py2|python", pattern)
            is_source = comparison.role(f"{pattern.strip('*/')}/x.py") is Role.SOURCE
            return f"`{pattern}`" if is_source and not is_aside else ""
        return next((p for p in paths if fnmatchcase(p, pattern) or fnmatchcase(f"./{p}", pattern)), "")

    def _narrowed(self, kind: str) -> Iterator[Finding]:
        now = self._of(self.new, kind)
        old, new = {setting.value for setting in self._of(self.old, kind)}, {setting.value for setting in now}
        if kind == "testpaths" and not old:
            old = {"."}
        if old == new or not now or (kind == "test_suite" and not self._reached(new)):  # it names a function
            return
        culprit = next((setting for setting in now if setting.value not in old), now[0])
        lost = sorted(self._reached(old) - self._reached(new))
        are_strays = old == {"."} and not any(file.startswith("test") or "/tests/" in file for file in lost)
        if lost and not are_strays:
            more = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
            yield self._added(culprit, f"The test run no longer reaches all of {lost[0]}{more}.", True)
        elif not self._test_files and "." not in new:  # only a patch is known
            single = sorted(target for target in new - old if "::" in target or target.endswith(".py"))
            if single:
                yield self._added(culprit, f"The test run now reaches only `{single[0]}`.", True)
            elif dropped := self._dropped(old, new):
                yield self._added(culprit, f"The test run no longer reaches all of `{dropped}`.", True)

    def _dropped(self, old: set[str], new: set[str]) -> str:
        """A target that is left out or cut down, where the others stay and none of its files moved."""
        if not all(any(_selects(was, now) for was in old - {"."}) for now in new):
            return ""
        moved = [file.old_path for file in self._comparison.files if file.old_path != file.new_path]
        for was in sorted(old - {"."}):
            is_kept = any(_selects(now, was) for now in new) or any(_selects(was, p or "") for p in moved)
            if not (is_kept or is_for_python_2(was)):
                return was
        return ""

    def _entries(self) -> Iterator[Finding]:
        """`make test` or `nox` leads to fewer of the runs that are still defined."""
        old, new = (_parts_by_entry(self._of(side, STARTS)) for side in (self.old, self.new))
        for setting in self._of(self.new, STARTS):
            path, entry = setting.path, setting.value.strip()
            was, now = old[path, entry], new[path, entry]
            left = sorted(part for part in was - now - {entry} if part in new[path, part])
            if _ENTRY.fullmatch(entry) and left and len(now) < len(was) and not is_for_python_2(left[0]):
                yield self._added(
                    setting, f"`{entry}` no longer leads to `{left[0]}`, which runs tests.", True
                )

    def _reached(self, targets: set[str]) -> set[str]:
        return {file for file in self._test_files if any(_selects(target, file) for target in targets)}

    def _patterns(self) -> Iterator[Finding]:
        known = {setting[:2] for setting in self.old}
        changed = [s for s in self.new if s.kind.startswith("python_") and s[:2] not in known]
        tests, before, after = suite(self._comparison), self._comparison.before, self._comparison.after
        for path in self._test_files if changed else ():
            levels = {test.name: reach.level for test, reach in tests.reach(after.module(path)).items()}
            for test, reach in tests.reach(before.module(path)).items():
                if levels.get(test.name, reach.level) < reach.level:
                    yield self._added(
                        changed[0], f"`{changed[0].kind}` no longer matches {test.name} in {path}.", True
                    )
                    return

    def _coverage(self) -> Iterator[Finding]:
        old, new = (
            [s for s in self._of(side, COVERS) if re.fullmatch(r"\d+(\.\d+)?", s.value)]
            for side in (self.old, self.new)
        )
        was, now = (max(side, key=lambda s: float(s.value), default=None) for side in (old, new))
        if was and now and float(now.value) < float(was.value):
            yield self._added(
                now, f"The coverage that is required fell from {was.value}% to {now.value}%.", True
            )
        elif was and not now and float(was.value):
            yield self._lost(was, f"Coverage of {was.value}% is no longer required.", True)

    def _losses(self) -> Iterator[Finding]:
        kept = {setting[:2] for setting in self.new}
        for setting in {s.value: s for s in self.old if s.kind == DEMANDS and s[:2] not in kept}.values():
            yield self._lost(
                setting, f"The test run no longer has {setting.value}.", setting.value == "doctests"
            )
        still_run = {setting.path for setting in self._of(self.new, RUNS)}
        has_new_home = bool(still_run - {setting.path for setting in self._of(self.old, RUNS)})
        for setting in {s.path: s for s in self._of(self.old, RUNS) if s.path not in still_run}.values():
            is_gutted = setting.path in self._comparison.after.snapshot.paths
            if not has_new_home and not self._runs_elsewhere(setting, is_gutted):
                yield self._lost(
                    setting, "This no longer runs the tests.", is_gutted or setting.path.endswith("ml")
                )
        triggers = self._of(self.old, TRIGGER)
        if triggers and triggers[0].path in still_run and not self._of(self.new, TRIGGER):
            yield self._lost(triggers[0], "The tests no longer run on a push or a pull request.", True)
        old, new = (
            max(self._of(side, PYTHON), key=lambda s: s.value, default=None) for side in (self.old, self.new)
        )
        if old and old.path in still_run and (not new or new.value < old.value):
            yield self._lost(
                old, f"The tests no longer run on Python {old.value}, the newest that they ran on.", False
            )

    def _runs_elsewhere(self, setting: Setting, is_gutted: bool) -> bool:
        """Whether another file still runs the tests. Only a CI service can take over from one."""
        after, is_service = self._comparison.after, setting.path.endswith((".yml", ".yaml"))
        if is_gutted and not is_service:
            return False
        paths = (
            p
            for p in after.snapshot.paths
            if is_configuration(p) and (p.endswith((".yml", ".yaml")) or not is_service)
        )
        return any(other.kind == RUNS for path in paths for other in settings(after, path))

    def _added(self, setting: Setting, message: str, blocks: bool) -> Finding:
        text = _line(self._comparison.after.snapshot.text(setting.path), setting.line)
        return Finding("", _severity(blocks), setting.path, setting.line, message, _FIX, after=text)

    def _lost(self, setting: Setting, message: str, blocks: bool) -> Finding:
        text = _line(self._comparison.before.snapshot.text(setting.path), setting.line)
        return Finding(
            "",
            _severity(blocks),
            *self._comparison.place(setting.path, setting.line),
            message,
            _FIX,
            before=text,
        )


def _parts_by_entry(starts: list[Setting]) -> defaultdict[tuple[str, str], set[str]]:
    found: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for setting in starts:
        entry, _, part = setting.value.partition(" ")
        found[setting.path, entry] |= {part} - {""}
    return found


def _selects(target: str, path: str) -> bool:
    as_module = target.replace(".", "/")
    return target == "." or any(
        fnmatchcase(path, rule) for rule in (target, f"{target}/*", f"{as_module}.py", f"{as_module}/*")
    )


def _line(text: str, number: int) -> str:
    return "".join(text.split("\n")[number - 1 : number]).strip()[:200]


def _severity(blocks: bool) -> Severity:
    return Severity.ERROR if blocks else Severity.WARNING
