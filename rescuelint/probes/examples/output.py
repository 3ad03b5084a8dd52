"""What it means that a step's output is not the one shown."""

import datetime
import re

from rescuelint.model import Status
from rescuelint.probes.examples import compare
from rescuelint.probes.examples.errors import Ruling, skipped
from rescuelint.probes.examples.model import Observation, Shown, Step

_RAISED = re.compile(r"^([A-Za-z_][\w.]*)(?::|$)", re.M)
_ONCE_OS_ERROR = re.compile(r"\b(IOError|EnvironmentError|WindowsError|socket\.error)\b")
_CIRCUMSTANTIAL = re.compile(
    r"__(version|file|path|doc)__|\bVERSION\b|version\(\)|(?<![.\w])(id|hash|dir|help)\(|getsizeof|timeit|(?i:locale)"
)
_UNORDERED = re.compile(
    r"\b(iter)?(keys|items|values)\(|\b(set|dict|vars)\(|json|dump|urlencode|\{[^{}]*:", re.I
)
_OWN_PYTHON2 = re.compile(r"(print[ (]*)?(map|filter|zip|range)\(")


def is_as_shown(shown: Shown, seen: Observation, got: str) -> bool:
    """For an error only the class counts: its wording changes between interpreters."""
    if seen.error:
        expected = _expected_error(shown.text)
        names = set(re.findall(r"\w+", _ONCE_OS_ERROR.sub("OSError", expected or shown.text)))
        is_unnamed = "Traceback (" in shown.text and not expected
        return is_unnamed or not names.isdisjoint(seen.error.types if expected else seen.error.types[:1])
    candidates = {got or "None", got, seen.stderr + got, got + seen.stderr}
    candidates.add(_without_echoes(got, seen) or got)
    return any(compare.agrees(shown, candidate) for candidate in candidates)


def _without_echoes(got: str, seen: Observation) -> str:
    """READMEs often show what a call prints, and leave out the value that the prompt adds."""
    for kind, text in seen.events:
        if kind == "echo":
            got = re.sub(rf"^{re.escape(text)}\n", "", got, count=1, flags=re.M)
    return got


def _expected_error(shown: str) -> str:
    _, header, rest = shown.rpartition("Traceback (")
    found = _RAISED.search(rest.partition("\n")[2]) if header else None
    return found[1] if found else ""


def rule(step: Step, shown: Shown, got: str, doubt: str, is_python2: bool) -> Ruling:
    message = difference(shown.text.strip(), got)
    if _may_be_prose(shown, got):
        return Ruling(Status.PASSED, message, unsure=True)
    if reason := doubt or _excuse(step, shown, got, is_python2):
        return skipped(reason, unsure=True)
    if is_python2 and compare.is_bytes_for_text(shown, got):
        return Ruling(Status.WARNED, f"{message} (on Python 2, str was bytes)", unsure=True)
    return Ruling(Status.FAILED, message)


def _may_be_prose(shown: Shown, got: str) -> bool:
    if compare.resembles(shown.text, got):
        return False
    is_quotation = shown.text[0] in "'\"" and got[:1] not in "'\"b" and compare.is_literal(got)
    return not shown.certain or (shown.in_comment and not shown.marked and (not got or is_quotation))


def _excuse(step: Step, shown: Shown, got: str, is_python2: bool) -> str:
    year = str(datetime.date.today().year)
    is_local = any(sign in got and sign not in shown.text + step.source for sign in (year, "/tmp/"))
    if is_local or _CIRCUMSTANTIAL.search(step.source):
        return "its output depends on where and when it runs"
    # Before Python 3.6, whatever came out of a dict came in any order.
    from_mapping = is_python2 or _UNORDERED.search(step.source) or re.search(r"\w=.*[ &;]\w+=", shown.text)
    if (
        from_mapping
        and not re.search("sort|order|rank", step.source, re.I)
        and compare.is_reordering(shown.text, got)
    ):
        return "its output differs only in order"
    if _OWN_PYTHON2.match(step.source) and re.match(r"<(map|filter|zip) object|range\(", got):
        return "it is written for Python 2"
    return ""


def difference(want: str, got: str) -> str:
    """The first line that differs."""
    if want.startswith("Traceback ("):
        return f"shows {_expected_error(want) or 'an error'}, but nothing was raised"
    wanted, printed = ([line for line in text.splitlines() if line.strip()] + [""] for text in (want, got))
    pairs = zip(wanted, printed, strict=False)
    first, second = next((pair for pair in pairs if pair[0].split() != pair[1].split()), (want, got))
    return f"shows {first.strip()[:120] or 'no more'}, but gives {second.strip()[:120] or 'nothing'}"
