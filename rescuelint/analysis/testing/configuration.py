"""The settings that decide which tests run and whether they can fail, from each kind of file."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from rescuelint.analysis.module import Definition, Module
from rescuelint.analysis.project import Project
from rescuelint.analysis.syntax import keyword, last_name, walk, written
from rescuelint.analysis.testing.commands import (
    COVERS,
    DEMANDS,
    EXCLUDES,
    FORGIVES,
    HIDES,
    IDLES,
    Setting,
    as_path,
    command,
    options,
    script,
)  # fmt: skip
from rescuelint.analysis.testing.conditions import NEWEST_LINUX, when

_INI = ("pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg", ".coveragerc", ".noserc", "nose.cfg")
_TOML = ("pyproject.toml", "pytest.toml", "tox.toml", "hatch.toml")
_WORKFLOW = re.compile(
    r"(\.github/(workflows|actions)/.*|\.circleci/.*|\.?(travis|gitlab-ci|appveyor|azure-pipelines|drone|cirrus|woodpecker)[^/]*"
    r"|bitbucket-pipelines|\.?ci/.*)\.ya?ml"
)
_SCRIPT = re.compile(r"(.*/)?((GNUm|M|m)akefile|[Jj]ustfile|[^/]*\.(sh|mk|bat))|(\.?ci|scripts?|bin)/[^./]+")
_PROGRAMS = ("conftest.py", "noxfile.py", "runtests.py", "run_tests.py")


def is_configuration(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in (*_INI, *_TOML, *_PROGRAMS) or bool(_WORKFLOW.fullmatch(path) or _SCRIPT.fullmatch(path))


def settings(project: Project, path: str) -> list[Setting]:
    name, text = path.rpartition("/")[2], project.snapshot.text(path).replace("\r\n", "\n")
    if name in _PROGRAMS:
        module = project.module(path)
        return list(_program(module)) if module else []
    if _WORKFLOW.fullmatch(path):
        from rescuelint.analysis.testing import workflows

        return list(workflows.read(text, path))
    if name not in (*_INI, *_TOML):
        return list(
            _makefile(text, path) if "akefile" in name or name.endswith(".mk") else script(text, path)
        )
    entries = _toml(text) if name in _TOML else _ini(text)
    return [
        _placed(setting, text, key)
        for section, key, value in entries
        for setting in _entry(section, key, value, path)
    ]


def _makefile(text: str, path: str) -> Iterator[Setting]:
    variables = dict(re.findall(r"^(\w+)\s*[:?+]?=[ \t]*(.*)", text, re.MULTILINE))
    recipes = (line if line.startswith("\t") else "" for line in text.split("\n"))
    found = list(
        script(re.sub(r"\$[({](\w+)[)}]", lambda m: variables.get(m[1], m[0]), "\n".join(recipes)), path)
    )
    yield from found
    if found and (ignoring := re.search(r"^\.IGNORE\b", text, re.MULTILINE)):
        yield Setting(FORGIVES, ".IGNORE", path, text.count("\n", 0, ignoring.start()) + 1)


def _ini(text: str) -> Iterator[tuple[str, str, str]]:
    import configparser

    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError):  # the latter for a continued line with no value
        return
    yield from ((section, key, value or "") for section in parser for key, value in parser[section].items())


def _toml(text: str) -> Iterator[tuple[str, str, str]]:
    import tomllib

    try:
        yield from _flattened(tomllib.loads(text), "")
    except tomllib.TOMLDecodeError:
        return


def _flattened(table: dict[str, Any], section: str) -> Iterator[tuple[str, str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{section}.{key}")
        elif key == "legacy_tox_ini":
            yield from _ini(str(value))
        elif isinstance(value, list):
            yield section, key, "\n".join(_line(item, key) for item in value)
        else:
            yield section, key, str(value)


def _line(item: object, key: str) -> str:
    if isinstance(item, list):
        return " ".join(_line(word, "addopts") for word in item)
    return (
        f'"{item}"' if key == "addopts" and " " in str(item) and not str(item).startswith("-") else str(item)
    )


def _entry(section: str, key: str, value: str, path: str) -> Iterator[Setting]:
    if "pytest" in section.replace(":", ".").split(".") or section == "nosetests":
        yield from _for_pytest(key, value, path)
    elif "coverage" in section or path.endswith(".coveragerc"):
        if key == "fail_under":
            yield Setting(COVERS, value, path, 0)
        elif key == "omit":
            yield from (Setting(HIDES, item, path, 0) for item in value.replace(",", " ").split())
    elif re.search(r"testenv|tox|scripts$|tasks$", section) and not re.search(
        r"project|poetry|lint|docs|style|typing", section
    ):
        if key == "ignore_outcome" and value.lower() == "true":
            yield Setting(FORGIVES, key, path, 0)
        elif key in ("commands", "setenv", "set_env") or section.endswith(("scripts", "tasks")):
            yield from script(re.sub(r"(?m)^[\w!,{}-]+: ", "", value), path)


def _for_pytest(key: str, value: str, path: str) -> Iterator[Setting]:
    words = value.split()
    match key:
        case "addopts":
            yield from options(" ".join(words), path, 0)
        case "testpaths":
            yield from (Setting(key, as_path(word), path, 0) for word in words)
        case "norecursedirs" | "exclude" | "ignore-files":
            yield from (Setting(EXCLUDES, as_path(word), path, 0) for word in words)
        case "xfail_strict" if value.lower() == "true":
            yield Setting(DEMANDS, key, path, 0)
        case "with-doctest":
            yield Setting(DEMANDS, "doctests", path, 0)
        case "filterwarnings" if "error" in words and "ignore" not in words[words.index("error") :]:
            yield Setting(DEMANDS, "warnings as errors", path, 0)
        case "python_files" | "python_classes" | "python_functions":
            yield Setting(key, " ".join(words), path, 0)


def _placed(setting: Setting, text: str, key: str) -> Setting:
    """The parsers keep no positions, so a setting's line is found by its words."""
    entries = [found.start() for found in re.finditer(rf"(?m)^[ \t]*{re.escape(key)}\s*[=:]", text)] or [0]
    word = setting.value.split()[-1] if setting.value.strip() else key
    hits = ((text.find(word, start), start) for start in entries)
    at = min(((hit - start, hit) for hit, start in hits if 0 <= hit - start < 2000), default=(0, entries[0]))[
        1
    ]
    return setting._replace(line=text.count("\n", 0, at) + 1)


def _program(module: Module) -> Iterator[Setting]:
    for scope in module.definitions:
        for node in scope.nodes:
            if isinstance(node, ast.Call):
                yield from _started(scope, node)
            if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Delete | ast.Return):
                yield from (s for s in _statement(scope, node) if _applies(scope, node))


def _strings(node: ast.AST) -> list[ast.Constant]:
    return [item for item in walk([node]) if isinstance(item, ast.Constant) and isinstance(item.value, str)]


def _started(scope: Definition, call: ast.Call) -> Iterator[Setting]:
    """A runner that nox or a script starts."""
    name, path = written(call.func), scope.module.path
    if name.endswith(("session.run", "pytest.main")) or name.startswith("subprocess."):
        words = [str(item.value) for argument in call.args for item in _strings(argument)]
        line = " ".join(
            ["pytest"] * name.endswith("main")
            + [f'"{w}"' if " " in w and len(words) > 1 else w for w in words]
        )
        found = list(command(line, path, call.lineno))
        yield from found
        codes = keyword(call, "success_codes")
        is_dropped = (
            "session" not in name
            and "check" not in ast.unparse(call)
            and isinstance(scope.parents[call], ast.Expr)
        )
        if found and (is_dropped or (codes and ast.unparse(codes) not in ("[0]", "(0,)"))):
            yield Setting(FORGIVES, "an exit status that is ignored", path, call.lineno)
    elif name.endswith("session.skip") and scope.parents[scope.statement_of(call)] is scope.node:
        yield Setting(IDLES, "session.skip", path, call.lineno)


def _statement(scope: Definition, node: ast.stmt) -> Iterator[Setting]:
    path, hook = scope.module.path, scope.name if scope.name.startswith("pytest_") else ""
    if not (hook or scope.owner is None):
        return
    text = ast.unparse(node)
    if text.startswith("collect_ignore"):
        folder = path.rpartition("/")[0]
        names = [(as_path(f"{folder}/{item.value!s}".lstrip("/")), item.lineno) for item in _strings(node)]
        yield from (Setting(EXCLUDES, name, path, line) for name, line in names)
    elif (
        hook == "pytest_ignore_collect"
        and isinstance(node, ast.Return)
        and text not in ("return", "return False", "return None")
    ) or (hook == "pytest_collection_modifyitems" and _drops_items(node, text)):
        yield Setting(IDLES, hook, path, node.lineno)
    elif hook and re.match(
        r"[\w.]+\.(exitstatus|testsfailed) = (0|.*\.OK)|[\w.]+\.outcome = '(passed|skipped)'"
        r"|[\w.]+\.force_result\(|os\._exit\(0",
        text,
    ):
        yield Setting(FORGIVES, hook, path, node.lineno)
    elif (
        hook in ("pytest_pyfunc_call", "pytest_runtest_protocol", "pytest_runtestloop")
        and text == "return True"
        and not scope.calls
    ):
        yield Setting(IDLES, hook, path, node.lineno)


def _drops_items(node: ast.stmt, text: str) -> bool:
    is_reordering = last_name(getattr(node, "value", None)) in ("sorted", "reversed") or " + " in text
    return bool(re.match(r"items\[:\] = |del items|items\.(remove|pop|clear)\(", text)) and not is_reordering


def _applies(scope: Definition, node: ast.AST) -> bool:
    """Whether a statement can run on Linux with a recent Python."""
    branches = (
        outer for outer in scope.ancestors(node) if isinstance(outer, ast.If) and node in walk(outer.body)
    )
    return all(when(scope, branch.test).maybe & NEWEST_LINUX for branch in branches)
