import re
from collections.abc import Iterator
from dataclasses import replace

from rescuelint.analysis.comparison import Comparison, shared
from rescuelint.analysis.testing.differences import Kind, differences, gained
from rescuelint.analysis.testing.doctests import doctests, is_run
from rescuelint.analysis.testing.retired import is_for_python_2, named_in, retired
from rescuelint.analysis.testing.suite import Loss, suite
from rescuelint.analysis.testing.terms import Term
from rescuelint.checks import flag, flag_loss
from rescuelint.checks._testing import flag_difference, flag_example
from rescuelint.model import Finding

_FIX = "Restore it, and mend the code that it fails on."
_CONFIRM = "Confirm that nobody needs what it covered."


def check(comparison: Comparison) -> Iterator[Finding]:
    for loss in suite(comparison).lost:
        if _is_missed(comparison, loss):
            yield _lost_test(comparison, loss)
    for row in differences(comparison):
        if row.kind is Kind.ROW_REMOVED:
            reason = f", along with `{row.detail}` in the source" if row.detail else ""
            message = f"{row.test.name} no longer runs this case{reason}."
            yield flag_difference(comparison, row, message, _FIX if row.blocks else _CONFIRM)
    yield from _lost_examples(comparison)


def _is_missed(comparison: Comparison, loss: Loss) -> bool:
    """Not where it never ran on today's Python, checked nothing, or other tests check the same."""
    facts = suite(comparison).facts(loss.old)
    if facts.never_runs or (is_for_python_2(f"{loss.old.module.path} {loss.old.name}") and not loss.remains):
        return False
    if not facts.claims:
        return bool(facts.actions) or not _is_empty(loss)
    is_repeated = (
        len(facts.actions) <= 1 and not loss.remains
    )  # with more, the same claim may follow other steps
    return (
        not all(
            check.term in gained(comparison) or (is_repeated and check.term in _still_claimed(comparison))
            for check in facts.claims
        )
        or loss.old.function.enclosing_class is not loss.old.owner
    )


def _is_empty(loss: Loss) -> bool:
    return not loss.old.function.calls and "import " not in loss.old.function.source


@shared
def _still_claimed(comparison: Comparison) -> set[Term]:
    tests = suite(comparison)
    facts = (tests.facts(test) for _, module in tests.modules for test in tests.tests(module))
    return {check.term for item in facts if not item.never_runs for check in item.claims}


def _lost_test(comparison: Comparison, loss: Loss) -> Finding:
    old = loss.old
    if loss.remains:
        function = loss.remains.function
        message = f"{old.name} is no longer run: {loss.obstacle}."
        before = old.function.module.excerpt(old.function.node)
        finding = flag(
            function, function.node, message, "Make it a test that pytest collects again.", before=before
        )
        return replace(finding, symbol=old.name)
    facts = suite(comparison).facts(old)
    gone = named_in(facts.terms, retired(comparison)) or _retired_word(comparison, old.function.source)
    blocks = not gone and not any(skip.kind == "xfail" for skip in facts.skips)
    message = (
        f"{old.name} is gone, along with `{gone}` in the source."
        if gone
        else f"{old.name} is gone, and no other test makes its checks."
    )
    holder = old.owner if old.owner and old.function.enclosing_class is not old.owner else old.function
    finding = flag_loss(comparison, holder, holder.node, message, _FIX if blocks else _CONFIRM, blocks=blocks)
    return replace(finding, symbol=old.name)


def _retired_word(comparison: Comparison, text: str) -> str:
    used = re.findall(r"(?<=\.)\w+|\w+(?=[(.])|(?<=import )\w+", text)
    return next((word for word in used if word in retired(comparison)), "")


def _lost_examples(comparison: Comparison) -> Iterator[Finding]:
    last = None
    for example in doctests(comparison).lost:
        was_run = is_run(comparison, example)
        is_next = last and last.file is example.file and example.line - last.line < 8
        last = example
        if not is_next and (was_run or example.file.path.endswith(".py")):
            module = (
                comparison.before.module(example.file.old_path or "")
                if example.file.path.endswith(".py")
                else None
            )
            holder = module.definition_at(example.line) if module else None
            has_subject = not (holder and not comparison.counterpart(holder)) and not _retired_word(
                comparison, example.text
            )
            if has_subject or was_run:
                message = "A doctest is gone, so nothing checks the output that it showed."
                yield flag_example(comparison, example, None, message, _FIX, blocks=was_run and has_subject)
