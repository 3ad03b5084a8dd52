import re
import warnings
from collections.abc import Iterator

from rescuelint.analysis.comparison import Comparison, ModulePair
from rescuelint.analysis.module import Module
from rescuelint.analysis.parsing import Flaw
from rescuelint.analysis.roles import is_python
from rescuelint.model import Finding, Severity

_SAMPLES = re.compile(r"(^|/)(\w*data|fixtures?|templates?|samples?|cases|resources|snapshots)/|\{\{")
_FIX = "Correct the syntax: nothing in this file can be imported."


def check(comparison: Comparison) -> Iterator[Finding]:
    for pair in comparison.python_files:
        if pair.new and pair.file.old != pair.file.new and pair.file.path not in comparison.change.fragments:
            yield from _judge(pair, pair.new)
    for file in comparison.files:
        if file.opaque and file.new_path and is_python(file.new_path):
            old, new = (
                comparison.change.before.read(file.old_path or ""),
                comparison.change.after.read(file.new_path),
            )
            if b"\0" in (new or b"") and b"\0" not in (old or b""):
                message = "This file holds null bytes, as UTF-16 does, so Python cannot compile it."
                yield Finding("", Severity.ERROR, file.path, 1, message, "Save it as UTF-8.")


def _judge(pair: ModulePair, new: Module) -> Iterator[Finding]:
    flaw = _flaw(new)
    if flaw is None:
        return
    earlier = _flaw(pair.old) if pair.old else None
    is_same = (
        earlier is not None and flaw.message == earlier.message and flaw.line not in pair.file.lines.added
    )
    is_same = is_same and earlier is not None and pair.file.lines.after_line(earlier.line) == flaw.line
    if is_same and pair.old and (new.parsed.tree or not pair.old.parsed.tree):
        message, blocks = (
            f"This file was edited, and still does not compile on Python 3: {flaw.message}.",
            False,
        )
    else:
        message, blocks = f"This file does not compile: {flaw.message}.", not _SAMPLES.search(new.path)
    severity = Severity.ERROR if blocks else Severity.WARNING
    yield Finding(
        "", severity, new.path, flaw.line, message, _FIX, after=new.excerpt(range(flaw.line, flaw.line + 1))
    )


def _flaw(module: Module) -> Flaw | None:
    """The parser accepts some code that the compiler rejects, such as `return` outside a function."""
    if module.parsed.flaw or module.parsed.tree is None:
        return module.parsed.flaw
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(
                module.tree if module.parsed.is_lowered else module.text,
                module.path,
                "exec",
                dont_inherit=True,
            )
    except SyntaxError as error:
        return Flaw(error.lineno or 1, error.msg)
    except (RecursionError, MemoryError):
        pass  # Comparison lists a file that is nested this deeply as unexamined
    return None
