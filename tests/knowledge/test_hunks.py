"""What the tables show in a patch alone, whose hunks leave the imports and the headings out."""

import pytest

from rescuelint.change.patchfile import read_commits
from rescuelint.change.sparse import from_hunks
from rescuelint.engine.check import check
from rescuelint.settings import Settings

REMOVED, UNFAITHFUL, PINNED = "removed-api", "unfaithful-replacement", "dependency-pinned"


def findings(path, heading, old, new):
    patch = f"--- a/{path}\n+++ b/{path}\n@@ -20,2 +20,2 @@\n {heading}\n-    {old}\n+    {new}\n"
    report = check(from_hunks(read_commits(patch), "x.patch"), Settings())
    return [(item.rule, item.severity) for item in report.findings]


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("np.float(x)", "np.float32(x)", UNFAITHFUL),
        ("np.float(x)", "np.float64(x)", None),
        ("pd.read_csv(x, squeeze=True)", "pd.read_csv(x)", UNFAITHFUL),
        ("datetime.utcnow()", "datetime.now()", UNFAITHFUL),
        ("OneHotEncoder(sparse=False)", "OneHotEncoder()", UNFAITHFUL),
        ("df", "df.append(x)", REMOVED),
        ("x", "time.clock()", REMOVED),
        ("x.iteritems()", "six.iteritems(x)", None),
    ],
)
def test_names_have_their_usual_meaning(old, new, rule):
    found = findings("app/work.py", "def work(x, df):", f"return {old}", f"return {new}")
    assert [item for item in found if item[0] in (REMOVED, UNFAITHFUL)] == (
        [(rule, "warning")] if rule else []
    )


@pytest.mark.parametrize(
    ("path", "old", "new", "is_pinned"),
    [
        ("pyproject.toml", '"numpy>=1.16",', '"numpy>=1.16,<2",', True),
        ("pyproject.toml", '"numpy<2",', '"numpy<3",', False),
        ("pyproject.toml", '"pytest",', '"pytest<8",', False),
        ("setup.cfg", "numpy", "numpy==1.23.5", True),
        ("setup.py", 'python_requires=">=3.6",', 'python_requires=">=3.6,<3.12",', True),
    ],
)
def test_a_requirement_gains_a_cap(path, old, new, is_pinned):
    assert ((PINNED, "warning") in findings(path, "", old, new)) == is_pinned
