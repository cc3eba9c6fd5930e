"""A stand-in for a server of the OpenAI protocol, with scripted replies.

with OpenAIServer("first reply", failure(500), "every later reply") as server:
    fixbench("evaluate", ..., "--model", "openai/scripted", "--base-url", server.url)
    assert server.calls == 3
"""

import threading

from tests.support.server import Response, Server


def completion(text, finish_reason="stop", usage=None, **fields):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    usage = usage or {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    return Response({"id": "c", "object": "chat.completion", "choices": [choice], "usage": usage, **fields})


def failure(status, message="It went wrong.", code=None, retry_after="0"):
    """An error as OpenAI words it. By default it asks for no wait, so that retries take no time."""
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return Response({"error": error}, status, {"Retry-After": retry_after} if retry_after else {})


class ScriptedServer(Server):
    """Gives its script's steps in turn, and the last one from then on. A step may be a function of the request."""

    path = ""

    def __init__(self, *script):
        self.script = script
        self.requests = []
        self._lock = threading.Lock()

    @property
    def calls(self):
        return len(self.requests)

    def answer(self, request):
        if (request.method, request.path) != ("POST", self.path):
            return Response({"error": "no such path"}, 404)
        with self._lock:
            step = self.script[min(self.calls, len(self.script) - 1)]
            self.requests.append(request)
        step = step(request) if callable(step) else step
        return self.saying(step) if isinstance(step, str) else step


class OpenAIServer(ScriptedServer):
    path = "/v1/chat/completions"
    saying = staticmethod(completion)

    @property
    def url(self):
        return f"{self.address}/v1"
