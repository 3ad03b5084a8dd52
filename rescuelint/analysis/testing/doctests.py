"""The doctest examples in the changed files, before and after."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rescuelint.analysis.comparison import Comparison, shared
from rescuelint.analysis.roles import Role
from rescuelint.analysis.testing.expectations import as_python_3
from rescuelint.change.change import FileChange

_PROMPT = re.compile(r"\s*(>>>|\.\.\.)(?: |$)")
_DIRECTIVE = re.compile(r"#\s*doctest:(.*)")
_SUFFIXES = (".py", ".rst", ".txt", ".md", ".doctest")
_RUNNERS = (
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    "pyproject.toml",
    "Makefile",
    "setup.py",
    ".travis.yml",
    "noxfile.py",
)


class Example(NamedTuple):
    file: FileChange
    line: int
    code: str  # with its spelling removed
    output: str
    options: str
    text: str


class Doctests(NamedTuple):
    kept: list[tuple[Example, Example]]  # those that differ
    lost: list[Example]


@shared
def doctests_in(comparison: Comparison) -> Doctests:
    files = [
        file for file in comparison.files if file.path.endswith(_SUFFIXES) and b">>>" in file.old + file.new
    ]
    olds = [example for file in files for example in _examples(file, file.lines.old)]
    news = [example for file in files for example in _examples(file, file.lines.new)]
    olds, news = _without(olds, news), _without(news, olds)
    kept = []
    for key in (lambda e: e.code, lambda e: (e.file, e.output) if e.output else object()):
        waiting: dict[object, list[Example]] = {}
        for example in reversed(news):
            waiting.setdefault(key(example), []).append(example)
        pairs = [(old, queue.pop()) for old in olds if (queue := waiting.get(key(old)))]
        olds, news = (_unpaired(side, pairs) for side in (olds, news))
        kept += pairs
    rewritten = Counter(example.file for example in news if example.output and "SKIP" not in example.options)
    lost = []
    for example in olds:
        if example.output and "SKIP" not in example.options:
            rewritten[example.file] -= 1
            lost += [example] * (rewritten[example.file] < 0)
    return Doctests([(old, new) for old, new in kept if "SKIP" not in old.options], lost)


def _unpaired(examples: list[Example], pairs: list[tuple[Example, Example]]) -> list[Example]:
    used = {id(example) for pair in pairs for example in pair}
    return [example for example in examples if id(example) not in used]


def _without(examples: list[Example], others: list[Example]) -> list[Example]:
    counts = Counter(example[2:5] for example in others)
    kept = []
    for example in examples:
        counts[example[2:5]] -= 1
        kept += [example] * (counts[example[2:5]] < 0)
    return kept


def _examples(file: FileChange, lines: list[str]) -> Iterator[Example]:
    # The standard library's parser takes as long to import as a whole check, and rejects uneven indentation.
    for start in (index for index, line in enumerate(lines) if line.lstrip().startswith(">>> ")):
        middle = start + 1
        while middle < len(lines) and (prompt := _PROMPT.match(lines[middle])) and prompt[1] == "...":
            middle += 1
        end = middle
        while (
            end < len(lines)
            and lines[end].strip()
            and not lines[end].lstrip().startswith((">>>", '"""', "'''", "```"))
        ):
            end += 1
        code = "\n".join(_PROMPT.sub("", line, 1) for line in lines[start:middle])
        output = " ".join(" ".join(lines[middle:end]).split()).removesuffix('"""')
        output = re.sub(r"^Traceback .*?(?:\w+\.)*(\w*(?:Error|Exception)\b)", r"\1", output)
        plain = re.sub(r"[\s()]|^print", "", as_python_3(_DIRECTIVE.sub("", code))).replace('"', "'")
        options = "".join(_DIRECTIVE.findall(code)).replace(" ", "")
        text = "\n".join(line.strip() for line in lines[start:end])
        yield Example(file, start + 1, plain, as_python_3(output), options, text)


def is_run(comparison: Comparison, example: Example) -> bool:
    """Whether the project ran such examples as tests."""
    path = example.file.old_path or example.file.path
    if comparison.role(path) is Role.TEST or b"doctest.testmod" in example.file.old:
        return True
    wanted = (
        r"doctest.modules|with-doctest|DocTestSuite|testmod|-m doctest"
        if path.endswith(".py")
        else r"doctest.glob|DocFileSuite|testfile|-m doctest|doctest.extension"
    )
    return bool(re.search(wanted, _runner_text(comparison)))


@shared
def _runner_text(comparison: Comparison) -> str:
    snapshot = comparison.before.snapshot
    paths = (
        p
        for p in snapshot.paths
        if p in _RUNNERS or p.startswith(".github/workflows/") or ("doctest" in p and p.endswith(".py"))
    )
    return "\n".join(map(snapshot.text, paths))


def symbol_of(comparison: Comparison, example: Example, *, is_old: bool = False) -> str:
    project, path = (
        (comparison.before, example.file.old_path) if is_old else (comparison.after, example.file.new_path)
    )
    module = project.module(path) if path and path.endswith(".py") else None
    return module.definition_at(example.line).qualname if module else ""
