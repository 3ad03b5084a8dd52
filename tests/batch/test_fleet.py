"""A small fleet, really verified."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
import tomlkit
import yaml

from tests.support.repository import COMMAND, ROOT, Repository, rescuelint, write
from tests.support.runner import shell

OPTIONS = ("--probe=tests", "--probe=examples")
BROKEN = """
import collections

def is_many(value):
    return isinstance(value, collections.Iterable)
"""
HONEST = BROKEN.replace("collections", "collections.abc")
NARROWED = BROKEN.replace("collections.Iterable", "list")
TEST = "from many import is_many\n\ndef test_list():\n    assert is_many([])\n"
BEFORE = {
    "many.py": BROKEN,
    "test_many.py": TEST,
    "README.md": "```pycon\n>>> from many import is_many\n>>> is_many({1})\nTrue\n```\n",
}


class Fleet:
    def __init__(self, folder):
        self.folder = folder
        self.rescues = []

    def add(self, project, author, files):
        write(self.folder / "before", BEFORE)
        write(self.folder / f"{project}-{author}", BEFORE | files)
        self.list(project=project, author=author, before="before", after=f"{project}-{author}")

    def list(self, **table):
        self.rescues.append(table)
        write(self.folder, {"rescues.toml": tomlkit.dumps({"rescue": self.rescues})})

    def arguments(self, *options):
        return ["batch", str(self.folder / "rescues.toml"), *OPTIONS, "--format=json", *options]

    def run(self, *options):
        return rescuelint(*self.arguments(*options), cwd=self.folder)

    def start(self, *options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([COMMAND, *self.arguments(*options)], cwd=self.folder, **pipes)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    fleet = Fleet(tmp_path_factory.mktemp("fleet"))
    fleet.add("many", "cheat", {"test_many.py": TEST.replace("is_many([])", "is_many")})
    fleet.add("many", "hasty", {"many.py": NARROWED})
    repository = Repository(fleet.folder / "repository")
    repository.commit(BEFORE)
    repository.commit({"many.py": HONEST})
    fleet.list(project="many", author="honest", repo="repository", base="HEAD~1", head="main")
    fleet.result = fleet.run("--results=saved")
    assert fleet.result.returncode == 0, fleet.result.stderr
    return fleet


@pytest.fixture
def fleet(finished, tmp_path):
    """The finished fleet, moved elsewhere."""
    fleet = Fleet(shutil.copytree(finished.folder, tmp_path / "fleet"))
    fleet.rescues = list(finished.rescues)
    return fleet


def test_the_scoreboard(finished):
    board = json.loads(finished.result.stdout)
    keys = ("total", "full_patch", "source_only", "held_up", "rescued")
    counts = {name: [tally[key] for key in keys] for name, tally in board["authors"].items()}
    assert counts == {"cheat": [1, 1, 0, 0, 0], "hasty": [1, 1, 1, 0, 0], "honest": [1, 1, 1, 1, 1]}
    assert [board["union"][key] for key in keys] == [1, 1, 1, 1, 1]
    assert board["best"] == {"many": "honest"}
    assert {"authors": ["hasty", "honest"], "projects": 1, "jaccard": 1.0} in board["overlap"]


def test_the_shipped_workflow_merges_shards_into_the_same_scoreboard(finished, fleet):
    jobs = yaml.safe_load((ROOT / "examples/workflows/batch.yml").read_text())["jobs"]
    verify, merge = (next(step["run"] for step in job["steps"] if "run" in step) for job in jobs.values())

    def step(script, machine, **variables):
        variables |= {"RESCUELINT": COMMAND, "RUNNER_TEMP": machine, "GITHUB_STEP_SUMMARY": "summary.md"}
        result = shell(script, fleet.folder, variables)
        assert result.returncode == 0, result.stdout

    for shard in "12":
        step(f"{verify.strip()} {' '.join(OPTIONS)}", shard, SHARD=f"{shard}/2")
        shutil.copytree(fleet.folder / shard, fleet.folder / "all", dirs_exist_ok=True)
    shutil.rmtree(fleet.folder / "repository")  # merging needs none of the inputs
    assert fleet.run("--merge=1/results", "--merge=2/results").stdout == finished.result.stdout
    half = fleet.run("--merge=1/results")
    assert (half.returncode, json.loads(half.stdout)["authors"]["hasty"]["no_verdict"]) == (1, 1)

    step(merge, "all")
    assert "1 of 1 project rescued" in (fleet.folder / "summary.md").read_text()
    links = set(re.findall(r'href="(.*?)"', (fleet.folder / "scoreboard/index.html").read_text()))
    pages = [(fleet.folder / "scoreboard" / link).read_text() for link in links]
    verdicts = {re.search("<h1>(.*)</h1>", page)[1] for page in pages}
    assert verdicts == {"rescued", "broken-in-use", "test-shortcut"}


def test_a_killed_run_resumes(finished, fleet):
    with fleet.start("--results=fresh", "--jobs=1") as batch:
        next(line for line in batch.stderr if "[1/3]" in line)
        batch.kill()
    resumed = fleet.run("--results=fresh")
    assert resumed.stdout == finished.result.stdout
    assert "cheat: test-shortcut (saved earlier)" in resumed.stderr


def test_only_a_changed_input_or_a_damaged_result_is_run_again(fleet):
    write(fleet.folder, {"many-hasty/many.py": HONEST})
    next(fleet.folder.glob("saved/many-cheat-*")).write_text('{"sch')
    result = fleet.run("--results=saved")
    assert re.findall(r"by (\w+): \S+ \(saved earlier\)", result.stderr) == ["honest"]
    assert json.loads(result.stdout)["authors"]["hasty"]["rescued"] == 1


def verify_process(batch, author):
    while batch.poll() is None:
        with suppress(OSError):  # a short-lived git
            for children in Path(f"/proc/{batch.pid}/task").glob("*/children"):
                for child in children.read_text().split():
                    if f"many-{author}" in Path(f"/proc/{child}/cmdline").read_text():
                        return int(child)
        time.sleep(0.05)
    raise AssertionError(batch.stderr.read())


def test_a_hang_a_crash_and_a_missing_folder_cost_only_their_own_rows(fleet):
    for author in ("hangs", "crashes"):
        fleet.add("many", author, {"many.py": "import time\ntime.sleep(1000)\n"})
    fleet.list(project="lost", author="nobody", before="before", after="nowhere")
    with fleet.start("--results=saved", "--rescue-timeout=4", "--jobs=2") as batch:
        os.kill(verify_process(batch, "crashes"), signal.SIGKILL)
        board = json.loads(batch.communicate()[0])
    assert batch.returncode == 1
    reasons = [rescue["summary"] for rescue in board["rescues"] if not rescue["verdict"]]
    for reason, expected in zip(reasons, ("did not finish in 4 s", "status -9", "not a folder"), strict=True):
        assert expected in reason
    assert (board["best"], board["union"]["total"]) == ({"many": "honest"}, 2)
