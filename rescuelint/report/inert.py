"""Paths, code and logs come from the change's author. Here they lose any power over what shows them."""

import re

# A CI runner obeys "::name::" at the start of a log line, and "##[name]" or "##vso[name]" anywhere in it.
_LEADING_COMMAND = re.compile(r"^( *:):", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"(##\w*)\[")


def printable(text: str) -> str:
    """One line, with escapes, line breaks and direction overrides spelled out as Python would."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text.expandtabs(4))


def printable_lines(text: str) -> list[str]:
    """Split as git and Python do: a form feed or a lone carriage return does not start a line."""
    text = text.replace("\r\n", "\n").rstrip("\n")
    return [printable(part) for part in text.split("\n")] if text else []


def without_commands(text: str, colon: str = "\\:", bracket: str = "\\[") -> str:
    """The text with whatever a CI runner would obey in a log respelled, in the format's own escapes."""
    text = _LEADING_COMMAND.sub(lambda match: match[1] + colon, text)
    return _INLINE_COMMAND.sub(lambda match: match[1] + bracket, text)


def line(text: str) -> str:
    return without_commands(printable(text))


def lines(text: str) -> list[str]:
    return [without_commands(part) for part in printable_lines(text)]


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."
