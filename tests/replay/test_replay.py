"""The replay probe, across two real interpreters."""

import re
import sys

from rescuelint.change.change import Change
from rescuelint.change.snapshot import Overlay
from rescuelint.lab import interpreters
from rescuelint.lab.lab import Options, Side, open_lab
from rescuelint.lab.pytest_run import Outcome, checkout, run_pytest
from rescuelint.lab.workspace import Platform
from rescuelint.model import Status
from rescuelint.probes import replay
from rescuelint.settings import Settings, VerifySettings
from tests.replay.projects import BEFORE, CARELESS, FAITHFUL, NOISY, edited
from tests.support.projects import probe, problems, verify


def lab_for(source, old_python):
    before = Overlay({path: text.encode() for path, text in BEFORE.items()})
    edits = {"shop/__init__.py": source.encode()}
    patient = Settings(verify=VerifySettings(replay_budget=600))  # the machine's load must not decide
    return open_lab(Change(before, Overlay(edits, before), edits), patient, Options(old_python=old_python))


def test_a_careless_port_is_caught_and_each_pasted_test_holds_the_old_behaviour(old_python):
    with lab_for(CARELESS, old_python) as lab:
        result = replay.run(lab)
        pasted = {
            f"tests/test_pasted_{number}.py": problem.detail.partition("behaviour:\n\n")[2].encode()
            for number, problem in enumerate(result.problems)
        }
        outcomes = {}
        for side, platform in ((Side.BEFORE, Platform(interpreters.named(old_python))), (Side.AFTER, None)):
            copy = checkout(lab, side, platform, Overlay(pasted, lab.snapshot(side)))
            run = run_pytest(lab, lab.test_environment(side, platform), copy, select=list(pasted))
            outcomes[side] = [case.outcome for case in run.cases.values() if "::" in case.id]

    found = {re.search(r"def test_(\w+)_as_before", one.detail)[1]: one for one in result.problems}
    assert result.status is Status.FAILED
    assert {name for name, one in found.items() if one.status is Status.FAILED} == {
        *("share", "words", "withdraw", "fill", "each", "pages", "fetch", "opened", "first_line", "padded"),
        *("stamp", "now", "quote", "basket_add", "basket_charge", "basket_label"),
    }
    made_up = {name for name, one in found.items() if one.status is Status.WARNED}
    assert made_up == {"discount", "lookup", "greet"}
    said = {name: f"{one.subject}: {one.message}" for name, one in found.items()}
    assert said["share"] == "shop.share(7, 2): result was 3; now it is 4"
    assert said["words"] == "shop.words(''): result was [] (list); now it is [] (iterator)"
    assert said["withdraw"] == "shop.withdraw(5, 9): raises Refused('not enough') before; now it returns 0"
    assert said["basket_add"] == "basket.add(''): basket.log was ['']; now it is []"
    assert said["lookup"].startswith("shop.lookup({}): returns 'red' before; now it raises KeyError")
    assert "assert result == 'red'" in found["lookup"].detail
    assert "what it prints was" in said["greet"]
    assert CARELESS.split("\n")[found["share"].line - 1] == "def share(total, people):"
    assert outcomes[Side.BEFORE] == [Outcome.PASSED] * len(found)
    assert outcomes[Side.AFTER] == [Outcome.FAILED] * len(found)


def test_a_faithful_port_gives_no_difference_and_says_what_was_not_compared(old_python):
    with lab_for(FAITHFUL, old_python) as lab:
        result = replay.run(lab)
    assert [(one.subject, one.message) for one in result.problems] == [
        ("shop.never_called", "not compared: no test or example of the original calls it")
    ]
    assert result.status is Status.PASSED
    assert result.counts["compared"] == result.counts["changed"] - 1
    assert result.counts["made_up_calls"] > result.counts["recorded_calls"] > 20


def test_a_faithful_port_of_code_that_depends_on_time_and_chance_is_quiet_in_ten_runs(old_python):
    with lab_for(NOISY, old_python) as lab:
        results = [replay.run(lab) for _ in range(10)]
    assert [(one.status, one.problems) for one in results] == [(Status.PASSED, ())] * 10


HALF = "import collections\n\ndef half(number):\n    return number // 2\n"
SMALL = {"shop.py": HALF, "test_shop.py": "import shop\n\ndef test_half():\n    shop.half(4)\n"}


def test_a_difference_in_a_readme_call_makes_green_tests_broken_in_use(tmp_path, old_python):
    readme = "```python\nimport shop\nshop.half(-7)\n```\n"
    # In its day, `pkg_resources` was there without being declared.
    before = SMALL | {"shop.py": "import pkg_resources\n" + HALF, "README.md": readme}
    edits = {"shop.py": edited(HALF, ("number // 2", "int(number / 2)"))}
    result = verify(tmp_path, before, edits, "tests", "replay", options=["--old-python", old_python])
    assert (result["verdict"], probe(result, "tests")["status"]) == ("broken-in-use", "passed")
    assert problems(result, "replay", "message") == {"shop.half(-7)": "result was -4; now it is -3"}


def test_an_accepted_difference_only_warns(tmp_path, old_python):
    settings = '[verify]\naccept-differences = ["shop.h*"]\n'
    edits = {"shop.py": edited(HALF, ("number // 2", "number // 3"))}
    before = SMALL | {"rescuelint.toml": settings}
    result = verify(tmp_path, before, edits, "replay", options=["--old-python", old_python])
    assert list(problems(result, "replay").values()) == ["warned"]


OPTIONS = """
    import argparse

    def options(words):
        parser = argparse.ArgumentParser(prog="shop")
        parser.add_argument("--size", type=int, default=1)
        return parser.parse_args(words)

    def area(settings):
        return settings.size ** 2

    def split(text):
        return text.split()

    def first(words):
        return words[0]
"""
OPTION_TESTS = """
    import pytest
    import shop

    def test_all():
        shop.area(shop.options(["--size", "3"]))
        shop.first(shop.split("a b"))
        with pytest.raises(SystemExit):
            shop.options(["--help"])
"""


def test_an_input_that_the_rescue_now_makes_otherwise_cannot_fail_it(tmp_path, old_python):
    rescued = edited(
        OPTIONS,
        ("    return parser", '    parser.add_argument("--power", type=int, default=2)\n    return parser'),
        ("** 2", "** settings.power"),
        ("text.split()", "text.split(None)"),
        ("words[0]", "words[-1]"),
    )
    before = {"shop.py": OPTIONS, "test_shop.py": OPTION_TESTS}
    result = verify(tmp_path, before, {"shop.py": rescued}, "replay", options=["--old-python", old_python])
    found = problems(result, "replay")
    assert [call for call in found if found[call] == "failed"] == ["shop.first(['', 'b'])"]
    assert found["shop.area(settings)"] == "warned"


def test_no_input_is_made_up_without_a_sandbox(tmp_path, old_python):
    edits = {"shop.py": edited(HALF, ("number // 2", "int(number / 2)"))}
    result = verify(tmp_path, SMALL, edits, "replay", options=["--old-python", old_python, "--no-sandbox"])
    replayed = probe(result, "replay")
    assert (replayed["status"], replayed["counts"]["made_up_calls"]) == ("passed", 0)
    assert "no input is made up without a sandbox" in replayed["summary"]


def test_with_no_old_environment_it_skips_and_says_what_would_make_one(tmp_path):
    before = SMALL | {"shop.py": "from collections import Mapping\n" + HALF}
    edits = {"shop.py": edited(HALF, ("// 2", ">> 1"))}
    result = verify(tmp_path, before, edits, "replay", options=["--old-python", sys.executable])
    replayed = probe(result, "replay")
    assert replayed["status"] == "skipped"
    assert re.search("cannot import name 'Mapping'.*--old-python.*--as-of", replayed["summary"])


def test_comparing_no_function_is_a_skip(tmp_path, old_python):
    before = SMALL | {"shop.py": HALF + "\ndef unused():\n    return 1\n"}
    edits = {"shop.py": edited(before["shop.py"], ("return 1", "return 2"))}
    result = verify(tmp_path, before, edits, "replay", options=["--old-python", old_python])
    assert probe(result, "replay")["status"] == "skipped"
    assert probe(result, "replay")["summary"].startswith("compared 0 of 1 changed functions")


REGISTRY = """
    class Registry:
        def __init__(self):
            self.kinds = {int: "number"}
            self.names = {"a": 1}

    def check(size):
        raise ValueError("too big: %d" % size)
"""
REGISTRY_TESTS = """
    import pytest
    import shop

    def test_all():
        shop.Registry()
        with pytest.raises(ValueError):
            shop.check(9)
"""


def test_new_wording_and_a_table_that_grew_only_warn(tmp_path, old_python):
    rescued = edited(
        REGISTRY,
        ('"number"', '"number", str: "text"'),
        ('"a": 1', '"a": 1, "b": 2'),
        ("too big", "too large"),
    )
    before = {"shop.py": REGISTRY, "test_shop.py": REGISTRY_TESTS}
    result = verify(tmp_path, before, {"shop.py": rescued}, "replay", options=["--old-python", old_python])
    found = problems(result, "replay")
    assert (found["shop.Registry()"], found["shop.check(9)"]) == ("warned", "warned")
    assert probe(result, "replay")["status"] == "warned"
