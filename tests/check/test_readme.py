"""The README's first command, and the links of every page."""

import re

import pytest

from tests.support.repository import ROOT, rescuelint

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_first_command_prints_what_the_readme_shows():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    arguments, shown = re.search(r"bin/rescuelint (check .*)\n```\n```text\n([^`]*)```", readme).groups()
    result = rescuelint(*arguments.split(), cwd=ROOT)
    assert result.returncode == 1
    assert [part for part in shown.split("...\n") if part not in result.stdout] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
