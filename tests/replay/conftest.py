import os
from pathlib import Path

import pytest

from rescuelint.lab import interpreters


@pytest.fixture(autouse=True, scope="module")
def cache(tmp_path_factory):
    """The run's own cache, set early enough for the fixtures that a module shares."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "XDG_CACHE_HOME", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")
        )
        yield


@pytest.fixture(scope="session")
def old_python():
    """The path of an interpreter that still has `collections.Mapping`."""
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser()
    found = [python.path for minor in (8, 9, 7, 6) for python in interpreters.installed(minor)]
    found += data.glob("rescuelint/python3.8/bin/python3.8")
    if not found:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("no Python 3.6 to 3.9 is installed; .ci/old-python installs one")
    return str(found[0])
