"""A difference as a person reads it: the call, a sentence, and both outcomes."""

import re

from rescuelint.probes.replay.differences import Aspect, Difference, ending
from rescuelint.probes.replay.records import Case, Outcome

_WIDTH = 70
_LITERAL = re.compile(r"^(\w+) = ([\[{].*)$", re.M)


def call(case: Case, path: str = "") -> str:
    """With each list or dict written in place, unless the difference at `path` goes by its name."""
    text = case.call
    for name, literal in _LITERAL.findall(case.setup):
        use = re.compile(rf"(?<![\w.'\"]){name}\b(?!=)")
        if len(use.findall(f"{case.source} {path}")) == 2 and (match := use.search(text)):
            text = text[: match.start()] + literal + text[match.end() :]
    return clip(text, 2 * _WIDTH)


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
    return f"{viewed(old, path) if subject == path else subject} was {was}; now it is {now}"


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
    if fact.view == "str({})":
        return clip(f"{fact.type}({fact.text})")
    named = ", ".join(f"{route[1:]}={text}" for route, text in parts.items())
    name = fact.also[0] if fact.type in ("object", "iterator") and fact.also else fact.type
    return clip(f"{name}({named or fact.text or '...'})")


def viewed(run: Outcome, path: str) -> str:
    return run.facts[path].view.replace("{}", path) if path in run.facts and run.facts[path].view else path
