"""A program in a sandbox with no network, and the HTTP requests that it makes to one port of its own loopback."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from http import HTTPStatus
from importlib.resources import files

import h11

from fixbench.errors import InfrastructureError, SetupError
from fixbench.sandbox.sandbox import Completed, Listener, Sandbox

ADDRESS = "http://127.0.0.1:47291"
_MAX_REQUEST_BYTES = 32 * 2**20
_MOST_WAITING = 64
_KEPT_BYTES = 4 * 2**20
_LINE_BYTES = 2**18


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: Mapping[str, str]
    body: bytes


class Response:
    """Each connection serves one request. An answer that is not ended shows as broken."""

    def __init__(self, send: Callable[[bytes], None], too_late: Callable[[], bool]) -> None:
        self._send, self.too_late = send, too_late

    def begin(self, status: int, content_type: str) -> None:
        phrase = next((known.phrase for known in HTTPStatus if known == status), "Error")
        head = f"HTTP/1.1 {status} {phrase}\r\nContent-Type: {content_type}\r\nTransfer-Encoding: chunked\r\n"
        self._send(f"{head}Connection: close\r\n\r\n".encode())

    def write(self, data: bytes) -> None:
        if data:
            self._send(b"%x\r\n%s\r\n" % (len(data), data))

    def end(self) -> None:
        self._send(b"0\r\n\r\n")


class _Incoming:
    def __init__(self) -> None:
        self.parser, self.body = h11.Connection(h11.SERVER), bytearray()
        self.head: h11.Request | None = None


class Bridge:
    """All that comes from the sandbox may be forged, so all of it is bounded."""

    def __init__(self, sandbox: Sandbox, serve: Callable[[Request, Response], None]) -> None:
        self._sandbox, self._serve = sandbox, serve
        self._threads = ThreadPoolExecutor(_MOST_WAITING)
        self._answers: list[Future[None]] = []
        self._incoming: dict[bytes, _Incoming] = {}
        self._partial, self._head, self._tail = b"", bytearray(), bytearray()
        self._flooded = False
        self._sending, self._ended = threading.Lock(), threading.Event()

    def run(self, argv: Sequence[str], variables: Mapping[str, str], is_over: Callable[[], bool]) -> Completed:
        """Of a long output, both ends are kept. Requests that are under way at the end are awaited: they are paid for."""
        if self._sandbox.run(["perl", "-MSocket", "-MPOSIX", "-e", ""]).code:
            raise SetupError("The sandbox has no perl, which carries an agent's calls.", "Add it to `system_packages`.")
        bridge = ["perl", "-e", files(__package__).joinpath("bridge.pl").read_text(), ADDRESS.rpartition(":")[2]]
        with self._threads:
            listener = Listener(self._take, lambda: self._flooded or is_over())
            try:
                done = self._sandbox.talk([*bridge, *argv], listener, variables)
            finally:
                self._ended.set()
        for answer in self._answers:
            answer.result()
        gap = b"\n[... left out ...]\n" * (len(self._tail) >= _KEPT_BYTES)
        return replace(
            done, output=bytes(self._head + gap + self._tail), limit="output" if self._flooded else done.limit
        )

    def _take(self, data: bytes) -> None:
        *lines, partial = (self._partial + data).split(b"\n")
        self._partial = partial[:_LINE_BYTES]
        for line in lines:
            name, _, digits = line.partition(b" ")
            try:
                number, payload = b"%d" % int(name), bytes.fromhex(digits.decode())
            except ValueError:  # Perl's own words.
                number, payload = b"0", line + b"\n"
            if number == b"0":
                self._keep(payload)
            elif payload:
                self._receive(number, payload)
            else:
                self._incoming.pop(number, None)

    def _keep(self, output: bytes) -> None:
        (self._head if len(self._head) < _KEPT_BYTES else self._tail).extend(output)
        del self._tail[:-_KEPT_BYTES]

    def _receive(self, number: bytes, data: bytes) -> None:
        incoming = self._incoming.setdefault(number, _Incoming())
        self._flooded |= len(self._incoming) > _MOST_WAITING or len(incoming.body) > _MAX_REQUEST_BYTES
        if self._flooded or incoming.parser.their_state not in (h11.IDLE, h11.SEND_BODY):
            return
        incoming.parser.receive_data(data)
        try:
            while (event := incoming.parser.next_event()) is not h11.NEED_DATA:
                if isinstance(event, h11.Request):
                    incoming.head = event
                elif isinstance(event, h11.Data):
                    incoming.body += event.data
                elif head := incoming.head:
                    headers = {name.decode(): value.decode(errors="replace") for name, value in head.headers}
                    path = head.target.decode().partition("?")[0]
                    return self._answer(number, Request(head.method.decode(), path, headers, bytes(incoming.body)))
        except h11.RemoteProtocolError:
            self._answer(number, None)

    def _answer(self, number: bytes, request: Request | None) -> None:
        def send(data: bytes) -> None:
            # If the sandbox has died, `run` says so. The provider's reply must still be read, to be counted.
            with self._sending, suppress(InfrastructureError):
                self._sandbox.feed(b"%s %s\n" % (number, data.hex().encode()))

        def answer() -> None:
            try:
                if request:
                    self._serve(request, Response(send, self._ended.is_set))
            finally:
                send(b"")

        self._answers = [each for each in self._answers if not each.done() or each.exception()]
        self._flooded |= len(self._answers) >= _MOST_WAITING
        self._answers.append(self._threads.submit(answer))
