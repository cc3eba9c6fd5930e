import shutil
from contextlib import closing

import pytest

from fixbench.grading.pool import PoolOptions, SandboxPool
from tests.support import javascript, need, rust, shell
from tests.support.history import mined


@pytest.fixture(scope="session")
def custom_set(sandbox, tmp_path_factory):
    return shell.mined(tmp_path_factory.mktemp("custom"), shell.RECIPE)


@pytest.fixture(scope="session")
def javascript_set(sandbox, tmp_path_factory):
    need(shutil.which("npm"), "Node.js")
    return mined(tmp_path_factory.mktemp("javascript"), javascript.PROJECTS["node"])


@pytest.fixture(scope="session")
def rust_set(sandbox, tmp_path_factory):
    need(shutil.which("cargo"), "Rust")
    return mined(tmp_path_factory.mktemp("rust"), rust.COMMITS)


@pytest.fixture(scope="module")
def pool(sandbox):
    with closing(SandboxPool(PoolOptions(sandbox))) as opened:
        yield opened
