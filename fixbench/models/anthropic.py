"""`anthropic/NAME`: the Messages API, streamed, since the SDK refuses to wait for a long reply in one piece."""

import os
from collections.abc import Sequence
from typing import Any

import anthropic

from fixbench.errors import InputError, SetupError
from fixbench.models.base import Call, Message, ModelOptions
from fixbench.models.endpoint import Endpoint, Fault
from fixbench.models.request import encodable, key_from, parameters
from fixbench.tasks.results import FinishReason, Reply, Tokens

DEFAULT_MAX_TOKENS = 32_000
"""The API has no default."""
_HOME = "https://api.anthropic.com"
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
        url = options.base_url or os.environ.get("ANTHROPIC_BASE_URL") or _HOME
        variable = options.key_variable or "ANTHROPIC_API_KEY"
        key = key_from(variable) if options.key_variable else key_from(variable, "ANTHROPIC_AUTH_TOKEN")
        if not key and url == _HOME:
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

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        return self._endpoint.ask(lambda: self._request(encodable(messages)))

    def _request(self, messages: list[Message]) -> Reply:
        system = "\n\n".join(message["content"] for message in messages if message["role"] == "system")
        # The API refuses a blank turn, and an earlier reply may have been one.
        turns: Any = [
            message if message["content"].strip() else {**message, "content": "(empty)"}
            for message in messages
            if message["role"] != "system"
        ]
        try:
            with self._client.messages.stream(
                model=self._model,
                system=system or anthropic.omit,
                messages=turns,
                max_tokens=self._fields["max_tokens"],
                extra_body=self._fields,
            ) as stream:
                return _read(stream.get_final_message())
        except anthropic.APIStatusError as error:
            # An error in the middle of a stream arrives under the stream's own 200.
            status = error.status_code if error.status_code != 200 else None
            raise Fault(error.body or error.message, status, error.response.headers) from None
        except anthropic.APIError as error:
            raise Fault(error.__cause__ or error, silent=isinstance(error, anthropic.APITimeoutError)) from None
        except (AssertionError, RuntimeError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise Fault(f"not a stream of the Messages API ({error!r})") from None


def _read(message: anthropic.types.Message) -> Reply:
    if message.stop_reason is None:
        raise Fault("the stream ended before the reply did")
    usage = message.usage
    cached = usage.cache_read_input_tokens or 0
    tokens = Tokens(
        input=usage.input_tokens + cached + (usage.cache_creation_input_tokens or 0),
        cached=cached,
        output=usage.output_tokens,
        reasoning=usage.output_tokens_details.thinking_tokens if usage.output_tokens_details else 0,
    )
    text = "".join(block.text for block in message.content if block.type == "text")
    return Reply(text=text, finish_reason=_FINISH.get(message.stop_reason, "stop"), tokens=tokens)


connect = AnthropicModel
