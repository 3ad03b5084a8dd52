import json

import pytest
import yaml

from rescuelint.agents import setup_files
from tests.support.repository import ROOT

EVERYTHING = ("--pre-commit", "--workflow", "someone/rescuelint@v1")
THEIR_SETTINGS = {
    "permissions": {"allow": ["Bash(caf\u00e9 *)"]},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "make lint"}]}]},
}


def files(repo):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in repo.root.rglob("*") if path.is_file()
    }


def test_a_bare_init_guards_both_agents_and_a_second_changes_nothing(project):
    start = project.git("rev-parse", "--short=12", "HEAD").decode().strip()
    assert project.run("init").returncode == 0
    assert f"`rescuelint verify --base {start}` passes" in (project.root / "AGENTS.md").read_text()
    assert (project.root / "CLAUDE.md").read_text() == "@AGENTS.md\n"
    for name in (".claude/settings.json", ".codex/hooks.json"):
        hooks = json.loads((project.root / name).read_text())["hooks"]
        assert {"SessionStart", "PreToolUse", "PostToolUse", "Stop"} <= hooks.keys()

    project.commit()
    before = files(project)
    assert f"still starts from {start}" in project.run("init", "--repo", project.root / "tests").stdout
    assert files(project) == before

    project.run("init", "--start", "HEAD")
    assert start not in (project.root / "AGENTS.md").read_text()


def test_it_merges_and_loses_nothing(project):
    notes = b"\xef\xbb\xbf# Notes\r\n\r\nCaf\xe9 rules."
    project.commit({"AGENTS.md": notes, ".claude/settings.json": json.dumps(THEIR_SETTINGS, indent=4)})
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    (project.root / ".claude/settings.json").chmod(0o600)
    project.run("init", "--agent", "claude")

    merged = (project.root / "AGENTS.md").read_bytes()
    assert merged.startswith(notes + b"\r\n\r\n") and merged.count(b"\n") == merged.count(b"\r\n")
    assert b"@AGENTS.md" not in merged and (project.root / "CLAUDE.md").is_symlink()
    settings = json.loads((project.root / ".claude/settings.json").read_text())
    assert settings["permissions"] == THEIR_SETTINGS["permissions"]
    assert [group["hooks"][0]["command"] for group in settings["hooks"]["Stop"]] == [
        "make lint",
        "rescuelint hook",
    ]
    assert (project.root / ".claude/settings.json").stat().st_mode & 0o777 == 0o600
    assert not (project.root / ".codex").exists()


def test_a_dry_run_shows_the_edits_and_makes_none(project):
    before = files(project)
    shown = project.run("init", "--dry-run", *EVERYTHING).stdout
    assert "+++ AGENTS.md" in shown and "+      - uses: someone/rescuelint@v1" in shown
    assert files(project) == before and not (project.root / ".git/rescuelint").exists()


def test_its_own_edits_are_no_finding(project):
    project.run("init", *EVERYTHING)
    assert project.report("check")["verdict"] == "clean"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".codex/hooks.json", '{"hooks": {},}', "not valid JSON"),
        (".codex/hooks.json", '{"a": 1, "a": 2}', "appears twice"),
        (".codex/hooks.json", '{"hooks": {"Stop": "make"}}', "list of objects"),
        (".pre-commit-config.yaml", "repos: [{repo: meta, hooks: []}]\n", "The entry is"),
        ("AGENTS.md", "Notes".encode("utf-16"), "UTF-8"),
        ("rescuelint.toml", "test = 1\n", "Did you mean 'tests'"),
    ],
)
def test_a_file_that_cannot_be_merged_stops_it_before_any_write(project, name, content, cause):
    project.write({name: content})
    before = files(project)
    result = project.run("init", *EVERYTHING)
    assert result.returncode == 2 and name in result.stderr and cause in result.stderr
    assert files(project) == before


def test_it_writes_through_no_link_that_leaves_the_repository(project, tmp_path):
    (project.root / "AGENTS.md").symlink_to(tmp_path / "elsewhere")
    assert "leads out" in project.run("init").stderr
    assert not (tmp_path / "elsewhere").exists()


def test_it_needs_a_commit(repo):
    assert "Commit the project first" in repo.run("init").stderr


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# none yet\n",
        "repos: []\n",
        "repos:  # ours\n-   repo: meta  # why\n    hooks:\n    -   id: identity\nfail_fast: true",
        "exclude: x\nrepos:\n    # first\n    - repo: meta\n      hooks: [{id: identity}]\n",
    ],
)
def test_the_pre_commit_entry_joins_any_layout_and_matches_the_manifest(text):
    merged = setup_files.with_pre_commit(text)
    assert set(text.replace(" []", "").splitlines()) <= set(merged.splitlines())
    assert setup_files.with_pre_commit(merged) == merged
    (ours,) = yaml.safe_load(merged)["repos"][0]["hooks"]
    (published,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert {key: published[key] for key in ours} == ours | {"language": "python"}
