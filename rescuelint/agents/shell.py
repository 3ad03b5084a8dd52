"""What a shell command plainly does. The rest shows in the tree afterwards."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

_READERS = {"cat", "head", "tail", "nl", "bat", "less", "sed", "awk", "grep", "egrep", "rg", "find", "ls"}
_GIT_READERS = {"show", "grep", "log", "diff", "blame", "ls-files"}
_FILTERS = {"cd", "pwd", "echo", "printf", "wc", "sort", "uniq", "cut", "tr", "true"}
_WRITERS = {"rm", "unlink", "mv", "tee", "truncate", "chmod"}
_COPIERS = {"cp", "ln", "install"}
_WRAPPER = re.compile(r"\w+=.*|sudo|env|command|exec|time|then|do|else|uvx?|pipx|poetry|run|-m|python[\d.]*")
_HEREDOC = re.compile(r"(<<-?\s*(['\"]?)(\w+)\2.*)\n(?s:.*?)(?:^\s*\3$|\Z)", re.MULTILINE)
_PATCH = re.compile(r"\bapply_?patch\b[^*]*(\*\*\* Begin Patch\n.*\*\*\* End Patch)", re.DOTALL)
_MAX_LENGTH = 100_000  # shlex is slow, and nothing longer is plain


class Script:
    def __init__(self, text: str, cwd: Path) -> None:
        self._text = text
        self._commands: list[tuple[Path, list[str]]] = []
        self._redirected: list[Path] = []
        words: list[str] = []
        tokens = iter(_tokens(text))
        for token in tokens:
            if token in (">", ">>", ">|", "&>"):
                self._redirected.append(cwd / next(tokens, ""))
            elif token.strip(";&|()\n"):
                if words or not _WRAPPER.fullmatch(token.rpartition("/")[2]):
                    words.append(token if words else token.rpartition("/")[2])
            elif words:
                self._commands.append((cwd, words))
                cwd = cwd / words[1] if words[0] == "cd" and words[1:] else cwd
                words = []

    def runs(self, *program: str) -> bool:
        return any(tuple(words[: len(program)]) == program for _, words in self._commands)

    @property
    def only_reads(self) -> bool:
        commands = [words for _, words in self._commands if words[0] not in _FILTERS]
        return bool(commands) and all(map(_reads, commands)) and not any(self.written())

    def written(self) -> Iterator[Path]:
        """The files and folders that it changes or removes."""
        yield from (path for path in self._redirected if path.parent != Path("/dev"))
        for cwd, words in self._commands:
            program, *arguments = words[1:] if words[:2] in (["git", "rm"], ["git", "mv"]) else words
            operands = [cwd / word for word in arguments if not word.startswith("-")]
            in_place = any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in arguments)
            if program in _WRITERS or (program in ("sed", "perl") and in_place):
                yield from operands
            elif program in _COPIERS:
                yield from operands[-1:]

    @property
    def patch(self) -> tuple[Path, str] | None:
        """Codex also takes `apply_patch <<EOF` as a command: its folder and its patch."""
        folders = [cwd for cwd, words in self._commands if words[0] in ("apply_patch", "applypatch")]
        match = _PATCH.search(self._text) if folders else None
        return (folders[0], match[1]) if match else None


def _tokens(text: str) -> list[str]:
    commands = _HEREDOC.sub(r"\1", text[:_MAX_LENGTH]).replace("\\\n", " ")
    lexer = shlex.shlex(commands, posix=True, punctuation_chars=";&|()<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    tokens = []
    try:
        for token in lexer:
            tokens.append(token)
    except ValueError:  # a quote that never closes: the commands before it still count
        pass
    return [*filter(None, tokens), ";"]


def _reads(words: list[str]) -> bool:
    return words[0] in _READERS or (words[0] == "git" and not _GIT_READERS.isdisjoint(words[1:3]))
