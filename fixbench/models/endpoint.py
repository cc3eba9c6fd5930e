"""A model's server: which of its faults are tried again, which stop the run, and which are the model's answer."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx2
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential_jitter

from fixbench import log
from fixbench.errors import InfrastructureError, InputError, SetupError
from fixbench.models.clock import current_clock
from fixbench.models.fault import Fault
from fixbench.scrubbing import recordable, scrubbed, scrubber, secrets_in
from fixbench.tasks.results import Reply

TRIES = 7
TRIES_AFTER_SILENCE = 2
"""A call that timed out took long, and may have been paid for."""
LONGEST_WAIT = 60
FIRST_CONTACT_SECONDS = 15

_PARAMETERS = "Check --temperature, --max-tokens, --seed and --param against what this model takes."

T = TypeVar("T")


class Endpoint:
    """The one retry layer. The clients that go through it have their own retries off."""

    def __init__(self, url: str, key: str, variable: str, fields: Mapping[str, Any], timeout: float) -> None:
        try:
            parts, parsed = urlsplit(url.strip()), httpx2.URL(url.strip())
            usable = parts.scheme in ("http", "https") and bool(parsed.host) and parts.port != 0
        except (ValueError, httpx2.InvalidURL):
            usable = False
        if not usable:
            raise InputError("The model's address is not a URL.", "Write it like --base-url http://localhost:8000/v1.")
        self.url = parts._replace(query="", fragment="").geturl().rstrip("/")
        self.query = dict(parse_qsl(parts.query))
        self.shown = scrubbed(self.url)
        self.sent = {"base_url": self.shown, **recordable(fields)}
        self.timeout = httpx2.Timeout(timeout, connect=min(timeout, FIRST_CONTACT_SECONDS))
        self.secrets = [unquote(parts.password or ""), *self.query.values(), *secrets_in(fields)]
        self._scrub = scrubber([key, *self.secrets])
        self._variable = variable
        self._contact = threading.Lock()
        self._contacted = self._replied = False
        self._unreachable = ""

    def ask(self, request: Callable[[], Reply]) -> Reply:
        """The reply that `request` gets. A fault that is the model's answer, such as a refusal, is a reply too."""
        try:
            reply = self._retried(request)
        except Fault as fault:
            if ended := fault.answer:
                return Reply(text="", finish_reason=ended, tokens=fault.tokens, remark=self._quoted(fault.words))
            raise self._error(fault) from None
        self._replied = True
        return reply

    def look_up(self, request: Callable[[], T]) -> T:
        """As `ask`, for a request that is not a prompt."""
        try:
            return self._retried(request)
        except Fault as fault:
            raise self._error(fault) from None

    def _retried(self, request: Callable[[], T]) -> T:
        self._make_contact()
        retryable = retry_if_exception(lambda error: isinstance(error, Fault) and error.retryable)
        clock = current_clock()

        def one_try() -> T:
            began = clock.seconds
            try:
                return request()
            except Fault:
                clock.give_back(max(0, clock.seconds - began))
                raise

        def sleep(seconds: float) -> None:
            with clock.paused():
                pause(seconds)

        return Retrying(retry=retryable, stop=_enough, wait=_wait, sleep=sleep, reraise=True)(one_try)

    def _make_contact(self) -> None:
        """Any answer to a free request tells a slow model from a dead address, in seconds."""
        with self._contact:
            if not self._contacted:
                try:
                    seconds = min(self.timeout.read or 0, FIRST_CONTACT_SECONDS)
                    with httpx2.stream("GET", self.shown, timeout=seconds):
                        pass
                except httpx2.HTTPError as error:
                    self._unreachable = self._quoted(str(error) or type(error).__name__)
                self._contacted = True
        if self._unreachable:
            raise SetupError(
                f"Nothing answers at {self.shown}: {self._unreachable}", "Start the server, or correct --base-url."
            )

    def words_for(self, fault: Fault) -> str:
        status = f" (HTTP {fault.status})" if fault.status else ""
        return f"{self.shown} gave no reply{status}: {self._quoted(fault.words)}"

    def _error(self, fault: Fault) -> SetupError | InfrastructureError:
        said = self.words_for(fault)
        if fault.is_credit_held:
            return SetupError(
                said, "Calls under way hold the account's credit. Add to it, or lower --model-jobs or --max-tokens."
            )
        if fault.is_spent:
            return SetupError(
                said, "The account's quota or credit is spent. Add to it, and run the same command again."
            )
        if fault.status in (401, 403):
            return SetupError(said, f"Set {self._variable} to a key that may use this model.")
        if fault.status in (404, 405, 501):
            return SetupError(said, "Check the model's name, that the server has it, and the path of --base-url.")
        # Parameters that have once been accepted are not what is wrong with a later request.
        if fault.retryable or fault.status == 413 or self._replied:
            return InfrastructureError(said, "Run the same command again to retry.")
        return SetupError(said, _PARAMETERS)

    def _quoted(self, words: str) -> str:
        return " ".join(self._scrub(words).split())[:500]


def pause(seconds: float) -> None:
    time.sleep(seconds)


def _fault(state: RetryCallState) -> Fault:
    fault = state.outcome.exception() if state.outcome else None
    assert isinstance(fault, Fault)
    return fault


def _enough(state: RetryCallState) -> bool:
    log.note(f"model request {state.attempt_number} failed, HTTP {_fault(state).status}: {_fault(state).words}")
    return state.attempt_number >= (TRIES_AFTER_SILENCE if _fault(state).silent else TRIES)


def _wait(state: RetryCallState) -> float:
    asked = _retry_after(_fault(state).headers)
    return min(LONGEST_WAIT, asked if asked is not None and asked >= 0 else wait_exponential_jitter()(state))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
