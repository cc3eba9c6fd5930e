"""`openai/NAME`: chat completions, from OpenAI or from any server that speaks its protocol."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import openai

from fixbench.errors import SetupError
from fixbench.models import tools
from fixbench.models.base import Call, Message, ModelOptions
from fixbench.models.endpoint import Endpoint, Fault
from fixbench.models.request import encodable, for_attempt, key_from, parameters
from fixbench.models.upstream import Upstream
from fixbench.tasks.results import FinishReason, Reply, Tokens

_HOME = "https://api.openai.com/v1"
_FINISH: dict[str, FinishReason] = {"length": "length", "model_length": "length", "content_filter": "refusal"}
_BROKE_OFF = ("error", "abort", "insufficient_system_resource")
_MOST_CHARS_PER_TOKEN = 6


class OpenAIModel:
    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name, self._model = f"openai/{name}", name
        url = options.base_url or os.environ.get("OPENAI_BASE_URL") or _HOME
        variable = options.key_variable or "OPENAI_API_KEY"
        key = key_from(variable)
        if not key and url == _HOME:
            raise SetupError(f"{variable} is not set.", "Set it, or name a compatible server with --base-url.")
        self._fields = parameters(options, cap_name(url))
        self._endpoint = Endpoint(url, key, variable, self._fields, options.timeout)
        self.sent = self._endpoint.sent
        self._client = openai.OpenAI(
            api_key=key or "none",
            base_url=self._endpoint.url,
            default_query=self._endpoint.query,
            timeout=self._endpoint.timeout,
            max_retries=0,
        )
        self._tools = tools.ToolOffer()
        bearer = {"authorization": f"Bearer {key}"} if key else {}
        self.upstream = Upstream("openai", name, self._endpoint, self._endpoint.url, self._fields, key, bearer)

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        return self._endpoint.ask(lambda: self._request(encodable(messages), call))

    def act(self, opening: Sequence[Message], steps: Sequence[tools.Step], call: Call) -> Reply:
        messages = tools.conversation(opening, steps, tools.tool_messages)
        return self._endpoint.ask(lambda: self._tools.request(steps, partial(self._request, messages, call)))

    def _request(self, messages: list[Message], call: Call, with_tool: bool = False) -> Reply:
        fields = for_attempt(self._fields, call) | ({"tools": [tools.FUNCTION]} if with_tool else {})
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self._model, messages=cast(Any, messages), extra_body=fields
            ).http_response
        except openai.APIStatusError as error:
            raise Fault(error.response.text, error.status_code, error.response.headers) from None
        except openai.APIError as error:
            raise Fault(error.__cause__ or error, silent=isinstance(error, openai.APITimeoutError)) from None
        if "html" in response.headers.get("content-type", "") and response.text.lstrip().startswith("<"):
            raise Fault("it sent a web page", 404)
        try:
            body = response.json()
            reply = _read(body)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Fault(f"not a chat completion: {response.text}") from None
        _refuse_cut_prompt(body, reply, messages)
        return reply


def cap_name(url: str) -> str:
    """OpenAI's reasoning models refuse the old name, and several compatible servers ignore the new one."""
    host = url.partition("://")[2].partition("/")[0]
    return "max_completion_tokens" if host.endswith((".openai.com", ".azure.com")) else "max_tokens"


def _read(body: dict[str, Any]) -> Reply:
    """Read as plain JSON, since compatible servers leave out or reshape what the SDK's types promise."""
    if error := body.get("error") or body["choices"][0].get("error"):
        code = error.get("code") if isinstance(error, dict) else None
        raise Fault(error, code if isinstance(code, int) and code >= 400 else None)
    choice = body["choices"][0]
    message, reason = choice["message"], choice.get("finish_reason")
    if reason in _BROKE_OFF:
        raise Fault(f"the server broke the reply off ({reason})")
    text = message.get("content") or ""
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part["type"] == "text")
    usage = body.get("usage") or {}
    tokens = Tokens(
        input=usage.get("prompt_tokens") or 0,
        cached=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        output=usage.get("completion_tokens") or 0,
        reasoning=(usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0,
    )
    if message.get("refusal"):
        return Reply(text=text or message["refusal"], finish_reason="refusal", tokens=tokens)
    finish = _FINISH.get(reason, "stop")
    if finish != "stop" or not message.get("tool_calls"):
        return Reply(text=text, finish_reason=finish, tokens=tokens)
    calls = []
    for number, each in enumerate(message["tool_calls"]):
        each["id"], function = each.get("id") or f"call_{number}", each["function"]
        calls.append(tools.tool_call(each["id"], function["name"], function["arguments"]))
        if not calls[-1].command:  # Servers refuse a conversation that holds arguments which are not JSON.
            function["arguments"] = "{}"
    turn = {name: value for name, value in message.items() if value and name != "annotations"}
    return Reply(text=text, tokens=tokens, tool_calls=calls, turn=turn | {"role": "assistant", "content": text})


def _refuse_cut_prompt(body: dict[str, Any], reply: Reply, messages: list[Message]) -> None:
    chars = sum(len(message["content"]) for message in messages)
    if body.get("system_fingerprint") == "fp_ollama" and 0 < reply.tokens.input < chars / _MOST_CHARS_PER_TOKEN:
        raise SetupError(
            f"ollama read only {reply.tokens.input:,} tokens of a prompt of {chars:,} characters.",
            "Its /v1 interface cuts long prompts. Use --model ollama/NAME, which sizes the context.",
        )


connect = OpenAIModel
