from contextlib import closing

import pytest

from fixbench.grading.pool import PoolOptions, SandboxPool
from tests.support.adder import mined_adder


@pytest.fixture(scope="session")
def adder(sandbox, tmp_path_factory):
    return mined_adder(tmp_path_factory.mktemp("adder"))


@pytest.fixture(scope="module")
def pool(sandbox):
    with closing(SandboxPool(PoolOptions(sandbox))) as opened:
        yield opened
