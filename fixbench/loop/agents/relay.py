"""An agent's only way out: its model calls, carried to one provider. The key is added here, outside the sandbox."""

import gzip
import json
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any

import httpx2

from fixbench.errors import FixbenchError, InfrastructureError
from fixbench.loop.agents.bridge import Request, Response
from fixbench.loop.agents.routes import ROUTES, Route, links_to_fetch, permitted
from fixbench.loop.run.journal import Journal
from fixbench.models.base import Price
from fixbench.models.cap import within_context
from fixbench.models.clock import Clock
from fixbench.models.fault import Fault
from fixbench.models.tally import Tally, events
from fixbench.models.upstream import Upstream
from fixbench.tasks.results import Reply, Tokens

_PASSED_HEADERS = ("anthropic-version", "anthropic-beta", "user-agent")
_MOST_FAILURES = 10
_JSON, _EVENTS = "application/json", "text/event-stream"


class _TooLate(Exception):
    """The agent has ended, so its call is not sent."""


class Relay:
    """Serves one attempt, from several threads."""

    def __init__(
        self, upstream: Upstream | None, price: Price | None, journal: Journal, clock: Clock, max_steps: int
    ) -> None:
        self._upstream, self._price, self._journal, self._clock = upstream, price, journal, clock
        self._max_steps = max_steps
        self._asked = self._failures = self._under_way = 0
        self._lock = threading.Lock()
        self.used: list[Tokens] = []
        """By each call that was answered."""
        self.withheld: set[str] = set()
        self.out_of_steps = self.overflowed = self.refused = False
        self.wrong_protocol = ""
        self.fault: FixbenchError | None = None
        """The provider or the budget has ended the attempt."""
        self.doubt: FixbenchError | None = None
        """The last call failed. The agent may try again or in another way, and that clears this."""

    def is_over(self) -> bool:
        """Time does not run out during a call: should the provider fail, that time is given back."""
        return bool(self.fault) or self.out_of_steps or (self._clock.left <= 0 and not self._under_way)

    def serve(self, request: Request, response: Response) -> None:
        upstream, route = self._upstream, ROUTES.get(request.path)
        if upstream and (request.method, request.path) == ("GET", "/v1/models"):
            listed = {"object": "list", "data": [{"id": upstream.model, "object": "model", "type": "model"}]}
            return _send(response, 200, json.dumps(listed).encode())
        if upstream and route and route.provider != upstream.provider and not self.used:
            self.wrong_protocol = f"It called {request.path}, which needs --model {route.provider}/NAME."
        if not (upstream and route and request.method == "POST" and route.provider == upstream.provider):
            return _refuse(
                response, 404, "Only calls of the chosen model, in its provider's protocol, leave from here."
            )
        try:
            body, withheld = permitted(route, dict(json.loads(request.body)))
            link = next(links_to_fetch(body), None)
        except (ValueError, TypeError, RecursionError):
            return _refuse(response, 400, "The request is not a JSON object of this protocol.")
        if link:
            return _refuse(response, 400, "There is no network. Send an image or a document as data, not as a link.")
        with self._lock:
            self.withheld.update(name[:80] for name in withheld[:20])
            self._asked += not route.is_free
            self.out_of_steps |= self._asked > self._max_steps
            if self.is_over():
                return None
            self._under_way += not route.is_free
        try:
            call = _Call(upstream, route, request, body, self._journal.attempt, response)
            with self._clock.timing():
                (call.carry_or_refuse if route.is_free else partial(self._pay, call))()
        except _TooLate:
            self.doubt = (
                call.as_error(Fault("the agent ended while its call was failing")) if call.tries else self.doubt
            )
        except FixbenchError as error:
            self.fault = self.fault or error
        finally:
            with self._lock:
                self._under_way -= not route.is_free
        return None

    def _pay(self, call: "_Call") -> None:
        def carried(step: str) -> Reply:
            try:
                call.carry(lambda sent: self._journal.write(f"{step}.request.json.gz", gzip.compress(sent, 1)))
            finally:
                self._journal.write(f"{step}.response.txt", b"".join(call.received))
            fault = call.fault
            answer = "refusal" if call.tally.refused else fault.answer if fault else None
            with self._lock:
                self.overflowed, self.refused = answer == "context_overflow", answer == "refusal"
                self.doubt = call.as_error(fault) if fault and not answer else None
                if self.doubt:  # A call that failed is no step of the agent's.
                    self._asked, self._failures = self._asked - 1, self._failures + 1
                    self.fault = self.fault or (self.doubt if self._failures >= _MOST_FAILURES else None)
                self.used += [] if fault and not call.tally.tokens.input else [call.tally.tokens]
            return Reply(text="" if fault or answer else f"(in {step}.response.txt)", tokens=call.tally.tokens)

        self._journal.pay(carried, self._price)


class _Call:
    def __init__(
        self, upstream: Upstream, route: Route, request: Request, body: dict[str, Any], attempt: int, response: Response
    ) -> None:
        self._upstream, self._route, self._path, self._response = upstream, route, request.path, response
        self.tries = 0
        self._headers = {
            name: value for name in _PASSED_HEADERS if (value := request.headers.get(name, "")).isascii() and value
        }
        body = body | {"model": upstream.model} if route.is_free else upstream.pinned(body, route.cap, attempt)
        # A chat stream has no token counts unless asked, and then ends with an event that some clients cannot read.
        options = body.get("stream_options")
        asked = isinstance(options, dict) and options.get("include_usage")
        self._hides_usage = request.path.endswith("/completions") and bool(body.get("stream")) and not asked
        self._body = body | ({"stream_options": {"include_usage": True}} if self._hides_usage else {})
        self.tally = Tally()
        self._last_answer: httpx2.Response | None = None
        self.received: list[bytes] = []
        self.fault: Fault | None = None
        """One that the agent was shown."""

    def as_error(self, fault: Fault) -> InfrastructureError:
        return InfrastructureError(
            self._upstream.endpoint.words_for(fault),
            "Run the same command again. If that repeats, check that this model and server suit the agent.",
        )

    def carry_or_refuse(self) -> None:
        """For counting tokens. Many servers lack that route, and agents then count by themselves."""
        try:
            self._pass_on(self._open(lambda sent: None))
        except (Fault, _TooLate):
            _refuse(self._response, 404, "The provider counts no tokens.")

    def carry(self, keep: Callable[[bytes], None]) -> None:
        """Until a stream begins, a passing fault is tried again here, and the agent learns nothing of it."""
        self._pass_on(self._upstream.endpoint.look_up(partial(self._open, keep)))

    def _pass_on(self, answer: httpx2.Response) -> None:
        response = self._response
        with closing(answer):
            if not _is_a_stream(answer):
                self.received.append(self._upstream.without_key(answer.content))
                return _send(response, answer.status_code, self.received[0])
            response.begin(200, _EVENTS)
            try:
                for event in events(answer):
                    self.received.append(self._upstream.without_key(event))
                    response.write(self.received[-1] if self._note(event) else b"")
                response.end()
            except httpx2.HTTPError as error:
                self.tally.error = self.tally.error or (None if self.tally.is_whole else repr(error))
        self.fault = self.tally.fault(streamed=True)
        return None

    def _open(self, keep: Callable[[bytes], None]) -> httpx2.Response:
        """`keep` is given each request before it is sent. The user's cap is lowered to fit; the agent's is its own affair."""
        send = partial(self._send, keep)
        try:
            if self._upstream.pins_the_cap:
                return within_context(self._body, send, needs_cap=self._upstream.provider == "anthropic")
            return send(self._body)
        except Fault as fault:
            # An agent may mend a request that was refused: it drops a parameter, or shortens the conversation.
            is_for_the_agent = fault.answer or (fault.status in (400, 413, 422) and not fault.is_spent)
            if not (is_for_the_agent and self._last_answer):
                raise
            self.fault = fault
            return self._last_answer

    def _send(self, keep: Callable[[bytes], None], body: dict[str, Any]) -> httpx2.Response:
        keep(content := json.dumps(body).encode())
        if self._response.too_late():
            raise _TooLate
        self.tries += 1
        self.tally, self._last_answer = Tally(), None
        answer = self._last_answer = self._upstream.post(self._path, self._headers, content)
        if _is_a_stream(answer):
            return answer
        try:
            answer.read()
            if answer.status_code != 200:
                raise Fault(answer.text, answer.status_code, answer.headers)
            self.tally.add(said := answer.json())
        except httpx2.HTTPError as error:
            raise Fault(repr(error), silent=isinstance(error, httpx2.TimeoutException)) from None
        except (ValueError, TypeError, AttributeError):
            raise Fault("not an answer of this protocol", quoting=answer.text) from None
        if fault := self.tally.fault(streamed=False):
            raise fault
        if not (self._route.is_free or said.get("choices") or {"output", "content"} & said.keys()):
            raise Fault(said or "an empty answer")
        return answer

    def _note(self, event: bytes) -> bool:
        """Returns whether the agent is to get it."""
        with suppress(ValueError, TypeError, AttributeError):
            facts = self.tally.read(event)
            return not (self._hides_usage and facts.get("usage") and not facts.get("choices"))
        return True


def _is_a_stream(answer: httpx2.Response) -> bool:
    return answer.status_code == 200 and _EVENTS in answer.headers.get("content-type", "")


def _send(response: Response, status: int, body: bytes) -> None:
    response.begin(status, _JSON)
    response.write(body)
    response.end()


def _refuse(response: Response, status: int, message: str) -> None:
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    _send(response, status, json.dumps(error).encode())
