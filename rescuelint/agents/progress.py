"""Ground won and lost between checkpoints, in words."""

from rescuelint.agents.checkpoints import best, comparable
from rescuelint.agents.findings import listed
from rescuelint.agents.state import Checkpoint
from rescuelint.model import plural


def tally(checkpoint: Checkpoint) -> str:
    if not checkpoint["python"]:
        return "not tested: kept by a restore"
    counts = {"failed": len(checkpoint["failed"]), "skipped": len(checkpoint["skipped"])}
    others = "".join(f", {number} {word}" for word, number in counts.items() if number)
    caveat = "; the tests may have been weakened, so this does not count" if checkpoint["weakened"] else ""
    return f"{len(checkpoint['passed'])} passed{others} on Python {checkpoint['python']}{caveat}"


def failures(checkpoint: Checkpoint) -> list[str]:
    return [f"{test}: {reason}" for test, reason in checkpoint["failed"].items()]


def lost(history: list[Checkpoint], now: Checkpoint) -> list[str]:
    """The tests that passed at some checkpoint and do not now."""
    earlier = {test for item in comparable(history) for test in item["passed"]}.difference(now["passed"])
    stopped = {*now["failed"], *now["skipped"]}
    found = {test for test in earlier if not stopped.isdisjoint(_holders(test))}
    # A test that is simply absent may have been renamed. Fewer passing says otherwise.
    peak = best(history)
    if peak and len(peak["passed"]) > len(now["passed"]):
        found |= earlier.intersection(peak["passed"])
    return sorted(found)


def _holders(test: str) -> list[str]:
    """A test, then each class, file and folder whose failure would keep it from being collected."""
    holders = [test]
    while test != ".":
        test = test.rpartition("::")[0] or test.rpartition("/")[0] or "."
        holders.append(test)
    return holders


def losses(history: list[Checkpoint], now: Checkpoint) -> str:
    """Empty when nothing was lost."""
    tests = lost(history, now)
    if not tests:
        return ""
    heading = f"Lost {plural(len(tests), 'test')} that passed before:\n{listed(tests)}"
    peak = best(history)
    if peak and peak["tree"] != now["tree"]:
        advice = f"The best state is checkpoint {peak['number']}, with {len(peak['passed'])} passing."
        command = "rescuelint checkpoint --restore"
    else:
        holder = next(item for item in reversed(comparable(history)) if tests[0] in item["passed"])
        advice = f"No checkpoint passes more tests than this one, but {holder['number']} still had the first."
        command = f"rescuelint checkpoint --restore {holder['number']}"
    return f"{heading}\n{advice} To go back to it, keeping a copy of the present one: `{command}`"


def movement(history: list[Checkpoint], now: Checkpoint) -> str:
    earlier = [item for item in comparable(history) if item["number"] < now["number"]]
    if not earlier:
        return ""
    gained = len(set(now["passed"]).difference(earlier[-1]["passed"]))
    counts = " -> ".join(str(len(item["passed"])) for item in (*earlier[-7:], now))
    return f"Passing: {counts} ({gained} newly, since checkpoint {earlier[-1]['number']})"
