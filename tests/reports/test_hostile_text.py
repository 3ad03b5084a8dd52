"""Whatever a change's author writes stays text. Markdown is judged by GitHub's own parser."""

import json
import re
from html.parser import HTMLParser

import click
import cmarkgfm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescuelint.report import FORMATS, render, scoreboard
from tests.support.reports import board_of, filled_with

CONTROLS = ["\x1b[2J", "\x1b]0;title\x07", "\x9b31m", "\r", "\n", "\n\n", "\0", "\x85", "\u202e", "\udce9"]
COMMANDS = ["::error::x", "\n  ::add-mask::x", "##[error]x", "##vso[task.complete]", "%0A::error::x"]
TAGS = ["<script>alert(1)</script>", "<img src=x>", '" onclick="x', "</details>", "<!--", "{{ 7 * 7 }}"]
MENTIONS = ["@octocat", "#1", "GH-1", "https://example.invalid", "www.example.invalid", "a@b.invalid"]
MARKDOWN = ["[a](b)", "![a](b)", "**a**", "_a_", "~~a~~", "# a", "> a", "- a", "1. a", "---", "$a$", ":tada:"]
DELIMITERS = ["``", "\n```\n", "`" * 300 + "\n@a", "~~~", "\\|", "    ", *"`|\\ ().':#a1"]
PIECES = CONTROLS + COMMANDS + TAGS + MENTIONS + MARKDOWN + DELIMITERS
LIVE = re.compile(r"@\w|#\d|GH-\d|://|www\.|:\w+:|\$")


class Page(HTMLParser):
    """A page's elements, and its text outside code."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.prose, self.in_code = set(), "", False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements |= {tag, *(f"{tag} {name}" for name, _ in attrs)}
        self.in_code |= tag == "code"

    def handle_endtag(self, tag):
        self.in_code &= tag != "code"

    def handle_data(self, data):
        self.prose += " " if self.in_code else data


def as_github_shows(markdown):
    return Page(cmarkgfm.github_flavored_markdown_to_html(markdown, cmarkgfm.Options.CMARK_OPT_UNSAFE))


def every_format(text):
    """The report in each format, with the scoreboard after it where the two can be read as one."""
    rendered = {name: render(filled_with(text), name) for name in FORMATS}
    board = board_of(filled_with(text), author=text)
    rendered["text"] += scoreboard.as_text(board)
    rendered["markdown"] += "\n" + scoreboard.as_markdown(board)
    rendered["html"] += scoreboard.as_html(board, lambda row: row.entry.name)
    return rendered | {"scoreboard": scoreboard.as_json(board)}


HARMLESS = every_format("a.py")
OURS = {"markdown": as_github_shows(HARMLESS["markdown"]).elements, "html": Page(HARMLESS["html"]).elements}
ANNOTATIONS = HARMLESS["github"].count("\n::") + 1


def assert_inert(text):
    rendered = every_format(text)
    rendered["text"] = re.sub(r"\x1b\[(?:[012]|22|3\d)m", "", rendered["text"])  # our own colours
    for name, output in rendered.items():
        assert output.replace("\n", "").isprintable(), name
        assert not re.search(r"##\w*\[", output), name
        commands = [line for line in output.split("\n") if line.lstrip().startswith("::")]
        assert len(commands) == (ANNOTATIONS if name == "github" else 0), name
    for command in rendered["github"].split("\n")[:ANNOTATIONS]:
        assert re.match(r"::(error|warning|notice) (file=[^,:]*,)?(line=1,)?title=[^,:]*::", command)
    shown = as_github_shows(rendered["markdown"])
    assert shown.elements <= OURS["markdown"]
    assert not LIVE.search(shown.prose)
    assert Page(rendered["html"]).elements <= OURS["html"]
    assert json.loads(rendered["json"])["summary"] == text
    for result in json.loads(rendered["sarif"])["runs"][0]["results"]:
        assert "[" not in re.sub(r"\\.", "", result["message"]["text"])
        assert as_github_shows(result["message"]["markdown"]).elements <= {"p", "code"}


@pytest.mark.parametrize("piece", PIECES, ids=lambda piece: ascii(piece[:20]))
def test_each_piece(piece):
    assert_inert(piece)


@given(st.lists(st.sampled_from(PIECES), min_size=2, max_size=8).map("".join))
def test_pieces_together(text):
    assert_inert(text)


def test_an_escape_is_shown_not_dropped():
    assert r"\x1b[31mred\u202e" in click.unstyle(render(filled_with("\x1b[31mred\u202e"), "text"))
