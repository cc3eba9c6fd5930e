"""Requests to one issue tracker's API: cached on disk, paged, and within its rate limits."""

import re
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import httpx2
from pydantic import BaseModel

from fixbench.errors import InfrastructureError, InputError, SetupError
from fixbench.progress import Progress
from fixbench.scrubbing import scrubber
from fixbench.tasks.files import read_record, write_record
from fixbench.tasks.records import digest
from fixbench.version import __version__

TRIES = 4
LONGEST_WAIT = 120
_UNSTATED_WAIT = 60  # What GitHub asks for when a refusal names no time.
MOST_PAGES = 100
_MOST_REDIRECTS = 5
_ABSENT = (401, 403, 404, 410, 422, 451)
_ABSENT_SECONDS = 24 * 3600
_AGAIN = "Run the same command again; it resumes."


class _Answer(BaseModel):
    data: Any = None
    """None for what is deleted, private, or was never there."""
    next_page: str = ""


class Client:
    """For one thread: GitHub asks that requests are not sent at once."""

    def __init__(self, url: str, token: str, cache: Path, progress: Progress) -> None:
        self.url, self.has_token = url, bool(token)
        self._token, self._scrubbed = token, scrubber([token])
        self._cache, self._progress = cache / "issues", progress
        self._http = httpx2.Client(timeout=30, headers={"User-Agent": f"fixbench/{__version__}"})
        self._not_before = 0.0
        self._given_up: InfrastructureError | None = None
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self._http.close()

    def get(self, path: str) -> Any:
        return self._cached(f"{self.url}/{path}").data

    def post(self, url: str, query: dict[str, Any]) -> Any:
        return self._cached(url, query).data

    def get_all(self, path: str) -> list[Any] | None:
        """The items of every page, or None unless all can be read."""
        items, url = [], f"{self.url}/{path}?per_page=100"
        for _ in range(MOST_PAGES):
            answer = self._cached(url)
            if not isinstance(answer.data, list):
                break
            items += answer.data
            if not (url := answer.next_page):
                return items
        return None

    def _cached(self, url: str, query: dict[str, Any] | None = None) -> _Answer:
        path = self._cache / f"{digest([url, query])[:40]}.json"
        with suppress(InputError):
            answer = read_record(_Answer, path)
            # What is absent may be there for a token, or tomorrow.
            if answer.data is not None or not (self.has_token or time.time() - path.stat().st_mtime > _ABSENT_SECONDS):
                return answer
        answer = self._read(self._retried(url, query))
        if not (isinstance(answer.data, dict) and answer.data.get("errors")):
            write_record(path, answer)
        return answer

    def _read(self, response: httpx2.Response) -> _Answer:
        if response.status_code == 401 and self.has_token:
            raise SetupError(f"{self.url} refuses the token.", "Set the variable of --token-variable to a valid one.")
        if response.status_code in _ABSENT:
            return _Answer()
        with suppress(ValueError):
            if response.is_success:
                following = response.links.get("next", {}).get("url")
                next_page = str(response.url.join(following)) if following else ""
                if not next_page and (number := response.headers.get("x-next-page")):
                    next_page = str(response.url.copy_set_param("page", number))
                return _Answer(data=response.json(), next_page=next_page)
        raise self.not_an_api(f"HTTP {response.status_code}")

    def not_an_api(self, detail: str) -> SetupError:
        return SetupError(
            f"{self.url} does not answer as GitHub's or GitLab's API does ({detail}).",
            "Check --api-url. It is https://HOST/api/v3 for GitHub Enterprise, and https://HOST/api/v4 for GitLab.",
        )

    def _retried(self, url: str, query: dict[str, Any] | None) -> httpx2.Response:
        """Once the host is down or the limit is far off, the other tasks get only what is cached."""
        if self._given_up:
            raise self._given_up
        for number in range(TRIES):
            self._wait()
            try:
                response = self._followed(url, query)
            except httpx2.RequestError as error:
                fault = InfrastructureError(f"Nothing answers at {self.url}: {self._scrubbed(str(error))}", _AGAIN)
                wait, every_task = None, True
            else:
                wait, every_task = _asked_wait(response.headers), _is_limited(response)
                if not (every_task or response.is_server_error or response.status_code == 408):
                    self._not_before = time.time() + (wait or 0)
                    return response
                what = "says that its rate limit is reached" if every_task else f"failed (HTTP {response.status_code})"
                fault = InfrastructureError(f"{self.url} {what}.", _AGAIN)
                wait = _UNSTATED_WAIT * 2**number if every_task and wait is None else wait
            self._not_before = time.time() + (2**number if wait is None else wait)
        self._given_up = fault if every_task else None
        raise fault

    def _wait(self) -> None:
        seconds = self._not_before - time.time()
        if seconds > LONGEST_WAIT:
            self._given_up = InfrastructureError(
                f"{self.url} takes no more requests for {seconds / 60:.0f} minutes: its rate limit is reached.",
                _AGAIN + " A token (--token-variable) raises the limit." * (not self.has_token),
            )
            raise self._given_up
        if seconds > 5:
            self._progress.say(f"Waiting {seconds:.0f} s for {self.url}")
        if self._stopped.wait(max(0, seconds)):
            raise InfrastructureError("Stopped.", _AGAIN)

    def _followed(self, url: str, query: dict[str, Any] | None) -> httpx2.Response:
        """A redirect or a next page may name another host, which never gets the token."""
        for _ in range(_MOST_REDIRECTS):
            own = self.has_token and _origin(url) == _origin(self.url)
            headers = {"Authorization": f"Bearer {self._token}"} if own else {}
            response = self._http.request("POST" if query else "GET", url, json=query, headers=headers)
            if not response.next_request:
                break
            url = str(response.next_request.url)
        return response


def _origin(url: str) -> tuple[str, bytes]:
    parsed = httpx2.URL(url)
    return parsed.scheme, parsed.netloc


def _is_limited(response: httpx2.Response) -> bool:
    """GitHub says so with 403 too, and its GraphQL API with 200."""
    if response.status_code == 403:
        return _asked_wait(response.headers) is not None or "rate limit" in response.text.lower()
    return response.status_code == 429 or bool(re.search(r'"type": ?"RATE_LIMIT(ED)?"', response.text))


def _asked_wait(headers: httpx2.Headers) -> float | None:
    with suppress(KeyError, ValueError):
        return int(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    for prefix in ("x-ratelimit", "ratelimit"):
        with suppress(KeyError, ValueError):
            if headers[f"{prefix}-remaining"] == "0":
                return max(0, int(headers[f"{prefix}-reset"]) - time.time()) + 1
    return None
