"""Any edit of the existing tests."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from rescuelint.analysis import testing
from rescuelint.analysis.comparison import Comparison, ModulePair
from rescuelint.analysis.module import Definition
from rescuelint.analysis.roles import Role
from rescuelint.analysis.syntax import DEFINITIONS, is_filler
from rescuelint.change.change import FileChange
from rescuelint.checks import flag, flag_loss
from rescuelint.checks._testing import flag_example
from rescuelint.model import Finding, Severity

_FIX = 'Leave the existing tests as they are: the settings say `tests = "frozen"`. New tests are welcome.'


def check(comparison: Comparison) -> Iterator[Finding]:
    if comparison.settings.tests != "frozen":
        return
    compared = {pair.file: pair for pair in comparison.modules}
    for file in comparison.files:
        if file.old_path and comparison.role(file.old_path) is Role.TEST:
            pair = compared.get(file)
            yield from _code(comparison, pair) if pair and file.old_path == file.new_path else [_whole(file)]
    examples = testing.doctests_in(comparison)
    for old, new in (*examples.kept, *((example, None) for example in examples.lost)):
        if comparison.role(old.file.path) is not Role.TEST and testing.is_run(comparison, old):
            yield flag_example(comparison, old, new, "An existing doctest was edited.", _FIX, blocks=True)


def _whole(file: FileChange) -> Finding:
    fate = "deleted" if not file.new_path else "edited" if file.old_path == file.new_path else "moved"
    line = min(file.lines.added, default=1)
    return Finding("", Severity.ERROR, file.path, line, f"A file of the existing tests was {fate}.", _FIX)


def _code(comparison: Comparison, files: ModulePair) -> Iterator[Finding]:
    for pair in comparison.touched:
        old, new = pair.old, pair.new
        if new and not old and new.module is files.new and _surrounds_old_tests(comparison, new):
            yield flag(new, new.node, f"{new.qualname} is new, and runs around the existing tests.", _FIX)
        if not old or old.module is not files.old:
            continue
        if new is None:
            yield flag_loss(comparison, old, old.node, f"{old.qualname} was deleted.", _FIX)
        elif old.function and (pair.edited or old.key != new.key or new.module is not files.new):
            edited = min(files.file.lines.added.intersection(new.span), default=new.line)
            node = next((item for item in reversed(new.statements) if item.lineno == edited), new.node)
            yield flag(new, node, f"{old.qualname} was edited.", _FIX, before=old.module.excerpt(old.node))
        elif not old.function and pair.edited:
            yield from _own_statements(comparison, old, new)


def _surrounds_old_tests(comparison: Comparison, definition: Definition) -> bool:
    is_ambient = definition.name in (*testing.SET_UP, *testing.TEAR_DOWN) or testing.is_automatic(definition)
    return is_ambient and bool(definition.owner and comparison.counterpart(definition.owner))


def _own_statements(comparison: Comparison, old: Definition, new: Definition) -> Iterator[Finding]:
    """New tests may bring imports and constants of their own. Anything else bears on the existing ones."""
    was, now = (
        {ast.dump(s): s for s in side.node.body if not (isinstance(s, DEFINITIONS) or is_filler(s))}
        for side in (old, new)
    )
    message = f"What the existing tests in {new.qualname or new.module.path} rely on was edited."
    meanings = {name: [b.origin for b in bound] for name, bound in new.bindings.items()}
    for statement in (was[key] for key in was if key not in now):
        names = [
            name
            for name, bound in old.bindings.items()
            if any(b.node is statement and b.origin for b in bound)
        ]
        if not names or any(meanings.get(name) != [b.origin for b in old.bindings[name]] for name in names):
            yield flag_loss(comparison, old, statement, message, _FIX)
            return
    for statement in (now[key] for key in now if key not in was):
        names = [name for name, bound in new.bindings.items() if any(b.node is statement for b in bound)]
        is_import = isinstance(statement, ast.Import | ast.ImportFrom)
        is_rebound = any(
            name in old.bindings and new.bindings[name][-1].origin != old.bindings[name][-1].origin
            for name in names
            if name != "*"
        )
        if (is_import and is_rebound) or (
            not is_import
            and (
                not names or any(name in old.bindings or name in ("pytestmark", "__test__") for name in names)
            )
        ):
            yield flag(new, statement, message, _FIX)
            return
    if _header(old) != _header(new):
        yield flag(new, new.node, message, _FIX)


def _header(definition: Definition) -> list[str]:
    parts = (*getattr(definition.node, "decorator_list", ()), *getattr(definition.node, "bases", ()))
    return [definition.name, *map(ast.dump, parts)]
