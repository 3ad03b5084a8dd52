import json
from pathlib import Path

import click
import pytest

from rescuelint.engine import saved
from rescuelint.model import InputError
from rescuelint.report import FORMATS, render
from tests.support.reports import ORDINARY, filled_with
from tests.support.repository import rescuelint

# Users keep reports. Never regenerate this file: it shows that those already saved still load.
STORED = Path(__file__).with_name("schema-1.json")


def test_a_stored_report_loads():
    assert saved.load("stored", STORED.read_bytes()) == ORDINARY


@pytest.mark.parametrize("format_name", FORMATS)
def test_render_gives_what_the_run_would_have(format_name):
    result = rescuelint("render", "-", "--format", format_name, stdin=STORED.read_bytes())
    assert (result.returncode, result.stdout) == (0, click.unstyle(render(ORDINARY, format_name)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_powershell_saves_it(encoding):
    assert saved.load("r", STORED.read_text().replace("\n", "\r\n").encode(encoding)) == ORDINARY


def test_a_file_name_that_is_not_utf8_survives():
    report = filled_with("caf\udce9 ##[error]")
    assert saved.load("r", render(report, "json").encode()) == report


def edited(**fields):
    return json.dumps(json.loads(STORED.read_text()) | fields).encode()


def test_fields_from_a_later_release_are_ignored():
    assert saved.load("r", edited(novelty=1)) == ORDINARY


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a JSON report"),
        (STORED.read_bytes()[:200], "not a JSON report"),
        (b"[" * 100_000, "not a JSON report"),
        (b"[]", "not a report of check or verify"),
        (edited(schema=2), "has schema 2"),
        (edited(verdict="fine"), r"\$\.verdict"),
        (edited(findings=[{"rule": 3}]), r"\$\.findings\[0\]\.rule"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused_by_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        saved.load("report.json", content)
