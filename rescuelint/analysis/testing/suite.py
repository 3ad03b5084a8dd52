"""Pairs the tests that a change can affect with their other versions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache, cached_property
from typing import NamedTuple

from rescuelint.analysis.comparison import Comparison, shared
from rescuelint.analysis.module import Definition, Module
from rescuelint.analysis.roles import Role
from rescuelint.analysis.testing.collection import Collector, Reach, Test, lineage
from rescuelint.analysis.testing.facts import Facts
from rescuelint.analysis.testing.terms import Term
from rescuelint.analysis.testing.tracing import GENERATE, SET_UP, TEAR_DOWN, is_automatic, trace

_WORD = re.compile(r"\w+")
_FILE_WIDE = re.compile(
    r"kip|xfail|expectedF|pytestmark|__test__|load_tests|^\s*(del|if) |(del|set)attr|globals", re.MULTILINE
)
_TRIMMED = re.compile(r"^\s*((?:del (?=\w+\[)|(?=\w+\.(?:remove|discard|pop)\())(\w+).*)", re.MULTILINE)
_MAX_USERS = 12  # unchanged files in which an edited helper is followed; a few show what it does
_MAX_CANDIDATES = 50
_FEW_NAMES = 20  # up to which looking for each is quicker than splitting a text into words


class Versions(NamedTuple):
    old: Test
    new: Test


class Loss(NamedTuple):
    old: Test
    remains: Test | None = None  # it is still there, and no longer run
    obstacle: str = ""


class Suite:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self._collectors = {
            side: Collector(side, is_fragment=comparison.change.hunks_only)
            for side in (comparison.before, comparison.after)
        }
        self.facts = cache(trace)
        self._is_class_affected = cache(self._affects_class)
        self.kept: list[Versions] = []
        self.lost: list[Loss] = []
        self.added: list[Test] = []
        self._pair()

    def reach(self, module: Module | None) -> dict[Test, Reach]:
        return self._collectors[module.project].tests(module) if module else {}

    def tests(self, module: Module | None) -> list[Test]:
        return [test for test, reach in self.reach(module).items() if reach.level]

    @cached_property
    def modules(self) -> list[tuple[Module | None, Module | None]]:
        """The changed files of tests."""
        pairs = ((pair.old, pair.new) for pair in self.comparison.modules)
        return [pair for pair in pairs if any(module and module.role is Role.TEST for module in pair)]

    @cached_property
    def touched(self) -> set[Definition]:
        modules = {module for pair in self.modules for module in pair}
        sides = (side for pair in self.comparison.touched for side in (pair.old, pair.new))
        return {side for side in sides if side and side.module in modules}

    @cached_property
    def _users(self) -> list[tuple[Module | None, Module | None]]:
        """The unchanged files that use a changed helper, fixture, base class or table."""
        comparison, words = self.comparison, set()
        for definition in self.touched:
            module = definition.module
            owner = definition.enclosing_class
            if module.project is comparison.after and (
                not (owner and comparison.counterpart(owner)) or definition.name.startswith("test")
            ):
                continue  # what is new bears on other files only as a member that they inherit
            if owner and re.search("Base|Mixin|Case$|Common", owner.name):
                words.add(owner.name)
            elif not self.tests(module):
                words |= (
                    {definition.qualname.partition(".")[0]}
                    if definition.owner
                    else self._changed_names(module)
                )
        if not words:
            return []
        changed, snapshot = {file.path for file in comparison.change.files}, comparison.after.snapshot
        paths = (p for p in sorted(snapshot.paths) if p.endswith(".py") and p not in changed)
        others = [path for path in paths if comparison.role(path) is Role.TEST]
        users: list[str] = []
        while words and len(users) < _MAX_USERS:  # a helper that uses a changed helper has changed too
            pattern = re.compile(rf"\b({'|'.join(words)})\b")
            found = [path for path in others if path not in users and pattern.search(snapshot.text(path))]
            users += found
            helpers = (comparison.after.module(path) for path in found[:_MAX_USERS])
            members = (
                item for module in helpers if module and not self.tests(module) for item in module.top.members
            )
            words = {member.name for member in members if pattern.search(member.source)}
        return [
            (comparison.before.module(path), comparison.after.module(path)) for path in users[:_MAX_USERS]
        ]

    def _changed_names(self, module: Module) -> set[str]:
        """The names at a file's top level whose statements have a changed line."""
        is_old = module.project is self.comparison.before
        file = next(pair.file for pair in self.comparison.modules if module in (pair.old, pair.new))
        other = self.comparison.counterpart(module.top)
        trimmed = set(_TRIMMED.findall(module.top.source)) ^ set(
            _TRIMMED.findall(other.source if other else "")
        )
        return {name for _, name in trimmed} | {
            name
            for name, bindings in module.top.bindings.items()
            if name not in module.top.by_name and name != "*"
            if not other
            or [_text(module, b.node) for b in bindings]
            != [_text(other.module, b.node) for b in other.bindings.get(name, ())]
            if is_old or file.old_path
        }

    @cached_property
    def _stale(self) -> set[str]:
        """The names whose meaning may have changed: edited helpers, and the helpers that use them."""
        stale = {definition.name for definition in self.touched if definition.owner}
        for definition in self.touched:
            stale |= set(definition.bindings) - set(definition.by_name) if definition.is_class else set()
            stale |= set() if definition.owner else self._changed_names(definition.module)
        helpers = {
            definition: set(_WORD.findall(definition.source))
            for _, module in (*self.modules, *self._users)
            for definition in (module.definitions if module else ())
            if definition.function and not definition.name.startswith("test")
        }
        while more := {helper.name for helper, words in helpers.items() if words & stale} - stale:
            stale |= more
        return stale

    @cached_property
    def _upset(self) -> set[Definition]:
        """The files and classes in which something changed that bears on every test."""
        upset = set()
        for definition in self.touched:
            if definition.owner is None:
                other = self.comparison.counterpart(definition)
                if (
                    _FILE_WIDE.search(definition.source)
                    or not other
                    or other.module.path != definition.module.path
                ):
                    upset |= {definition, other or definition}
            elif definition.is_class:
                upset.add(definition)
        for pair in (*self.modules, *self._users):
            for definition in (item for module in pair if module for item in module.definitions):
                is_ambient = definition.name in (*SET_UP, *TEAR_DOWN, GENERATE) or is_automatic(definition)
                if is_ambient and definition.name in self._stale and definition.owner:
                    upset.add(definition.owner)
        return upset

    def _is_affected(self, test: Test) -> bool:
        function = test.function
        return (
            function in self.touched
            or test.module.top in self._upset
            or self._is_class_affected(test.owner)
            or self._reads_stale_name(function)
        )

    def _affects_class(self, owner: Definition | None) -> bool:
        return any(base in self._upset or self._reads_stale_name(base) for base in lineage(owner))

    def _reads_stale_name(self, definition: Definition) -> bool:
        source = definition.source
        is_possible = len(self._stale) > _FEW_NAMES or any(name in source for name in self._stale)
        return is_possible and not self._stale.isdisjoint(_WORD.findall(source))

    def _pair(self) -> None:
        if not self.modules:
            return
        modules = (*self.modules, *self._users)
        olds = [test for old, _ in modules if old and old.role is Role.TEST for test in self.tests(old)]
        taken: set[Test] = set()
        for old in olds:
            new = self._successor(old)
            reach = self.reach(new.module).get(new) if new else None
            if not (new and reach):
                self.lost.append(Loss(old))
            elif reach.level < self.reach(old.module)[old].level and not self._is_imported(new, reach):
                taken.add(new)
                self.lost.append(Loss(old, new, reach.obstacle))
            else:
                taken.add(new)
                self.kept += [Versions(old, new)] if self._is_affected(old) or self._is_affected(new) else []
        self.added = [test for _, new in self.modules for test in self.tests(new) if test not in taken]
        self._pair_rewritten()

    def _is_imported(self, test: Test, reach: Reach) -> bool:
        """Whether only its file hides it, and a file of tests imports it from there."""
        after, holder = self.comparison.after, test.owner or test.function
        file = self._collectors[after].file
        return reach == file(test.module.path) and any(
            file(module.path).level and after.within(module.top, [holder.name]).definition is holder
            for _, module in self.modules
            if module and module is not test.module
        )

    def _successor(self, old: Test) -> Test | None:
        counterpart = self.comparison.counterpart
        owner = counterpart(old.owner) if old.owner else None
        function = counterpart(old.function)
        if owner and (heir := owner.module.project.within(owner, [old.function.name]).definition):
            function = heir if heir.function else function
        if not (function and function.owner):
            return None
        if len(function.owner.bindings[function.name]) > 1:  # of several with one name, the most alike
            twins = [twin for twin in reversed(function.owner.members) if twin.name == function.name]
            function = max(
                twins, key=lambda twin: SequenceMatcher(None, twin.source, old.function.source).quick_ratio()
            )
        if owner and Test(function, owner) in self.reach(owner.module):
            return Test(function, owner)
        return Test(function, function.enclosing_class) if old.function.enclosing_class is old.owner else None

    def _pair_rewritten(self) -> None:
        """A test that was rewritten past recognition still checks the same things."""
        if not (self.lost and self.added):
            return
        holders = defaultdict(list)
        for test in self.added:
            for mark in _landmarks(self.facts(test)):
                holders[mark].append(test)
        still_lost = []
        for loss in self.lost:
            marks = _landmarks(self.facts(loss.old))
            shared_marks: dict[Test, int] = defaultdict(int)
            for mark in marks:
                for test in holders[mark][:_MAX_CANDIDATES]:
                    shared_marks[test] += 1
            best = max(shared_marks, key=shared_marks.__getitem__, default=None)
            if best and shared_marks[best] >= (0.9 if loss.remains else 0.6) * len(marks):
                self.kept.append(Versions(loss.old, best))
            else:
                still_lost.append(loss)
        self.lost = still_lost


def _landmarks(facts: Facts) -> set[Term]:
    return {term for term in facts.terms.walk() if term.head in ("constant", "call", "method")}


def _text(module: Module, node: object) -> list[str]:
    return module.lines[getattr(node, "lineno", 1) - 1 : getattr(node, "end_lineno", 1)]


@shared
def suite_of(comparison: Comparison) -> Suite:
    return Suite(comparison)


def running(comparison: Comparison) -> Iterator[tuple[Versions, Facts, Facts]]:
    """Both versions of each affected test that used to run, with their facts."""
    tests = suite_of(comparison)
    for versions in tests.kept:
        if not (old := tests.facts(versions.old)).never_runs:
            yield versions, old, tests.facts(versions.new)
