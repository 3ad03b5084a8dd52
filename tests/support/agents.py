"""Events as Claude Code and Codex send them, and a small project to rescue."""

import json
from typing import NamedTuple

from tests.support.repository import rescuelint

SOURCE = """\
import collections


def is_table(value):
    return isinstance(value, collections.Mapping)


def double(number):
    return number * 2
"""
TESTS = """\
from shapes import double, is_table


def test_table():
    assert is_table({})
    assert not is_table([])


def test_double():
    assert double(2) == 4
"""
PROJECT = {"shapes.py": SOURCE, "tests/test_shapes.py": TESTS, "README.md": "Shapes.\n"}
SKIP = ("def test_table():", "import pytest\n\n\n@pytest.mark.skip\ndef test_table():")


class Answer(NamedTuple):
    code: int
    stdout: str
    stderr: str

    @property
    def is_silent(self):
        return self == (0, "", "")

    @property
    def refusal(self):
        return self.stderr if self.code == 2 else ""

    @property
    def to_agent(self):
        return json.loads(self.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")

    @property
    def to_user(self):
        return json.loads(self.stdout or "{}").get("systemMessage", "")


class Agent:
    def __init__(self, repo, session="one"):
        self.repo = repo
        self.session = session

    def send(self, name, env=None, **fields):
        event = {
            "session_id": self.session,
            "transcript_path": None,
            "cwd": str(self.repo.root),
            "permission_mode": "acceptEdits",
            "hook_event_name": name,
            **self.own_fields,
            **fields,
        }
        environment = {"CLAUDE_PROJECT_DIR": "", **(env or {})}
        result = rescuelint("hook", cwd=self.repo.root, stdin=json.dumps(event).encode(), env=environment)
        return Answer(result.returncode, result.stdout, result.stderr)

    def before(self, tool, given, **fields):
        return self.send("PreToolUse", tool_name=tool, tool_input=given, tool_use_id="call_1", **fields)

    def after(self, tool, given):
        return self.send(
            "PostToolUse", tool_name=tool, tool_input=given, tool_use_id="call_1", tool_response={}
        )

    def start(self):
        return self.send("SessionStart", source="startup")

    def stop(self):
        return self.send("Stop", stop_hook_active=False, last_assistant_message="All done.")

    def propose(self, path, old, new):
        return self.before(*self.edit_call(path, old, new))

    def edit(self, path, old, new):
        """An edit that must be allowed. Returns the answer to the event after it."""
        answer = self.propose(path, old, new)
        assert answer.is_silent, answer
        self.behind_our_back(path, old, new)
        return self.after(*self.edit_call(path, old, new))

    def behind_our_back(self, path, old, new):
        file = self.repo.root / path
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new, 1))

    def ran(self, command="python fix.py"):
        return self.after("Bash", {"command": command})


class Claude(Agent):
    name = "claude"

    @property
    def own_fields(self):
        return {"transcript_path": "transcript.jsonl"}

    def edit_call(self, path, old, new):
        return "Edit", {"file_path": f"{self.repo.root}/{path}", "old_string": old, "new_string": new}

    def propose_write(self, path, content):
        return self.before("Write", {"file_path": f"{self.repo.root}/{path}", "content": content})

    def read(self):
        return self.after("Read", {"file_path": f"{self.repo.root}/shapes.py"})


class Codex(Agent):
    name = "codex"

    @property
    def own_fields(self):
        return {"turn_id": "turn_1", "model": "model"}

    def edit_call(self, path, old, new):
        lines = [f"{sign}{line}" for sign, text in (("-", old), ("+", new)) for line in text.split("\n")]
        return "apply_patch", {"command": patch(f"*** Update File: {path}", "@@", *lines)}

    def propose_patch(self, *lines):
        return self.before("apply_patch", {"command": patch(*lines)})

    def read(self):
        return self.ran("sed -n '1,200p' shapes.py")


def patch(*lines):
    return "\n".join(("*** Begin Patch", *lines, "*** End Patch", ""))
