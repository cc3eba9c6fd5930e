"""What a response says of itself, in any of the protocols: what it used, and how it ended.

Our own calls and those that the relay carries are both read here, so that they are counted alike.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import httpx2

from fixbench.models.fault import Fault
from fixbench.tasks.results import Tokens

_BROKE_OFF = ("error", "abort", "insufficient_system_resource")
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")


def tokens_of(usage: Mapping[str, Any]) -> Tokens:
    facts = dict(usage)
    for details in usage.values():
        facts = (details if isinstance(details, dict) else {}) | facts

    def count(*names: str) -> int:
        return sum(max(0, int(value)) for name in names if isinstance(value := facts.get(name), int | float))

    # Anthropic alone leaves what was cached out of the input.
    sent = count("prompt_tokens") or count("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    stated = count("completion_tokens") or count("output_tokens")
    # Gemini and xAI count reasoning only in the total, and bill it as output.
    unstated = max(0, count("total_tokens") - sent - stated)
    return Tokens(
        input=sent,
        cached=count("cached_tokens") or count("cache_read_input_tokens"),
        cache_write=count("cache_write_tokens") or count("cache_creation_input_tokens"),
        cache_write_1h=count("ephemeral_1h_input_tokens"),
        output=stated + unstated,
        reasoning=count("reasoning_tokens") or count("thinking_tokens") or unstated,
    )


def events(response: httpx2.Response) -> Iterator[bytes]:
    """Server-sent events, as they came. The SDK's reader hides `[DONE]`, which tells a whole stream from a cut one."""
    waiting = b""
    for chunk in response.iter_bytes():
        *whole, waiting = (waiting + chunk).replace(b"\r\n", b"\n").split(b"\n\n")
        yield from (event + b"\n\n" for event in whole)
    yield from [waiting] if waiting else []


class Tally:
    """It is given the body, or each event of a stream."""

    def __init__(self) -> None:
        self.refused = False
        """By the model or a content filter, in a response that is otherwise sound."""
        self.error: Any = None
        self._usage: dict[str, Any] = {}
        self._finished = self._closed = False

    def read(self, event: bytes) -> dict[str, Any]:
        """Adds an event of a stream, and returns what it holds. Raises ValueError or TypeError if that is no object."""
        data = b"\n".join(line[5:] for line in event.splitlines() if line.startswith(b"data:")).strip()
        self._closed |= data == b"[DONE]"
        facts = dict(json.loads(data)) if data not in (b"", b"[DONE]") else {}
        self.add(facts)
        return facts

    def add(self, event: Mapping[str, Any]) -> None:
        inner = next((event[name] for name in ("response", "message") if isinstance(event.get(name), dict)), event)
        self._usage |= {name: value for name, value in (inner.get("usage") or {}).items() if value}
        self.refused |= _is_refusal(inner)
        if event.get("type") in _LAST_EVENTS:
            self._finished = self._closed = True
        self.error = self.error or _error_in(event, inner)
        for choice in event.get("choices") or []:
            reason = choice.get("finish_reason") or ""
            self._finished |= bool(reason)
            # Gemini adds its own reason, as in `content_filter: RECITATION`.
            self.refused |= reason.startswith("content_filter")
            self.refused |= bool((choice.get("delta") or choice.get("message") or {}).get("refusal"))
            broke_off = f"the server broke the reply off ({reason})" if reason in _BROKE_OFF else None
            self.error = self.error or choice.get("error") or broke_off

    @property
    def tokens(self) -> Tokens:
        return tokens_of(self._usage)

    @property
    def is_whole(self) -> bool:
        """Of a stream. A chat's counts come after its last word, and without them it would seem free."""
        return self._finished and (self._closed or bool(self._usage) or self.refused)

    def fault(self, *, streamed: bool) -> Fault | None:
        if self.error:
            code = self.error.get("code") if isinstance(self.error, dict) else None
            return Fault(self.error, code if isinstance(code, int) and code >= 400 else None, tokens=self.tokens)
        return Fault("the stream ended before the reply did") if streamed and not self.is_whole else None


def _error_in(event: Mapping[str, Any], inner: Mapping[str, Any]) -> Any:
    error = inner.get("error")
    if isinstance(error, dict) and "error_type" in inner:  # OpenRouter's exact reason, beside a rough code.
        return error | {"error_type": inner["error_type"]}
    if error or "error" in (event.get("type"), event.get("object")):
        return error or dict(event)
    failed = event.get("type") == "response.failed" or inner.get("status") in ("failed", "cancelled")
    return "the response failed" if failed else None


def _is_refusal(said: Mapping[str, Any]) -> bool:
    """In the Messages and the Responses API."""
    delta = said.get("delta")
    parts = (part for item in said.get("output") or [] for part in item.get("content") or [])
    return (
        (delta if isinstance(delta, dict) else said).get("stop_reason") == "refusal"
        or (said.get("incomplete_details") or {}).get("reason") == "content_filter"
        or any(isinstance(part, dict) and part.get("type") == "refusal" for part in parts)
    )
