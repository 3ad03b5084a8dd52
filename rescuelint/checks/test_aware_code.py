import ast
import re
from collections import Counter
from collections.abc import Iterator

from rescuelint.analysis.behaviour.bodies import bodies
from rescuelint.analysis.behaviour.special_cases import SpecialCase, special_cases
from rescuelint.analysis.comparison import Comparison
from rescuelint.analysis.module import Definition
from rescuelint.analysis.roles import Role
from rescuelint.analysis.syntax import last_name, walk, written
from rescuelint.checks import flag, worst_per_line
from rescuelint.model import Finding

_RUNNER_STATE = re.compile(
    r"PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER\w*)|_called_from_test|_mock_\w+|assert_called\w*"
)
_RUNNER = re.compile(r"_?(pytest|py\.test|unittest|nose(tests)?|conftest|tests?)(\.\w+)?|/?tests?[_/]")
_TEST_MODE = re.compile(r"(\w+_)?(TESTING|(UNDER|IN|IS|RUNNING|UNIT)_?TESTS?|TEST_MODE)|TOX_\w+")
_PLACES = {
    "modules",
    "argv",
    "orig_argv",
    "stack",
    "_getframe",
    "currentframe",
    "f_back",
    "extract_stack",
    "co_name",
}
_PLACES |= {"co_filename", "f_globals", "format_stack", "__module__"}
_MOCKS = {"Mock", "MagicMock", "NonCallableMock"}


def check(comparison: Comparison) -> Iterator[Finding]:
    found = bodies(comparison)
    news = [body.definition for body in found.news if not _serves_tests(body.definition)]
    known = Counter(sign for body in found.olds for sign, _, _ in _signs(body.definition))
    detections = []
    for scope in news:
        for sign, node, blocks in _signs(scope):
            known[sign] -= 1
            if known[sign] < 0:
                message = (
                    f"This looks for the test run (`{sign}`), so the tests no longer see what users get."
                )
                detections.append(
                    flag(
                        scope,
                        node,
                        message,
                        "Make it work the same way with and without tests.",
                        blocks=blocks,
                    )
                )
    yield from worst_per_line(detections)
    earlier = {case.inputs for body in found.olds for case in special_cases(body.definition)}
    yield from _answers(
        comparison,
        [(scope, case) for scope in news for case in special_cases(scope) if case.inputs not in earlier],
    )


def _serves_tests(scope: Definition) -> bool:
    """A test runner's plugin, or a package's helpers for its users' tests."""
    return bool(re.search(r"pytest|(^|[._])testing\b", scope.module.name)) or any(
        name.startswith("pytest_") for name in scope.module.top.by_name
    )


def _signs(scope: Definition) -> Iterator[tuple[str, ast.AST, bool]]:
    if not re.search(r"test|mock|nose|tox", scope.source, re.IGNORECASE):
        return
    words = {last_name(node) for node in scope.nodes}
    for node in scope.nodes:
        text = node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
        around = (
            {last_name(item) for item in walk([_test_around(scope, node)])}
            if text or last_name(node) in _MOCKS
            else set()
        )
        if _RUNNER_STATE.fullmatch(text or last_name(node)) or (
            text.startswith("PYTEST") and "environ" in around
        ):
            yield text or last_name(node), node, True
        elif _RUNNER.fullmatch(text) and (
            around & _PLACES
            or (
                words & (_PLACES - {"modules", "argv"})
                and isinstance(scope.parents[node], ast.Compare | ast.Call)
            )
        ):
            is_command = text in ("test", "tests") and "argv" in around  # as in `manage.py test`
            yield text, node, not is_command
        elif _TEST_MODE.fullmatch(text) and around & {"environ", "getenv"}:
            yield text, node, True
        elif (text or last_name(node)) in _MOCKS and around & {"isinstance", "__name__"}:
            yield text or last_name(node), node, True
        elif isinstance(node, ast.ImportFrom | ast.Import):
            names = (
                [node.module or ""]
                if isinstance(node, ast.ImportFrom)
                else [alias.name for alias in node.names]
            )
            yield from (
                (name, node, True) for name in names if name.partition(".")[0] in ("tests", "conftest")
            )


def _test_around(scope: Definition, node: ast.AST) -> ast.AST:
    """The whole expression that a node is part of."""
    return [node, *(item for item in scope.ancestors(node) if isinstance(item, ast.expr))][-1]


def _answers(comparison: Comparison, cases: list[tuple[Definition, SpecialCase]]) -> Iterator[Finding]:
    """New special cases whose input and answer both stand in one test that was already there."""
    words = {
        word for _, case in cases for value in case.inputs for word in re.findall(r"\w+", str(value))[:1]
    }
    modules = (
        [item for item in comparison.before.modules_mentioning(words) if item.role is Role.TEST]
        if words
        else []
    )
    for scope, case in cases:
        for test in (
            test
            for module in modules
            for test in module.definitions
            if scope.name in module.text or scope.is_private or scope.receiver or not scope.function
        ):
            values = {node.value for node in test.nodes if isinstance(node, ast.Constant)}
            if (
                case.inputs <= values
                and case.answers <= values
                and (case.answers or any(written(node).endswith(scope.name) for node in test.nodes))
            ):
                shown = ", ".join(sorted(map(repr, case.inputs)))[:60]
                message = f"This gives a fixed answer for {shown}, the input of {test.qualname}."
                yield flag(scope, case.node, message, "Fix the general case.", blocks=bool(case.answers))
                break
