import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def _no_credentials_and_a_private_cache(tmp_path_factory):
    """FIXBENCH_TEST_CACHE keeps environments between test runs; without it, each run builds its own."""
    root = tmp_path_factory.getbasetemp()
    shared = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("OPENAI_", "ANTHROPIC_", "OLLAMA_", "HF_TOKEN", "FIXBENCH_SANDBOX", "FIXBENCH_CONFIG")):
                patch.delenv(name)
        patch.setenv("FIXBENCH_CACHE", os.environ.get("FIXBENCH_TEST_CACHE", str(shared / "cache")))
        patch.setenv("HF_HOME", str(root / "huggingface"))
        patch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        patch.setenv("HF_UPDATE_DOWNLOAD_COUNTS", "0")
        yield
