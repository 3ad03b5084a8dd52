"""Makes a tree from the hunks of a patch alone, where the rest of the file is unknown."""

import ast

from rescuelint.analysis.parsing import parse_text


def complete(text: str) -> ast.Module | None:
    try:
        return parse_text(text)
    except SyntaxError:
        return None
