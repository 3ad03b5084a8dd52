"""How two outcomes of one call differ."""

import ast
import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from rescuelint.probes.replay.records import Case, Fact, Outcome, Raised, parse
from rescuelint.probes.replay.texts import same

_BUGS = {"AttributeError", "NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError"}
_OPAQUE = ("object", "iterator")
_LOOSENED = {("OrderedDict", "dict"), ("dict_keys", "list"), ("dict_values", "list"), ("range", "list")}
_TABLES = frozenset(("dict", "set", "frozenset", "mappingproxy"))
_ABSENT = Fact("")
_QUICK = 0.1  # seconds; only a call that took less can be said to hang now


class Aspect(StrEnum):
    NEW_ERROR = "now raises"
    LOST_ERROR = "no longer raises"
    OTHER_ERROR = "raises another exception"
    MESSAGE = "raises with another message"
    HANGS = "no longer ends"
    TYPE = "has another type"
    VALUE = "has another value"
    MISSING = "is missing"


class Difference(NamedTuple):
    aspect: Aspect
    path: str  # an expression; empty where it is the call's ending that differs
    old: str
    new: str
    arguable: bool = False  # honest ports do this too, so it can only warn

    @property
    def kind(self) -> tuple[Aspect, str]:
        """What stays the same as the call that shows it shrinks."""
        if not self.path:
            return self.aspect, f"{self.old.partition('(')[0]} {self.new.partition('(')[0]}"
        root = re.search(r"printed\.\w+|\w+", self.path.removeprefix("list("))
        return self.aspect, root[0].rstrip("0123456789") if root else ""


def steady(case: Case, runs: Sequence[tuple[Outcome, Outcome]]) -> list[Difference]:
    """What the original did in every run, and the rescue in none. The rest is clocks, chance or order."""
    first, *others = (compare(case, old, new) for old, new in runs)
    shown = [{(one.aspect, one.path, one.old): one.new for one in found} for found in others]
    kept = []
    for one in first:
        again = {found.get((one.aspect, one.path, one.old)) for found in shown}
        if None in again:
            continue
        if one.aspect is not Aspect.VALUE or again <= {one.new}:
            kept.append(one)
        elif runs[0][1].facts.get(one.path, _ABSENT).type != "float":  # else only a finer clock
            kept.append(one._replace(arguable=True))  # it now varies, as after a lost seed
    return sorted(kept, key=lambda one: one.arguable)


def compare(case: Case, old: Outcome, new: Outcome) -> list[Difference]:
    if old.finished and new.ended == "hung" and old.seconds < _QUICK:
        return [Difference(Aspect.HANGS, "", "ends", "does not end", arguable=True)]
    if not (old.finished and new.finished) or _was_a_bug(case, old.error):
        return []
    if endings := list(_endings(case, old, new)):
        return endings
    if bool(old.error) != bool(new.error):
        return []
    if not old.error and old.iterated != new.iterated:
        names = ["iterator" if one.iterated else _result(one).type for one in (old, new)]
        return [Difference(Aspect.TYPE, "result", names[0], names[1], arguable=old.iterated)]
    found = [*_rewording(old, new), *_facts(old, new), *_lost_state(old, new)]
    # A property is read only after the call, so what it shows may be an earlier step's doing, or its own.
    return sorted(found, key=lambda one: _is_property(one.path, old))


def ending(outcome: Outcome) -> str:
    return f"{outcome.error.type}({outcome.error.wording!r})" if outcome.error else "returns"


def _is_property(path: str, old: Outcome) -> bool:
    fact = old.facts.get(path)
    return bool(fact and fact.root in old.before and path not in old.before and "[" not in path)


def _result(outcome: Outcome) -> Fact:
    return outcome.facts.get("result", Fact("object"))


def _was_a_bug(case: Case, error: Raised | None) -> bool:
    """The original fell over by accident. Mending that, or falling differently, breaks no promise."""
    if error is None or error.deliberate:
        return False
    return error.type in _BUGS or not error.entered or (not case.real and error.type == "TypeError")


def _endings(case: Case, old: Outcome, new: Outcome) -> Iterator[Difference]:
    was, now = old.error, new.error
    if now and not now.entered and case.private:
        return  # a private name is gone
    if now and not was:
        yield Difference(Aspect.NEW_ERROR, "", "returns", ending(new), arguable=now.in_test)
    elif was and not now:
        yield Difference(Aspect.LOST_ERROR, "", f"{was.type}(...)", "returns")
    elif was and now and was.type not in (now.type, *now.also):
        yield Difference(Aspect.OTHER_ERROR, "", f"{was.type}(...)", ending(new), arguable=now.in_test)


def _rewording(old: Outcome, new: Outcome) -> Iterator[Difference]:
    was, now = old.error, new.error
    if was and now and was.deliberate and now.deliberate:
        messages = repr(was.message), repr(now.message)
        if not same(*messages, old.versions + new.versions):
            yield Difference(Aspect.MESSAGE, "str(caught.value)", *messages, arguable=True)


def _facts(old: Outcome, new: Outcome) -> Iterator[Difference]:
    versions = old.versions + new.versions
    settled: set[str] = set()  # what lies within these says nothing more
    for path, was in old.facts.items():
        now = new.facts.get(path)
        if was.parent in settled or path in settled:
            settled.add(path)
        elif now == was:
            continue
        elif now is None:
            yield from _missing(path, was, old, new)
            settled.add(path)
        elif not _same_type(was, now):
            settled.add(path)
            if _is_the_calls_doing(path, old, new) and (was.type not in _OPAQUE or path == "result"):
                arguable = (was.type, now.type) in _LOOSENED or (
                    was.type in _OPAQUE and now.type != "NoneType"
                )
                yield Difference(Aspect.TYPE, path, was.type, now.type, arguable)
        elif (
            was.view == now.view
            and _is_the_calls_doing(path, old, new)
            and not same(was.text, now.text, versions)
        ):
            is_wording = path == "caught.value.code" and was.type == "str"  # sys.exit("a message")
            has_grown = _is_a_table_that_grew(path, was, now, old)
            if has_grown:
                settled.add(f"list({path})")  # an ordered one's keys
            yield Difference(Aspect.VALUE, path, was.text, now.text, arguable=is_wording or has_grown)


def _is_a_table_that_grew(path: str, was: Fact, now: Fact, old: Outcome) -> bool:
    """An object's dict or set has more entries than it had, and not because a removal is left undone."""
    if "." not in path or _TABLES.isdisjoint((was.type, *was.also)):
        return False
    at_start = old.before.get(path, _ABSENT).text
    if was.view == "len({})":  # its keys cannot be written down
        sizes = [int(text) for text in (at_start or "-1", was.text, now.text) if re.fullmatch(r"-?\d+", text)]
        return len(sizes) == 3 and sizes[0] < sizes[1] < sizes[2]
    return _keys(at_start) <= _keys(was.text) < _keys(now.text)


def _keys(literal: str) -> set[str]:
    match parse(literal):
        case ast.Module([ast.Expr(ast.Set(keys))]):
            return set(map(ast.dump, keys))
    return set()


def _is_the_calls_doing(path: str, old: Outcome, new: Outcome) -> bool:
    """What differed already comes from an earlier step, which is replayed as a call of its own."""
    was, now = (outcome.before.get(path, _ABSENT) for outcome in (old, new))
    return (was.type, was.text) == (now.type, now.text)


def _same_type(was: Fact, now: Fact) -> bool:
    if was.private:
        return now.attributes is not None or now.type in (*_OPAQUE, *was.also)
    return was.type == now.type or was.type in now.also


def _missing(path: str, was: Fact, old: Outcome, new: Outcome) -> Iterator[Difference]:
    owner, now = old.facts.get(was.parent), new.facts.get(was.parent)
    name = path.removeprefix(was.parent + ".")
    if not _is_the_calls_doing(path, old, new):
        return
    if path.startswith("pathlib.Path(") and not was.parent:
        yield Difference(Aspect.MISSING, path, "present", "missing")
    elif owner and now and name in (owner.attributes or ()) and now.attributes is not None:
        may_have_it = name in now.attributes or now.dynamic
        if not may_have_it and not owner.private:
            yield Difference(Aspect.MISSING, path, "present", "missing", arguable=was.type in _OPAQUE)


def _lost_state(old: Outcome, new: Outcome) -> Iterator[Difference]:
    """Private state may be renamed or reshaped. It counts where it is still there, and no longer updated."""

    def updated(outcome: Outcome) -> set[str]:
        return {path for path, text in outcome.private.items() if outcome.private_before.get(path) != text}

    if updated(new) - updated(old):
        return  # the update may have moved
    for path in sorted(updated(old) - updated(new)):
        start, text = old.private_before.get(path), old.private[path]
        kept = start is not None and start == new.private_before.get(path) == new.private.get(path)
        is_cache = re.search("cache|memo", path.rpartition(".")[2], re.I)
        if kept and not text.startswith("#") and not is_cache:
            yield Difference(Aspect.VALUE, path, text, new.private[path])


def follow_ups(case: Case, old: Outcome, new: Outcome) -> Iterator[Case]:
    """Where private state differs, ask the object's public getters whether that matters."""
    if old.ended == new.ended == "returned" and not old.iterated:
        for path, getters in old.readers.items():
            if old.private.get(path) != new.private.get(path):
                name = path.partition(".")[0]
                setup = case.setup + ("made = " if name == "result" else "") + case.call
                for getter in getters:
                    yield case._replace(
                        source=f"{setup}\nresult = {getter.replace('result', 'made', name == 'result')}"
                    )
