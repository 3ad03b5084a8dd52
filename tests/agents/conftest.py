import pytest

from tests.support.agents import PROJECT, Claude, Codex


@pytest.fixture
def project(repo):
    repo.commit(PROJECT)
    return repo


@pytest.fixture
def claude(project):
    return Claude(project)


@pytest.fixture
def codex(project):
    return Codex(project)


@pytest.fixture(params=[Claude, Codex])
def agent(request, project):
    return request.param(project)
