"""What a model is to fixbench."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypedDict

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
    purpose: Literal["fix", "test"] = "fix"
    """`test` for the writer of `test-loop`."""


class Model(Protocol):
    """Anything that answers a conversation. It is called from several threads at once."""

    @property
    def name(self) -> str: ...

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        """Raise `InfrastructureError` for a fault worth another try later, and `SetupError` to stop the run."""
        ...


class Provider(Model, Protocol):
    """A model that can say what it sends."""

    @property
    def sent(self) -> dict[str, Any]:
        """Every parameter that goes out beside the conversation. It is stored, so it holds no secret."""
        ...


@dataclass(frozen=True)
class ModelOptions:
    """How to call a model. What is None is not sent."""

    base_url: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    seed: int | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    """Further fields of the request."""
    timeout: float = 600
    """Seconds for which a server may stay silent, or a program may run."""
