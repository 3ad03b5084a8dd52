import pytest

from tests.check.sample import AFTER, BEFORE


@pytest.fixture
def rescue(repo):
    """A repository whose last commit is the sample rescue."""
    repo.commit(BEFORE, "original")
    repo.commit(AFTER, "rescue")
    return repo
