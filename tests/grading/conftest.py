from contextlib import closing

import pytest

from fixbench.grading.bench import Bench, BenchOptions
from tests.support.adder import mined_adder


@pytest.fixture(scope="session")
def adder(sandbox, tmp_path_factory):
    return mined_adder(tmp_path_factory.mktemp("adder"))


@pytest.fixture(scope="module")
def bench(sandbox):
    with closing(Bench(BenchOptions(sandbox))) as opened:
        yield opened
