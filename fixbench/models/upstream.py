"""A provider's server, as the relay sends another program's requests to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import httpx2

from fixbench.models.base import Call
from fixbench.models.cap import CAPS
from fixbench.models.endpoint import Endpoint
from fixbench.models.fault import Fault
from fixbench.models.request import for_attempt
from fixbench.scrubbing import HIDDEN

_SHORTEST_KEY = 12  # A local server's stand-in, such as `ollama`, may well be a word of the reply.


@dataclass(frozen=True)
class Upstream:
    provider: str
    model: str
    endpoint: Endpoint
    root: str
    """The address that stands for `/v1`."""
    fields: Mapping[str, Any]
    """Those that the user set."""
    key: str = field(repr=False)
    key_headers: Mapping[str, str] = field(repr=False)

    @cached_property
    def _client(self) -> httpx2.Client:
        return httpx2.Client(params=self.endpoint.query, timeout=self.endpoint.timeout)

    @property
    def pins_the_cap(self) -> bool:
        return not self.fields.keys().isdisjoint(CAPS)

    def pinned(self, body: Mapping[str, Any], cap: str, attempt: int) -> dict[str, Any]:
        """The user's model and settings outrank the agent's. `cap` names the limit on a reply, if the route has its own name."""
        ours = {cap if cap and name in CAPS else name: value for name, value in self.fields.items()}
        theirs = {name: value for name, value in body.items() if not (name in CAPS and self.pins_the_cap)}
        return theirs | for_attempt(ours, Call("", attempt)) | {"model": self.model}

    def post(self, path: str, headers: Mapping[str, str], content: bytes) -> httpx2.Response:
        """The body is yet to be read."""
        usual = {"anthropic-version": "2023-06-01"} if self.provider == "anthropic" else {}
        headers = {**usual, **headers, **self.key_headers, "content-type": "application/json"}
        request = self._client.build_request(
            "POST", self.root + path.removeprefix("/v1"), headers=headers, content=content
        )
        try:
            return self._client.send(request, stream=True)
        except httpx2.HTTPError as error:
            raise Fault(repr(error), silent=isinstance(error, httpx2.TimeoutException)) from None

    def without_key(self, data: bytes) -> bytes:
        """A server may quote the key, or the address with its password."""
        for secret in (secret for secret in (self.key, *self.endpoint.secrets) if len(secret) >= _SHORTEST_KEY):
            data = data.replace(secret.encode(), HIDDEN.encode())
        return data
