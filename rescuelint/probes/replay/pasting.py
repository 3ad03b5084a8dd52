"""Writes a pytest test that passes on what the original did, and fails on what the rescue does."""

import ast
import re
from textwrap import indent

from rescuelint.probes.replay.differences import Aspect, Difference
from rescuelint.probes.replay.records import Case, Outcome, parse
from rescuelint.probes.replay.search import Tried
from rescuelint.probes.replay.showing import viewed
from rescuelint.probes.replay.texts import MASK

_ITEMS = 100  # as many as the replayer takes from an iterator
_MODULES = ("itertools", "pathlib", "pytest", "re")


def pasted_test(tried: Tried, difference: Difference) -> str:
    case, old = tried.case, tried.old
    setup = re.sub(r"(?m)^(\s+)global ", r"\1nonlocal ", case.setup)
    if re.search("\"{3}|'{3}", setup) and (tree := parse(setup)):
        setup = ast.unparse(tree)  # indenting would alter a string that spans lines
    imports = set(re.findall(r"(?m)^import [\w.]+$", setup))
    steps = [line for line in setup.splitlines() if line not in imports]
    call, check = _call(case, difference, old), _assertions(difference, old) or _steady_result(tried)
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
        return [_equals(viewed(old, path), difference.old)]
    if fact and fact.view and not old.error and difference.aspect is Aspect.MISSING:
        return [_equals(viewed(old, path), fact.text)]
    return [f"{path}  # must exist"] if difference.aspect is Aspect.MISSING else []


def _steady_result(tried: Tried) -> list[str]:
    """For a call that now raises or hangs: what it gave, if that is plain and always the same."""
    results = {old.facts.get("result") for old, _ in tried.runs}
    result = results.pop() if len(results) == 1 else None
    return [_equals(viewed(tried.old, "result"), result.text)] if result and result.view else []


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
