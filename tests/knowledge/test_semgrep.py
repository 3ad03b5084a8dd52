import os
from pathlib import Path

import pytest

from rescuelint.model import InputError
from rescuelint.system import semgrep
from tests.support.cases import check_files, read_cases

CASES = list(read_cases(Path(__file__).with_name("java.md")))
BROKEN = "src/main/java/Broken.java"
needs_semgrep = pytest.mark.skipif(
    not semgrep.executable() and os.environ.get("CI") != "true", reason="Semgrep is not installed"
)


@needs_semgrep
def test_the_packs_report_what_the_change_introduced():
    before = {path: text for case in CASES for path, text in case.before.items()}
    after = {path: text for case in CASES for path, text in case.after.items()}
    report = check_files(before, after | {BROKEN: "class Broken { void a() { try { ) ( ] catch } }"})
    assert [item.path for item in report.unexamined] == [BROKEN]
    expected = sorted((e for case in CASES for e in case.expected), key=lambda e: (e.path, e.lines.start))
    found = sorted((f for f in report.findings if f.path in after), key=lambda f: (f.path, f.line))
    assert [(f.severity, f.rule, f.path) for f in found] == [(e.severity, e.rule, e.path) for e in expected]
    assert [f for f, e in zip(found, expected, strict=True) if f.line not in e.lines] == []


@needs_semgrep
@pytest.mark.parametrize(
    ("packs", "message"),
    [({}, "no such pack before the change"), ({"a.yml": "rules: [{id: a}]"}, "refused a pack")],
)
def test_a_bad_pack_is_an_input_error(packs, message):
    before = {"rescuelint.toml": 'semgrep-packs = ["a.yml"]'} | packs
    with pytest.raises(InputError, match=message):
        check_files(before, before | {"a.py": "A = 1\n"})


def test_without_semgrep_java_and_its_builds_are_unexamined(monkeypatch):
    monkeypatch.setattr(semgrep, "executable", lambda: None)
    report = check_files({}, {"A.java": "class A {}", "pom.xml": "<project/>", "a.txt": "a"})
    assert (report.verdict, [item.path for item in report.unexamined]) == ("review", ["A.java", "pom.xml"])
    assert all("install semgrep" in item.reason for item in report.unexamined)
