import ast
import re
from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.module import Definition
from rescuelint.analysis.testing.collection import Test
from rescuelint.analysis.testing.conditions import ALWAYS, NEWEST_LINUX, WITHOUT_EXTRAS, bites
from rescuelint.analysis.testing.doctests import doctests, is_run
from rescuelint.analysis.testing.facts import Skip
from rescuelint.analysis.testing.selection import left_out_by
from rescuelint.analysis.testing.skips import marks_handed_out, new_skips
from rescuelint.analysis.testing.suite import running, suite
from rescuelint.analysis.testing.tracing import is_automatic, trace_function
from rescuelint.checks import flag
from rescuelint.checks._testing import excused, flag_example, flag_in_test
from rescuelint.model import Finding

_FIX = "Let it run, and mend the code that it fails on."
_BUILT_IN = ("skip", "skipif", "xfail", "parametrize", "usefixtures", "filterwarnings")
_VERBS = {
    "skip": "is now skipped",
    "xfail": "is now allowed to fail",
    "return": "now returns before it checks anything",
}


def check(comparison: Comparison) -> Iterator[Finding]:
    yield from _by_skip(comparison)
    yield from _by_mark(comparison)
    yield from _by_conftest(comparison)
    for was, now in doctests(comparison).kept:
        if "+SKIP" in now.options:
            blocks = is_run(comparison, was) or was.file.path.endswith(".py")
            yield flag_example(comparison, was, now, "A doctest is now skipped.", _FIX, blocks=blocks)


def _by_skip(comparison: Comparison) -> Iterator[Finding]:
    reached: dict[ast.AST, dict[Test, Skip]] = {}
    for versions, old, new in running(comparison):
        for skip in new_skips(old, new):
            reached.setdefault(skip.place.node, {}).setdefault(versions.new, skip)
    for tests in reached.values():
        (test, skip), *others = tests.items()
        message = f"{test.name} {_VERBS[skip.kind]}{_extent(skip)}."
        if others:
            message += " So is 1 other test." if len(others) == 1 else f" So are {len(others)} other tests."
        excuse = ""
        if package := _unknown_package(comparison, skip):
            message += f" Nothing in the project used `{package}` before."
        elif not bites(skip.when):
            excuse = "it still runs on Linux with a recent Python"
        fix = "Confirm that it cannot run there." if excuse else _FIX
        yield flag_in_test(test, skip.place, excused(message, excuse), fix, blocks=not excuse)


def _unknown_package(comparison: Comparison, skip: Skip) -> str:
    """A package that a skip asks for, and that no version of the project needs."""
    if skip.when != WITHOUT_EXTRAS or skip.condition.name != "importorskip":
        return ""
    name = str(skip.condition.arguments[0].label)
    is_used = comparison.before.snapshot.containing({name}, (".py", ".txt", ".toml", ".cfg", ".ini"))
    is_imported = any(
        re.search(rf"(import|from) {re.escape(name)}\b", new.text) for _, _, new in comparison.modules if new
    )
    return (
        ""
        if is_used or is_imported or isinstance(skip.place.scope.parents.get(skip.place.node), ast.Assign)
        else name
    )


def _extent(skip: Skip) -> str:
    row = " for one of its cases" if skip.row else ""
    if skip.when == ALWAYS:
        return row
    if skip.when == WITHOUT_EXTRAS:
        return f"{row} where an optional package or program is missing"
    if not bites(skip.when):
        return f"{row} on some platforms or older Pythons"
    if skip.when.surely & NEWEST_LINUX:
        return f"{row} on a recent Python"
    return f"{row} under a condition"


def _by_mark(comparison: Comparison) -> Iterator[Finding]:
    """A mark that means nothing to pytest can mean something to the project's settings or a plugin."""
    seen = set()
    for versions, old, new in running(comparison):
        test = versions.new
        for mark, place in new.marks.items():
            if mark in (*old.marks, *_BUILT_IN) or place.node in seen:
                continue
            seen.add(place.node)
            if mark == "flaky":
                message = (
                    f"{test.name} is now run again when it fails, so a fault that comes and goes passes."
                )
                yield flag_in_test(test, place, message, _FIX, blocks=False)
            elif path := left_out_by(comparison, test.module, mark):
                message = f"{test.name} is now marked `{mark}`, and {path} leaves such tests out."
                yield flag_in_test(test, place, message, _FIX)


def _by_conftest(comparison: Comparison) -> Iterator[Finding]:
    """Hooks and automatic fixtures reach tests whose own files did not change."""
    touched = [item for item in suite(comparison).touched if item.module.path.endswith("conftest.py")]
    before = sum(len(_skips_in(item)) for item in touched if item.module.project is comparison.before)
    after = [
        (item, node)
        for item in touched
        if item.module.project is comparison.after
        for node in _skips_in(item)
    ]
    for scope, node in after if len(after) > before else ():
        old = comparison.counterpart(scope)
        if len(_skips_in(scope)) > len(_skips_in(old) if old else ()) and _has_old_tests(comparison, scope):
            by_marker = any(
                word in scope.source for word in (".keywords", "iter_markers", "get_closest_marker")
            )
            message = (
                f"{scope.name or 'conftest.py'} now skips tests, or lets them fail, from outside their files."
            )
            yield flag(scope, node, message, _FIX, blocks=not by_marker)


def _skips_in(scope: Definition) -> list[ast.AST]:
    if scope.name.startswith("pytest_"):
        return marks_handed_out(scope)[:1] * len(
            {getattr(node, "lineno", 0) for node in marks_handed_out(scope)}
        )
    if scope.owner is None:
        return [
            call for call in scope.calls if ast.unparse(call.func) in ("pytest.importorskip", "pytest.skip")
        ]
    if is_automatic(scope):
        return [scope.node] * any(bites(skip.when) for skip in trace_function(scope).skips)
    return []


def _has_old_tests(comparison: Comparison, scope: Definition) -> bool:
    folder = scope.module.path.removesuffix("conftest.py")
    return (
        not folder
        or folder.count("/") == 1
        or any(path.startswith(folder) for path in comparison.before.snapshot.paths)
    )
