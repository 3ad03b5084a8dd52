"""What replay reports: each difference once, and each changed function that it could not compare."""

from collections.abc import Iterable, Iterator

from rescuelint.lab.workspace import Platform
from rescuelint.model import Problem, Status
from rescuelint.probes.replay import showing
from rescuelint.probes.replay.blame import Ruling
from rescuelint.probes.replay.changed import Changed
from rescuelint.probes.replay.differences import Aspect
from rescuelint.probes.replay.pasting import pasted_test
from rescuelint.probes.replay.search import Found, Search, Tried
from rescuelint.probes.replay.texts import only_requoted
from rescuelint.probes.tracing import Traced

OUT_OF_TIME = "the time budget ran out; replay-budget raises it"
_DISTINCTIVE = 5  # characters; the same change to a longer value, seen in two calls, has one cause


def differences(
    rulings: Iterable[Ruling], changed: Changed, then: Platform, today: Platform
) -> Iterator[Problem]:
    """One problem for each cause, however many callers show it. Those that fail come first."""
    said: set[object] = set()
    for found, status, origin, reason in sorted(rulings, key=lambda one: one.status is not Status.FAILED):
        causes = _causes(found)
        if causes & said:
            continue
        said |= causes
        shown = found.smallest
        detail = [
            f"The original, on Python {then.python.version}, {showing.outcome(shown.old)}.",
            f"The rescue, on Python {today.python.version}, {showing.outcome(shown.new)}.",
            *filter(None, [_use(found), reason]),
            "A test that holds the original's behaviour:\n",
            pasted_test(shown, found.difference),
        ]
        path, line = changed.place(_culprit(shown, changed))
        subject = showing.call(shown.case, found.difference.path)
        message = showing.sentence(found.difference, shown.old, shown.new)
        kind = "recorded" if found.first.case.real else "made-up"
        yield Problem(subject, message, status, path, line, "\n".join(detail), origin, kind)


def _causes(found: Found) -> set[object]:
    """Two differences that share one of these are the same fault."""
    old, difference = found.first.old, found.first.differences[0]
    causes: set[object] = {(old.reached, found.difference.kind)}
    if difference.aspect is Aspect.VALUE and len(difference.old) > _DISTINCTIVE:
        causes.add((difference.old, difference.new))
    if difference.aspect is Aspect.VALUE and "." in difference.path:
        causes.add((difference.path.rpartition(".")[2], difference.old, difference.new))  # a shared object
    if difference.aspect is Aspect.TYPE and difference.old[:1].isupper() and difference.old != "NoneType":
        causes.add((difference.old, difference.new))  # a class was replaced
    if difference.aspect in (Aspect.VALUE, Aspect.MESSAGE) and only_requoted(difference.old, difference.new):
        causes.add("quotation marks")
    if difference.aspect is Aspect.LOST_ERROR and old.error and not old.error.deliberate:
        causes.add((old.reached, difference.aspect))  # one call that is no longer made had many ways to fail
    return causes


def _use(found: Found) -> str:
    """Where the real input comes from. The call that is shown may be a smaller one."""
    first, shown = found.first.case, found.smallest.case
    if not first.real:
        return ""
    user = first.used_by or "An example"
    if first.source == shown.source:
        return f"{user} uses this input."
    call = showing.call(first)
    example = "" if call == showing.call(shown) else f": {call}"
    return f"{user} uses a larger input that shows it too{example or '.'}"


def _culprit(tried: Tried, changed: Changed) -> str:
    """The changed function that was called, or else one that the call reached."""
    keys = sorted(tried.old.reached & changed.functions.keys()) or list(changed.functions)
    name = tried.case.target.rpartition(":")[2]
    return next((key for key in keys if changed.functions[key].old.qualname == name), keys[0])


def unconfirmed(search: Search) -> Iterator[Problem]:
    for tried in search.unconfirmed[:1]:
        message = f"it differed once, and could not be confirmed: {OUT_OF_TIME}"
        yield Problem(showing.call(tried.case), message, Status.WARNED, kind="unconfirmed")


def uncompared(changed: Changed, search: Search, traced: Traced) -> Iterator[Problem]:
    compared = {key for one in search.tried if one.compared for key in one.old.reached}
    reasons = _why_not_recorded(traced)
    for tried in reversed(search.tried):
        if tried.case.real:
            reasons |= dict.fromkeys(tried.case.reached, _why_not_replayed(tried))
    unreached = OUT_OF_TIME if traced.cut_short else "no test or example of the original calls it"
    for key, function in changed.functions.items():
        if key not in compared:
            message = f"not compared: {reasons.get(key, unreached)}"
            yield Problem(function.name, message, Status.SKIPPED, *changed.place(key), kind="not compared")


def _why_not_recorded(traced: Traced) -> dict[str, str]:
    reasons = {}
    for record in traced.records:
        reached = record.get("reached")
        for key in map(str, reached if isinstance(reached, list) else ()):
            if record.get("obstacle"):
                reasons[key] = f"its calls take {record['obstacle']}, which cannot be rebuilt"
            elif str(record.get("used_by")) in traced.failed_tests:
                reasons.setdefault(key, "only tests that fail on the original reach it")
            else:
                reasons.setdefault(
                    key, "it runs only on import, or through calls that cannot be written down"
                )
    return reasons


def _why_not_replayed(tried: Tried) -> str:
    if tried.untried:
        return OUT_OF_TIME
    for outcome, side in ((tried.old, "the original"), (tried.new, "the rescue")):
        if outcome.ended == "unbuilt":
            return f"its call cannot be made on {side} ({outcome.reason})"
        if not outcome.finished:
            return f"its call is too slow, waits or crashes on {side}"
    return "its call does not get that far outside its test"
