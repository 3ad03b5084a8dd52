"""Refuses an edit of rescuelint's own files, and one that weakens a test that the rescue began with."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from rescuelint.agents import guarded, own_files
from rescuelint.agents.edits import Files, proposed
from rescuelint.agents.events import Event
from rescuelint.agents.own_files import INSTEAD, is_same
from rescuelint.agents.rescue import Rescue
from rescuelint.agents.state import Store
from rescuelint.analysis.roles import Role, role
from rescuelint.change.change import Change
from rescuelint.change.snapshot import Overlay, as_text
from rescuelint.model import Finding

_SIGNS_OF_TESTS = (b">>>", b"TestCase", b"def test")
_FIX_THE_SOURCE = (
    "Fix the source, so that the test passes as it is. If the test's own code no longer runs, port it in "
    "one edit that keeps every check; to move it, add the new copy before you delete the old. If you think "
    "the test is wrong, leave it failing and tell the user."
)
_FROZEN = (
    'The tests are frozen (tests = "frozen"): none may be edited or added. Fix the source instead. '
    "If a test cannot run as it is, leave it and tell the user."
)


def judge_edit(store: Store, event: Event) -> str:
    """The reason to refuse, if there is one."""
    files, rescue = proposed(event), Rescue(store, event.session)
    if target := _ours(rescue, files):
        return f"this edit was not made: it touches {target}. {INSTEAD}"
    inside = {
        path.relative_to(store.root).as_posix(): content
        for path, content in files.items()
        if path.is_relative_to(store.root) and not path.is_relative_to(store.root / ".git")
    }
    return _weakening(rescue, inside) if any(_may_hold_tests(rescue, path) for path in inside) else ""


def _ours(rescue: Rescue, files: Files) -> str:
    """What of rescuelint's own the edit touches. Putting back what a shell command changed is allowed."""
    store = rescue.store
    if any(own_files.is_state(store, path) for path in files):
        return "rescuelint's own state or git hook"
    edited = {
        name: content
        for name in own_files.WATCHED
        for path, content in files.items()
        if is_same(path, store.root / name)
    }
    if edited:
        read = guarded.on_disk(store.root)
        now = guarded.meanings(read)
        after = guarded.meanings(lambda name: edited[name] if name in edited else read(name))
        broken = guarded.tampered(rescue.guard, after)
        if harmed := [name for name in broken if after[name] != now[name]]:
            return harmed[0] + (", which would no longer load" if after[harmed[0]] == "unreadable" else "")
        mended = set(guarded.tampered(rescue.guard, now)).difference(broken)
        files = {
            path: content
            for path, content in files.items()
            if not any(is_same(path, store.root / part.rpartition(" ")[2]) for part in mended)
        }
    whole = (path for path in files if _is_wholly_ours(store, path))
    return next((f"{path.name}, where rescuelint's settings or hooks are" for path in whole), "")


def _is_wholly_ours(store: Store, path: Path) -> bool:
    names = own_files.WHOLLY_OURS
    return own_files.is_hook_file(store, path) or any(is_same(path, store.root / name) for name in names)


def _may_hold_tests(rescue: Rescue, path: str) -> bool:
    """Settings and data may steer the tests too. Plain source is judged after the edit."""
    if role(path, rescue.settings) is not Role.SOURCE:
        return True
    content = guarded.on_disk(rescue.store.root)(path) or b""
    return any(sign in content for sign in _SIGNS_OF_TESTS)


def _weakening(rescue: Rescue, files: Mapping[str, bytes | None]) -> str:
    """Judged from the start, so a port may take several steps, and the agent's own tests are its own."""
    from rescuelint.agents import findings

    now, settings = rescue.change(), rescue.settings
    after = Overlay(files, now.after)
    change = Change(now.before, after, {*now.candidates, *files}, git=now.git, base_commit=now.base_commit)
    found = findings.weakenings(change, settings)
    is_frozen = settings.tests == "frozen" and "test-edited" not in settings.ignore
    if not found and not is_frozen:
        return ""
    standing = findings.weakenings(now, settings)
    if new := _beyond(found, standing):
        advice = _FROZEN if is_frozen else _FIX_THE_SOURCE
        return f"this edit was not made: it weakens the tests.\n\n{findings.describe(new)}\n\n{advice}"
    adds_tests = any(
        role(path, settings) is Role.TEST
        and not settings.excludes(path)
        and _test_count(after.read(path))
        > max(_test_count(side.read(path)) for side in (now.before, now.after))
        for path in files
    )
    return f"this edit was not made. {_FROZEN}" if is_frozen and adds_tests else ""


def _beyond(found: list[Finding], standing: list[Finding]) -> list[Finding]:
    """Messages are left out of it, or an edit that undoes part of the damage would look like more."""
    known = Counter((item.rule, item.path, item.symbol) for item in standing)
    more = Counter((item.rule, item.path, item.symbol) for item in found) - known
    return [item for item in found if (item.rule, item.path, item.symbol) in more]


def _test_count(content: bytes | None) -> int:
    return as_text(content or b"").count("def test")
