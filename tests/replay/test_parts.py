"""The judgements behind replay and the labels that need no interpreter."""

import pytest

from rescuelint.change.snapshot import Overlay
from rescuelint.lab.history.failures import Failure
from rescuelint.lab.history.removals import Removals
from rescuelint.probes.replay.differences import compare
from rescuelint.probes.replay.records import Case, Fact, Outcome
from rescuelint.probes.replay.texts import same
from rescuelint.probes.replay.variants import wider
from rescuelint.settings import Settings

SHOP = "class Cart:\n    def add(self, item): ...\n\nclass Form(Model): ...\n"


def removals(source=SHOP, setup=""):
    return Removals(Overlay({"shop/__init__.py": source.encode(), "setup.py": setup.encode()}), Settings())


@pytest.mark.parametrize(
    ("line", "may_be_a_removal"),
    [
        ("ModuleNotFoundError: No module named 'urllib2'", True),
        ("ImportError: cannot import name 'soft_unicode' from 'markupsafe'", True),
        ("AttributeError: module 'time' has no attribute 'clock'", True),
        ("AttributeError: 'dict' object has no attribute 'iteritems'", True),
        ("AttributeError: 'Form' object has no attribute 'dict'", True),
        ("NameError: name 'unicode' is not defined", True),
        ("TypeError: loads() got an unexpected keyword argument 'encoding'", True),
        ("TypeError: a bytes-like object is required, not 'str'", True),
        ("TypeError: 'map' object is not subscriptable", True),
        ("TypeError: '<' not supported between instances of 'int' and 'NoneType'", True),
        ("RuntimeError: generator raised StopIteration", True),
        ("AssertionError: assert b'a' == 'a'", True),
        ("SyntaxError: invalid syntax", True),
        ("ImportError: cannot import name 'Crat' from 'shop'", False),
        ("AttributeError: 'Cart' object has no attribute 'ad'", False),
        ("NameError: name 'itme' is not defined", False),
        ("TypeError: Cart.add() missing 1 required positional argument: 'item'", False),
        ("AssertionError: assert 2 == 3", False),
    ],
)
def test_what_may_come_from_a_removal(line, may_be_a_removal):
    assert removals().may_explain(Failure.from_line(line)) is may_be_a_removal


@pytest.mark.parametrize(
    ("source", "setup", "was_for_python_2"),
    [
        ("x = 1", "'Programming Language :: Python :: 2.7'", True),
        ("print 'x'", "", True),
        ("x = 7 / 2", "", True),
        ("x = round(2.5)", "", True),
        ("x = 7 / 2", "'Programming Language :: Python :: 3'", False),
        ("x = f'{7 / 2}'", "", False),
        ("from __future__ import division\nx = 7 / 2", "", False),
        ("x = 1", "", False),
    ],
)
def test_what_may_have_been_written_for_python_2(source, setup, was_for_python_2):
    assert removals(source, setup).was_for_python_2 is was_for_python_2


@pytest.mark.parametrize(
    ("old", "new", "alike"),
    [
        (
            "NameError: name 'a' is not defined",
            "NameError: name 'a' is not defined. Did you mean: 'b'?",
            True,
        ),
        ("TypeError: add() missing 1 argument", "TypeError: Cart.add() missing 1 argument", True),
        ("OSError: '/tmp/a1/x' <Cart at 0x1f>", "OSError: '/tmp/b2/x' <Cart at 0x2e>", True),
        ("AssertionError: [1, 2, ...8, 9] == []", "AssertionError: [1, ...7, 8, 9] == []", True),
        ("AssertionError: [1, 2, ...8, 9] == []", "AssertionError: [1, 2, ...8, 0] == []", False),
        ("AssertionError: 'a/b/c' == ''", "AssertionError: 'a/x/c' == ''", False),
        ("KeyError: 1", "IndexError: 1", False),
    ],
)
def test_which_failures_are_the_same(old, new, alike):
    assert Failure.from_line(old).is_like(Failure.from_line(new)) is alike


@pytest.mark.parametrize(
    ("old", "new", "alike"),
    [
        ("0.9999999999999999", "1.0", True),
        ("100000000000000001", "100000000000000002", False),
        ("'at …: full'", "'at /tmp/x: full'", True),
        ("'at …: full'", "'at /tmp/x: empty'", False),
        ("'usage: x [-a] optional arguments:'", "'usage: x [-a] [-b] options:'", True),
        ("'usage: x [-a] [-b]'", "'usage: x [-a]'", False),
    ],
)
def test_which_values_are_the_same(old, new, alike):
    assert same(old, new) is alike


def test_made_up_inputs_lie_nearby_and_repeat():
    case = Case("result = f(5, 'tea', {'a': 1})", "f")
    calls = [one.call for one in wider(case, [50])]
    assert calls == [one.call for one in wider(case, [50])]
    assert {f"f({number}, 'tea', {{'a': 1}})" for number in (-5, 0, 49, 51)} <= set(calls)
    assert {f"f(5, {text!r}, {{'a': 1}})" for text in ("", "other", "teaé")} <= set(calls)
    assert "f(5, 'tea', {})" in calls


@pytest.mark.parametrize(
    ("path", "at_start", "old", "new", "only_warns"),
    [
        ("cart.items", "{'a'}", "{'a'}", "{'a', 'b'}", True),
        ("cart.items", "{'a', 'b'}", "{'a'}", "{'a', 'b'}", False),  # a removal is left undone
        ("cart.items", "set()", "{'a'}", "{'b', 'c'}", False),
        ("result", "set()", "{'a'}", "{'a', 'b'}", False),
    ],
)
def test_which_larger_tables_only_warn(path, at_start, old, new, only_warns):
    outcomes = [
        Outcome(
            "returned",
            facts={path: Fact("dict", view="set({})", text=keys)},
            before={path: Fact("dict", text=at_start)},
        )
        for keys in (old, new)
    ]
    (difference,) = compare(Case("result = f()", "f"), *outcomes)
    assert difference.arguable is only_warns
