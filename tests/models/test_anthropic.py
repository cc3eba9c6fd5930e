import json

import pytest

from fixbench.errors import InputError, SetupError
from fixbench.models import ModelOptions, open_model
from fixbench.tasks.results import Reply, Tokens
from tests.support.openai_server import ScriptedServer
from tests.support.server import Response


def events(text, stop_reason="end_turn"):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 5, "output_tokens": 1}
    usage["cache_creation"] = {"ephemeral_5m_input_tokens": 3, "ephemeral_1h_input_tokens": 2}
    yield {"type": "message_start", "message": {"id": "m", "role": "assistant", "content": [], "usage": usage}}
    for index, (kind, content) in enumerate([("thinking", "Let me see."), ("text", text)]):
        yield {"type": "content_block_start", "index": index, "content_block": {"type": kind, kind: ""}}
        yield {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", kind: content}}
        yield {"type": "content_block_stop", "index": index}
    usage = {"output_tokens": 9, "output_tokens_details": {"thinking_tokens": 4}}
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}
    yield {"type": "message_stop"}


def stream(events, **how):
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response(body, headers={"Content-Type": "text/event-stream"}, **how)


def error(kind, message="It went wrong."):
    return {"type": "error", "error": {"type": kind, "message": message}}


BLOCKED = error("invalid_request_error", "Output blocked by content filtering policy")


class AnthropicServer(ScriptedServer):
    path = "/v1/messages"

    def saying(self, text):
        return stream(events(text))


def test_a_streamed_reply_comes_without_its_thinking_and_with_all_its_tokens(ask):
    with AnthropicServer("done") as server:
        reply = ask("anthropic/m", server.address, temperature=0.5, params={"top_k": 3})
    assert reply == Reply(
        text="done", tokens=Tokens(input=45, cached=30, cache_write=5, cache_write_1h=2, output=9, reasoning=4)
    )
    assert server.requests[0].json == {
        "model": "m",
        "system": "Be brief.",
        "messages": [{"role": "user", "content": "Fix it."}],
        "max_tokens": 32000,
        "temperature": 0.5,
        "top_k": 3,
        "stream": True,
    }


@pytest.mark.parametrize(
    ("response", "finish_reason"),
    [
        (stream(events("half", "max_tokens")), "length"),
        (stream(events("half", "model_context_window_exceeded")), "length"),
        (stream(events("", "refusal")), "refusal"),
        (Response(BLOCKED, 400), "refusal"),
        (Response(error("invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"), 400), "context_overflow"),
    ],
)
def test_why_a_reply_ended(ask, response, finish_reason):
    with AnthropicServer(response) as server:
        assert ask("anthropic/m", f"{server.address}/v1").finish_reason == finish_reason


@pytest.mark.parametrize(
    "fault",
    [
        Response(error("overloaded_error"), 529),
        stream([*list(events("half"))[:6], error("overloaded_error")]),
        stream(list(events("half"))[:6]),
        stream(events("half"), cut=True),
        stream([]),
    ],
)
def test_a_broken_stream_is_never_taken_for_a_reply(ask, fault):
    with AnthropicServer(fault, "whole") as server:
        assert ask("anthropic/m", server.address).text == "whole"
    assert server.calls == 2


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (Response(error("authentication_error"), 401), "ANTHROPIC_API_KEY"),
        (Response(error("invalid_request_error", "Your credit balance is too low."), 400), "credit"),
        (Response(error("not_found_error", "model: m"), 404), "model's name"),
    ],
)
def test_a_fault_of_the_account_stops_the_run(ask, fault, remedy):
    with AnthropicServer(fault) as server, pytest.raises(SetupError, match=remedy):
        ask("anthropic/m", server.address)
    assert server.calls == 1


def test_a_reply_that_is_blocked_midway_is_a_refusal_whose_prompt_is_counted(ask):
    with AnthropicServer(stream([*list(events("half"))[:6], BLOCKED])) as server:
        reply = ask("anthropic/m", server.address)
    assert (reply.text, reply.finish_reason, reply.tokens.input, server.calls) == ("", "refusal", 45, 1)


@pytest.mark.parametrize(
    ("words", "lowered"),
    [
        ("input length and `max_tokens` exceed context limit: 173298 + 32000 > 200000, decrease input length", 26702),
        ("maximum context length is 40000 tokens. However, you requested 32000 output tokens and your prompt"
         " contains at least 8001 input tokens", 16000),
    ],
)  # fmt: skip
def test_a_cap_that_does_not_fit_is_lowered_and_never_left_out(ask, words, lowered):
    with AnthropicServer(Response(error("invalid_request_error", words), 400), "ok") as server:
        assert ask("anthropic/m", server.address).text == "ok"
    assert [request.json["max_tokens"] for request in server.requests] == [32000, lowered]


def test_an_earlier_empty_reply_is_not_sent_as_a_blank_turn(ask):
    turns = [{"role": role, "content": text} for role, text in [("user", "a"), ("assistant", "\n"), ("user", "b")]]
    with AnthropicServer("ok") as server:
        ask("anthropic/m", server.address, turns)
    assert [turn["content"] for turn in server.requests[0].json["messages"]] == ["a", "(empty)", "b"]


def test_a_seed_is_refused_rather_than_ignored():
    with pytest.raises(InputError, match="no seed"):
        open_model("anthropic/m", ModelOptions(seed=1))
