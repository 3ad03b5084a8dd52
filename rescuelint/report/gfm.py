"""Untrusted text in GitHub's Markdown.

GitHub finds mentions, issue references, links and emoji after it has undone backslashes and entities, and
leaves only code alone. So whatever is not an ordinary word becomes code.
"""

import re
from collections.abc import Iterable, Sequence

from rescuelint.report import inert

_WIDTH = 600
_TOKEN = re.compile(r"(?:`[^`]+`|\S)+")
_PUNCTUATED = re.compile(r"""([("']*)(.+?)([.,;:!?]?["')]?[.,;:!?]?)""")
_ORDINARY = re.compile(r"[^\W_]+(?:['/-][^\W_]+)*|\d+(?:\.\d+)*%?")
_REFERENCE = re.compile(r"gh-\d|\b[0-9a-f]{7,40}\b|\bwww$", re.IGNORECASE)
_QUOTED = re.compile(r"`([^`]+)`")


def prose(text: str) -> str:
    """A sentence on one line, in which only code spans are markup."""
    line = inert.shorten(" ".join(inert.lines(text)), _WIDTH)
    words = " ".join(map(_word, _TOKEN.findall(line)))
    return re.sub(r"^(\d+)([.)])(?!\d)", r"\1\\\2", words)  # "1." would start a list


def _word(token: str) -> str:
    parts = _PUNCTUATED.fullmatch(token)
    opening, word, closing = parts.groups() if parts else ("", token, "")
    if word.count("(") > word.count(")") and closing.startswith(")"):
        word, closing = word + ")", closing[1:]
    if quoted := _QUOTED.fullmatch(word):
        return opening + code(quoted[1]) + closing
    return (
        token if _ORDINARY.fullmatch(word) and not _REFERENCE.search(word) else opening + code(word) + closing
    )


def code(text: str) -> str:
    text = _literal(text) or " "
    ticks = _longer_run(text, at_least=1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def fenced(lines: Iterable[str], language: str = "text") -> str:
    body = "\n".join(map(_literal, lines))
    fence = _longer_run(body, at_least=3)
    return f"{fence}{language}\n{body}\n{fence}" if body else ""


def row(cells: Sequence[str]) -> str:
    """A table's row, from cells that are Markdown already."""
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def header(*titles: str) -> str:
    return f"{row(titles)}\n{row(['---'] * len(titles))}"


def _literal(text: str) -> str:
    # GitHub's parser stops counting a long run of backticks, so no delimiter could outnumber one.
    return re.sub("`{40,}", "```...", inert.shorten(inert.line(text), _WIDTH))


def _longer_run(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
