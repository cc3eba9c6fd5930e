import pytest

from tests.support.hub_server import HubServer


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    with HubServer().used_by(monkeypatch, tmp_path / "huggingface") as server:
        yield server


@pytest.fixture
def load(monkeypatch, tmp_path):
    """Open a folder as anyone would, with `datasets`."""
    import datasets

    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    return lambda folder: datasets.load_dataset(str(folder), cache_dir=str(tmp_path / "datasets"))
