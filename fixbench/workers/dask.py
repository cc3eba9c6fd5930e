"""Jobs on a Dask scheduler's workers. Records, replies and model keys stay on this machine, the driver."""

import logging
import pickle
import secrets
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from fixbench.environments.cache import hold
from fixbench.errors import FetchError, FixbenchError, InfrastructureError, SetupError
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.progress import Progress
from fixbench.settings import cache_folder
from fixbench.tasks.sources import Sources
from fixbench.version import __version__
from fixbench.workers import remote
from fixbench.workers.local import Facts, Needs, retrying
from fixbench.workers.remote import Answer, Driver, Greeting, Pack, Request
from fixbench.workers.roster import NO_WORKERS, Member, Roster

P = ParamSpec("P")
R = TypeVar("R")
CONNECT_SECONDS = 10
PATIENCE_SECONDS = 900
LEASE_SECONDS = 60.0
_LOOK_SECONDS = 1
_GREETING_SECONDS = 60
_NO_SCHEDULER = ("The Dask scheduler was lost.", "Start it, and run the same command again.")
_SAME_FIXBENCH = f"Install fixbench[cluster] {__version__} there."


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise SetupError("--cluster needs Dask.", "Install fixbench[cluster].") from None

    # A worker's loss is handled and said here. Packs are meant to travel in the graph: workers may be out of reach.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise SetupError(
            f"Cannot reach a Dask scheduler at {address}: {error.__cause__ or error}",
            "Check the address that `dask scheduler` printed and, for tls://, the certificates. See docs/cluster.md.",
        ) from None


class ClusterWorkers:
    def __init__(self, address: str, options: PoolOptions, progress: Progress) -> None:
        self._progress, self._sources = progress, Sources(cache_folder())
        # The flags' defaults describe the model, and are no worker's business.
        settings = options.settings.model_copy(update={"flags": {}})
        self._driver = Driver(secrets.token_hex(8), replace(options, settings=settings, cluster=None), LEASE_SECONDS)
        self._roster = Roster(options.jobs, PATIENCE_SECONDS)
        self._keepers: dict[str, threading.Thread] = {}
        self._greetings: dict[str, Greeting | FixbenchError] = {}
        self._present: dict[str, int] = {}
        self._settled, self._admitting, self._closed = False, threading.Lock(), threading.Event()
        self._client = _connect(address)
        self._held = hold(cache_folder())
        try:
            self.facts = self._first_facts()
        except BaseException:
            self.close()
            raise
        self._driver = replace(self._driver, options=replace(self._driver.options, sandbox=self.facts.sandbox))
        with self._admitting:
            self._settled = True
            for worker, greeting in self._greetings.items():
                self._admit(worker, greeting)
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def slots(self) -> int:
        return self._driver.options.jobs or sum(member.threads for member in self._roster.members()) or 1

    def call(
        self, needs: Needs, job: Callable[Concatenate[SandboxPool, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        request = Request(self._driver, needs, job, args, kwargs)
        failed: list[Member] = []

        def once() -> Any:
            with self._roster.place(needs, failed) as member:
                failed.append(member)
                return self._run(member, request)

        def is_worth_another(error: BaseException) -> bool:
            elsewhere = any(member not in failed for member in self._roster.members())
            passing = isinstance(error, InfrastructureError) and (elsewhere or not isinstance(error, FetchError))
            return passing and not self._roster.ended

        return cast(R, retrying(is_worth_another, self._closed.wait)(once))

    def close(self) -> None:
        """Each keeper tells its worker to end our sandboxes. One that cannot is covered by the lease."""
        if self._closed.is_set():
            return
        self._roster.end(InfrastructureError("Stopped."))
        self._closed.set()
        deadline = time.monotonic() + 5
        for keeper in list(self._keepers.values()):
            keeper.join(max(0, deadline - time.monotonic()))
        with suppress(Exception):
            self._client.close(timeout=5)
        self._held.close()

    def _run(self, member: Member, request: Request) -> Any:
        """Trees are sent only when they are asked for: first just what differs from the last ones, then whole."""
        needs = request.needs
        answer = self._ask(member, request)
        for beyond in (member.trees.get(needs.repo, ()), ()):
            if answer.lacks:
                data = self._sources.mirror(needs.repo).pack([*answer.lacks, *(f"^{tree}" for tree in beyond)])
                answer = self._ask(member, replace(request, pack=Pack(data, beyond)))
        if answer.lacks:
            raise InfrastructureError(f"{member.address} cannot keep the trees of {needs.repo}.", "Check its cache.")
        if answer.error:
            if isinstance(answer.error, InfrastructureError | SetupError):
                answer.error.message = f"On {member.address}: {answer.error.message}"
            raise answer.error
        member.did(needs)
        return answer.value

    def _ask(self, member: Member, request: Request) -> Answer:
        """The job is pinned to its worker, so that none runs on one that was not admitted."""
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        future = None
        try:
            key = f"{request.job.__name__}-{secrets.token_hex(16)}"
            future = self._client.submit(remote.work, pickle.dumps(request), key=key, workers=[member.address])
            while self._roster.has(member) and not self._roster.ended:
                with suppress(TimeoutError):
                    return cast(Answer, pickle.loads(future.result(timeout=30 if future.done() else _LOOK_SECONDS)))
        except (CancelledError, KilledWorker, ClosedClientError, OSError):
            if self._client.status != "running":
                self._roster.end(InfrastructureError(*_NO_SCHEDULER))
        except Exception:
            if not self._closed.is_set():
                raise
        finally:
            if future is not None:
                future.release()
        fault = self._roster.ended or InfrastructureError(f"{member.address} was lost.", "Run the same command again.")
        raise InfrastructureError(fault.message, fault.remedy)

    def _first_facts(self) -> Facts:
        """A run has one sandbox and one set of limits: those that most of the first workers offer."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        self._look()
        if not self._present:
            self._progress.say("Waiting for the cluster's first worker")
        while not self._present:
            if time.monotonic() > deadline:
                raise SetupError("The cluster has no workers.", NO_WORKERS)
            time.sleep(_LOOK_SECONDS)
            self._look()
        deadline = time.monotonic() + _GREETING_SECONDS
        while self._present.keys() - self._greetings.keys() and time.monotonic() < deadline:
            time.sleep(0.05)
        answers = sorted(self._greetings.items())
        if offered := [greeting.facts for _, greeting in answers if isinstance(greeting, Greeting)]:
            return max(offered, key=offered.count)
        reasons = "".join(f"\n  {worker}: {' '.join(str(why).split())}" for worker, why in answers[:5])
        raise SetupError(f"No worker can run fixbench.{reasons}", "`fixbench doctor` on a worker says more.")

    def _look(self) -> None:
        try:
            self._present = self._client.nthreads()
        except Exception as error:
            raise InfrastructureError(*_NO_SCHEDULER) from error
        for worker in self._present.keys() - self._keepers.keys():
            self._keepers[worker] = threading.Thread(target=self._keep, args=(worker,), daemon=True)
            self._keepers[worker].start()
        for worker in self._keepers.keys() - self._present.keys():
            del self._keepers[worker]
            if self._roster.remove(worker):
                self._progress.say(f"warning: {worker} was lost; its jobs run again")

    def _watch(self) -> None:
        try:
            while not self._closed.wait(_LOOK_SECONDS):
                self._look()
        except InfrastructureError as error:
            self._roster.end(error)

    def _keep(self, worker: str) -> None:
        """A thread for each worker, so that one that hangs holds up no other's lease."""
        greeting = self._greet(worker)
        with self._admitting:
            self._greetings[worker] = greeting
            if self._settled:
                self._admit(worker, greeting)
        while isinstance(greeting, Greeting) and self._keepers.get(worker) is threading.current_thread():
            leaving = self._closed.wait(self._driver.lease / 12)
            with suppress(Exception):  # If it is gone, the watch says so.
                for note in self._on(worker, remote.renew, self._driver.id, leaving=leaving):
                    self._progress.say(f"{worker}: {note}")
            if leaving:
                return

    def _on(self, worker: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return self._client.run(function, *args, workers=[worker], **kwargs)[worker]

    def _greet(self, worker: str) -> Greeting | FixbenchError:
        def version() -> str:  # Nested, and so sent as code: the worker may have no fixbench to find it in.
            from fixbench.version import __version__

            return __version__

        try:
            if (theirs := self._on(worker, version)) != __version__:
                return SetupError(f"It has fixbench {theirs}.", _SAME_FIXBENCH)
            answer: Answer = pickle.loads(self._on(worker, remote.greet, pickle.dumps(self._driver)))
        except Exception as error:
            return SetupError(f"{error!r}.", _SAME_FIXBENCH if isinstance(error, ImportError) else "See its log.")
        return answer.error or cast(Greeting, answer.value)

    def _admit(self, worker: str, greeting: Greeting | FixbenchError) -> None:
        if isinstance(greeting, FixbenchError):
            self._progress.say(f"warning: {worker} is left out. {' '.join(str(greeting).split())}")
        elif greeting.facts != self.facts:
            self._progress.say(f"warning: {worker} is left out: its sandbox or its limits differ from the others'")
        elif threads := self._present.get(worker):
            self._roster.add(Member(worker, threads, greeting.environments))
