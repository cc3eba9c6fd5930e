"""`responses/NAME`: OpenAI's Responses API, the only one that some of its models answer."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from fixbench.errors import InputError
from fixbench.models import tools
from fixbench.models.base import Call, Message, ModelOptions
from fixbench.models.fault import Fault
from fixbench.models.openai_client import MISSHAPEN, Answer, Client
from fixbench.models.request import encodable, parameters
from fixbench.tasks.results import Reply, ToolCall

_TOOL = {"type": "function", "name": tools.NAME, "description": tools.DESCRIPTION, "parameters": tools.SCHEMA}
# Nothing is stored at the provider, so the reasoning behind a tool call has to come here and go back.
_WITH_TOOL = {"tools": [_TOOL | {"strict": False}], "include": ["reasoning.encrypted_content"]}


class ResponsesModel:
    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name, self._model = f"responses/{name}", name
        if options.seed is not None:
            raise InputError("The Responses API takes no seed.", "Leave out --seed.")
        if "input" in options.params:
            raise InputError("--param cannot set input: fixbench sets it itself.", "Leave it out.")
        self._fields = {"store": False} | parameters(options, "max_output_tokens")
        self._client = Client(options, self._fields)
        self.sent = self._client.endpoint.sent
        self._tools = tools.ToolOffer()

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        return self._client.endpoint.ask(lambda: self._request(encodable(messages)))

    def act(self, opening: Sequence[Message], steps: Sequence[tools.Step], call: Call) -> Reply:
        items = [item for turn in tools.conversation(opening, steps, _results) for item in turn.get("items", [turn])]
        return self._client.endpoint.ask(lambda: self._tools.request(steps, partial(self._request, items)))

    def _request(self, items: list[Any], with_tool: bool = False) -> Reply:
        create = partial(self._client.sdk.responses.create, model=self._model, input=items)
        answer = self._client.send(create, (_WITH_TOOL if with_tool else {}) | self._fields, {"stream": True})
        try:
            return _read(answer)
        except MISSHAPEN:
            raise Fault("not an answer of the Responses API", quoting=str(answer.parts)) from None


def _read(answer: Answer) -> Reply:
    ends = [part["response"] for part in answer.parts if "response" in part]
    response, tokens = (ends or answer.parts)[-1], answer.tally.tokens
    output = response["output"] or [p["item"] for p in answer.parts if p.get("type") == "response.output_item.done"]
    text = "\n\n".join(filter(None, map(_text, output)))
    if answer.tally.refused:
        return answer.refusal(text)
    if response.get("status") == "incomplete":
        return Reply(text=text, finish_reason="length", tokens=tokens)
    if response.get("status") in ("queued", "in_progress"):
        raise Fault("the response is not finished")
    calls = [_call(item) for item in output if item["type"] == "function_call"]
    turn = {"items": list(filter(None, map(_sent_back, output)))} if calls else {}
    return Reply(text=text, tokens=tokens, tool_calls=calls, turn=turn)


def _text(item: dict[str, Any]) -> str:
    parts = item["content"] if item["type"] == "message" else []
    return "".join(part.get("text") or part.get("refusal") or "" for part in parts)


def _call(item: dict[str, Any]) -> ToolCall:
    return tools.tool_call(item["call_id"], item["name"], item["arguments"])


def _sent_back(item: dict[str, Any]) -> dict[str, Any] | None:
    """An item as input. The server would look up one that is only an id, and it has stored none."""
    if item["type"] == "function_call":
        arguments = item["arguments"] if _call(item).command else "{}"
        return {"type": "function_call", "call_id": item["call_id"], "name": item["name"], "arguments": arguments}
    if item["type"] == "reasoning" and (item.get("encrypted_content") or item.get("content")):
        return {name: value for name, value in item.items() if value is not None and name != "status"}
    phase = {"phase": item["phase"]} if item.get("phase") else {}
    return {"role": "assistant", "content": text, **phase} if (text := _text(item)) else None


def _results(outputs: list[tuple[str, str]]) -> list[Any]:
    return [{"type": "function_call_output", "call_id": call_id, "output": output} for call_id, output in outputs]


connect = ResponsesModel
