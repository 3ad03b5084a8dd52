import pytest


@pytest.fixture(autouse=True)
def index(tmp_path_factory, monkeypatch):
    """Where tests publish their made-up packages. It comes first, so no stranger's namesake is fetched."""
    folder = tmp_path_factory.getbasetemp() / "index"
    folder.mkdir(exist_ok=True)
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", folder.as_uri())
    monkeypatch.setenv("UV_INDEX_STRATEGY", "first-index")
    return folder
