import os
from pathlib import Path

import pytest

from rescuelint.lab import interpreters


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
