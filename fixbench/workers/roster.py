"""Which of a cluster's workers gets a job."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from fixbench.environments.store import key_of
from fixbench.errors import InfrastructureError
from fixbench.workers.local import Needs

NO_WORKERS = "Start some with `dask worker ADDRESS`, and run the same command again."


@dataclass(eq=False)
class Member:
    address: str
    threads: int
    environments: set[str]
    trees: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By repository, those of its last job."""
    busy: int = 0

    def fitness(self, needs: Needs) -> tuple[bool, bool, bool, int]:
        """Building an environment costs most. A task's earlier round has left a warm sandbox where its trees went last."""
        built = needs.environment is not None and key_of(needs.repo, needs.environment) in self.environments
        return built, self.trees.get(needs.repo) == needs.trees, needs.repo in self.trees, self.threads - self.busy

    def did(self, needs: Needs) -> None:
        self.trees[needs.repo] = needs.trees
        if needs.environment:
            self.environments.add(key_of(needs.repo, needs.environment))


class Roster:
    """At most `most` jobs run at once, if that is not 0. With no worker for `patience` seconds, jobs fail."""

    def __init__(self, most: int, patience: float) -> None:
        self._most, self._patience = most, patience
        self._members: dict[str, Member] = {}
        self._changed = threading.Condition()
        self._empty_since = time.monotonic()
        self.ended: InfrastructureError | None = None

    def members(self) -> list[Member]:
        with self._changed:
            return list(self._members.values())

    def has(self, member: Member) -> bool:
        return self._members.get(member.address) is member

    def add(self, member: Member) -> None:
        with self._changed:
            self._members[member.address] = member
            self._changed.notify_all()

    def remove(self, address: str) -> bool:
        with self._changed:
            if was_here := self._members.pop(address, None) is not None:
                self._empty_since = time.monotonic()
                self._changed.notify_all()
            return was_here

    def end(self, reason: InfrastructureError) -> None:
        with self._changed:
            self.ended = self.ended or reason
            self._changed.notify_all()

    @contextmanager
    def place(self, needs: Needs, failed: Collection[Member] = ()) -> Iterator[Member]:
        """The fittest worker that is free. One that has `failed` this job gets it again only if there is no other."""
        with self._changed:
            while not (free := self._free(failed)):
                self._changed.wait(1)
            member = max(free, key=lambda member: member.fitness(needs))
            member.busy += 1
        try:
            yield member
        finally:
            with self._changed:
                member.busy -= 1
                self._changed.notify_all()

    def _free(self, failed: Collection[Member]) -> list[Member]:
        members = list(self._members.values())
        if not members and time.monotonic() - self._empty_since > self._patience:
            self.end(InfrastructureError("The cluster has no workers left.", NO_WORKERS))
        if self.ended:
            raise InfrastructureError(self.ended.message, self.ended.remedy)
        if self._most and sum(member.busy for member in members) >= self._most:
            return []
        return [m for m in [m for m in members if m not in failed] or members if m.busy < m.threads]
