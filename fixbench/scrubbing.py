"""What counts as a secret, and how it is kept out of messages, records, logs and published sets."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

HIDDEN = "[hidden]"
# A variable's `_KEY` or `_TOKEN` is a secret; a field such as `cache_key` or `eos_token` is not.
_SECRET_NAME = re.compile(
    r"(_KEY|_TOKEN|_PASS|(?i:(api|access|secret|private).?key|secret|passw(or)?d|authorization|"
    r"(^|(api|auth|access|hf).?)token))$"
)
ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]+)=['\"]?([^\s'\"&]+)")
_SHORTEST = 6  # Stand-in keys such as `x` would match everywhere.
_in_use: set[str] = set()


def scrubbed(text: str, secrets: Iterable[str] = (), mark: str = HIDDEN) -> str:
    """`text` with `mark` for each of `secrets`, and without the user and password of any URL."""
    for secret in sorted(map(str.strip, secrets), key=len, reverse=True):
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, mark)
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def scrubber(secrets: list[str], mark: str = HIDDEN) -> Callable[[str], str]:
    """For the words of a server or program that is given `secrets`: it may quote them. Logs hide them from now on."""
    _in_use.update(secrets)
    return partial(scrubbed, secrets=secrets, mark=mark)


def without_assigned_secrets(text: str) -> str:
    """`scrubbed`, and less the value of each `NAME=value` whose name marks it as a secret."""
    return ASSIGNMENT.sub(lambda m: f"{m[1]}={HIDDEN}" if _SECRET_NAME.search(m[1]) else m[0], scrubbed(text))


def without_tokens(text: str) -> str:
    """For the words of an HTTP client: less the Hub's tokens, bearer tokens, and queries, which may be signed."""
    return re.sub(r"hf_\w{8,}|(?<=Bearer )\S+|(?<=\w\?)\S+", HIDDEN, text)


def loggable(text: str) -> str:
    """`text`, less every secret that this process knows of."""
    return without_tokens(without_assigned_secrets(scrubbed(text, [*_in_use, *secrets_in(os.environ)])))


def recordable(fields: Mapping[str, Any]) -> dict[str, Any]:
    """`fields`, less the values whose names mark them as secrets."""
    return {
        name: HIDDEN if _SECRET_NAME.search(name) else recordable(value) if isinstance(value, Mapping) else value
        for name, value in fields.items()
    }


def secrets_in(fields: Mapping[str, Any]) -> list[str]:
    found = [str(value) for name, value in fields.items() if _SECRET_NAME.search(name)]
    return found + [secret for value in fields.values() if isinstance(value, Mapping) for secret in secrets_in(value)]
