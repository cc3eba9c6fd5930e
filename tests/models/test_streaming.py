import json

import pytest

from fixbench.errors import SetupError
from fixbench.models import Call, ModelOptions, open_model
from fixbench.models.deltas import joined
from fixbench.models.tools import Step
from tests.support.openai_server import OpenAIServer, chunk, completion, failure, stream
from tests.support.server import Response

HELLO = [{"role": "user", "content": "hi"}]
COUNTS = {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 20}}
HALF = chunk(content="half")


def piece(arguments, name=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


def test_no_stream_that_was_cut_short_is_a_reply(ask):
    cut = [
        stream(HALF, end=""),
        stream(HALF, COUNTS),
        stream(HALF, chunk("stop"), end=""),
        stream(HALF, end='data: {"choi'),
        stream(HALF, HALF, HALF, chunk("stop"), COUNTS, cut=True),
        stream(HALF, chunk("error") | {"error": {"code": 502, "message": "The provider went away."}}),
    ]
    with OpenAIServer(*cut, "whole") as server:
        reply = ask("openai/m", server.url)
    assert (reply.text, reply.tokens.input, server.calls) == ("whole", 100, len(cut) + 1)


def test_comments_notes_and_reasoning_are_not_part_of_the_text(ask):
    azures = [{"choices": [], "prompt_filter_results": []}, {"choices": [{"content_filter_results": {}}]}]
    events = [*azures, chunk(reasoning_content="hm"), chunk(content="a\u2028"), chunk("stop", content="b"), COUNTS]
    body = ": PROCESSING\n\n" + stream(*events, end="").body
    with OpenAIServer(Response(body.replace("\n", "\r\n"), headers={"Content-Type": "text/plain"})) as server:
        reply = ask("openai/m", server.url)
    assert (reply.text, reply.finish_reason, reply.tokens.output) == ("a\u2028b", "stop", 20)


@pytest.mark.parametrize(
    ("response", "text", "tokens"),
    [
        (stream(chunk(refusal="I can"), chunk(refusal="not."), chunk("stop"), COUNTS), "I cannot.", 100),
        (stream(HALF, {"choices": [{"finish_reason": "content_filter"}]}, end=""), "", 0),
        (stream(HALF, chunk("content_filter: RECITATION") | {"usage": COUNTS["usage"]}), "half", 100),
        (Response(COUNTS | {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), "", 100),
        (stream(HALF, {"error": {"code": 403, "metadata": {"error_type": "content_policy_violation"}}}), "", 0),
    ],
    ids=["OpenAI", "Azure", "Gemini midway", "Gemini at once", "OpenRouter"],
)
def test_a_refusal_within_a_200_is_the_answer(ask, response, text, tokens):
    with OpenAIServer(response) as server:
        reply = ask("openai/m", server.url)
    assert (reply.finish_reason, reply.text, reply.tokens.input, server.calls) == ("refusal", text, tokens, 1)


def test_a_server_that_will_not_stream_is_asked_to_only_once():
    refusal = failure(400, "Your organization must be verified to stream this model.", "unsupported_value")
    with OpenAIServer(lambda request: refusal if request.json.get("stream") else completion("ok")) as server:
        model = open_model("openai/m", ModelOptions(server.url))
        assert [model.reply(HELLO, Call("task")).tokens.input for _ in range(2)] == [100, 100]
    assert ["stream_options" in request.json for request in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    "deltas",
    [
        [piece("", "bash", index=0, id="a"), piece("[", "bash", index=1, id="b"), piece("[1]", index=0), piece("2]", index=1)],
        [piece("[1", "bash", id="a"), piece("]"), piece("[2]", "bash", id="b")],
        [piece("[1]", "bash", index=0, id=""), piece("[2]", "bash", index=0, id="")],
        [piece("[", "bash", index=0, id="a"), piece("1]", "bash", index=0, id="a"), piece("[2]", "bash", index=0, id="b")],
    ],
    ids=["interleaved", "no index", "no id", "name repeated"],
)  # fmt: skip
def test_tool_calls_are_told_apart_however_they_are_numbered(deltas):
    functions = [call["function"] for call in joined(deltas)["tool_calls"]]
    assert functions == [{"name": "bash", "arguments": "[1]"}, {"name": "bash", "arguments": "[2]"}]


def test_what_a_provider_wants_back_with_a_tool_call_is_sent_back_whole():
    signed = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    thought, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "x", "index": 0}
    details = [thought | {"text": "Let "}, thought | {"text": "me."}, thought | {"signature": "s"}, sealed]
    events = [chunk(role="assistant", reasoning_details=[each]) for each in details]
    events += [chunk(**piece('{"command":', "bash", id="a")), chunk(**piece('"ls"}')), chunk(tool_calls=[signed])]
    with OpenAIServer(stream(*events, chunk("stop"), COUNTS), "Done.") as server:
        model = open_model("openai/m", ModelOptions(server.url))
        reply = model.act(HELLO, [], Call("task"))
        model.act(HELLO, [Step(reply, ["a.go"])], Call("task"))
    assert [call.command for call in reply.tool_calls] == ["ls"]
    function = {"name": "bash", "arguments": json.dumps({"command": "ls"}, separators=(",", ":"))}
    assert server.requests[1].json["messages"][1:] == [
        {
            "role": "assistant",
            "content": "",
            "reasoning_details": [thought | {"text": "Let me.", "signature": "s"}, sealed],
            "tool_calls": [{"type": "function", "id": "a", "function": function, **signed}],
        },
        {"role": "tool", "tool_call_id": "a", "content": "a.go"},
    ]


def test_a_model_whose_tools_need_the_responses_api_is_not_measured_without_them():
    words = "Function tools are not supported for m in /v1/chat/completions. Please use /v1/responses instead."
    with OpenAIServer(failure(400, words), "In text.") as server, pytest.raises(SetupError, match="responses/m"):
        open_model("openai/m", ModelOptions(server.url)).act(HELLO, [], Call("task"))
