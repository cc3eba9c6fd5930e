"""What a model is to fixbench."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, TypedDict

from fixbench.tasks.results import Reply, Tokens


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
    key_variable: str | None = None
    """The environment variable that holds the key, in place of the provider's usual one."""


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens."""

    input: float
    output: float
    cached: float | None = None
    """For input that is read from the provider's cache. None means the input price."""
    cache_write: float | None = None
    """The same, for input that is written to it."""

    def of(self, tokens: Tokens) -> float:
        """The cost of one call."""
        cached, written = tokens.cache_shares
        rated = [(tokens.input - cached - written, self.input), (cached, self.cached), (written, self.cache_write)]
        sent = sum(count * (self.input if rate is None else rate) for count, rate in rated)
        return (sent + tokens.output * self.output) / 1e6


@dataclass(frozen=True)
class ModelSpec:
    """One model of a run, with its own address, key variable, options and price."""

    model: str | Model
    """A name such as `openai/NAME`, or a caller's own object."""
    options: ModelOptions = field(default_factory=ModelOptions)
    price: Price | None = None

    def for_another(self, model: str | Model) -> "ModelSpec":
        """The same settings for a second model. Address, key and parameters are one provider's, and stay with it."""
        ours, theirs = (each.partition("/")[0] if isinstance(each, str) else "" for each in (self.model, model))
        if ours == theirs or {ours, theirs} == {"openai", "responses"} or ours in ("", "gold", "noop", "replay"):
            return replace(self, model=model)
        return ModelSpec(model, replace(self.options, base_url=None, params={}, key_variable=None), self.price)
