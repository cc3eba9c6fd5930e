"""`ollama/NAME`: ollama's own API, the only one through which the size of its context can be set."""

import json
import os
import re
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import httpx2

from fixbench.errors import InputError
from fixbench.models import tools
from fixbench.models.base import Call, Message, ModelOptions
from fixbench.models.endpoint import Endpoint
from fixbench.models.fault import Fault, repeating
from fixbench.models.request import encodable, for_attempt, key_from, parameters
from fixbench.scrubbing import recordable
from fixbench.tasks.results import Reply, Tokens

DEFAULT_MAX_TOKENS = 16_384
_STEP = 8192
_UNKNOWN_LIMIT = 2**20
_FEW_BYTES_PER_TOKEN, _MOST_BYTES_PER_TOKEN = 3, 6
_REPEATS = 30
_BESIDE_OPTIONS = ("think", "keep_alive", "format")
# Otherwise ollama drops what does not fit, and answers as if nothing had happened.
_NO_CUTS = {"truncate": False, "shift": False}


class OllamaModel:
    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name, self._model = f"ollama/{name}", name
        fields = {"num_predict": DEFAULT_MAX_TOKENS} | parameters(options, "num_predict")
        if not all(isinstance(fields.get(size, 0), int) for size in ("num_ctx", "num_predict")):
            raise InputError("num_ctx and num_predict are whole numbers.", "Write it like --param num_ctx=32768.")
        variable = options.key_variable or "OLLAMA_API_KEY"
        key = key_from(variable)
        url = address(options.base_url or os.environ.get("OLLAMA_HOST", ""))
        self._endpoint = Endpoint(url, key, variable, fields, options.timeout)
        self._beside = {name: fields.pop(name) for name in _BESIDE_OPTIONS if name in fields} | _NO_CUTS
        self._options = fields
        sized = {"num_ctx": "sized to the prompt"} | recordable(fields)
        self.sent = {"base_url": self._endpoint.shown, **self._beside, "options": sized}
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = httpx2.Client(headers=headers, params=self._endpoint.query, timeout=self._endpoint.timeout)
        self._tools = tools.ToolOffer()
        self._lock = threading.Lock()
        self._window = self._limit = 0

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        messages = encodable(messages)
        return self._sized(messages, partial(self._chat, messages, call))

    def act(self, opening: Sequence[Message], steps: Sequence[tools.Step], call: Call) -> Reply:
        messages = tools.conversation(opening, steps, tools.tool_messages)
        return self._sized(
            messages, lambda window: self._tools.request(steps, partial(self._chat, messages, call, window))
        )

    def _sized(self, messages: Sequence[Message], request: Callable[[int], Reply]) -> Reply:
        size = sum(len(message["content"].encode()) for message in messages)
        cap = self._options["num_predict"]
        window = self._widen(size // _FEW_BYTES_PER_TOKEN + (cap if cap > 0 else DEFAULT_MAX_TOKENS))
        while True:
            reply = self._endpoint.ask(partial(request, window))
            if _prompt_was_cut(reply, size, window):
                reply = Reply(text="", finish_reason="context_overflow", tokens=reply.tokens)
            filled = reply.finish_reason == "length" and not reply.remark and reply.tokens.output < cap
            if window >= self._limit or not (filled or reply.finish_reason == "context_overflow"):
                return reply
            window = self._widen(2 * window)

    def _widen(self, tokens: int) -> int:
        """The window never narrows, since each change of it makes ollama load the model again."""
        with self._lock:
            if not self._limit:
                self._limit = self._endpoint.look_up(self._context_length)
                if self._options.get("num_ctx", 0) > 0:
                    self._window = self._limit = min(self._limit, self._options["num_ctx"])
            self._window = min(self._limit, max(self._window, -(-tokens // _STEP) * _STEP))
            return self._window

    def _context_length(self) -> int:
        facts = self._post("show", {})[0].get("model_info") or {}
        return int(facts.get(f"{facts.get('general.architecture')}.context_length") or _UNKNOWN_LIMIT)

    def _chat(self, messages: list[Message], call: Call, window: int, with_tool: bool = False) -> Reply:
        options = for_attempt(self._options, call) | {"num_ctx": window}
        beside = self._beside | ({"tools": [tools.FUNCTION]} if with_tool else {})
        parts = self._post("chat", {"messages": messages, "options": options, "stream": True, **beside})
        last = parts[-1]
        said = [part.get("message") or {} for part in parts]
        if not last.get("done") or last.get("done_reason") not in ("stop", "length"):
            raise repeating() if _ends_repeating(said) else Fault("the stream ended before the reply did")
        text, calls = (
            "".join(m.get("content") or "" for m in said),
            [c for m in said for c in m.get("tool_calls") or []],
        )
        return Reply(
            text=text,
            tool_calls=[
                tools.tool_call(c.get("id", ""), c["function"]["name"], c["function"]["arguments"]) for c in calls
            ],
            turn={"role": "assistant", "content": text, "tool_calls": calls} if calls else {},
            finish_reason=last["done_reason"],
            tokens=Tokens(input=last.get("prompt_eval_count", 0), output=last.get("eval_count", 0)),
        )

    def _post(self, path: str, body: dict[str, Any]) -> list[dict[str, Any]]:
        try:
            response = self._client.post(f"{self._endpoint.url}/api/{path}", json={"model": self._model, **body})
        except httpx2.HTTPError as error:
            raise Fault(repr(error), silent=isinstance(error, httpx2.TimeoutException)) from None
        if response.status_code != 200:
            raise Fault(response.text, response.status_code, response.headers)
        try:
            parts = [dict(json.loads(line)) for line in response.content.strip().split(b"\n")]
        except (ValueError, TypeError):
            raise Fault("not an answer of ollama's", quoting=response.text) from None
        if errors := [part["error"] for part in parts if "error" in part]:
            raise Fault(errors[0])
        return parts


def address(host: str) -> str:
    """A URL from what ollama's own client takes, such as `sandbox`, `:8080` or `https://sandbox`."""
    host = re.sub(r"(/v1|/api)?/*$", "", host.strip(), count=1)
    if "://" in host:
        return host
    name, slash, path = host.partition("/")
    name = name if re.search(r":\d+$", name) else f"{name}:11434"
    return f"http://{'127.0.0.1' if name.startswith(':') else ''}{name}{slash}{path}"


def _ends_repeating(said: list[dict[str, Any]]) -> bool:
    """Older servers end the stream, with no error, when one token has come so many times in a row."""
    pieces = [piece.strip() for each in said if (piece := each.get("content") or each.get("thinking"))]
    return len(pieces) >= _REPEATS and len(set(pieces[-_REPEATS:])) == 1


def _prompt_was_cut(reply: Reply, size: int, window: int) -> bool:
    """Servers from before `truncate` ignore it, and show a cut only in how little they read."""
    read = reply.tokens.input
    may_not_fit = size / _FEW_BYTES_PER_TOKEN > window
    return read >= window or (may_not_fit and 0 < read < size / _MOST_BYTES_PER_TOKEN)


connect = OllamaModel
