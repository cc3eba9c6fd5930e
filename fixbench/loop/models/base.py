"""What a model is to fixbench."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypedDict

from fixbench.tasks.results import Reply


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Call:
    """Which call of a run this is. A real model needs none of it; a scripted one finds its reply by it."""

    instance_id: str
    attempt: int = 0
    number: int = 0
    """Counts this model's calls within the attempt, from 0."""


class Model(Protocol):
    """Anything that answers a conversation. It is called from several threads at once."""

    @property
    def name(self) -> str: ...

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        """Raise `InfrastructureError` for a fault worth another try later, and `SetupError` to stop the run."""
        ...
