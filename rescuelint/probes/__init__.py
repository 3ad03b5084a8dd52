"""One file per probe, each with `run(lab: Lab) -> ProbeResult`, and one line here."""

from typing import NamedTuple


class Probe(NamedTuple):
    name: str
    needs: tuple[str, ...] = ("install",)  # run first, even where --probe does not name them
    can_fail: bool = True  # if so, an error in it leaves the rescue unproven


# In the order in which they run.
PROBES = (
    Probe("install", needs=()),
    Probe("imports"),
    Probe("tests"),
    Probe("examples"),
    Probe("downstream"),
    Probe("leftovers", can_fail=False),
    Probe("replay"),
    Probe("swallowed", can_fail=False),
    Probe("coverage", needs=(), can_fail=False),
    Probe("mutation", needs=(), can_fail=False),
)
