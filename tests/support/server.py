"""An HTTP server on loopback, for the stand-ins to build on."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    body: object = b""
    """Bytes, text, or anything else as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False
    """Hang up half way through the body."""


HANG_UP, SILENCE = object(), object()


class Server:
    """Serves while in a `with` block. `answer(request)` gives a Response, HANG_UP or SILENCE."""

    def __enter__(self):
        self._closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.address = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        owner = self.server.owner
        response = owner.answer(
            Request(self.command, unquote(url.path), dict(parse_qsl(url.query)), self.headers, body)
        )
        if response is SILENCE:
            owner._closing.wait()
        elif response is not HANG_UP:
            self._send(response)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _serve

    def _send(self, response):
        body = response.body if isinstance(response.body, str | bytes) else json.dumps(response.body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(response.status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(body)} | response.headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if response.cut else body)

    def log_message(self, *_):
        pass
