"""The pages, in Chromium."""

from dataclasses import replace

import pytest

from rescuelint.model import ChangedFile, ProbeResult, Problem, Status
from rescuelint.report import render, scoreboard
from tests.support.reports import DROPPED, ORDINARY, board_of, filled_with
from tests.support.tools import open_browser, visit

MARKUP = '"><script>document.title="run"</script><img src=x onerror=alert(1)></pre></details> ##[error]'

# The lowest contrast, as WCAG defines it, between any text and what is behind it.
LOWEST_CONTRAST = """
const luminance = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => c / 255)
  .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
  .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
const behind = e => (c => c === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : c)(
  getComputedStyle(e).backgroundColor);
return Math.min(...[...document.querySelectorAll("body *")].filter(e => e.textContent.trim())
  .map(e => luminance(getComputedStyle(e).color) / luminance(behind(e))).map(r => Math.max(r, 1 / r)));
"""


@pytest.fixture(scope="module")
def browser():
    with open_browser() as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    def show(html, **options):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        visit(browser, tmp_path / "page.html", **options)
        return lambda selector: browser.find_elements("css selector", selector)

    return show


def line_above(card):
    return card.find_element("xpath", "ancestor::tr/preceding-sibling::tr[1]/td[@class='code']").text.strip()


def test_findings_and_marks_stand_at_their_lines(show):
    find = show(render(ORDINARY, "html"))
    assert find("h1")[0].text == "broken-in-use"
    find("#findings a")[0].click()
    assert line_above(find(".card:target")[0]) == 'log.warning("bad checksum")'
    assert [cell.text for cell in find("tr:has(.uncovered) .number")] == ["", "52"]
    assert [cell.text for cell in find("tr:has(.survivor) .number")] == ["", "54"]
    assert "sizes are in bytes now" in find(".card.warning")[0].text  # its file has no diff


def test_a_stretch_that_no_test_runs_is_marked_on_every_line(show):
    gap = Problem("", "never run", Status.WARNED, "store/fetch.py", 52, end_line=54)
    find = show(
        render(replace(ORDINARY, probes=(ProbeResult("coverage", Status.WARNED, "", (gap,)),)), "html")
    )
    assert [cell.text for cell in find("tr:has(.uncovered) .number + .number")] == ["52", "53", "54"]


def test_a_finding_about_deleted_code_stands_at_the_deleted_line(show):
    deleted = ChangedFile("gone.py", "source", "@@ -1,2 +0,0 @@\n-x = 1\n-y = 2\n")
    findings = (replace(DROPPED, after=""), replace(DROPPED, path="gone.py", line=2, before="", after=""))
    find = show(render(replace(ORDINARY, findings=findings, files=(*ORDINARY.files, deleted)), "html"))
    assert list(map(line_above, find(".diff .card"))) == ["raise CorruptPayload(url)", "y = 2"]


def test_logs_and_mutants_unfold(show):
    find = show(render(ORDINARY, "html"))
    for folded, text in ((".log", "running README.md:12"), (".mutants", "return payload.decode()")):
        assert text not in find(folded)[0].text
        find(f"{folded} summary")[0].click()
        assert text in find(folded)[0].text


def test_it_is_legible_in_light_and_dark(show, browser):
    backgrounds = set()
    for scheme in ("light", "dark"):
        find = show(render(ORDINARY, "html"), scheme=scheme)
        backgrounds.add(find("body")[0].value_of_css_property("background-color"))
        assert browser.execute_script(LOWEST_CONTRAST) >= 4.5
    assert len(backgrounds) == 2


def test_it_fits_a_phone(show, browser):
    show(render(replace(ORDINARY, summary="x" * 300), "html"), width=380)
    assert browser.execute_script("return document.documentElement.scrollWidth") == 380


def test_markup_is_shown_as_written_and_nothing_loads(show, browser):
    find = show(render(filled_with(MARKUP), "html"))
    assert find(".summary")[0].text == MARKUP
    assert browser.title == "rescuelint: blocked"
    assert not find("script, img, link, [src], [href]:not([href^='#'])")


def test_the_scoreboards_bars_are_to_scale(show, browser):
    board = board_of(ORDINARY, replace(ORDINARY, probes=()), author=MARKUP)
    for scheme in ("light", "dark"):
        find = show(scoreboard.as_html(board, lambda row: "#report"), scheme=scheme)
        assert browser.execute_script(LOWEST_CONTRAST) >= 4.5
    half, *_, whole = (bar.size["width"] for bar in find(".bar[title='Full patch'] i"))
    assert whole == pytest.approx(2 * half, abs=2)
    assert find(".chart b")[0].text == MARKUP
    assert not find("script, img")
