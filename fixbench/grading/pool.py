"""What one machine needs to run code: a back end, its environments, its mirrors, and the running sandboxes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from fixbench.environments.cache import hold
from fixbench.environments.integrity import Damaged, is_damaged
from fixbench.environments.store import Environments, Prepared
from fixbench.errors import FetchError, FixbenchError, InfrastructureError, Rejected
from fixbench.grading.control import Controls
from fixbench.grading.jobs import cores
from fixbench.grading.workspace import Workspace
from fixbench.sandbox import open_backend
from fixbench.sandbox.backend import LAYER
from fixbench.sandbox.sandbox import Sandbox
from fixbench.settings import Settings, cache_folder
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Task
from fixbench.tasks.sources import Sources

# A sandbox's build cache is held in memory, so a sandbox that is kept is replaced in time.
_BUILDS_PER_SANDBOX = 24


@dataclass(frozen=True)
class PoolOptions:
    sandbox: str = "auto"
    jobs: int = field(default_factory=cores)
    """0 leaves the number to the workers, which go by the cores and the memory."""
    timeout: float = 300
    settings: Settings = field(default_factory=Settings)
    cluster: str | None = None
    """A Dask scheduler's address. There, `jobs` counts all workers' sandboxes, and 0 means as many as they have."""


class SandboxPool:
    """Safe to share between threads. Every job function takes one, whether it runs here or on a cluster's worker."""

    def __init__(self, options: PoolOptions, announce: Callable[[str], None] = lambda _: None) -> None:
        cache = cache_folder()
        self.options = options
        self.backend = open_backend(options.sandbox, cache, options.settings, options.jobs)
        self._held = hold(cache)
        self.environments = Environments(self.backend, cache, options.settings, announce)
        self.sources = Sources(cache)
        self.controls = Controls()
        self.slow_suites: set[str] = set()
        """Repositories whose whole suite mining has had to give up. It decides the order of runs, and no result."""
        self._lock = threading.Lock()
        self._idle: list[tuple[str, Workspace]] = []
        self._open: set[Workspace] = set()
        self._closed = False

    def mirror(self, task: Task) -> Mirror:
        return self.sources.mirror(task.repo)

    def prepared(self, task: Task, *, rebuilt: bool = False) -> Prepared:
        tree = partial(self.mirror(task).starting_tree, task)
        try:
            first = self.environments.ensure(task.environment, task.repo, task.created_at, tree)
            return self.environments.rebuilt(first, task.created_at, tree) if rebuilt else first
        except Rejected as error:  # It was built once, so this says nothing of the task, or of the others.
            raise FetchError(
                f"Cannot build the environment of {task.instance_id}: {error.message}", error.remedy
            ) from None

    @contextmanager
    def workspace(
        self, prepared: Prepared, owner: str | None = None, *, layer: Prepared | None = None, check_first: bool = False
    ) -> Iterator[Workspace]:
        """A fresh sandbox or, for an `owner`, the one that it used last. Owners never share a sandbox, or what it has built.

        The block's result counts only if the environment is intact at its end. Work that is paid for checks first too.
        """
        workspace = self._take_idle(prepared, owner) or self._start_new(prepared, layer)
        parts = [prepared, *filter(None, [layer])]
        try:
            self._require_intact(workspace.sandbox, parts if check_first else [])
            with self._checked(workspace.sandbox, parts, always=True):
                yield workspace
        except Rejected:
            self._release(workspace, owner)
            raise
        except BaseException:
            self._discard(workspace)
            raise
        self._release(workspace, owner)

    @contextmanager
    def _checked(self, sandbox: Sandbox, parts: list[Prepared], *, always: bool) -> Iterator[None]:
        """A damaged environment is forgotten, so that the job's next try builds it again. It explains any fault too."""
        try:
            yield
        except FixbenchError:
            self._require_intact(sandbox, parts)
            raise
        if always:
            self._require_intact(sandbox, parts)

    def _require_intact(self, sandbox: Sandbox, parts: list[Prepared]) -> None:
        for part in parts if self.backend.protects_snapshots else []:
            if sandbox.alive and is_damaged(sandbox, part.fingerprint, LAYER if part.layer else ""):
                self.environments.forget(part)
                raise Damaged

    def _release(self, workspace: Workspace, owner: str | None) -> None:
        # What one job left in a sandbox must not be why the next runs out of room.
        if (
            owner is None
            or workspace.met_a_limit
            or workspace.sandbox.crowded
            or workspace.builds >= _BUILDS_PER_SANDBOX
        ):
            self._discard(workspace)
            return
        with self._lock:
            self._idle.append((owner, workspace))
            oldest = self._idle.pop(0) if len(self._idle) > 2 * self.options.jobs else None
        if oldest:
            self._discard(oldest[1])

    def close(self) -> None:
        """End every sandbox. Jobs that are under way fail, as after any fault of the engine."""
        with self._lock:
            self._closed = True
            running = list(self._open)
        self.environments.close()
        for workspace in running:
            self._discard(workspace)
        self._held.close()

    def _take_idle(self, prepared: Prepared, owner: str | None) -> Workspace | None:
        with self._lock:
            for index, (name, workspace) in enumerate(self._idle):
                if name == owner and workspace.prepared.snapshot == prepared.snapshot and workspace.sandbox.alive:
                    return self._idle.pop(index)[1]
        return None

    def _start_new(self, prepared: Prepared, layer: Prepared | None) -> Workspace:
        self.require_open()
        try:
            sandbox = self.backend.start(prepared.snapshot, layer.layer if layer else "")
        except InfrastructureError:
            if not self.backend.exists(prepared.snapshot):
                self.environments.forget(prepared)
            raise
        try:
            with self._checked(sandbox, [prepared], always=False):
                workspace = Workspace(sandbox, prepared, self.options.timeout)
            with self._lock:
                self.require_open()
                self._open.add(workspace)
        except BaseException:
            sandbox.close()
            raise
        return workspace

    def require_open(self) -> None:
        if self._closed:
            raise InfrastructureError("Stopped.")

    def _discard(self, workspace: Workspace) -> None:
        workspace.sandbox.close()
        with self._lock:
            self._open.discard(workspace)
