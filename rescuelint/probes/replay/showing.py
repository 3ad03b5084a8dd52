"""A difference as a person reads it: a sentence, both outcomes, and a test to paste."""

import ast
import re
from textwrap import indent

from rescuelint.probes.replay.differences import Aspect, Difference, ending
from rescuelint.probes.replay.records import Case, Outcome
from rescuelint.probes.replay.texts import MASK

_WIDTH = 70
_ITEMS = 100  # as many as the replayer takes from an iterator
_MODULES = ("itertools", "pathlib", "pytest", "re")


def sentence(difference: Difference, old: Outcome, new: Outcome) -> str:
    aspect, path = difference.aspect, difference.path
    if aspect is Aspect.HANGS:
        return f"{outcome(old)} before; now it does not end"
    if not path or aspect is Aspect.MESSAGE:
        return f"{outcome(old)} before; now it {outcome(new)}"
    subject = {"printed.out": "what it prints", "printed.err": "what it prints to stderr"}.get(path, path)
    if aspect is Aspect.MISSING:
        return f"{subject} was {_sketch(old, path)}; now it is missing"
    if aspect is Aspect.TYPE:
        was, now = (
            f"{_sketch(side, path)} ({name})" for side, name in ((old, difference.old), (new, difference.new))
        )
        return f"{subject} was {was}; now it is {now}"
    if path in old.facts and old.facts[path].view != "{}" and _sketch(old, path) != _sketch(new, path):
        return f"{subject} was {_sketch(old, path)}; now it is {_sketch(new, path)}"
    was, now = _around_first_change(difference.old, difference.new)
    return f"{_viewed(old, path) if subject == path else subject} was {was}; now it is {now}"


def outcome(run: Outcome) -> str:
    if not run.finished:
        return "does not end"
    if run.error:
        return f"raises {clip(ending(run), 2 * _WIDTH)}"
    return f"{'yields' if run.iterated else 'returns'} {_sketch(run, 'result')}"


def clip(text: str, width: int = _WIDTH) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def _around_first_change(old: str, new: str) -> tuple[str, str]:
    start = next((at for at, letter in enumerate(old) if letter != new[at : at + 1]), len(old)) - _WIDTH // 3
    if max(len(old), len(new)) <= _WIDTH or start <= 0:
        return clip(old), clip(new)
    return clip("..." + old[start:]), clip("..." + new[start:])


def _sketch(run: Outcome, path: str, depth: int = 3) -> str:
    """Something like a repr, put together from the facts."""
    fact = run.facts.get(path)
    if fact is None or fact.view == "{}":
        return clip(fact.text) if fact else "nothing"
    keys = [key for key, inner in run.facts.items() if inner.parent == path and key.startswith(path)][:12]
    parts = {key.removeprefix(path): _sketch(run, key, depth - 1) if depth else "..." for key in keys}
    items = {route[1:-1]: text for route, text in parts.items() if route.startswith("[")}
    if fact.view == "len({})" and (items or fact.text == "0"):
        brackets = "()" if "tuple" in (fact.type, *fact.also) else "[]"
        return clip(brackets[0] + ", ".join(items.values()) + brackets[1])
    if fact.view == "set({})":
        is_empty_dict = fact.text == "set()" and "dict" in (fact.type, *fact.also)
        pairs = ", ".join(f"{key}: {text}" for key, text in items.items())
        return clip(f"{{{pairs}}}" if items or is_empty_dict else fact.text)
    named = ", ".join(f"{route[1:]}={text}" for route, text in parts.items())
    name = fact.also[0] if fact.type in ("object", "iterator") and fact.also else fact.type
    return clip(f"{name}({named or fact.text or '...'})")


def _viewed(run: Outcome, path: str) -> str:
    return run.facts[path].view.replace("{}", path) if path in run.facts and run.facts[path].view else path


def pasted_test(case: Case, difference: Difference, old: Outcome) -> str:
    """A test that passes on what the original did, and fails on what the rescue does."""
    setup = re.sub(r"(?m)^(\s+)global ", r"\1nonlocal ", case.setup)
    imports = set(re.findall(r"(?m)^import [\w.]+$", setup))
    steps = [line for line in setup.splitlines() if line not in imports]
    call, check = _call(case, difference, old), _assertions(difference, old)
    if difference.path.startswith("printed."):
        call = ["capfd.readouterr()", *call, "printed = capfd.readouterr()"]
    body = "\n".join([*_isolation("\n".join([case.source, difference.path])), *steps, *call, *check])
    imports |= {f"import {name}" for name in _MODULES if re.search(rf"(?<![\w.'\"]){name}\.", body)}
    if old.error and old.error.spelled and old.error.spelled[0] not in ("builtins", "replayed"):
        imports.add(f"import {old.error.spelled[0]}")
    fixtures = [name for name in ("capfd", "monkeypatch", "tmp_path") if re.search(rf"\b{name}\b", body)]
    name = re.sub(r"\W+", "_", case.target.rpartition(":")[2].replace("__", "")).strip("_").lower()
    heading = f"def test_{name}_as_before({', '.join(fixtures)}):"
    return "\n".join([*sorted(imports), "", "", heading, indent(body, "    ")]).lstrip() + "\n"


def _isolation(source: str) -> list[str]:
    lines = {
        r"os\.makedirs|os\.path\.abspath|pathlib\.Path": "monkeypatch.chdir(tmp_path)",
        r"(?m)^os\.environ\[": "monkeypatch.setattr(os, 'environ', dict(os.environ))",
        r"(?m)^sys\.argv = ": "monkeypatch.setattr(sys, 'argv', [])",
    }
    return [line for pattern, line in lines.items() if re.search(pattern, source)]


def _call(case: Case, difference: Difference, old: Outcome) -> list[str]:
    is_about_iterating = (difference.path, difference.old) == ("result", "iterator")
    call = (
        f"list(itertools.islice({case.call}, {_ITEMS}))"
        if old.iterated and not is_about_iterating
        else case.call
    )
    if not old.error:
        return [f"result = {call}"]
    module, name = old.error.spelled if len(old.error.spelled) == 2 else ("builtins", "BaseException")
    error = name if module in ("builtins", "replayed") else f"{module}.{name}"
    caught = " as caught" if "caught" in difference.path else ""
    return [f"with pytest.raises({error}){caught}:", f"    {call}"]


def _assertions(difference: Difference, old: Outcome) -> list[str]:
    path = difference.path
    fact = old.facts.get(path or "result")
    if difference.aspect is Aspect.TYPE:
        if difference.old == "iterator":
            return [f"assert iter({path}) is {path}"]
        if difference.old == "object" or (fact and fact.private):
            return [f"assert type({path}).__name__ != {difference.new!r}"]
        return [f"assert type({path}).__name__ == {difference.old!r}"]
    if difference.aspect in (Aspect.VALUE, Aspect.MESSAGE):
        return [_equals(_viewed(old, path), difference.old)]
    if fact and fact.view and not old.error and difference.aspect is Aspect.MISSING:
        return [_equals(_viewed(old, path), fact.text)]
    return [f"{path}  # must exist"] if difference.aspect is Aspect.MISSING else []


def _equals(expression: str, literal: str) -> str:
    if literal == "float('nan')":
        return f"assert {expression} != {expression}"
    if literal in ("None", "True", "False"):
        return f"assert {expression} is {literal}"
    if MASK in literal and literal.startswith(("'", '"')):
        try:
            pattern = ".*".join(map(re.escape, str(ast.literal_eval(literal)).split(MASK)))
        except (ValueError, SyntaxError):
            return f"assert {expression}"
        return f"assert re.fullmatch({pattern!r}, {expression}, re.DOTALL)"
    return f"assert {expression} == {literal}"
