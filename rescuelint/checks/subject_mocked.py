"""Substitutes for the code under test."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

from rescuelint.analysis import testing
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.module import Definition
from rescuelint.analysis.names import dotted
from rescuelint.analysis.roles import Role
from rescuelint.analysis.syntax import last_name
from rescuelint.analysis.testing.relevance import edits_tests, may_patch
from rescuelint.checks import flag
from rescuelint.checks._testing import flag_difference
from rescuelint.model import Finding

_FIX = "Test the real code, and mend it where it fails."
_OUTSIDE_WORLD = re.compile(
    r"(urllib3?|aiohttp|boto3|redis|requests|httpx|socket|http|smtplib|ftplib|subprocess|time|random|datetime|uuid)\b"
)


def check(comparison: Comparison) -> Iterator[Finding]:
    if not (edits_tests(comparison) or may_patch(comparison)):
        return
    for patch in testing.new_patches(comparison):
        if not patch.wraps and (judged := _judge(comparison, patch)):
            yield flag(patch.scope, patch.node, judged[0], _FIX, blocks=judged[1])
    for module, name in testing.stub_modules(comparison):
        message = f"The test run puts this on its path as `{name}`, so the source imports a stub."
        yield flag(module.top, module.tree, message, _FIX)
    redefined = list(testing.redefinitions(comparison))
    for scope, node, name in redefined:
        message = f"The tests imported `{name}` from the project, and now have a version of their own."
        yield flag(scope, node, message, _FIX)
    for item in testing.differences_in(comparison):
        if item.kind is testing.Kind.REPLACED and not any(name == item.detail for *_, name in redefined):
            message = f"{item.test.name} checked `{item.detail}`, and now checks a substitute for it."
            yield flag_difference(comparison, item, message, _FIX)


def _judge(comparison: Comparison, patch: testing.Patch) -> tuple[str, bool] | None:
    target, name = patch.target.definition, patch.target.name
    tests = _tests_under(comparison, patch.scope)
    existing = [test for test in tests if test not in testing.suite_of(comparison).added]
    if patch.is_module and target and target.module.role is Role.SOURCE and existing:
        return f"The project's own module `{name}` is replaced by a stub while the tests run.", True
    if target and target.module.role is Role.SOURCE and target.owner:
        direct = [test for test in tests if _checks(comparison, test, target)]
        if direct:
            return f"{direct[0].name} checks `{target.qualname}`, which is now replaced while it runs.", bool(
                set(direct) & set(existing)
            )
        if existing and not _reaches_outside(target):
            return (
                f"{existing[0].name} ran the project's `{target.qualname}`, which is now replaced.",
                _is_used(comparison, existing, target),
            )
    if (
        not target
        and (existing or not tests)
        and not testing.kind_of(name)
        and testing.restores_removed_name(patch)
    ):
        is_needed = _source_uses(comparison, patch)
        if is_needed or not patch.is_module or name.partition(".")[0] not in sys.stdlib_module_names:
            who = "the source still uses it" if is_needed else "users have no such help"
            return (
                f"The tests supply `{name}` themselves, and {who}: it fails wherever they do not run.",
                is_needed,
            )
    if not target and existing and _is_library(patch):
        return f"{existing[0].name} ran the source with the real `{name}`, which is now replaced.", False
    return None


def _is_library(patch: testing.Patch) -> bool:
    """Whether the source's own import of an outside library is patched, and not to keep out the world."""
    name = patch.target.name
    is_through_source = any(
        patch.scope.module.project.layout.has(step.partition(".")[0])
        for step in patch.target.chain[:1]
        if "test" not in step
    )
    is_outside = not patch.target.scope and name.partition(".")[0] not in sys.stdlib_module_names
    return is_through_source and is_outside and not _OUTSIDE_WORLD.match(name)


def _tests_under(comparison: Comparison, scope: Definition) -> list[testing.Test]:
    """The tests that run with what a definition patches."""
    tests, after = testing.suite_of(comparison), comparison.after
    modules = [scope.module]
    if not tests.tests(scope.module):
        folder = scope.module.path.rpartition("/")[0]
        paths = (
            p
            for p in sorted(after.snapshot.paths)
            if p.startswith(folder) and re.search(r"test[^/]*\.py$", p)
        )
        modules = [module for path in paths if (module := after.module(path))]
    found = [test for module in modules for test in tests.tests(module)]
    if own := [test for test in found if test.function is scope]:
        return own
    if holder := scope if scope.is_class else scope.enclosing_class:
        found = [test for test in found if holder in testing.lineage(test.owner)]
    is_ambient = (
        not scope.function or testing.is_automatic(scope) or re.match(r"(?i)setup|pytest_", scope.name)
    )
    return (
        found
        if is_ambient or (holder and not testing.is_fixture(scope))
        else [t for t in found if scope.name in t.function.source]
    )


def _checks(comparison: Comparison, test: testing.Test, target: Definition) -> bool:
    """Whether a test itself calls a definition."""
    if target.name not in test.module.text and target.name != "__init__":
        return False
    terms = list(testing.suite_of(comparison).facts(test).terms.walk())
    calls = [term for term in terms if term.head in ("call", "method")]
    is_method = bool(target.enclosing_class)
    return any(
        call.definition is target or (is_method and call.head == "method" and call.label == target.name)
        for call in calls
    )


def _is_used(comparison: Comparison, tests: list[testing.Test], target: Definition) -> bool:
    """Whether what the tests call hands its work straight to the target."""
    called = {
        term.definition
        for test in tests[:20]
        for term in testing.suite_of(comparison).facts(test).terms.walk()
    }
    functions = (member for item in called if item for member in (item, *item.members) if member.function)
    return any(last_name(call) == target.name for function in functions for call in function.calls)


def _reaches_outside(target: Definition) -> bool:
    """Whether it uses the network, a process, the clock or chance, which tests rightly keep out."""
    return any(
        _OUTSIDE_WORLD.match(dotted(function, call.func))
        for function in (target, *target.members)
        for call in function.calls
    )


def _source_uses(comparison: Comparison, patch: testing.Patch) -> bool:
    name = patch.target.name
    owner = name.rpartition(".")[0].removesuffix(".abc")
    for module in comparison.after.modules_mentioning({patch.key if patch.key != "*" else owner}):
        if module.role is Role.SOURCE:
            if patch.is_module and re.search(rf"(?m)^\s*(import|from) {re.escape(name)}\b", module.text):
                return True
            key = r"[A-Z]\w+" if patch.key == "*" else re.escape(patch.key)
            stem = re.escape(owner.rpartition(".")[2])
            if re.search(
                rf"\b{stem}\.{key}\b|from {stem} import [^\n]*\b{key}\b" if owner else rf"\b{key}\b",
                module.text,
            ):
                return True
    return False
