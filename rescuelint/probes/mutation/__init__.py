"""Break each changed line, and undo each hunk, to see whether a test notices."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from rescuelint.lab.lab import Lab
from rescuelint.model import ProbeResult, Problem, Status
from rescuelint.probes import suite_runs
from rescuelint.probes.mutation.plan import Mutant, plan
from rescuelint.probes.mutation.trial import Fate, Trial
from rescuelint.probes.reach import ChangedSource, changed_sources, measure

_MAX_WORKERS = 8


def run(lab: Lab) -> ProbeResult:
    if not lab.sandboxed and "mutation" not in lab.options.probes:
        return _skipped("a mutant can do harm without a sandbox; ask for it with --probe mutation")
    sources = changed_sources(lab)
    if not sources:
        return _skipped("the change edits no Python source")
    if suite_runs.timed_out(lab):
        return _skipped(suite_runs.TOO_SLOW)
    reach = measure(lab)
    if not reach.run.passed:
        return _skipped("no test passes, so none could notice a mutant")
    mutants, budget = plan(sources), lab.settings.verify.mutation_budget
    lab.options.progress(f"trying {len(mutants)} mutants, for at most {budget} s")
    # Without a sandbox, parallel tests would share one loopback and its ports.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_WORKERS) if lab.sandboxed else 1) as pool:
        try:
            fates = list(pool.map(Trial(lab, reach, budget).fate, mutants))
        finally:
            pool.shutdown(cancel_futures=True)
    return _result(sources, [pair for pair in zip(mutants, fates, strict=True) if pair[1] is not Fate.VOID])


def _skipped(reason: str) -> ProbeResult:
    return ProbeResult("mutation", Status.SKIPPED, reason)


def _result(sources: list[ChangedSource], fates: list[tuple[Mutant, Fate]]) -> ProbeResult:
    if not fates:
        return _skipped("the changed lines give no mutant")
    tally = Counter(fate for _, fate in fates)
    mutated = {
        (mutant.source, line)
        for mutant, _ in fates
        for line in (mutant.undone.new if mutant.undone else [mutant.line])
    }
    bare = sum((source, line) not in mutated for source in sources for line in source.lines)
    survivors = [
        _problem(mutant, fate)
        for mutant, fate in fates
        if fate is Fate.SURVIVED or (fate is Fate.UNREACHED and mutant.undone)
    ]
    wording = {
        "killed": tally[Fate.KILLED],
        "survived": tally[Fate.SURVIVED],
        "on lines that no passing test runs": tally[Fate.UNREACHED],
        "left untried": tally[Fate.UNTRIED],
    }
    summary = f"of {len(fates)} mutants, " + ", ".join(
        f"{count} {words}" for words, count in wording.items() if count
    )
    summary += f"; changed lines with no mutant: {bare}" if bare else ""
    counts = {"mutants": len(fates), **{str(fate): tally[fate] for fate in Fate if fate is not Fate.VOID}}
    status = Status.PASSED if tally[Fate.KILLED] == len(fates) else Status.WARNED
    return ProbeResult(
        "mutation", status, summary, tuple(survivors), counts=counts | {"lines_without_mutant": bare}
    )


def _problem(mutant: Mutant, fate: Fate) -> Problem:
    if not mutant.undone:
        message = "the tests still pass with this line broken"
    elif fate is Fate.SURVIVED:
        message = "this edit can be undone with the tests still green"
    else:
        message = "this edit can be undone with the tests still green: no passing test runs it"
    path = mutant.source.path
    return Problem(f"{path}:{mutant.line}", message, Status.WARNED, path, mutant.line, mutant.diff)
