import os
import shutil

import pytest
from filelock import FileLock

from fixbench.demo import build_sample
from tests.support import fixbench, java, javascript, need, records, rust, sandbox_is_usable
from tests.support.history import mined
from tests.support.sample_model import Scripted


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


@pytest.fixture(scope="session")
def sandbox(_no_credentials_and_a_private_cache):
    """The quickest back end that is usable here. Commands that a test starts use it too."""
    name = next(name for name in ("bubblewrap", "docker", "host") if sandbox_is_usable(name))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIXBENCH_SANDBOX", name)
        yield name


def _mined_sample(language, tmp_path_factory, commits=None):
    """Mined once, however many processes run the tests. By default it is the demo's."""
    root = tmp_path_factory.getbasetemp()
    folder = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / f"sample-{language}"
    with FileLock(f"{folder}.lock"):
        if commits and not (folder / "done").exists():
            mined(folder, commits, f"demo/bill-{language}")
        elif not (folder / "done").exists():
            sample = build_sample(language, folder)
            done = fixbench("mine", sample.path, "--name", sample.name, "--repeats", 1, "-o", folder / "set")
            assert done.returncode == 0, done.stderr
        (folder / "done").touch()
    return folder / "set"


@pytest.fixture(scope="session")
def go_set(sandbox, tmp_path_factory):
    """The three tasks of fixbench/demo/go.toml, newest first: Remove, Split, Format. The repository is ../shop."""
    need(shutil.which("go"), "Go")
    return _mined_sample("go", tmp_path_factory)


@pytest.fixture(scope="session")
def python_set(sandbox, tmp_path_factory):
    """The three tasks of fixbench/demo/python.toml, newest first. The repository is ../agenda."""
    return _mined_sample("python", tmp_path_factory)


@pytest.fixture(scope="session")
def javascript_set(sandbox, tmp_path_factory):
    need(shutil.which("npm"), "Node.js")
    return _mined_sample("javascript", tmp_path_factory, javascript.PROJECTS["node"])


@pytest.fixture(scope="session")
def rust_set(sandbox, tmp_path_factory):
    need(shutil.which("cargo"), "Rust")
    return _mined_sample("rust", tmp_path_factory, rust.COMMITS)


@pytest.fixture(scope="session")
def java_set(sandbox, tmp_path_factory):
    need(shutil.which("mvn"), "Maven")
    return _mined_sample("java", tmp_path_factory, java.MAVEN)


@pytest.fixture(scope="session")
def sample_model(go_set, tmp_path_factory):
    """A scripted server for `go_set`. `unbroken` holds the records of an undisturbed, local edit-loop run."""
    folder = tmp_path_factory.mktemp("unbroken")
    with Scripted(go_set, build_sample("go", folder).replies) as server:
        done = fixbench(*server.evaluate(folder / "run"))
        assert done.returncode == 0, done.stderr
        server.unbroken = records.of_run(folder / "run")
        yield server
