"""What goes out in a request."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fixbench.errors import InputError, SetupError
from fixbench.models.base import Call, Message, ModelOptions

_OURS = ("model", "messages", "stream", "n", "system", "truncate", "shift")


class Service(NamedTuple):
    home: str
    url_variable: str


_OPENAI = Service("https://api.openai.com/v1", "OPENAI_BASE_URL")
SERVICES = {
    "openai": _OPENAI,
    "responses": _OPENAI,
    "anthropic": Service("https://api.anthropic.com", "ANTHROPIC_BASE_URL"),
}
"""The providers that call a hosted service, unless they are given another address."""


def address_of(provider: str, options: ModelOptions) -> str:
    service = SERVICES[provider]
    return options.base_url or os.environ.get(service.url_variable) or service.home


def parameters(options: ModelOptions, cap: str = "max_tokens") -> dict[str, Any]:
    """The options as fields of a request. `cap` is the provider's name for the limit on a reply."""
    if taken := [name for name in _OURS if name in options.params]:
        raise InputError(f"--param cannot set {taken[0]}: fixbench sets it itself.", "Leave it out.")
    named = {"temperature": options.temperature, cap: options.max_tokens, "seed": options.seed}
    return {name: value for name, value in named.items() if value is not None} | dict(options.params)


def for_attempt(fields: Mapping[str, Any], call: Call) -> dict[str, Any]:
    """With one seed for all, the attempts at a task would be one sample counted several times."""
    seed = fields.get("seed")
    return {**fields, "seed": seed + call.attempt} if isinstance(seed, int) else dict(fields)


def encodable(messages: Sequence[Message]) -> list[Message]:
    """Source files need not be UTF-8, but a request must be."""
    return [{"role": m["role"], "content": re.sub("[\ud800-\udfff]", "\ufffd", m["content"])} for m in messages]


def key_from(*variables: str) -> str:
    """The value of the first of `variables` that is set, or nothing."""
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            if not re.fullmatch("[ -~]+", key):
                raise SetupError(f"{variable} holds a character that no key has.", "Set it again.")
            return key
    return ""
