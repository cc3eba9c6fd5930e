"""A stand-in for a server of the OpenAI protocol, with scripted replies.

with OpenAIServer("first reply", failure(500), "every later reply") as server:
    fixbench("evaluate", ..., "--model", "openai/scripted", "--base-url", server.url)
    assert server.calls == 3
"""

import json
import threading

from tests.support.server import Response, Server


def completion(text, finish_reason="stop", usage=None, **fields):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    usage = usage or {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    return Response({"id": "c", "object": "chat.completion", "choices": [choice], "usage": usage, **fields})


def chunk(finish_reason=None, **delta):
    return {
        "object": "chat.completion.chunk",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    }


def stream(*events, end="data: [DONE]\n\n", **how):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + end
    return Response(body, headers={"Content-Type": "text/event-stream"}, **how)


def _as_a_stream(response, request):
    """A finished completion as OpenAI streams it: the counts come last, and only if they were asked for."""
    rest = dict(response.body)
    (choice,), usage = rest.pop("choices"), rest.pop("usage", None)
    text = choice["message"].get("content")
    pieces = [text[: len(text) // 2], text[len(text) // 2 :]] if isinstance(text, str) else [text]
    events = [chunk(**choice["message"] | {"content": None}), *(chunk(content=piece) for piece in pieces)]
    events.append(chunk(choice["finish_reason"]))
    events += [{"choices": [], "usage": usage}] * bool(request.json.get("stream_options", {}).get("include_usage"))
    return stream(*(rest | event for event in events), cut=response.cut)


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

    def answer(self, request):
        response = super().answer(request)
        body = getattr(response, "body", None)
        is_completion = isinstance(body, dict) and body.get("object") == "chat.completion"
        return _as_a_stream(response, request) if is_completion and request.json.get("stream") else response

    @property
    def url(self):
        return f"{self.address}/v1"
