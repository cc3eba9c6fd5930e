"""`openai/NAME`: chat completions, from OpenAI or from any server that speaks its protocol."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from fixbench.errors import SetupError
from fixbench.models import tools
from fixbench.models.base import Call, Message, ModelOptions
from fixbench.models.deltas import joined, text_of
from fixbench.models.fault import Fault
from fixbench.models.openai_client import MISSHAPEN, Answer, Client
from fixbench.models.request import address_of, encodable, for_attempt, parameters
from fixbench.models.upstream import Upstream
from fixbench.tasks.results import Reply

_STREAMING = {"stream": True, "stream_options": {"include_usage": True}}
_NEEDS_RESPONSES = re.compile(r"v1/responses|Responses API|not supported in the v1/chat/completions", re.I)
_MOST_CHARS_PER_TOKEN = 6


class OpenAIModel:
    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name, self._model = f"openai/{name}", name
        self._fields = parameters(options, cap_name(address_of("openai", options)))
        self._client = Client(options, self._fields)
        self._endpoint, key = self._client.endpoint, self._client.key
        self.sent = self._endpoint.sent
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
        create = partial(self._client.sdk.chat.completions.create, model=self._model, messages=cast(Any, messages))
        try:
            answer = self._client.send(create, fields, _STREAMING)
        except Fault as fault:
            if fault.status in (400, 404) and not fault.answer and _NEEDS_RESPONSES.search(fault.words):
                remedy = f"It needs the Responses API: use --model responses/{self._model}."
                raise SetupError(self._endpoint.words_for(fault), remedy) from None
            raise
        try:
            reply = _read(answer)
        except MISSHAPEN:
            raise Fault("not a chat completion", quoting=str(answer.parts)) from None
        _refuse_cut_prompt(answer, reply, messages)
        return reply


def cap_name(url: str) -> str:
    """OpenAI's reasoning models refuse the old name, and several compatible servers ignore the new one."""
    host = url.partition("://")[2].partition("/")[0]
    return "max_completion_tokens" if host.endswith((".openai.com", ".azure.com")) else "max_tokens"


def _read(answer: Answer) -> Reply:
    choices = [part["choices"][0] for part in answer.parts if part.get("choices")]
    if any("delta" in choice for choice in choices) or answer.tally.refused:
        # Azure's notes on what it filtered have no delta, and a reply that Gemini blocked has no message.
        message = joined(choice.get("delta") or choice.get("message") or {} for choice in choices)
    else:
        message = choices[-1]["message"]
    text, tokens = text_of(message.get("content")), answer.tally.tokens
    if answer.tally.refused:
        return answer.refusal(text or message.get("refusal") or "")
    if any(choice.get("finish_reason") in ("length", "model_length") for choice in choices):
        return Reply(text=text, finish_reason="length", tokens=tokens)
    if not message.get("tool_calls"):
        return Reply(text=text, tokens=tokens)
    calls = []
    for number, each in enumerate(message["tool_calls"]):
        each["id"], function = each.get("id") or f"call_{number}", each["function"]
        calls.append(tools.tool_call(each["id"], function["name"], function.get("arguments")))
        if not calls[-1].command:  # Servers refuse a conversation that holds arguments which are not JSON.
            function["arguments"] = "{}"
    turn = {name: value for name, value in message.items() if value and name != "annotations"}
    return Reply(text=text, tokens=tokens, tool_calls=calls, turn=turn | {"role": "assistant", "content": text})


def _refuse_cut_prompt(answer: Answer, reply: Reply, messages: list[Message]) -> None:
    chars = sum(len(message["content"]) for message in messages)
    is_ollama = any(part.get("system_fingerprint") == "fp_ollama" for part in answer.parts)
    if is_ollama and 0 < reply.tokens.input < chars / _MOST_CHARS_PER_TOKEN:
        raise SetupError(
            f"ollama read only {reply.tokens.input:,} tokens of a prompt of {chars:,} characters.",
            "Its /v1 interface cuts long prompts. Use --model ollama/NAME, which sizes the context.",
        )


connect = OpenAIModel
