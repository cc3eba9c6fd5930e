"""A real Dask scheduler and worker processes, on loopback and over TLS, and jobs for them."""

import json
import os
import shutil
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from fixbench.settings import cache_folder
from tests.support.engine import certificate
from tests.support.processes import running, wait_for

_LOOPBACK = ["--host", "127.0.0.1", "--protocol", "tls", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster(ExitStack):
    """`env` is what a driver needs in order to be let in."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.workers = folder, {}
        tls = certificate(folder / "tls")
        self.env = {"DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(tls / "ca.pem")}
        for name in ("cert", "key"):
            self.env[f"DASK_DISTRIBUTED__COMM__TLS__CLIENT__{name.upper()}"] = str(tls / f"{name}.pem")
        self._flags = [*_LOOPBACK, "--tls-ca-file", tls / "ca.pem", "--tls-cert", tls / "cert.pem"]
        self._flags += ["--tls-key", tls / "key.pem", "--scheduler-file", folder / "scheduler.json"]

    def __enter__(self):
        super().__enter__()
        self.scheduler = self._start("scheduler", ["scheduler", "--port", 0], {})
        self.address = wait_for(self._address, "the scheduler")
        return self

    def _address(self):
        with suppress(OSError, ValueError):
            return json.loads((self.folder / "scheduler.json").read_text())["address"]

    def _start(self, name, args, env):
        command = [sys.executable, "-m", "dask", *args, *self._flags]
        env = {"PYTHONPATH": Path(__file__).parents[2], "DASK_TEMPORARY_DIRECTORY": self.folder, **env}
        return self.enter_context(running(command, self.folder / f"{name}.log", env))

    def add(self, *names, **env):
        """Workers with a thread and a cache each. A cache starts with only the toolchains' snapshots, to save time."""
        for name in names:
            _copy_bases(self.folder / name)
            args = ["worker", "--nthreads", 1, "--no-nanny", "--name", name]
            self.workers[name] = self._start(name, args, {"FIXBENCH_CACHE": self.folder / name, **env})
        for name in names:
            log = self.folder / f"{name}.log"
            wait_for(lambda log=log: "Registered to" in log.read_text(), name)


def _copy_bases(cache):
    for entry in cache_folder().glob("environments/bubblewrap/base-*.json"):
        snapshot = Path("layers/bubblewrap", json.loads(entry.read_text())["snapshot"]["id"])
        shutil.copytree(cache_folder() / snapshot, cache / snapshot, symlinks=True, copy_function=_link_or_copy)
        (cache / "environments/bubblewrap").mkdir(parents=True, exist_ok=True)
        shutil.copy(entry, cache / "environments/bubblewrap")


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def whoami(pool, repo="", tree=""):
    """The worker's name, its flags, and the files of a tree."""
    files = {path: file.data for path, file in pool.sources.mirror(repo).tree(tree).items()} if tree else None
    return cache_folder().name, pool.options.settings.flags, files


def fail_on(pool, name, error):
    if name in ("all", cache_folder().name):
        raise error
    return cache_folder().name


def sleep_in_a_sandbox(pool, task, seconds):
    with pool.workspace(pool.prepared(task)) as workspace:
        workspace.sandbox.run(["sleep", seconds])
