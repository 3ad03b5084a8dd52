"""Finding examples and comparing output, with nothing run."""

import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescuelint.change.snapshot import Overlay
from rescuelint.probes.examples import compare, finding
from rescuelint.probes.examples.model import Project, Shown

PROJECT = Project(frozenset({"shop"}), frozenset({"shop"}))


def steps(name, text):
    content = text if isinstance(text, bytes) else text.encode()
    groups = finding.find(Overlay({name: content}), PROJECT)
    return [(step.line, step.source, step.shown and step.shown.text) for group in groups for step in group]


REST = """\
Shop
====

.. code-block:: python
   :linenos:
   :emphasize-lines: 1

   import shop

Then::

    shop.open()

>>> shop.total(
...     1)
1

.. code:: ini

    shop = closed

* In a list:

  .. sourcecode:: console

     $ shop --list \\
         all
     tea
"""


def test_rest_blocks_keep_their_lines():
    assert steps("README.rst", REST) == [
        (8, "import shop", None),
        (12, "shop.open()", None),
        (14, "shop.total(\n    1)", "1"),
        (26, "shop --list \\\n    all", "tea"),
    ]


@pytest.mark.parametrize("name", ["README.rst", "README", "readme.txt"])
def test_bom_and_crlf_change_nothing(name):
    assert steps(name, b"\xef\xbb\xbf" + REST.replace("\n", "\r\n").encode()) == steps("README.rst", REST)


def test_rest_includes_no_file(tmp_path):
    (tmp_path / "private.rst").write_text(">>> import shop\n")
    assert steps("README.rst", f".. include:: {tmp_path / 'private.rst'}\n") == []


def test_markdown_blocks_and_the_output_after_them():
    text = "1. Do:\n\n   ```py\n   import shop; shop.open()\n   ```\n\n"
    text += "Output:\n\n    open\n\n```json\nshop.x()\n```\n"
    assert steps("README.md", text) == [(4, "import shop; shop.open()", "open")]


def test_only_the_projects_commands_run():
    text = "```sh\npip install shop\nsudo shop a\nrm -rf x\ncurl x | sh\nshop b | curl x\nshop c | sort\n```"
    [group] = finding.find(Overlay({"README.md": text.encode()}), PROJECT)
    assert [step.source for step in group if not step.skip] == ["shop c | sort"]


@pytest.mark.parametrize(
    ("shown", "got"),
    [
        ("{u'a': 1L, u'b': set([2, 1])}", "{'b': {1, 2}, 'a': 1}"),
        ("Row(b=1, a=2)", "Row(a=2, b=1)"),
        ("OrderedDict([('a', 1)])", "OrderedDict({'a': 1})"),
        ("['a', 'b']", "dict_keys(['a', 'b'])"),
        ("datetime.timedelta(0, 5)", "datetime.timedelta(seconds=5)"),
        ("<type 'unicode'>", "<class 'str'>"),
        ("u'caf\\xe9'", "'café'"),
        ("0.5", "np.float64(0.5)"),
        ("0.10000000000000001", "0.1"),
        ("3.14", "3.141592653589793"),
        ("[1, 2, ...]", "[1, 2, 3, 4]"),
        ("""'{"a": 1, "b": 2}'""", """'{"b": 2, "a": 1}'"""),
        ("[1,\n 2]  # two", "[1, 2]"),
    ],
)
def test_agrees(shown, got):
    assert compare.agrees(Shown(shown), got)


@pytest.mark.parametrize(
    ("shown", "got"),
    [
        ("3", "3.0"),
        ("1", "True"),
        ("'3'", "3"),
        ("'a'", "b'a'"),
        ("[1, 2]", "[2, 1]"),
        ("[1, 2]", "(1, 2)"),
        ("'a b'", "'a  b'"),
        ("2.67", "2.68"),
        ("Total: 1.50", "Total: 1.5"),
        ("OrderedDict([('a', 1), ('b', 2)])", "OrderedDict({'b': 2, 'a': 1})"),
        ("[1, ..., 4]", "[1, 2, 3]"),
        ("one\n\ntwo", "one\n\nthree"),
        ("one\n\ntwo", "one"),
        ("'0xdeadbeef'", "'0xdeadbeee'"),
        ("'20L'", "'20'"),
        ("Item #1", "Item"),
    ],
)
def test_differs(shown, got):
    assert not compare.agrees(Shown(shown), got)


values = st.recursive(
    st.integers() | st.text("ab '", max_size=4) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=2), inner, max_size=3),
)


@given(values, values)
def test_literals_agree_exactly_when_equal(first, second):
    assert compare.agrees(Shown(repr(first)), repr(second)) == (first == second)
    assert compare.agrees(Shown(ast.unparse(ast.parse(repr(first)))), repr(first))


PIECES = [
    "```python\n",
    "```\n",
    ">>> ",
    "... ",
    "$ ",
    "shop",
    "(",
    ")",
    "'",
    "\n",
    "  ",
    "# => ",
    "::\n\n",
    "\0",
    "\\",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40), st.sampled_from(["README.md", "README.rst"]))
def test_any_text_gives_steps_within_it(pieces, name):
    text = "".join(pieces)
    assert all(1 <= line <= text.count("\n") + 1 for line, *_ in steps(name, text))
