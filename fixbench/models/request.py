"""What goes out in a request, and what of it may be written down."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fixbench.errors import InputError, SetupError, without_credentials
from fixbench.models.base import Call, Message, ModelOptions

_OURS = ("model", "messages", "stream", "n", "system", "truncate", "shift")
# A variable's `_KEY` or `_TOKEN` is a secret; a field such as `cache_key` or `eos_token` is not.
_SECRET_NAME = re.compile(
    r"(_KEY|_TOKEN|_PASS|(?i:(api|access|secret|private).?key|secret|passw(or)?d|authorization|"
    r"(^|(api|auth|access|hf).?)token))$"
)
_HIDDEN = "[hidden]"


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


def recordable(fields: Mapping[str, Any]) -> dict[str, Any]:
    """`fields`, less the values whose names mark them as secrets."""
    return {
        name: _HIDDEN if _SECRET_NAME.search(name) else recordable(value) if isinstance(value, Mapping) else value
        for name, value in fields.items()
    }


def secrets_in(fields: Mapping[str, Any]) -> list[str]:
    found = [str(value) for name, value in fields.items() if _SECRET_NAME.search(name)]
    return found + [secret for value in fields.values() if isinstance(value, Mapping) for secret in secrets_in(value)]


def redacted(text: str, secrets: Iterable[str]) -> str:
    """Servers and programs quote the key that they refuse. Stand-in keys such as `x` would match everywhere."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret.strip()) >= 6:
            text = text.replace(secret.strip(), _HIDDEN)
    return without_credentials(text)
