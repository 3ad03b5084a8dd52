"""Shell transcripts: the project's own commands, and the harmless ones that prepare their input."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from rescuelint.probes.examples.blocks import Block
from rescuelint.probes.examples.model import Kind, Project, Shown, Step

PROMPT = re.compile(r"^ *(?:\([\w.-]+\) ?)?(?:[\w@:~/.-]* ?\$|%|~ >>>|❯) +(?=\S)", re.M)  # noqa: RUF001
_PYTHON = re.compile(r"python[23]?(\.\d+)?")
_HELPERS = {
    "echo",
    "printf",
    "cat",
    "mkdir",
    "touch",
    "head",
    "tail",
    "sort",
    "uniq",
    "wc",
    "grep",
    "tr",
    "cut",
}
_HELPERS |= {"cp", "tee", "seq", "cd", "export"}
_LOCAL_GIT = {"init", "add", "commit", "diff", "status"}
_GIT_REPOSITORY = (
    "test -d .git || { git init -q && git config user.name user && git config user.email user@example.invalid"
    " && git commit -q --allow-empty -m start; } > /dev/null 2>&1"
)
_SEPARATORS = {"|", "||", "&&", ";"}
_PLACEHOLDER = re.compile(
    r"<[\w][\w ./|-]*>|(?<!\S)\[[^\]]*\]|\.\.\.|…|(?<!\S)\{[\w,|-]+\}|path/to|(?i:\byour[\W_])"
)
_NAMED_VALUE = re.compile(r"(?<![\w$-])[A-Z][A-Z_]{2,}(?![\w=])")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w+)")
_ABOUT_ITSELF = {"-h", "--help", "help", "-V", "--version", "version"}


def steps(path: str, block: Block, project: Project) -> Iterator[Step]:
    lines = block.text.split("\n")
    has_prompts = bool(PROMPT.search(block.text))
    index, has_run = 0, False
    while index < len(lines):
        start, prompt = index, PROMPT.match(lines[index])
        index += 1
        if not prompt and (has_prompts or not lines[start].strip()):
            continue
        command = lines[start][prompt.end() if prompt else 0 :].strip()
        while index < len(lines) and _continues(command):
            command += "\n" + re.sub(r"^> ", "", lines[index])
            index += 1
        output = []
        while has_prompts and index < len(lines) and not PROMPT.match(lines[index]):
            output.append(lines[index])
            index += 1
        while output and (not output[-1].strip() or output[-1].startswith("# ")):
            output.pop()
        step = Step(Kind.COMMAND, path, block.line + start, block.line, command, context=block.lead)
        if planned := _plan(step, "\n".join(output).strip("\n"), project, has_run):
            has_run |= bool(planned.imports)
            yield planned


def _continues(command: str) -> bool:
    if heredoc := _HEREDOC.search(command):
        return command.rpartition("\n")[2].strip() != heredoc[1]
    return command.endswith(("\\", "|", "&&")) or (_words(command) is None and command.count("\n") < 20)


def _words(command: str) -> list[str] | None:
    if _HEREDOC.search(command):
        command = command.partition("\n")[0]
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars="|&;")
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return None


def _programs(words: list[str]) -> list[list[str]]:
    """Each simple command of a line, less the variables set before it."""
    programs: list[list[str]] = [[]]
    for word in words:
        if word in _SEPARATORS:
            programs.append([])
        elif programs[-1] or not re.match(r"\w+=", word):
            programs[-1].append(word)
    return [program for program in programs if program]


def _is_own(program: list[str], project: Project) -> bool:
    match program:
        case [python, "-m", module, *_] if _PYTHON.fullmatch(python):
            return module.partition(".")[0] in project.modules
        case [python, "-c", code, *_] if _PYTHON.fullmatch(python):
            return not project.modules.isdisjoint(re.findall(r"\w+", code))
        case [python, script, *_] if _PYTHON.fullmatch(python):
            return (
                bool(re.match(r"(\./)?examples?/", script)) or script.removesuffix(".py") in project.modules
            )
    return program[0] in project.commands


def _plan(step: Step, output: str, project: Project, has_run: bool) -> Step | None:
    """How to run a line; None for one that has nothing to do with the project, such as `pip install`."""
    words = _words(step.source) or []
    programs = _programs(words)
    own = [program for program in programs if _is_own(program, project)]
    foreign = [program[0] for program in programs if program not in own and not _is_helper(program)]
    if not programs or (foreign and not own):
        return None
    unquoted = _QUOTED.sub("''", step.source.partition("\n")[0] if "<<" in step.source else step.source)
    unquoted = re.sub(r"\s#.*", "", unquoted)
    code = re.sub(r"(?<![\w/.-])python[23]?(\.\d+)?(?= )", "python", step.source)
    code = re.sub(r"\bpython (\w+)\.py\b", r"python -m \1", code)  # the installed module, not the checkout's
    step = replace(step, code=code, imports=project.modules if own else frozenset())
    if foreign:
        return replace(step, skip=f"it needs {foreign[0]}, which is not one of the project's commands")
    if _PLACEHOLDER.search(unquoted):
        return replace(step, skip="it holds a placeholder")
    if re.search(r"\$[({\w]|`|&\s*$", unquoted):
        return replace(step, skip="it depends on the user's shell")
    if any(program[0] == "git" for program in programs):
        step = replace(step, code=f"{_GIT_REPOSITORY}\n{step.code}")
    if not own and words[0] == "cat" and len(words) == 2 and output:
        # It shows either what the project's command wrote, or an input, which is then made.
        if has_run:
            return replace(step, shown=Shown(output), imports=project.modules)
        file = shlex.quote(words[1])
        return replace(step, code=f"test -e {file} || printf '%s\\n' {shlex.quote(output)} > {file}")
    if not own:
        return step
    shown = Shown(output) if output and _ABOUT_ITSELF.isdisjoint(words) else None
    return replace(step, shown=shown, doubt="it holds a placeholder" if _NAMED_VALUE.search(unquoted) else "")


def _is_helper(program: list[str]) -> bool:
    return program[0] in _HELPERS or (program[0] == "git" and not _LOCAL_GIT.isdisjoint(program[1:2]))
