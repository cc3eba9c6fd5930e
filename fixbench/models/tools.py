"""A conversation in which the model runs commands: by tool calls where the provider has them, and else in text."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from fixbench.edits import answer
from fixbench.models.base import Call, Message
from fixbench.models.fault import Fault
from fixbench.models.request import encodable
from fixbench.tasks.results import Reply, ToolCall

NAME, DESCRIPTION = "bash", "Run a command in a new bash, at the top of the repository."
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
FUNCTION = {"type": "function", "function": {"name": NAME, "description": DESCRIPTION, "parameters": SCHEMA}}


@dataclass(frozen=True)
class Step:
    reply: Reply
    outputs: Sequence[str]
    """One for each tool call, or else one for the reply."""


@runtime_checkable
class ToolUser(Protocol):
    def act(self, opening: Sequence[Message], steps: Sequence[Step], call: Call) -> Reply: ...


class ToolOffer:
    """Offers the tool until the server says that it has none, as vLLM and ollama do for some models."""

    def __init__(self) -> None:
        self._refused = False

    def request(self, steps: Sequence[Step], send: Callable[[bool], Reply]) -> Reply:
        in_use = any(step.reply.tool_calls for step in steps)
        try:
            return send(in_use or not self._refused)
        except Fault as fault:
            about_tools = fault.status in (400, 404, 422, 500) and "tool" in fault.words.lower() and not fault.answer
            if in_use or self._refused or not about_tools:
                raise
        reply = send(False)
        self._refused = True
        return reply


def tool_call(call_id: str, name: str, arguments: Any) -> ToolCall:
    """With no command, if it is not a call of our tool."""
    with suppress(ValueError):
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    command = arguments.get("command") if name == NAME and isinstance(arguments, dict) else None
    return ToolCall(id=call_id, command=command if isinstance(command, str) else "")


def _in_text(step: Step) -> list[Message]:
    said = answer(step.reply.text).strip() or "(no answer)"
    return encodable([{"role": "assistant", "content": said}, {"role": "user", "content": "\n".join(step.outputs)}])


def conversation(
    opening: Sequence[Message], steps: Sequence[Step], results: Callable[[list[tuple[str, str]]], list[Any]]
) -> list[Any]:
    """`results` gives the provider's turns for the ids and outputs of one reply's tool calls."""
    turns: list[Any] = encodable(opening)
    for step in steps:
        outputs = [(call.id, output) for call, output in zip(step.reply.tool_calls, step.outputs, strict=False)]
        turns += [step.reply.turn, *results(outputs)] if outputs else _in_text(step)
    return turns


def tool_messages(outputs: list[tuple[str, str]]) -> list[Any]:
    return [{"role": "tool", "tool_call_id": call_id, "content": output} for call_id, output in outputs]
