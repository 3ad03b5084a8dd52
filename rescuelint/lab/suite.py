"""What a project's test suite needs: its files, and its dependencies from wherever they are kept."""

import configparser
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch

from packaging.utils import canonicalize_name

from rescuelint.analysis import packaging
from rescuelint.analysis.packaging.requirements import read_requirements
from rescuelint.analysis.roles import Role, role
from rescuelint.change.snapshot import Overlay, Snapshot
from rescuelint.lab import project
from rescuelint.lab.interpreters import Interpreter
from rescuelint.lab.project import name, unpinned
from rescuelint.lab.wheels import Wheel
from rescuelint.settings import Settings

NOSE_FOR_TODAY = "pynose"
_FOR_TESTS = re.compile(r"test|^ci$", re.I)
_FOR_DEVELOPMENT = re.compile(r"dev", re.I)
_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+(\w+)", re.M)
# Found beside test dependencies, and installed only if the tests import them.
_CHORES = re.compile(
    r"(tox|nox|sphinx|mkdocs|flake8|pylint|mypy|types|pre-commit|jupyter|ipython|black|ruff|isort|twine|wheel|pip"
    r"|build|bump2?version|coverage|coveralls|python-coveralls|codecov|pep8|pyflakes|pycodestyle|pydocstyle|yapf"
    r"|bandit|pyright|pytype|check-manifest|ipdb|furo|invoke|towncrier|zest|docutils|readme-renderer|virtualenv"
    r"|pytest-(cov|cover|runner|sugar|cache|flake8|flakes|pep8|pylint|black|mypy|isort|ruff|pycodestyle"
    r"|pydocstyle|checkdocs|enabler|randomly|random-order|watch|pythonpath|catchlog|capturelog))(-.*)?"
)
_IMPORTED_TOOLS = """ddt flexmock freezegun httpretty hypothesis nose parameterized pretend pyfakefs
    requests-mock responses testfixtures testscenarios testtools"""
# Test tools that suites use without declaring them, and the sign of each.
_TOOLS = {
    "mock": r"(?<!unittest )import mock\b|from mock\b",
    "setuptools": r"(import|from) setuptools\b",
    "setuptools<81": r"(import|from) pkg_resources\b",
    "pytest-mock": r"def \w+\([^)]*\bmocker\b",
    "pytest-asyncio": r"mark\.asyncio\b|\bpytest_asyncio\b",
    "pytest-benchmark": r"def test\w*\([^)]*\bbenchmark\b",
    "pytest-subtests": r"def test\w*\([^)]*\bsubtests\b",
}
_TOOLS |= {tool: rf"(import|from) {tool.replace('-', '_')}\b" for tool in _IMPORTED_TOOLS.split()}
_WORKING_PYTEST = {(3, 14): "8.4", (3, 12): "7.3.2", (3, 10): "6.2.5", (3, 8): "4.6.6", (3, 6): "3.3"}


def pytest_for(python: Interpreter) -> str:
    """Older releases install, and then crash."""
    return "pytest>=" + next(floor for minor, floor in _WORKING_PYTEST.items() if python.minor >= minor)


def test_modules(tree: Snapshot, settings: Settings) -> list[str]:
    return sorted(path for path in tree.paths if path.endswith(".py") and role(path, settings) is Role.TEST)


def imports(tree: Snapshot, paths: Iterable[str]) -> set[str]:
    """The top-level modules that some files import."""
    return {module for path in paths for module in _IMPORT.findall(tree.text(path))}


def has_tests(tree: Snapshot, settings: Settings) -> bool:
    is_configured = any("pytest" in tree.text(path) for path in ("tox.ini", "setup.cfg", "pyproject.toml"))
    return bool(
        test_modules(tree, settings)
        or settings.verify.test_args
        or is_configured
        or "pytest.ini" in tree.paths
    )


def file_patterns(tree: Snapshot, settings: Settings) -> list[str]:
    """pytest's own patterns, and the names of the test files that only unittest or nose would find."""
    patterns = ["test_*.py", "*_test.py"]
    holders = [
        path
        for path in test_modules(tree, settings)
        if re.search(r"^\s*(async )?def test", tree.text(path), re.M) and not path.endswith("conftest.py")
    ]
    named = [path for path in holders if re.search(r"(^|/)[Tt]est[^/]*$|[Tt]ests?\.py$", path)]
    unusual = [
        p for p in named or holders if not any(fnmatch(p.rpartition("/")[2], each) for each in patterns)
    ]
    return patterns + unusual


def requirements(tree: Snapshot, wheel: Wheel | None, settings: Settings) -> list[str]:
    code = "\n".join(map(tree.text, test_modules(tree, settings)))
    imported = set(map(canonicalize_name, imports(tree, test_modules(tree, settings))))

    def is_imported(text: str) -> bool:
        return not imported.isdisjoint({name(text), re.sub(r"^py(thon-)?", "", name(text))})

    groups = list(_groups(tree, wheel))
    chosen = [text for label, texts in groups if _FOR_TESTS.search(label) for text in texts]
    chosen = chosen or [text for label, texts in groups if _FOR_DEVELOPMENT.search(label) for text in texts]
    chosen = [text for text in chosen if is_imported(text) or not _CHORES.fullmatch(name(text))]
    others = [text for _, texts in groups for text in texts if is_imported(text) or _is_plugin(text)]
    others = [*map(unpinned, others), *(tool for tool, sign in _TOOLS.items() if re.search(sign, code))]
    declared = set(map(name, chosen))
    chosen += [text for text in others if name(text) not in declared]
    return [text for text in dict.fromkeys(chosen) if not wheel or name(text) != wheel.name]


def _is_plugin(text: str) -> bool:
    return name(text).startswith("pytest-") and not _CHORES.fullmatch(name(text))


def _groups(tree: Snapshot, wheel: Wheel | None) -> Iterator[tuple[str, list[str]]]:
    """Every list of requirements in a tree, under a label that tells what it is for."""
    declared = packaging.declared(tree)
    if wheel:
        runtime = set(wheel.requirements())
        yield "tests_require", project.valid(wheel.tests_require)
        for extra in wheel.extras:
            yield extra, [text for text in wheel.requirements([extra]) if text not in runtime]
    for table in ({} if wheel else declared.extras, declared.groups, declared.requirement_files):
        yield from ((label, project.texts(items)) for label, items in table.items())
    yield "tox test", _tox(tree, wheel)


def _tox(tree: Snapshot, wheel: Wheel | None) -> list[str]:
    """The default environment's dependencies. A line for some factors only (`py27: mock`) does not parse."""
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):  # what was read up to the fault is kept
        parser.read_string(tree.text("tox.ini"))
    deps, extras = (str(parser.get("testenv", key, fallback="")) for key in ("deps", "extras"))
    as_file = Overlay({"tox.ini": deps.replace("{toxinidir}/", "").encode()}, tree)
    found = project.texts(read_requirements(as_file, "tox.ini"))
    return found + (wheel.requirements(re.findall(r"[\w.-]+", extras)) if wheel and extras else [])
