"""The relay by itself, with no sandbox: it counts and judges a call as our own clients do."""

import gzip
import json

import pytest

from fixbench.loop.agents.bridge import Request, Response
from fixbench.loop.agents.relay import Relay
from fixbench.loop.run.journal import Journal
from fixbench.models import Call, ModelOptions, Price, open_model
from fixbench.models.budget import Budget
from fixbench.models.clock import Clock
from fixbench.tasks.results import Tokens
from tests.support import server as loopback
from tests.support.openai_server import OpenAIServer, chunk, completion, failure, stream
from tests.support.provider import Provider, in_turn
from tests.support.vllm import vllm_server

CHAT, PRICE = "/v1/chat/completions", Price(2, 10, 0.5, 2.5)


def relayed(model, folder, path=CHAT, **body):
    journal, shown = Journal(folder, "task", 0, Budget(limit=1)), []
    relay = Relay(model.upstream, PRICE, journal, Clock(), 9)
    relay.serve(Request("POST", path, {}, json.dumps(body).encode()), Response(shown.append, lambda: False))
    return relay, journal.cost, b"".join(shown).decode()


@pytest.mark.parametrize(
    ("usage", "tokens", "millionths"),
    [
        ({"completion_tokens": 20, "total_tokens": 1020}, Tokens(input=100, output=920, reasoning=900), 9400),
        (
            {"completion_tokens": 20, "total_tokens": 420, "completion_tokens_details": {"reasoning_tokens": 300},
             "prompt_tokens_details": {"cached_tokens": 80}},
            Tokens(input=100, cached=80, output=320, reasoning=300),
            20 * 2 + 80 * 0.5 + 3200,
        ),
        (
            {"completion_tokens": 320, "total_tokens": 420, "completion_tokens_details": {"reasoning_tokens": 300},
             "prompt_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 60}},
            Tokens(input=100, cache_write=60, output=320, reasoning=300),
            40 * 2 + 60 * 2.5 + 3200,
        ),
    ],
    ids=["Gemini", "xAI", "OpenAI"],
)  # fmt: skip
def test_reasoning_and_the_cache_are_counted_once_on_either_way(tmp_path, usage, tokens, millionths):
    with OpenAIServer(completion("ok", usage={"prompt_tokens": 100, **usage})) as server:
        model = open_model("openai/m", ModelOptions(server.url))
        assert model.reply([], Call("task")).tokens == tokens
        for streams in (False, True):
            relay, cost, _ = relayed(model, tmp_path / str(streams), stream=streams)
            assert (relay.used, cost) == ([tokens], pytest.approx(millionths / 1e6))


def test_anthropics_cache_writes_are_counted(tmp_path):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 60, "output_tokens": 1}
    events = [{"type": "message_start", "message": {"usage": usage}}]
    events += [{"type": "message_delta", "usage": {"output_tokens": 7}}, {"type": "message_stop"}]
    with Provider(in_turn(stream(*events, end=""))) as server:
        _, cost, _ = relayed(open_model("anthropic/m", ModelOptions(server.address)), tmp_path, "/v1/messages")
    assert cost == pytest.approx((10 * 2 + 30 * 0.5 + 60 * 2.5 + 70) / 1e6)


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        (CHAT, failure(400, code="content_filter")),
        (CHAT, failure(403, code="content_policy_violation")),
        (CHAT, stream(chunk(content="half"), chunk("content_filter"))),
        ("/v1/responses", loopback.Response({"output": [{"content": [{"type": "refusal"}]}]})),
        ("/v1/messages", stream({"type": "message_delta", "delta": {"stop_reason": "refusal"}}, {"type": "message_stop"})),
    ],
)  # fmt: skip
def test_a_refusal_is_shown_to_the_agent_noted_and_no_fault(tmp_path, path, answer):
    with Provider(in_turn(answer)) as server:
        name = "anthropic/m" if path == "/v1/messages" else "openai/m"
        relay, _, shown = relayed(open_model(name, ModelOptions(f"{server.address}/v1")), tmp_path, path)
    assert (relay.refused, relay.fault, relay.doubt, len(server.requests)) == (True, None, None, 1)
    assert shown.startswith(f"HTTP/1.1 {answer.status}")


@pytest.mark.parametrize(("ours", "caps", "status"), [(4000, [4000, 3192], 200), (None, [7000], 400)])
def test_the_users_cap_is_lowered_to_fit_and_the_agents_own_is_not(tmp_path, ours, caps, status):
    with vllm_server("request has") as server:
        model = open_model("openai/m", ModelOptions(server.url, max_tokens=ours))
        relay, _, shown = relayed(model, tmp_path, messages=[{"content": "x" * 5000}], max_tokens=7000)
    assert [request.json["max_tokens"] for request in server.requests] == caps
    assert shown.startswith(f"HTTP/1.1 {status}") and relay.overflowed == (status == 400)
    assert gzip.decompress((tmp_path / "call-0.request.json.gz").read_bytes()) == server.requests[-1].body
