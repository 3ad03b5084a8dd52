"""One side's source in one environment, ready for programs to be replayed on it."""

import json
from collections.abc import Sequence
from functools import cached_property

from rescuelint.lab.errors import LabError
from rescuelint.lab.lab import Lab, Side
from rescuelint.lab.pytest_run import Checkout, checkout
from rescuelint.lab.workspace import Environment, Platform
from rescuelint.probes import tracing
from rescuelint.probes.reach import changed_sources
from rescuelint.probes.replay.changed import Changed
from rescuelint.probes.replay.records import UNTRIED, Outcome, read_outcome
from rescuelint.probes.replay.search import SEEDS

_CALL_SECONDS = 1.5  # of processor time, for one program
_START_SECONDS = 30  # allowed on top, for imports


class Stage:
    def __init__(
        self, lab: Lab, changed: Changed, source: Side, platform: Platform, environment: Environment
    ) -> None:
        self._lab = lab
        self._source = source
        self._platform = platform  # the one that this source is built for
        self._environment = environment
        self._tools = lab.workspace.folder()
        self._job = {"modules": tracing.modules(lab, source), "limit": _CALL_SECONDS, "changed": {}}
        if source is Side.BEFORE:
            self._job["touched"] = changed.spans()
        else:
            self._job["changed"] = {
                one.path: sorted({line for added in one.lines for line in one.statements[added]})
                for one in changed_sources(lab)
            }

    @cached_property
    def _copy(self) -> Checkout:
        """Compiled now, since replays see it read-only: no made-up input can spoil it for the next."""
        lab = self._lab
        copy = checkout(lab, self._source, self._platform)
        tracing.install_package(self._tools)
        tops = {path.partition("/")[0] for path in tracing.modules(lab, self._source).values()}
        command = [str(self._environment.python), "-I", "-m", "compileall", "-qq", str(self._tools)]
        command += [f"./{top}" for top in sorted(tops)]
        lab.run(
            self._environment,
            command,
            cwd=copy.folder,
            writable=[self._tools],
            setup=lab.settings.verify.setup,
        )
        return copy

    def replay(self, sources: Sequence[str], seed: int, seconds: float) -> list[Outcome]:
        copy, folder = self._copy, self._lab.workspace.folder()
        job = {
            **self._job,
            "roots": [str(copy.folder / root) for root in copy.roots],
            "sources": list(sources),
            "seconds": seconds,
            "isolated": seed == SEEDS[0],
            "output": str(folder / "outcomes"),
        }
        (folder / "job.json").write_text(json.dumps(job))
        completed = self._lab.run(
            self._environment,
            [self._environment.python, "-m", f"{tracing.PACKAGE}.replayer", "job.json"],
            cwd=folder,
            env={"PYTHONPATH": str(self._tools), "PYTHONHASHSEED": str(seed)},
            readable=[copy.folder, self._tools],
            timeout=max(seconds, 0) + _START_SECONDS,
        )
        outcomes = list(map(read_outcome, tracing.read_records(folder / "outcomes")))[: len(sources)]
        if not outcomes and not completed.ok and not completed.timed_out:
            raise LabError(
                f"calls could not be replayed {self._source} the change: {completed.reason}", completed.output
            )
        return outcomes + [UNTRIED] * (len(sources) - len(outcomes))
