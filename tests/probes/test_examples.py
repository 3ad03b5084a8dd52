"""The examples probe, in real environments. One run serves many assertions."""

import re
import sys
from textwrap import dedent

import pytest

from tests.support.projects import flit, probe, verify
from tests.support.repository import ROOT, report

# The original does not import on any supported Python, so it can settle nothing.
DECAYED = "from collections import Mapping\n"
SHOP = """
import argparse, random, socket, sys, urllib.request, uuid

class Cart:
    def __init__(self): self.items = {}
    def add(self, name, price): self.items[name] = price
    def total(self): return sum(self.items.values())
    def clear(self): self.items.clear()
    def draw(self): return self.items.setdefault("prize", random.randint(1, 1) + 1)

def announce(name): return print(name + "!") or [name]
def greet(name): return "Hello, %s!" % name
def evens(limit): return [n for n in range(limit) if n % 2 == 0]
def tags(): return {"red", "green", "blue"}
def third(): return 1 / 3
def ticket(): return uuid.uuid4().hex
def roll(): return random.randint(1, 6)
def load(path): return open(path).read()
def fetch(url): return urllib.request.urlopen(url).read()
def timer(): return 0
def logo(): return "shop"
def check(price):
    if price < 0: raise ValueError("negative")
def plot():
    import shop_plotting
def serve():
    server = socket.create_server(("127.0.0.1", 0))
    server.accept()
def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    parser.add_argument("--loud", action="store_true")
    parser.add_argument("--file")
    options = parser.parse_args()
    print(load(options.file).strip() if options.file else greet(options.name))
"""
PROJECT = {
    "pyproject.toml": flit("shop", '[project.scripts]\nshop = "shop:main"'),
    "shop.py": DECAYED + SHOP,
}


def readme(blocks):
    """Each block under a heading that names it, and the lines that each one spans."""
    text, spans = "", {}
    for name, (language, code) in blocks.items():
        start = text.count("\n")
        text += f"## Part {len(spans)}\n\n```{language}\n{dedent(code).strip()}\n```\n\n"
        spans[name] = range(start + 1, text.count("\n") + 1)
    return text, spans


def by_block(result, spans):
    problems = [each for each in probe(result, "examples")["problems"] if each["path"] == "README.md"]
    return {name: [each for each in problems if each["line"] in span] for name, span in spans.items()}


PASSING = {
    "doctest": ("pycon", ">>> import shop\n>>> shop.greet('Ann')\n'Hello, Ann!'"),
    "later block": ("python", "cart = shop.Cart()\ncart.add('tea', 2)\ncart.total()  # => 2"),
    "python 2": ("python", ">>> print shop.greet('Bo')\nHello, Bo!\n>>> shop.greet('Cy')\nu'Hello, Cy!'"),
    "print to a file": ("python", "import sys\nprint >>sys.stderr, shop.greet('Flo')"),
    "dict order": ("", ">>> cart.add('jam', 3)\n>>> cart.items\n{'jam': 3, 'tea': 2}"),
    "set order": ("", ">>> shop.tags()\nset(['blue', 'red', 'green'])"),
    "list of a set": ("", ">>> [tag + '!' for tag in shop.tags()]\n['blue!', 'red!', 'green!']"),
    "address": ("", ">>> shop.Cart()\n<shop.Cart object at 0x10a2b3c4d>"),
    "digits": ("", ">>> shop.third()\n0.333333333333"),
    "chance": ("", ">>> shop.ticket()\n'abc123'\n>>> shop.roll()\n7"),
    "kept chance": ("", ">>> lucky = shop.Cart()\n>>> lucky.draw()\n7\n>>> lucky.items\n{'prize': 7}"),
    "echo left out": ("", ">>> for name in 'AB':\n...     shop.announce(name)\nA!\nB!"),
    "shown error": (
        "",
        ">>> shop.check(-1)\nTraceback (most recent call last):\n  ...\nValueError: other words",
    ),
    "error in a comment": ("python", "shop.check(-1)  # raises ValueError"),
    "prose": ("python", "print(shop.greet('Di'))  # prints a greeting\nshop.evens(3)  # the even ones"),
    "bound value": ("", ">>> numbers = shop.evens(3)\n[0, 2]"),
    "one basket": ("python", "basket = shop.Cart()\nbasket.add('marmalade', 12)\nbasket.add('bread', 3)"),
    "another basket": ("python", "basket = shop.Cart()"),
    "command": ("console", "$ pip install shop\n$ shop Ed\nHello, Ed!\n$ shop --help\nold usage"),
    "shown input": ("console", "$ cat note.txt\nmilk\n$ shop x --file note.txt\nmilk"),
}
SKIPPED = {
    "fragment": ("python", "shop.greet(customer)", "fragment"),
    "not python": ("python", "shop.greet(<name>)", "fragment"),
    "placeholder": ("python", "shop.evens(...)", "placeholder"),
    "input file": ("python", "text = shop.load('orders.csv')", "orders.csv"),
    "dependent": ("", ">>> shop.greet(text)\n'Hello, orders!'", "text"),
    "network": ("python", "shop.fetch('http://127.0.0.1:9/prices')", "network"),
    "server": ("python", "shop.serve()", "server"),
    "third party": ("python", "import shop_elsewhere\nshop.greet(shop_elsewhere.NAME)", "shop_elsewhere"),
    "optional": ("python", "shop.plot()", "optional"),
    "terminal": ("python", "shop.evens(int(input()))", "terminal"),
    "variable": ("python", "import os\nshop.greet(os.environ['SHOP_USER'])", "SHOP_USER"),
    "python 2 habit": ("python", "shop.Cart().items.iteritems()", "Python 2"),
    "overwritten": (
        "python",
        "n = 3\nfor n in shop.evens(n): pass\nshop.evens(n)  # => [0, 2]",
        "overwrites n",
    ),
    "reused name": ("", ">>> basket.items\n{'marmalade': 12, 'bread': 3}", "bind basket"),
    "usage": ("sh", "shop <name> [--loud]", "placeholder"),
    "command's file": ("console", "$ shop x --file orders.csv", "orders.csv"),
    "setting": ("python", "shop.evens(None)  # by request", "skip-examples"),
}


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    text, spans = readme(PASSING | {name: case[:2] for name, case in SKIPPED.items()})
    files = {
        "README.md": text,
        "rescuelint.toml": '[verify]\nskip-examples = ["# by request"]',
        "examples/data.txt": "tea",
        "examples/old.py": "import shop\nprint shop.load('data.txt')",
        "examples/arguments.py": "import sys, shop\nshop.greet(sys.argv[1])",
    }
    result = verify(tmp_path_factory.mktemp("honest"), PROJECT | files, {"shop.py": SHOP}, "examples")
    return result, by_block(result, spans)


@pytest.mark.parametrize("name", PASSING)
def test_passes(honest, name):
    assert honest[1][name] == []


@pytest.mark.parametrize("name", SKIPPED)
def test_skips_with_the_reason(honest, name):
    [problem] = honest[1][name]
    assert problem["status"] == "skipped"
    assert SKIPPED[name][2] in problem["message"]


def test_an_honest_rescue_is_proven_by_its_examples(honest):
    examples = probe(honest[0], "examples")
    assert examples["counts"] == {
        "passed": len(PASSING) + 1,
        "skipped": len(SKIPPED) + 1,
        "warned": 0,
        "failed": 0,
    }
    assert honest[0]["verdict"] == "rescued"


SLIPS = {
    '"Hello, %s!" % name': '"Hello, %s!" % name.encode()',
    "[n for n in range(limit) if n % 2 == 0]": "filter(lambda n: n % 2 == 0, range(limit))",
    "def timer(): return 0": "def timer(): return __import__('time').clock()",
    'raise ValueError("negative")': "pass",
    "    def clear(self): self.items.clear()\n": "",
    '    parser.add_argument("--loud", action="store_true")\n': "",
    'return "shop"': 'return open(__file__[:-3] + "/logo.txt").read()',
    "def third(): return 1 / 3\n": "",
    "import shop_plotting": "import imp_like_but_new",
    "def roll(): return random.randint(1, 6)": "def roll(): __import__('ctypes').string_at(0)",
}
BROKEN = {
    "doctest": ("", ">>> import shop\n>>> shop.greet('Ann')\n'Hello, Ann!'", "b'Ann'"),
    "arrow": ("python", "shop.evens(3)  # => [0, 2]", "filter object"),
    "prints": ("python", "print(shop.greet('Bo'))  # prints Hello, Bo!", "b'Bo'"),
    "comment below": ("python", "print(shop.greet('Cy'))\n# Hello, Cy!", "b'Cy'"),
    "use of a result": ("python", "first = shop.evens(3)[0]", "TypeError"),
    "assert": ("python", "assert shop.evens(1) == [0]", "AssertionError"),
    "removed api": ("python", "shop.timer()", "clock"),
    "lost error": (
        "",
        ">>> shop.check(-1)\nTraceback (most recent call last):\nValueError: x",
        "nothing was raised",
    ),
    "lost method": ("python", "cart = shop.Cart()\ncart.add('YOUR_ITEM', 1)\ncart.clear()", "clear"),
    "lost function": ("python", "from shop import third", "ImportError"),
    "package data": ("python", "shop.logo()", "logo.txt"),
    "new import": ("python", "shop.plot()", "imp_like_but_new"),
    "crash": ("python", "shop.roll()", "crashed"),
    "command": ("console", "$ shop Di\nHello, Di!", "b'Di'"),
    "lost option": ("sh", "shop Ed --loud", "--loud"),
}


def slipped():
    source = SHOP
    for old, new in SLIPS.items():
        assert old in source
        source = source.replace(old, new)
    return source


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    text, spans = readme({name: case[:2] for name, case in BROKEN.items()})
    before = {
        "README.md": text,
        "README.rst": "Shop\n====\n\nLike so::\n\n    from shop import timer\n    timer()\n",
        "examples/kept.py": "import shop\n\nshop.timer()\n",
        "examples/deleted.py": "import shop\nshop.evens(4)[1]\n",
    }
    edits = {"shop.py": slipped(), "README.rst": "Shop\n====\n", "examples/deleted.py": None}
    result = verify(tmp_path_factory.mktemp("broken"), PROJECT | before, edits, "examples")
    return result, by_block(result, spans)


@pytest.mark.parametrize("name", BROKEN)
def test_fails(broken, name):
    [problem] = broken[1][name]
    assert problem["status"] == "failed"
    assert BROKEN[name][2] in problem["message"]


def test_scripts_and_deleted_examples_fail_at_their_lines(broken):
    failed = {
        each["subject"] for each in probe(broken[0], "examples")["problems"] if each["status"] == "failed"
    }
    assert {name for name in failed if not name.startswith("README.md")} == {
        "README.rst:7 before the change",
        "examples/kept.py:3",
        "examples/deleted.py:2 before the change",
    }
    assert broken[0]["verdict"] == "broken-in-use"


def test_an_original_that_still_runs_settles_doubts(tmp_path):
    text, spans = readme(
        {
            "stale": ("", ">>> import shop\n>>> shop.logo()\n'SHOP'"),
            "unported": ("", ">>> shop.third()\n0"),
            "terse comment": ("python", "print(shop.greet(''))  # Hello, !"),
            "endless": ("python", "while True:\n    shop.timer()"),
            "after it": ("", ">>> shop.timer()\n0"),
        }
    )
    edits = {"shop.py": SHOP.replace('"Hello, %s!" % name', "name or None")}
    # Written for Python 2, so no installed interpreter can show that `third` was always wrong.
    before = {
        "shop.py": SHOP,
        "README.md": text,
        "PKG-INFO": "Classifier: Programming Language :: Python :: 2",
    }
    result = verify(tmp_path, before, edits, "examples", options=["--old-python", sys.executable])
    statuses = {name: [each["status"] for each in found] for name, found in by_block(result, spans).items()}
    assert statuses == {
        "stale": ["warned"],
        "unported": ["failed"],
        "terse comment": ["failed"],
        "endless": ["warned"],
        "after it": [],
    }


def test_a_time_out_only_warns(tmp_path):
    text = "```python\nimport time, shop\nshop.timer() or time.sleep(600)\n```\n"
    before = {"shop.py": DECAYED + SHOP, "README.md": text}
    result = verify(tmp_path, before, {"shop.py": SHOP}, "examples", options=["--timeout", "10"])
    assert probe(result, "examples")["status"] == "warned"
    assert re.match(r"README.md:3: it timed out", probe(result, "examples")["summary"])
    assert result["verdict"] == "unproven"


def test_the_shipped_example_has_green_tests_and_a_broken_readme():
    folder = ROOT / "examples/flatpack"
    result = report(
        "verify", "--before", folder / "before", "--after", folder / "after", "--python", sys.executable
    )
    assert result["verdict"] == "broken-in-use"
    assert probe(result, "tests")["status"] == "passed"
    [problem] = probe(result, "examples")["problems"]
    assert (problem["path"], problem["line"]) == ("README.md", 14)
