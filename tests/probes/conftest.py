import os

import pytest


@pytest.fixture(autouse=True, scope="module")
def cache(tmp_path_factory):
    """The run's own cache, set early enough for the fixtures that a module shares."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "XDG_CACHE_HOME", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")
        )
        yield
