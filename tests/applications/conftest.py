import shutil
from contextlib import closing

import pytest

from fixbench.environments.services import why_not
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.tasks.records import Service
from tests.support import need


@pytest.fixture
def pool():
    need(shutil.which("bwrap"), "bubblewrap")
    with closing(SandboxPool(PoolOptions("bubblewrap", 1))) as opened:
        yield opened


@pytest.fixture
def servers(pool):
    for name in ("postgresql", "mysql", "redis"):
        need(not why_not(pool.backend, Service(name=name)), name)
