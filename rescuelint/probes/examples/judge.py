"""From what each step did to what it means. A step fails only where the project is at fault."""

import builtins
import datetime
import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rescuelint.model import Status
from rescuelint.probes.examples import compare
from rescuelint.probes.examples.errors import Ruling, exit_message, rule_on_error, rule_on_exit, skipped
from rescuelint.probes.examples.model import Kind, Observation, Outcome, Shown, Step
from rescuelint.probes.examples.original import Original

_PASSED = Ruling(Status.PASSED)
_RAISED = re.compile(r"^\s*([\w.]*(?:Error|Exception|Exit|Iteration|Warning))\b(?::|$)", re.M)
_ANY_RAISED = re.compile(r"^([A-Za-z_][\w.]*)(?::|$)", re.M)
_OS_ERRORS = {"IOError", "EnvironmentError", "WindowsError", "error"}
_CIRCUMSTANTIAL = re.compile(
    r"\b(utc)?now\b|\btoday\b|\btime\(|(?i:version)|__(file|path|doc)__|\b(id|hash|dir|help|getsizeof)\(|timeit"
)
_UNORDERED = re.compile(
    r"\b(iter)?(keys|items|values)\(|\b(set|dict|vars|list|tuple)\(|json|dump|urlencode", re.I
)
_OWN_PYTHON2 = re.compile(r"\b(map|filter|zip|range|round)\(")
_NEEDS = {
    "file": "it needs {}, which is not here",
    "input": "it reads from the terminal",
    "program": "it depends on the program {}",
}


def judge(steps: Sequence[Step], seen: Sequence[Observation | None], original: Original) -> Iterator[Outcome]:
    session = _Session(steps, original)
    for step, observation in zip(steps, seen, strict=True):
        yield session.outcome(step, observation)


class _Session:
    """Follows names from step to step: which hold the project's objects, and which cannot be trusted."""

    def __init__(self, steps: Sequence[Step], original: Original) -> None:
        self.original = original
        self.text = "\n".join(step.source for step in steps)
        self.is_python2 = any(
            step.python2 or (step.shown and re.search(r"\bu['\"]", step.shown.text)) for step in steps
        )
        self.from_project: set[str] = set()
        self.bound: set[str] = set()
        self.modules: set[str] = set()
        self.spoiled: dict[str, str] = {}  # name: why
        self.varying: set[str] = set()
        self.star = False
        self.printed: dict[int, str] = {}  # by block
        self.stumbled: dict[int, int] = {}  # block: the first line of it that did not run through

    def outcome(self, step: Step, seen: Observation | None) -> Outcome:
        uses_project = self._uses_project(step)
        if seen:
            self.printed[step.block] = self.printed.get(step.block, "") + seen.stdout
            uses_project |= bool(seen.error and any(map(self.original.owns, seen.error.files)))
        doubt = self._doubt(step, seen)
        ruling = self._rule(step, seen, doubt)
        if not uses_project and ruling.status is not Status.PASSED and not (seen and seen.stopped):
            ruling = skipped(
                ruling.message if ruling.status is Status.SKIPPED else "it does not use the project"
            )
        ran = bool(seen and not (seen.error or seen.stopped or seen.exit_code))
        self._track(step, seen, uses_project, doubt, ran or ruling.status is Status.PASSED)
        differs = ran and ruling != _PASSED
        outcome = Outcome(step, ruling.status, ruling.message, line=step.line, uses_project=uses_project)
        if seen is None or ruling == _PASSED:
            return outcome
        return replace(
            outcome,
            symptom=self._symptom(step, seen),
            detail=self._detail(step, seen, differs),
            line=_failing_line(step, seen),
            unsure=ruling.unsure,
            differs=differs,
        )

    def _uses_project(self, step: Step) -> bool:
        modules = self.original.project.modules
        self.star |= any(f"{module}.*" in step.imports for module in modules)
        unknown = step.reads - self.bound - vars(builtins).keys()
        names = step.reads | self._of_block(step)
        return bool(step.imports & modules or names & self.from_project or (self.star and unknown))

    def _of_block(self, step: Step) -> set[str]:
        return {f"block {step.block}"} if step.shown and step.shown.whole_block else set()

    def _doubt(self, step: Step, seen: Observation | None) -> str:
        for kind, value in seen.events if seen else ():
            is_named = kind != "file" or value.rstrip("/").rpartition("/")[2] in self.text
            if kind in _NEEDS and is_named and not self.original.owns(value):
                return _NEEDS[kind].format(value)
        if step.block in self.stumbled and (step.kind is Kind.COMMAND or self._of_block(step)):
            return f"it follows line {self.stumbled[step.block]}, which did not run through"
        inherited = (self.spoiled[name] for name in sorted(step.reads) if name in self.spoiled)
        return next(inherited, step.doubt)

    def _track(self, step: Step, seen: Observation | None, uses_project: bool, doubt: str, ran: bool) -> None:
        if step.imports and step.kind is Kind.PYTHON and not step.reads:
            self.modules |= step.writes
        touched = step.writes | (step.mutates - self.modules)
        self.bound |= step.writes
        self.from_project -= step.writes
        self.from_project |= touched | {f"block {step.block}"} if uses_project else set()
        varies = self._varies(step, seen)
        self.varying -= step.writes
        self.varying |= touched | {f"block {step.block}"} if varies else set()
        for name in step.writes:
            self.spoiled.pop(name, None)
        if not ran:
            self.stumbled.setdefault(step.block, step.line)
            doubt = f"it depends on line {step.line}, which did not run through"
        self.spoiled |= dict.fromkeys(touched if doubt else (), doubt)

    def _varies(self, step: Step, seen: Observation | None) -> bool:
        by_chance = bool(seen and ("chance", "") in seen.events)
        by_clock = bool(re.search(r"\b((utc)?now|today|time)\(", step.source))
        return by_chance or by_clock or bool((step.reads | self._of_block(step)) & self.varying)

    def _rule(self, step: Step, seen: Observation | None, doubt: str) -> Ruling:
        if step.skip:
            return skipped(step.skip)
        if seen is None:
            return Ruling(Status.WARNED, "it was not run: the time limit was reached")
        if seen.stopped:
            return _rule_on_stop(step, seen)
        expected = _expected_error(step.shown) if step.kind is Kind.PYTHON else ""
        if seen.error and (
            expected in seen.error.types or (expected in _OS_ERRORS and "OSError" in seen.error.types)
        ):
            return _PASSED
        if (seen.error or seen.exit_code) and self._shows_failure(step, seen):
            return _PASSED
        if any(kind == "network" for kind, _ in seen.events) and not seen.thread_error:
            is_fine = (
                not (seen.error or seen.exit_code) and step.shown and self._agrees(step, step.shown, seen)
            )
            return _PASSED if is_fine else skipped("it needs the network")
        if seen.error:
            return rule_on_error(step, seen.thread_error or seen.error, self.original, doubt, self.star)
        if seen.exit_code:
            return rule_on_exit(step, seen, self.original, doubt)
        if step.shown is None or self._agrees(step, step.shown, seen):
            return _PASSED
        return self._rule_on_output(step, step.shown, seen, doubt)

    def _shows_failure(self, step: Step, seen: Observation) -> bool:
        """Whether the README shows the step failing as it did."""
        if step.shown is None:
            return False
        if seen.error is None:
            return self._agrees(step, step.shown, seen)
        is_named = bool(re.search(rf"\b{re.escape(seen.error.types[0])}\b", step.shown.text))
        return is_named or ("Traceback (" in step.shown.text and not _expected_error(step.shown))

    def _got(self, step: Step, seen: Observation) -> str:
        return self.printed[step.block] if self._of_block(step) else seen.stdout

    def _agrees(self, step: Step, shown: Shown, seen: Observation) -> bool:
        got = self._got(step, seen)
        candidates = {got or "None", got, seen.stderr + got, got + seen.stderr}
        return any(compare.agrees(shown, candidate) for candidate in candidates)

    def _rule_on_output(self, step: Step, shown: Shown, seen: Observation, doubt: str) -> Ruling:
        got = self._got(step, seen).strip()
        message = _difference(shown.text.strip(), got)
        if self._varies(step, seen):
            return skipped("its output depends on chance or on the clock")
        if not (shown.certain or compare.resembles(shown.text, got)) or (
            shown.in_comment and not got and not shown.marked
        ):
            return Ruling(Status.PASSED, message, unsure=True)  # the comment was prose
        if reason := doubt or self._excuse(step, shown, got):
            return skipped(reason, unsure=True)
        if self.is_python2 and compare.is_bytes_for_text(shown, got):
            return Ruling(Status.WARNED, f"{message} (on Python 2, str was bytes)", unsure=True)
        return Ruling(Status.FAILED, message)

    def _excuse(self, step: Step, shown: Shown, got: str) -> str:
        year = str(datetime.date.today().year)
        is_local = (year in got and year not in shown.text) or re.search(
            r"/(tmp|home|Users)/", got + shown.text
        )
        if is_local or _CIRCUMSTANTIAL.search(step.source):
            return "its output depends on where and when it runs"
        is_unordered = _UNORDERED.search(step.source) and "sort" not in step.source
        if is_unordered and compare.is_reordering(shown.text, got):
            return "its output differs only in order"
        if _OWN_PYTHON2.search(step.source) and re.match(r"<(map|filter|zip) object|range\(", got):
            return "it is written for Python 2"
        return ""

    def _symptom(self, step: Step, seen: Observation) -> str:
        if seen.error or seen.exit_code:
            return seen.error.headline if seen.error else exit_message(seen)
        return _difference(step.shown.text.strip(), self._got(step, seen).strip()) if step.shown else ""

    def _detail(self, step: Step, seen: Observation, differs: bool) -> str:
        code = "" if step.kind is Kind.SCRIPT else f"{step.source}\n"
        if differs and step.shown:
            sides = step.shown.text.splitlines(), self._got(step, seen).splitlines()[:200]
            return code + "\n".join(difflib.unified_diff(*sides, "shown", "printed", lineterm=""))
        error = seen.thread_error or seen.error
        return code + (error.traceback if error else (seen.stdout + seen.stderr)[-2000:]).rstrip()


def _failing_line(step: Step, seen: Observation) -> int:
    """The innermost line of the step's own text in its traceback."""
    name = re.escape(step.path.rpartition("/")[2])
    frames = re.findall(rf'File "(?:.*/)?{name}", line (\d+)', seen.error.traceback if seen.error else "")
    own = range(step.line, step.line + step.source.count("\n") + 1)
    return next((line for line in map(int, reversed(frames)) if line in own), step.line)


def _rule_on_stop(step: Step, seen: Observation) -> Ruling:
    if seen.stopped == "server":
        return skipped("it is a server, which waits for clients")
    if seen.stopped == "crash":
        return Ruling(Status.FAILED, "the interpreter crashed")
    if seen.stopped == "exit":
        return Ruling(Status.WARNED, "it ended the interpreter, or had to be killed")
    if step.endless:
        return Ruling(Status.WARNED, "it timed out: it loops for ever")
    return Ruling(Status.WARNED, "it timed out" if seen.stopped == "time" else "it printed without end")


def _expected_error(shown: Shown | None) -> str:
    if shown is None:
        return ""
    _, header, rest = shown.text.rpartition("Traceback (")
    found = _ANY_RAISED.search(rest.partition("\n")[2]) if header else _RAISED.match(shown.text)
    return found[1].rpartition(".")[2] if found else ""


def _difference(want: str, got: str) -> str:
    """The first line that differs."""
    if want.startswith("Traceback ("):
        return f"shows {_expected_error(Shown(want)) or 'an error'}, but nothing was raised"
    pairs = zip([*want.splitlines(), ""], [*got.splitlines(), ""], strict=False)
    wanted, printed = next(((a, b) for a, b in pairs if a.split() != b.split()), (want, got))
    return f"shows {wanted.strip()[:120] or 'no more'}, but gives {printed.strip()[:120] or 'nothing'}"
