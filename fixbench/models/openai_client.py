"""What chat completions and the Responses API share: the address, the key, and a streamed request."""

import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx2
import openai

from fixbench.errors import SetupError
from fixbench.models.base import ModelOptions
from fixbench.models.cap import within_context
from fixbench.models.endpoint import Endpoint
from fixbench.models.fault import Fault
from fixbench.models.request import SERVICES, address_of, key_from
from fixbench.models.tally import Tally, events
from fixbench.tasks.results import Reply

MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError)
"""What reading an answer of another shape raises."""
Create = Callable[..., AbstractContextManager[openai.APIResponse[Any]]]


@dataclass(frozen=True)
class Answer:
    """Plain JSON, since compatible servers leave out or reshape what the SDK's types promise."""

    parts: list[dict[str, Any]]
    """The events of a whole stream, or the one body."""
    tally: Tally

    def refusal(self, text: str) -> Reply:
        """A filter often cuts the counts off too. Text with no counts would pass for a server that never gives any."""
        tokens = self.tally.tokens
        return Reply(text=text if tokens.input else "", finish_reason="refusal", tokens=tokens, remark=text[:500])


class Client:
    def __init__(self, options: ModelOptions, fields: Mapping[str, Any]) -> None:
        url, variable = address_of("openai", options), options.key_variable or "OPENAI_API_KEY"
        self.key = key_from(variable)
        if not self.key and url == SERVICES["openai"].home:
            raise SetupError(f"{variable} is not set.", "Set it, or name a compatible server with --base-url.")
        self.endpoint = Endpoint(url, self.key, variable, fields, options.timeout)
        self.sdk = openai.OpenAI(
            api_key=self.key or "none",
            base_url=self.endpoint.url,
            default_query=self.endpoint.query,
            timeout=self.endpoint.timeout,
            max_retries=0,
        ).with_streaming_response
        self._streams = True

    def send(self, create: Create, fields: Mapping[str, Any], streaming: Mapping[str, Any]) -> Answer:
        """`streaming` holds the fields that ask for a stream. They are left out once the server has refused them."""
        send = partial(within_context, send=partial(_exchange, create))
        if self._streams:
            try:
                return send({**fields, **streaming})
            except Fault as fault:
                if fault.status not in (400, 422) or fault.answer or not re.search(r"\bstream", fault.words, re.I):
                    raise
        answer = send(fields)
        self._streams = False
        return answer


def _exchange(create: Create, fields: dict[str, Any]) -> Answer:
    try:
        with create(extra_body=fields) as response:
            return _received(response.http_response)
    except openai.APIStatusError as error:
        raise Fault(error.response.text, error.status_code, error.response.headers) from None
    except openai.APIError as error:
        raise Fault(error.__cause__ or error, silent=isinstance(error, openai.APITimeoutError)) from None
    except httpx2.HTTPError as error:
        raise Fault(repr(error), silent=isinstance(error, httpx2.TimeoutException)) from None


def _received(response: httpx2.Response) -> Answer:
    kind, tally = response.headers.get("content-type", "(no type)"), Tally()
    # Not every server that streams says so, and not every one streams when it is asked to.
    streamed = "event-stream" in kind or response.read().lstrip().startswith((b"data:", b"event:", b":"))
    if not streamed and "html" in kind and response.text.lstrip().startswith("<"):
        raise Fault("it sent a web page", 404)
    parts: list[dict[str, Any]] = []
    try:
        if streamed:
            for event in events(response):
                parts.append(tally.read(event))
        else:
            parts.append(response.json())
            tally.add(parts[0])
    except httpx2.HTTPError:
        if not (tally.is_whole or tally.error):
            raise
    except MISSHAPEN as error:
        quoted = repr(error) if streamed else response.text
        raise tally.fault(streamed=False) or Fault("not an answer of this protocol", quoting=quoted) from None
    if fault := tally.fault(streamed=streamed):
        raise fault
    return Answer(parts, tally)
