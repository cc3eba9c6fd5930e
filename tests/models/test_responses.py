import pytest

from fixbench.errors import InputError
from fixbench.models import Call, ModelOptions, ModelSpec, open_model
from fixbench.models.tools import Step
from fixbench.tasks.results import Reply, Tokens
from tests.support.openai_server import OpenAIServer, failure, stream
from tests.support.server import Response

HELLO = [{"role": "user", "content": "hi"}]
USAGE = {"input_tokens": 50, "output_tokens": 9, "total_tokens": 59, "output_tokens_details": {"reasoning_tokens": 4}}
USAGE["input_tokens_details"] = {"cached_tokens": 30, "cache_write_tokens": 10}
BEGUN = {"type": "response.created", "response": {"status": "in_progress", "output": [], "error": None, "usage": None}}
THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}


def message(text, kind="output_text"):
    part = {"type": kind, "refusal" if kind == "refusal" else "text": text}
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}


def response(*output, status="completed", **fields):
    whole = {"status": status, "output": output, "usage": USAGE, "error": None, **fields}
    items = ({"type": "response.output_item.done", "item": item} for item in output)
    return stream(BEGUN, *items, {"type": f"response.{status}", "response": whole}, end="")


def incomplete(reason):
    return response(message("half"), status="incomplete", incomplete_details={"reason": reason})


class ResponsesServer(OpenAIServer):
    path = "/v1/responses"

    def saying(self, text):
        return response(THOUGHT, message(text))


def test_a_reply_is_streamed_counted_and_not_stored(ask):
    with ResponsesServer("done") as server:
        reply = ask("responses/m", server.url, HELLO, max_tokens=99, params={"reasoning": {"effort": "low"}})
    assert reply == Reply(text="done", tokens=Tokens(input=50, cached=30, cache_write=10, output=9, reasoning=4))
    settings = {"store": False, "max_output_tokens": 99, "reasoning": {"effort": "low"}}
    assert server.requests[0].json == {"model": "m", "input": HELLO, "stream": True, **settings}


@pytest.mark.parametrize(
    ("answer", "finish_reason", "tokens"),
    [
        (incomplete("max_output_tokens"), "length", 50),
        (incomplete("content_filter"), "refusal", 50),
        (response(message("No.", "refusal")), "refusal", 50),
        (response(status="failed", error={"code": "bio_policy", "message": "Blocked."}), "refusal", 50),
        (failure(400, code="invalid_prompt"), "refusal", 0),
        (stream(BEGUN, {"type": "error", "code": "context_length_exceeded", "message": "No."}), "context_overflow", 0),
        (Response({"status": "completed", "output": [message("unstreamed")], "usage": USAGE}), "stop", 50),
    ],
)
def test_why_a_response_ended(ask, answer, finish_reason, tokens):
    with ResponsesServer(answer) as server:
        reply = ask("responses/m", server.url)
    assert (reply.finish_reason, reply.tokens.input, server.calls) == (finish_reason, tokens, 1)


def test_no_failed_or_unfinished_response_is_a_reply(ask):
    faults = [
        stream(BEGUN, {"type": "response.output_item.done", "item": message("half")}),
        response(message("half"), status="failed", error={"code": "server_error", "message": "Sorry."}),
        response(status="failed", error={"code": "invalid_prompt"}, error_type="invalid_request"),
        Response({"status": "in_progress", "output": []}),
        Response({"choices": []}),
    ]
    with ResponsesServer(*faults, "whole") as server:
        assert (ask("responses/m", server.url).text, server.calls) == ("whole", len(faults) + 1)


def test_a_tool_call_goes_back_with_its_reasoning_and_nothing_that_must_be_looked_up():
    call = {"type": "function_call", "call_id": "c1", "name": "bash", "arguments": '{"command": "ls"}'}
    output = [THOUGHT, {"type": "reasoning", "id": "rs_2", "summary": []}, message("Looking."), call | {"id": "fc_1"}]
    with ResponsesServer(response(*output), "Done.") as server:
        model = open_model("responses/m", ModelOptions(server.url))
        reply = model.act(HELLO, [], Call("task"))
        assert [each.command for each in reply.tool_calls] == ["ls"]
        saved = Reply.model_validate_json(reply.model_dump_json())
        assert model.act(HELLO, [Step(saved, ["a.go"])], Call("task")).text == "Done."
    sent, result = server.requests[1].json, {"type": "function_call_output", "call_id": "c1", "output": "a.go"}
    assert sent["input"] == [*HELLO, THOUGHT, {"role": "assistant", "content": "Looking."}, call, result]
    assert (sent["tools"][0]["name"], sent["include"]) == ("bash", ["reasoning.encrypted_content"])


@pytest.mark.parametrize("options", [ModelOptions(seed=1), ModelOptions(params={"input": "x"})])
def test_what_it_cannot_take_is_refused_before_any_call(options):
    with pytest.raises(InputError, match=r"seed|input"):
        open_model("responses/m", options)


def test_a_second_model_of_the_other_protocol_keeps_the_address():
    spec = ModelSpec("openai/m", ModelOptions("http://localhost:8000/v1"))
    assert spec.for_another("responses/n").options.base_url == "http://localhost:8000/v1"
