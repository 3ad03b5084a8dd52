"""Make the calls that the original's tests and examples made, on both sides, and compare what happens.

Recordings and outcomes are only ever read here as text: no object of the project's enters this process.
"""

from collections.abc import Iterator, Sequence

from rescuelint.lab.history import describe
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.suite import has_tests
from rescuelint.lab.workspace import Platform
from rescuelint.model import ProbeResult, Problem, Status
from rescuelint.probes import past, tracing
from rescuelint.probes.reach import changed_sources
from rescuelint.probes.replay import showing
from rescuelint.probes.replay.blame import Blame, Ruling
from rescuelint.probes.replay.changed import Changed
from rescuelint.probes.replay.differences import Aspect
from rescuelint.probes.replay.records import Case, read_case
from rescuelint.probes.replay.search import Search, Tried
from rescuelint.probes.replay.stage import Stage

_DISTINCTIVE = 5  # characters; the same change to a longer value, seen in two calls, has one cause
_MORE_TIME = "the time budget ran out; replay-budget raises it"


def run(lab: Lab) -> ProbeResult:
    changed = Changed(tracing.comparison(lab))
    if not changed.functions:
        return ProbeResult("replay", Status.SKIPPED, "the change touches no function of the original")
    new_environment = (
        lab.test_environment() if has_tests(lab.change.after, lab.settings) else lab.environment()
    )
    history = past.history(lab)
    if history.best is None:
        return ProbeResult("replay", Status.SKIPPED, f"nothing to compare with: {history.advice()}")
    then, budget = history.best.platform, lab.settings.verify.replay_budget
    old_environment = (
        lab.test_environment if has_tests(lab.change.before, lab.settings) else lab.environment
    )(Side.BEFORE, then)
    lab.options.progress(f"recording calls on {describe(then)}")
    traced = tracing.trace(lab, Side.BEFORE, then, {"task": "record", "touched": changed.spans()}, budget)
    cases = _cases(traced)
    lab.options.progress(f"replaying {len(cases)} recorded calls")
    search = Search(
        Stage(lab, changed, Side.BEFORE, then, old_environment).replay,
        Stage(lab, changed, Side.AFTER, lab.today, new_environment).replay,
        seconds=budget,
        invent=lab.sandboxed,
    )
    found = search.run(cases, lambda case: changed.constants(case.reached))
    rulings = Blame(changed, changed_sources(lab)).rule(
        found,
        Stage(lab, changed, Side.AFTER, lab.today, old_environment).replay,
        Stage(lab, changed, Side.BEFORE, then, new_environment).replay,
    )
    problems = [*_differences(list(rulings), changed, then, lab.today), *_unconfirmed(search)]
    return _result(lab, then, changed, search, problems, list(_uncompared(changed, search, traced)))


def _cases(traced: tracing.Traced) -> list[Case]:
    cases: dict[str, Case] = {}
    for case in filter(None, map(read_case, traced.records)):
        # Where the original failed its own test, what it did is no promise.
        if case.used_by not in traced.failed_tests:
            known = cases.get(case.source, case)
            cases[case.source] = min(
                known, case, key=lambda one: (one.private, not one.real, one.caller_changed)
            )
    return list(cases.values())


def _result(
    lab: Lab,
    then: Platform,
    changed: Changed,
    search: Search,
    problems: list[Problem],
    uncompared: list[Problem],
) -> ProbeResult:
    calls = [one.case for one in search.tried if one.compared and one.old.reached]
    counts = {
        "changed": len(changed.functions),
        "compared": len(changed.functions) - len(uncompared),
        "recorded_calls": sum(case.real for case in calls),
        "made_up_calls": sum(not case.real for case in calls),
        "differences": len(problems),
    }
    scope = f"compared {counts['compared']} of {counts['changed']} changed functions"
    against = f"against {describe(then)}" + (
        "" if lab.sandboxed else "; no input is made up without a sandbox"
    )
    if problems:
        status = problems[0].status
        more = f"{len(problems) - 1} more, " if len(problems) > 1 else ""
        summary = f"{problems[0].subject}: {problems[0].message} ({more}{scope}, {against})"
    elif counts["compared"]:
        status, summary = Status.PASSED, f"no difference in {len(calls)} calls; {scope}, {against}"
    else:
        status, summary = Status.SKIPPED, f"{scope}: {uncompared[0].subject} was {uncompared[0].message}"
    return ProbeResult("replay", status, summary, (*problems, *uncompared), counts=counts)


def _differences(
    rulings: Sequence[Ruling], changed: Changed, then: Platform, today: Platform
) -> Iterator[Problem]:
    """One problem for each cause, however many callers show it."""
    said: set[object] = set()
    for found, status, origin, reason in sorted(rulings, key=lambda one: one.status is not Status.FAILED):
        first, (tried, difference) = found.first, found[1:]
        original = first.differences[0]
        causes: set[object] = {(first.old.reached, difference.kind)}
        if original.aspect is Aspect.VALUE and len(original.old) > _DISTINCTIVE:
            causes.add((original.old, original.new))
        if causes & said:
            continue
        said |= causes
        used = f"{first.case.used_by or 'An example'} makes " + (
            "this call."
            if tried.case.source == first.case.source
            else f"a call that shows it too: {showing.clip(first.case.call, 200)}"
        )
        detail = [
            f"The original, on Python {then.python.version}, {showing.outcome(tried.old)}.",
            f"The rescue, on Python {today.python.version}, {showing.outcome(tried.new)}.",
            *filter(None, [used if first.case.real else "", reason]),
            "A test that holds the original's behaviour:\n",
            showing.pasted_test(tried.case, difference, tried.old),
        ]
        path, line = changed.place(_culprit(tried, changed))
        message = showing.sentence(difference, tried.old, tried.new)
        kind = "recorded" if first.case.real else "made-up"
        yield Problem(
            showing.clip(tried.case.call, 120), message, status, path, line, "\n".join(detail), origin, kind
        )


def _culprit(tried: Tried, changed: Changed) -> str:
    """The changed function that was called, or else one that the call reached."""
    keys = sorted(tried.old.reached & changed.functions.keys()) or list(changed.functions)
    name = tried.case.target.rpartition(":")[2]
    return next((key for key in keys if changed.functions[key].old.qualname == name), keys[0])


def _unconfirmed(search: Search) -> Iterator[Problem]:
    for tried in search.unconfirmed[:1]:
        message = f"it differed once, and could not be confirmed: {_MORE_TIME}"
        yield Problem(showing.clip(tried.case.call, 120), message, Status.WARNED, kind="unconfirmed")


def _uncompared(changed: Changed, search: Search, traced: tracing.Traced) -> Iterator[Problem]:
    compared = {key for one in search.tried if one.compared for key in one.old.reached}
    reasons: dict[str, str] = {}
    for record in traced.records:
        for key in record["reached"] if isinstance(record.get("reached"), list) else ():
            if record.get("obstacle"):
                reasons[str(key)] = f"its calls take {record['obstacle']}, which cannot be rebuilt"
            elif record.get("used_by") in list(traced.failed_tests):
                reasons.setdefault(str(key), "only tests that fail on the original reach it")
            else:
                reasons.setdefault(
                    str(key), "it runs only on import, or through calls that cannot be written down"
                )
    reasons |= {
        key: _obstacle(one) for one in search.tried[::-1] if one.case.real for key in one.case.reached
    }
    unreached = _MORE_TIME if traced.cut_short else "no test or example of the original calls it"
    for key, function in changed.functions.items():
        if key not in compared:
            message = f"not compared: {reasons.get(key, unreached)}"
            yield Problem(function.name, message, Status.SKIPPED, *changed.place(key), kind="not compared")


def _obstacle(tried: Tried) -> str:
    for outcome, side in ((tried.old, "the original"), (tried.new, "the rescue")):
        if outcome.ended == "untried":
            return _MORE_TIME
        if outcome.ended == "unbuilt":
            return f"its call cannot be made on {side} ({outcome.reason})"
        if not outcome.finished:
            return f"its call is too slow, waits or crashes on {side}"
    return "its call does not get that far outside its test"
