from contextlib import ExitStack, closing

import pytest

from fixbench.sandbox import BACK_ENDS, open_backend
from fixbench.sandbox.backend import Toolchain
from fixbench.settings import Limits, Settings
from fixbench.tasks.tree import File
from tests.support import need_sandbox

SMALL = Settings(limits=Limits(memory_mb=96, disk_mb=16, processes=48, output_mb=1), prepare={"network": "host"})


class Ready:
    """A back end with small limits and a cache of its own, and a snapshot that holds the file `made`."""

    def __init__(self, name, folder):
        need_sandbox(name)
        (folder / "tools/bin").mkdir(parents=True)
        self.name, self.cache = name, folder / "cache"
        self.backend = open_backend(name, self.cache, SMALL)
        self.base = self.backend.base(Toolchain("golang:1.26", "go.Dockerfile", lambda: folder / "tools"))
        with self.backend.prepare(self.base) as (sandbox, self.snapshot):
            sandbox.put(sandbox.env, {"made": File(b"in prepare")})


@pytest.fixture(scope="session", params=BACK_ENDS)
def ready(request, tmp_path_factory):
    made = Ready(request.param, tmp_path_factory.mktemp(request.param))
    yield made
    made.backend.clean()


@pytest.fixture
def start(ready):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(ready.backend.start(ready.snapshot)))


@pytest.fixture(scope="module")
def sandbox(ready):
    """For tests that leave it as good as new."""
    with closing(ready.backend.start(ready.snapshot)) as started:
        yield started
