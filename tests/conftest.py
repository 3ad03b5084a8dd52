import os

import pytest
from hypothesis import settings

from tests.support.repository import Repository

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

for name in [
    name for name in os.environ if name.startswith(("GITHUB_", "PRE_COMMIT")) or name.endswith("_COLOR")
]:
    del os.environ[name]


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")
