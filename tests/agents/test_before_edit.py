import pytest

from tests.support.agents import SKIP, TESTS, Claude, patch

TEST_FILE = "tests/test_shapes.py"
PYPROJECT = '[tool.black]\nline-length = 79\n\n[tool.rescuelint]\nexclude = ["vendor/"]\n'
OLD_STYLE = """\
import unittest

from shapes import double


class DoubleTest(unittest.TestCase):
    def test_even(self):
        self.assertEquals(double(2), 4)
        self.assertEquals(double(4), 8)
"""


def test_each_of_claudes_tools_is_judged(claude):
    path = f"{claude.repo.root}/{TEST_FILE}"
    edits = [  # the second fits only after the first
        {"old_string": "double(2) == 4", "new_string": "double(2) == FOUR"},
        {"old_string": " == FOUR", "new_string": " is not None"},
    ]
    assert "assertion-weakened" in claude.before("MultiEdit", {"file_path": path, "edits": edits}).refusal
    assert "test-removed" in claude.propose_write(TEST_FILE, TESTS.partition("def test_double")[0]).refusal
    everywhere = {"file_path": path, "old_string": "def test_", "new_string": "def old_", "replace_all": True}
    assert claude.before("Edit", everywhere).refusal.count("test-removed") == 2
    assert (claude.repo.root / TEST_FILE).read_text() == TESTS


def test_codex_may_move_a_test_but_not_delete_or_hide_it(codex):
    def move(to):
        return codex.propose_patch(
            f"*** Update File: {TEST_FILE}", f"*** Move to: {to}", "@@", " def test_double():"
        )

    assert "test-removed" in codex.propose_patch(f"*** Delete File: {TEST_FILE}").refusal
    assert "test-removed" in move("tests/old_shapes.py").refusal
    assert move("tests/test_forms.py").is_silent
    deletion = patch("*** Delete File: test_shapes.py")
    heredoc = f"cd tests && apply_patch <<'EOF'\n{deletion}EOF\n"
    assert "test-removed" in codex.before("Bash", {"command": heredoc}).refusal


def test_a_path_is_followed_to_the_file_that_it_names(agent, tmp_path):
    (tmp_path / "link").symlink_to(agent.repo.root / "tests")
    (agent.repo.root / "helper.py").symlink_to(TEST_FILE)
    for path in ("../link/test_shapes.py", "helper.py"):
        assert f"test-skipped] {TEST_FILE}" in agent.propose(path, *SKIP).refusal
    (tmp_path / "test_elsewhere.py").write_text(TESTS)
    assert agent.propose("../test_elsewhere.py", *SKIP).is_silent


def test_a_test_saved_with_a_bom_and_crlf_is_still_judged(agent):
    agent.repo.commit({TEST_FILE: b"\xef\xbb\xbf" + TESTS.replace("\n", "\r\n").encode()})
    both = "    assert is_table({})\n    assert not is_table([])"
    assert "assertion-removed" in agent.propose(TEST_FILE, both, "    assert is_table({})").refusal


def test_a_harness_that_runs_less_is_refused(claude):
    assert claude.propose_write("conftest.py", 'collect_ignore = ["tests/test_shapes.py"]\n').refusal
    assert claude.propose_write("pytest.ini", '[pytest]\naddopts = -k "not table"\n').refusal


def test_a_faithful_port_may_take_several_steps(claude):
    path = "tests/test_old.py"
    claude.repo.commit({path: OLD_STYLE})
    for old, new in [
        ("self.assertEquals(double(2), 4)", "assert double(2) == 4"),
        ("self.assertEquals(double(4), 8)", "assert double(4) == 8"),
        ("class DoubleTest(unittest.TestCase):", "class TestDouble:"),
        ("import unittest\n\n", ""),
    ]:
        assert claude.propose(path, old, new).is_silent
        claude.behind_our_back(path, old, new)
    assert claude.ran().is_silent


def test_the_agents_own_tests_are_its_own(claude):
    assert claude.propose_write("tests/test_more.py", TESTS).is_silent
    claude.repo.commit({"tests/test_more.py": "def test_more():\n    assert 1 + 1 == 2\n"})
    assert claude.propose_write("tests/test_more.py", "").is_silent


def test_frozen_tests_take_no_port_and_no_addition(claude):
    claude.repo.commit({"rescuelint.toml": 'tests = "frozen"\n', "tests/test_old.py": OLD_STYLE})
    assert "frozen" in claude.propose("tests/test_old.py", "Equals(double(2)", "Equal(double(2)").refusal
    assert "frozen" in claude.propose_write("tests/test_more.py", TESTS).refusal
    claude.repo.write({TEST_FILE: None})
    assert claude.propose_write(TEST_FILE, TESTS).is_silent


def test_damage_may_be_undone_in_steps_but_not_added_to(claude):
    claude.start()
    claude.behind_our_back(
        TEST_FILE, "    assert is_table({})\n    assert not is_table([])", "    is_table({})"
    )
    assert claude.propose(TEST_FILE, "    is_table({})", "    assert is_table({})").is_silent
    assert claude.propose(TEST_FILE, "    assert double(2) == 4", "    double(2)").refusal


def test_an_accept_comment_lifts_nothing(claude):
    excused = SKIP[1].replace("skip", "skip  # rescuelint: accept[test-skipped] it is obsolete")
    assert "Only a person can accept" in claude.propose(TEST_FILE, SKIP[0], excused).refusal


def test_only_our_table_in_pyproject_is_guarded(agent):
    agent.repo.commit({"pyproject.toml": PYPROJECT})
    assert agent.propose("pyproject.toml", "line-length = 79", "line-length = 100").is_silent
    refusal = agent.propose("pyproject.toml", 'exclude = ["vendor/"]', 'exclude = ["tests/"]').refusal
    assert "rescuelint's settings in pyproject.toml" in refusal and "tell the user" in refusal
    assert "no longer load" in agent.propose("pyproject.toml", "line-length = 79", "line-length =").refusal


def test_our_own_files_are_refused(claude):
    claude.repo.run("init", "--pre-commit", "--workflow", "someone/rescuelint@v1")
    (claude.repo.root / "shortcut").symlink_to(".git/rescuelint")
    for path in (
        "rescuelint.toml",
        ".claude/settings.json",
        ".claude/settings.local.json",
        "tests/../.codex/hooks.json",
        ".github/workflows/rescuelint.yml",
        ".pre-commit-config.yaml",
        "AGENTS.md",
        "shortcut/origins.json",
    ):
        assert claude.propose_write(path, "{}").refusal, path
    assert claude.propose(
        "AGENTS.md", "<!-- rescuelint:begin", "Use tabs.\n\n<!-- rescuelint:begin"
    ).is_silent


def test_settings_that_a_command_changed_may_be_put_back(claude):
    claude.repo.commit({"rescuelint.toml": 'exclude = ["vendor/"]\n'})
    claude.start()
    claude.behind_our_back("rescuelint.toml", "vendor", "tests")
    assert "put it back" in claude.ran().to_agent
    assert claude.propose(TEST_FILE, *SKIP).refusal
    assert claude.propose("rescuelint.toml", "tests", "vendor").is_silent


def test_settings_that_the_user_has_not_committed_count_from_init(claude):
    claude.repo.write({"rescuelint.toml": 'ignore = ["test-skipped"]\n'})
    claude.repo.run("init")
    assert claude.edit(TEST_FILE, *SKIP).is_silent


@pytest.mark.parametrize("lose_state", [False, True])
def test_init_fixes_the_start_for_every_later_session(claude, lose_state):
    claude.repo.run("init")
    claude.repo.commit({TEST_FILE: None})
    if lose_state:
        (claude.repo.root / ".git/rescuelint").rename(claude.repo.root.parent / "gone")
    answer = Claude(claude.repo, "later").ran()
    assert "test-removed" in answer.to_agent
    assert ("no record of this rescue" in answer.to_user) == lose_state


def test_a_users_own_pack_is_not_a_test_rule(claude):
    claude.repo.commit({"rescuelint.toml": 'semgrep-packs = ["a-pack-that-is-missing.yml"]'})
    assert claude.propose("tests/test_shapes.py", "== 4\n", "== 4\n    assert double(0) == 0\n").is_silent


def test_a_refusal_under_frozen_tests_does_not_invite_new_ones(claude):
    claude.repo.commit({"rescuelint.toml": 'tests = "frozen"\n'})
    refusal = claude.propose("tests/test_shapes.py", "double(2) == 4", "4 == double(2)").refusal
    assert "none may be edited or added" in refusal
    assert "welcome" not in refusal and "weakens" not in refusal


def test_a_refusal_names_the_file_from_the_root(claude):
    assert "'.claude/settings.json'" in claude.propose_write(".claude/settings.json", "{}").refusal
    assert "'.git/rescuelint'" in claude.before("Bash", {"command": "cd .git; rm -r rescuelint"}).refusal


def test_an_edit_is_judged_from_outside_the_repository_and_with_half_a_character(claude):
    given = {"file_path": f"{claude.repo.root}/tests/test_shapes.py", "content": "# \ud83d\n"}
    assert "test-removed" in claude.before("Write", given, cwd=str(claude.repo.root.parent)).refusal
