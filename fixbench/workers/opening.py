"""The choice between this machine and a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from fixbench.grading.pool import PoolOptions
from fixbench.progress import Progress
from fixbench.workers.local import LocalWorkers, Workers


@contextmanager
def open_workers(options: PoolOptions, progress: Progress) -> Iterator[Workers]:
    workers: Workers
    if options.cluster:
        from fixbench.workers.dask import ClusterWorkers

        workers = ClusterWorkers(options.cluster, options, progress)
    else:
        workers = LocalWorkers(options, progress)
    try:
        progress.say(f"Sandbox: {workers.facts.sandbox}, {workers.slots} at once")
        yield workers
    finally:
        workers.close()
