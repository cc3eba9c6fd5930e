import socket
import time
import traceback
from email.utils import formatdate

import pytest

from fixbench.errors import InfrastructureError, InputError, SetupError
from fixbench.models import Call, ModelOptions, endpoint, open_model
from tests.support.openai_server import OpenAIServer, completion, failure
from tests.support.server import HANG_UP, SILENCE, Response

HELLO = [{"role": "user", "content": "hi"}]


def openrouter(status, message="It went wrong.", headers=None, **metadata):
    return Response({"error": {"code": status, "message": message, "metadata": metadata}}, status, headers or {})


HELD = openrouter(402, headers={"Retry-After": "3"}, limit_source="openrouter_in_flight_budget")


@pytest.mark.parametrize(
    "fault",
    [
        failure(429, code="rate_limit_exceeded"),
        failure(503),
        HANG_UP,
        Response(completion("whole").body, cut=True),
        Response("not JSON"),
        Response({"choices": []}),
        Response({"error": {"code": 502, "message": "The upstream failed."}}),
        completion("half", "abort"),
        Response({"choices": [], "note": "content_filter: the prompt is too long"}),
    ],
)
def test_a_passing_fault_is_tried_again(ask, fault):
    with OpenAIServer(fault, "ok") as server:
        assert ask("openai/m", server.url).text == "ok"
    assert server.calls == 2


def test_retries_do_not_stack_and_end_in_an_infrastructure_error(ask, waits):
    with OpenAIServer(failure(500, retry_after=None)) as server, pytest.raises(InfrastructureError, match="HTTP 500"):
        ask("openai/m", server.url)
    assert server.calls == endpoint.TRIES
    assert waits == sorted(waits) and waits[-1] >= 32


def test_retry_after_is_honoured_up_to_a_cap(ask, waits):
    asked = ["7", "86400", formatdate(time.time() + 3600, usegmt=True), "nan", "soon"]
    in_ms = Response("", 429, {"retry-after-ms": "250"})
    with OpenAIServer(in_ms, *(failure(429, retry_after=value) for value in asked), "ok") as server:
        ask("openai/m", server.url)
    assert waits[:4] == [0.25, 7, 60, 60]
    assert all(0 < wait <= 60 for wait in waits[4:])


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (failure(401, code="invalid_api_key"), "OPENAI_API_KEY"),
        (failure(429, code="insufficient_quota"), "quota"),
        (failure(402), "quota"),
        (failure(404, code="model_not_found"), "model's name"),
        (failure(400, "'temperature' does not support 0 with this model.", "unsupported_value"), "--temperature"),
        (openrouter(402, limit_source="openrouter_credits", reason="weight_exceeds_budget"), "credit is spent"),
        (openrouter(403, limit_source="openrouter_key_limit"), "credit is spent"),
        (openrouter(400, error_type="invalid_prompt"), "--param"),
        (failure(404, "This model is only supported in v1/responses and not in v1/chat/completions."), "responses/m"),
        (Response("<html></html>", headers={"Content-Type": "text/html"}), "--base-url"),
    ],
)
def test_a_fault_of_the_set_up_stops_the_run_at_once(ask, fault, remedy):
    with OpenAIServer(fault) as server, pytest.raises(SetupError) as raised:
        ask("openai/m", server.url, max_tokens=5000)
    assert remedy in raised.value.remedy
    assert server.calls == 1


@pytest.mark.parametrize(
    ("fault", "finish_reason"),
    [
        (failure(400, code="context_length_exceeded"), "context_overflow"),
        (failure(400, "This model's maximum context length is 4096 tokens."), "context_overflow"),
        (failure(500, "the request exceeds the available context size"), "context_overflow"),
        (failure(400, code="content_filter"), "refusal"),
        (failure(400, "Invalid prompt: your prompt was flagged.", "invalid_prompt"), "refusal"),
        (failure(400, code="cyber_policy"), "refusal"),
        (openrouter(403, error_type="refusal"), "refusal"),
        (openrouter(403, error_type="content_policy_violation"), "refusal"),
        (openrouter(403, reasons=["violence"], flagged_input="kill the process if the prompt is too long"), "refusal"),
        (openrouter(403, "Request blocked: prompt injection patterns detected"), "refusal"),
        (failure(500, "prediction aborted, token repeat limit reached"), "length"),
    ],
)
def test_a_prompt_that_the_model_cannot_take_is_its_answer(ask, fault, finish_reason):
    with OpenAIServer(fault) as server:
        assert ask("openai/m", server.url, max_tokens=100).finish_reason == finish_reason
    assert server.calls == 1


def test_credit_that_calls_under_way_hold_is_waited_for(ask, waits):
    with OpenAIServer(HELD, HELD, "ok") as server:
        assert ask("openai/m", server.url).text == "ok"
    assert waits == [3, 3]


def test_credit_that_stays_held_stops_the_run(ask):
    with OpenAIServer(HELD) as server, pytest.raises(SetupError) as raised:
        ask("openai/m", server.url)
    assert "--model-jobs" in raised.value.remedy and server.calls == endpoint.TRIES


def test_one_refused_request_among_good_ones_does_not_stop_the_run():
    with OpenAIServer("ok", failure(400)) as server:
        model = open_model("openai/m", ModelOptions(server.url))
        model.reply(HELLO, Call("a"))
        with pytest.raises(InfrastructureError):
            model.reply(HELLO, Call("b"))


@pytest.mark.parametrize("listening", [False, True])
@pytest.mark.parametrize("provider", ["openai", "anthropic", "ollama"])
def test_an_address_that_never_answered_is_not_retried(ask, waits, monkeypatch, provider, listening):
    monkeypatch.setattr(endpoint, "FIRST_CONTACT_SECONDS", 0.1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        with pytest.raises(SetupError, match="Nothing answers"):
            ask(f"{provider}/m", f"http://127.0.0.1:{ours.getsockname()[1]}")
    assert waits == []


def test_a_server_that_goes_away_is_an_infrastructure_error():
    with OpenAIServer("ok", HANG_UP) as server:
        model = open_model("openai/m", ModelOptions(server.url))
        model.reply(HELLO, Call("a"))
        with pytest.raises(InfrastructureError):
            model.reply(HELLO, Call("b"))


def test_a_call_that_timed_out_is_repeated_only_once(ask, waits, monkeypatch):
    monkeypatch.setattr(endpoint.Endpoint, "_make_contact", lambda self: None)
    with OpenAIServer(SILENCE) as server, pytest.raises(InfrastructureError, match="timed out"):
        ask("openai/m", server.url, timeout=0.1)
    assert len(waits) == 1


def test_no_secret_reaches_a_message_or_the_record(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "SECRET-key\n")
    with OpenAIServer(failure(401, "Bad: SECRET-key SECRET-password SECRET-query SECRET-param")) as server:
        url = server.url.replace("//", "//me:SECRET-password@") + "?api-key=SECRET-query"
        model = open_model("openai/m", ModelOptions(url, params={"extra": {"api_key": "SECRET-param"}}))
        with pytest.raises(SetupError) as raised:
            model.reply(HELLO, Call("a"))
    assert server.requests[0].query == {"api-key": "SECRET-query"}
    assert "SECRET" not in repr(model.sent) + repr(raised.value) + "".join(traceback.format_exception(raised.value))


def test_the_key_is_sent_without_the_space_around_it(ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", " made-up-key\r\n")
    with OpenAIServer("ok") as server:
        ask("openai/m", server.url)
    assert server.requests[0].headers["Authorization"] == "Bearer made-up-key"


@pytest.mark.parametrize(
    "url", ["localhost:8000", "ftp://localhost", "http://", "http://localhost:port", "http://[::1"]
)
def test_an_address_must_be_a_url(url):
    with pytest.raises(InputError, match="not a URL"):
        open_model("openai/m", ModelOptions(url))
