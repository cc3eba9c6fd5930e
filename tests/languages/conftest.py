from contextlib import closing

import pytest

from fixbench.grading.pool import PoolOptions, SandboxPool
from tests.support import shell


@pytest.fixture(scope="session")
def custom_set(sandbox, tmp_path_factory):
    return shell.mined(tmp_path_factory.mktemp("custom"), shell.RECIPE)


@pytest.fixture(scope="module")
def pool(sandbox):
    with closing(SandboxPool(PoolOptions(sandbox))) as opened:
        yield opened
