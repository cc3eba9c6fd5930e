"""`anthropic/NAME`: the Messages API, streamed, since the SDK refuses to wait for a long reply in one piece."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import anthropic
import httpx2

from fixbench.errors import InputError, SetupError
from fixbench.models import tools
from fixbench.models.base import Call, Message, ModelOptions
from fixbench.models.cap import within_context
from fixbench.models.endpoint import Endpoint
from fixbench.models.fault import Fault
from fixbench.models.request import SERVICES, address_of, encodable, key_from, parameters
from fixbench.models.tally import tokens_of
from fixbench.models.upstream import Upstream
from fixbench.tasks.results import FinishReason, Reply, Tokens

DEFAULT_MAX_TOKENS = 32_000
"""The API has no default."""
_TOOL = {"name": tools.NAME, "description": tools.DESCRIPTION, "input_schema": tools.SCHEMA}
_SENT_BACK = {"type", "text", "id", "name", "input", "thinking", "signature", "data"}
_FINISH: dict[str, FinishReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}


class AnthropicModel:
    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name, self._model = f"anthropic/{name}", name
        if options.seed is not None:
            raise InputError("Anthropic's API takes no seed.", "Leave out --seed.")
        url = address_of("anthropic", options)
        variable = options.key_variable or "ANTHROPIC_API_KEY"
        key = key_from(variable) if options.key_variable else key_from(variable, "ANTHROPIC_AUTH_TOKEN")
        if not key and url == SERVICES["anthropic"].home:
            raise SetupError(f"{variable} is not set.", "Set it, or name a compatible server with --base-url.")
        self._fields = {"max_tokens": DEFAULT_MAX_TOKENS} | parameters(options)
        self._endpoint = Endpoint(url, key, variable, self._fields, options.timeout)
        self.sent = self._endpoint.sent
        is_token = bool(key) and not key_from(variable)
        self._client = anthropic.Anthropic(
            api_key=None if is_token else key or "none",
            auth_token=key if is_token else None,
            base_url=self._endpoint.url.removesuffix("/v1"),  # the SDK adds it
            default_query=self._endpoint.query,
            timeout=self._endpoint.timeout,
            max_retries=0,
        )
        self._tools = tools.ToolOffer()
        headers = {"authorization": f"Bearer {key}"} if is_token else {"x-api-key": key or "none"}
        root = f"{self._endpoint.url.removesuffix('/v1')}/v1"
        self.upstream = Upstream("anthropic", name, self._endpoint, root, parameters(options), key, headers)

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        return self._endpoint.ask(lambda: self._request(encodable(messages)))

    def act(self, opening: Sequence[Message], steps: Sequence[tools.Step], call: Call) -> Reply:
        messages = tools.conversation(opening, steps, _results)
        if steps and steps[-1].reply.tool_calls:  # Each step sends all the earlier ones again.
            messages[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
        return self._endpoint.ask(lambda: self._tools.request(steps, partial(self._request, messages)))

    def _request(self, messages: list[Message], with_tool: bool = False) -> Reply:
        fields = self._fields | ({"tools": [_TOOL]} if with_tool else {})
        return within_context(fields, partial(self._send, messages), needs_cap=True)

    def _send(self, messages: list[Message], fields: dict[str, Any]) -> Reply:
        system = "\n\n".join(message["content"] for message in messages if message["role"] == "system")
        # The API refuses a blank turn, and an earlier reply may have been one.
        turns: Any = [
            message if str(message["content"]).strip() else {**message, "content": "(empty)"}
            for message in messages
            if message["role"] != "system"
        ]
        used = Tokens()
        try:
            with self._client.messages.stream(
                model=self._model,
                system=system or anthropic.omit,
                messages=turns,
                max_tokens=fields["max_tokens"],
                extra_body=fields,
            ) as stream:
                for event in stream:
                    if event.type == "message_start":
                        used = tokens_of(event.message.usage.to_dict(warnings=False))
                return _read(stream.get_final_message())
        except anthropic.APIStatusError as error:
            # An error in the middle of a stream arrives under the stream's own 200.
            status = error.status_code if error.status_code != 200 else None
            raise Fault(error.body or error.message, status, error.response.headers, tokens=used) from None
        except anthropic.APIError as error:
            raise Fault(error.__cause__ or error, silent=isinstance(error, anthropic.APITimeoutError)) from None
        except httpx2.HTTPError as error:
            raise Fault(repr(error), silent=isinstance(error, httpx2.TimeoutException)) from None
        except (AssertionError, RuntimeError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise Fault(f"not a stream of the Messages API ({error!r})") from None


def _read(message: anthropic.types.Message) -> Reply:
    if message.stop_reason is None:
        raise Fault("the stream ended before the reply did")
    tokens = tokens_of(message.usage.to_dict(warnings=False))
    text = "".join(block.text for block in message.content if block.type == "text")
    finish = _FINISH.get(message.stop_reason, "stop")
    calls = [
        tools.tool_call(block.id, block.name, block.input) for block in message.content if block.type == "tool_use"
    ]
    if finish != "stop" or not calls:
        return Reply(text=text, finish_reason=finish, tokens=tokens)
    said = (block for block in message.content if block.type != "text" or block.text.strip())
    blocks = [block.model_dump(include=_SENT_BACK, exclude_none=True) for block in said]
    return Reply(text=text, tokens=tokens, tool_calls=calls, turn={"role": "assistant", "content": blocks})


def _results(outputs: list[tuple[str, str]]) -> list[Any]:
    blocks = [{"type": "tool_result", "tool_use_id": call_id, "content": output} for call_id, output in outputs]
    return [{"role": "user", "content": blocks}]


connect = AnthropicModel
