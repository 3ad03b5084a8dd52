"""Whose fault an example's error is."""

import re
from typing import NamedTuple

from rescuelint.model import Status
from rescuelint.probes.examples.model import Error, Kind, Observation, Step
from rescuelint.probes.examples.original import Original

# Errors that no input excuses, when they arise in the project's code.
_DECAY = re.compile(
    r"^(NameError|UnboundLocalError|SyntaxError|IndentationError|TabError): "
    r"|^ImportError: cannot import name"
    r"|^AttributeError: (module|type object) '"
    r"|^AttributeError: .*'(iter(items|keys|values)|has_key|func_\w+|im_\w+|isAlive|getchildren)'",
    re.M,
)
_PYTHON2_HABIT = re.compile(
    r"^AttributeError: '(dict|str|bytes|generator|function|\w*iterator|\w+Error|Exception)' object has no "
    r"attribute '(iter\w+|view\w+|has_key|next|decode|message|func_\w+)'"
    r"|^LookupError: '\w+' is not a text encoding"
    r"|^TypeError: 'dict_\w+' object"
)
_GONE = re.compile(r"(?<!'NoneType') (object has no attribute|unexpected keyword argument) '(\w+)'")
_MIXED_IMPORTS = re.compile(r"'module' object is not callable|'function' object has no attribute")
_NAME = re.compile(r"name '(\w+)' is not defined")
_LOST_NAME = re.compile(
    r"^(?:AttributeError: module '([\w.]+)' has no attribute|ImportError: cannot import name) '?(\w+)"
)
_FORETOLD = re.compile(
    r"\b(rais(e|es|ed|ing)|throws?|errors?|exceptions?|fail(s|ed|ure)?|invalid|not allowed)\b", re.I
)
_MISSING_INPUT = re.compile(
    r"no such file|(does not|doesn't) exist|(file|path|directory|folder)\b.*\bnot (be )?found|(cannot|can't|"
    r"could not|unable to) (open|read|find)|not a \w+ repo|environment variable|credentials|api[ _-]?key",
    re.I,
)
_REJECTED_OPTION = re.compile(r"(unrecognized arguments|no such option|unknown option):? .*?(--[\w-]+)", re.I)
_USAGE = re.compile(r"^usage:|are required|missing (argument|option)|too few arguments", re.I | re.M)


class Ruling(NamedTuple):
    status: Status
    message: str = ""
    unsure: bool = False


def skipped(reason: str, unsure: bool = False) -> Ruling:
    return Ruling(Status.SKIPPED, reason, unsure)


def rule_on_error(step: Step, error: Error, original: Original, doubt: str, star: bool) -> Ruling:
    """`doubt` is a reason why the step may have been given bad input; `star`, whether `import *` ran."""
    failed = Ruling(Status.FAILED, error.headline)
    in_project = any(map(original.owns, error.files))
    in_example = not error.files or _is_example(step, error.files[-1])
    if error.missing_module:
        return _missing_module(step, error, original, in_project) or failed
    if is_decay(step, error, original):
        return failed
    if error.missing_file and original.owns(error.missing_file):
        return failed  # data that the wheel leaves out
    if error.missing_file:
        return skipped(f"it needs {error.missing_file}, which is not here", unsure=True)
    if in_example and (ruling := _own_error(step, error, original, star)):
        return ruling
    if reason := doubt or _needs(error):
        return skipped(reason, unsure=True)
    is_named = re.search(rf"\b{re.escape(error.types[0])}\b", step.context)
    if is_named or (error.deliberate and not in_example and _FORETOLD.search(step.context)):
        return skipped(f"it raises {error.types[0]}, as the text around it seems to say", unsure=True)
    return failed


def is_decay(step: Step, error: Error, original: Original) -> bool:
    """Whether an error is the project's whatever the input: a broken name in it, or one that it has lost."""
    if (gone := _GONE.search(error.headline)) and original.has_lost(gone[2]):
        return True
    in_project = any(map(original.owns, error.files)) and not _is_example(step, error.files[-1])
    return in_project and bool(_DECAY.search(f"{error.headline}\n{error.traceback}"))


def _is_example(step: Step, file: str) -> bool:
    if step.kind is Kind.SCRIPT:
        return not file.startswith("/") or file.endswith(f"/{step.path}")
    return file in (step.path, "<string>", "<stdin>")


def _missing_module(step: Step, error: Error, original: Original, in_project: bool) -> Ruling | None:
    top = error.missing_module.partition(".")[0]
    if top in original.project.modules:
        return _never_there(step, error, original) if not original.has_module(error.missing_module) else None
    if in_project:
        return skipped(f"it needs {top}, an optional dependency") if original.is_optional(top) else None
    return skipped(f"it imports {top}, which is not installed with the project")


def _own_error(step: Step, error: Error, original: Original, star: bool) -> Ruling | None:
    """An error on one of the example's own lines."""
    if "SyntaxError" in error.types:
        return skipped("it is a fragment, or not Python 3")
    if name := _NAME.search(error.message):
        if star and original.defines(name[1]):
            return Ruling(Status.FAILED, error.headline)
        return skipped(f"it is a fragment: {name[1]} is not defined", unsure=star)
    if _PYTHON2_HABIT.match(error.headline):
        return skipped("it is written for Python 2", unsure=True)
    if _MIXED_IMPORTS.match(error.message) and step.reads & original.project.modules:
        return skipped("it expects another import than the one before it", unsure=True)
    if lost := _LOST_NAME.match(error.headline):
        source = lost[1] or "".join(re.findall(r" from '([\w.]+)'", error.message))
        if source and source.partition(".")[0] not in original.project.modules:
            return Ruling(Status.WARNED, f"{error.headline} (in the example's own code)")
        never_there = None if original.mentions(lost[2]) else _never_there(step, error, original)
        return never_there or Ruling(Status.FAILED, error.headline)
    if (
        step.kind is Kind.SCRIPT
        and "sys.argv" in step.source
        and error.types[0] in ("IndexError", "ValueError")
    ):
        return skipped("it needs arguments", unsure=True)
    return None


def _never_there(step: Step, error: Error, original: Original) -> Ruling | None:
    if original.shows(step):
        return Ruling(Status.WARNED, f"{error.headline} (the original had no such name either)", unsure=True)
    return None


def _needs(error: Error) -> str:
    if (
        error.types[0] == "KeyError"
        and error.files[-1:]
        and re.search(r"/os\.py$|<frozen os>", error.files[-1])
    ):
        return f"it needs the environment variable {error.message}"
    if error.types[0] == "TclError" or "ImproperlyConfigured" in error.types:
        return "it needs an application or a display around it"
    if error.deliberate and _MISSING_INPUT.search(error.message):
        return f"it needs something that is not here ({error.headline})"
    return ""


def _last_words(seen: Observation) -> str:
    return (seen.stderr.strip() or seen.stdout.strip()).rpartition("\n")[2][:300]


def exit_message(seen: Observation) -> str:
    return f"exit status {seen.exit_code}: {_last_words(seen)}".removesuffix(": ")


def rule_on_exit(step: Step, seen: Observation, original: Original, doubt: str) -> Ruling:
    """A step that ended with a status other than 0, and with no traceback."""
    said, message = _last_words(seen), exit_message(seen)
    option = _REJECTED_OPTION.search(seen.stderr)
    missing = re.search(r"([\w.-]+): command not found|No module named '?(\w+)", said)
    if missing and missing[1] and not original.installs(missing[1]):
        return Ruling(Status.WARNED, f"{message} (the original did not install it either)")
    if (missing and (missing[1] or not original.is_optional(missing[2]))) or (
        option and original.mentions(option[2])
    ):
        return Ruling(Status.FAILED, message)
    dotted = re.findall(r"(?<!-m) [A-Za-z_]\w*\.(\w+)", step.source) if step.kind is Kind.COMMAND else []
    if any(f"'{name}'" in seen.stderr for name in dotted):
        return skipped(f"it names something that is not here ({said})", unsure=True)
    if _DECAY.search(seen.stderr) or "has no attribute" in said:  # caught, printed, and turned into a status
        return Ruling(Status.FAILED, message)
    if doubt or missing or _MISSING_INPUT.search(seen.stderr + said):
        return skipped(doubt or f"it needs something that is not here ({said})", unsure=True)
    if step.kind is not Kind.COMMAND and _USAGE.search(seen.stderr + seen.stdout):
        return skipped("it needs arguments", unsure=True)
    if _FORETOLD.search(step.context) or not (seen.stderr.strip() or step.shown or step.kind is Kind.SCRIPT):
        return Ruling(Status.WARNED, f"{message} (perhaps by design)", unsure=True)  # a linter, say
    return Ruling(Status.FAILED, message)
