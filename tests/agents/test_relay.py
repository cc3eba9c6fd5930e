import gzip
import json
import shlex

import pytest

from fixbench.loop.agents.routes import ROUTES, links_to_fetch, permitted
from tests.support.openai_server import failure
from tests.support.provider import KEY, Provider, in_turn
from tests.support.server import SILENCE, Response

FIX = "sed -i s/%d.%d/%d.%02d/ money.go"
OWN = {"type": "function", "name": "edit"}


def post(path, **body):
    return f'curl -sS "$ANTHROPIC_BASE_URL{path}" -d {shlex.quote(json.dumps(body))}'


ASK = post("/v1/chat/completions", messages=[])


@pytest.mark.parametrize("path", Provider.ROUTES)
def test_each_protocol_is_carried_pinned_counted_and_stored(attempt, path):
    provider, cap = ROUTES[path].provider, ROUTES[path].cap or "max_tokens"
    asked = {"model": "another:online", "tools": [{"type": "web_search"}, OWN], "plugins": [{"id": "web"}], cap: 9}
    command = "; ".join([post(path, **asked), post(path, stream=True), post("/v1/files"), FIX])
    with Provider(in_turn("The first.", "The second.")) as server:
        ran = attempt("--agent-command", command, *server.flags(provider), "--max-tokens", 77, "--price", "1000,1000")
    assert server.requests[0].json == {"model": "scripted", "tools": [OWN], cap: 77}
    assert len(server.requests) == 2 and KEY in str(server.requests[1].headers)
    assert "The first." in ran.transcript and "data: " in ran.transcript and '"choices": []' not in ran.transcript
    agent = ran.result.agent
    assert (agent.steps, agent.tokens.input, agent.tokens.output) == (2, 200, 40)
    assert (ran.result.status, ran.result.cost_usd) == ("resolved", pytest.approx(0.24))
    assert agent.withheld == ["plugins", "web_search"]
    assert gzip.decompress((ran.kept / "call-1.request.json.gz").read_bytes()) == server.requests[1].body
    assert "The second." in (ran.kept / "call-1.response.txt").read_text()


def test_a_large_call_arrives_whole_both_ways(attempt, sealed):
    make = """{ printf '{"messages": ["'; seq 400000 | tr '\\n' x; printf '"]}'; } >~/body"""
    send = 'curl -sS -H Expect: -H "Transfer-Encoding: chunked" $OPENAI_BASE_URL/chat/completions -d @$HOME/body'
    with Provider(lambda body: body["messages"][0] + "\0\\0") as server:
        ran = attempt(*sealed, "--agent-command", f"{make}; {send}", *server.flags())
    expected = "".join(f"{number}x" for number in range(1, 400001)) + "\0\\0"
    assert json.loads(ran.transcript)["choices"][0]["message"]["content"] == expected


def test_a_spent_budget_stops_the_agent(attempt):
    with Provider(in_turn("More.")) as server:
        flags = [*server.flags(), "--price", "1000,1000", "--max-cost", 0.3]
        ran = attempt("--agent-command", f"while :; do {ASK}; done", *flags, code=3)
    assert (len(server.requests), ran.result) == (3, None) and "budget is spent" in ran.done.stderr


def test_the_step_limit_stops_the_agent_and_its_tree_is_graded(attempt):
    with Provider(in_turn("More.")) as server:
        result = attempt("--agent-command", f"{FIX}; while :; do {ASK}; done", *server.flags(), "--max-steps", 4).result
    assert (len(server.requests), result.status, result.agent.limit) == (4, "resolved", "steps")


def events(text, **how):
    return Response(text, headers={"Content-Type": "text/event-stream"}, **how)


@pytest.mark.parametrize(
    ("script", "code", "outcome"),
    [
        ([failure(503), failure(429), "At last."], 0, "no_edit"),
        ([failure(400, "Unsupported parameter"), "Without it, then."], 0, "no_edit"),
        (["Fine.", failure(400, "maximum context length is 9")], 0, "context_overflow"),
        ([failure(400, "maximum context length is 9")], 3, "error"),
        ([Response({"choices": []}), "Fine.", failure(400, "maximum context length is 9")], 0, "context_overflow"),
        ([failure(400, code="content_filter")], 0, "refused"),
        ([failure(500)], 3, "error"),
        ([failure(400, f"Bad {KEY}")], 3, "error"),
        ([events('data: {"choices": [{"delta": {}}]}\n\n' * 4, cut=True)], 3, "error"),
        (["Fine.", events('data: {"error": {"message": "Overloaded"}}\n\ndata: [DONE]\n\n')], 3, "error"),
    ],
    ids=[
        "passing",
        "mended",
        "overflow",
        "nothing fits",
        "no reply",
        "filter",
        "down",
        "refused",
        "cut",
        "failed midway",
    ],
)
def test_a_providers_fault_is_never_a_loss(attempt, script, code, outcome):
    with Provider(in_turn(*script)) as server:
        ran = attempt("--agent-command", f"{ASK}; {ASK}; true", *server.flags(), code=code)
    assert (ran.result.cause or ran.result.status) == outcome
    assert KEY not in ran.transcript + ran.done.stderr


def test_a_silent_or_failed_call_takes_neither_time_nor_a_step(attempt):
    with Provider(in_turn(SILENCE, failure(400, "Not so"), "Go on.")) as server:
        limits = ["--agent-timeout", 2, "--model-timeout", 3, "--max-steps", 1]
        result = attempt("--agent-command", f"{ASK}; {ASK} && {FIX}", *server.flags(), *limits).result
    assert (result.status, result.agent.limit, result.agent.steps) == ("resolved", None, 1)


def test_an_agent_of_another_protocol_is_told_so(attempt):
    with Provider(in_turn("")) as server:
        assert (
            "needs --model openai/" in attempt("--agent-command", ASK, *server.flags("anthropic"), code=3).done.stderr
        )


def test_a_refused_key_stops_the_run(attempt):
    with Provider(in_turn(failure(401))) as server:
        assert "OPENAI_API_KEY" in attempt("--agent-command", f"{ASK}; sleep 600", *server.flags(), code=2).done.stderr


def test_no_tool_that_the_provider_runs_gets_through():
    hosted = [{"type": "mcp"}, {"type": "shell", "environment": {"type": "container_auto"}}, {"google_search": {}}]
    body = {
        "tools": [{"type": "namespace", "tools": [OWN, *hosted]}, *hosted],
        "input": [{"type": "additional_tools", "tools": hosted}],
        "tool_choice": {"type": "mcp"},
    }
    assert permitted(ROUTES["/v1/responses"], body)[0] == {
        "tools": [{"type": "namespace", "tools": [OWN]}],
        "input": [{"type": "additional_tools", "tools": []}],
    }


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": "LINK"}},
        {"type": "input_file", "file_url": "LINK"},
        {"type": "tool_result", "content": [{"type": "document", "source": {"type": "url", "url": "LINK"}}]},
    ],
)
def test_a_link_that_the_provider_would_fetch_is_found(part):
    def found(link):
        harmless = [{"type": "text", "text": "https://a.test"}, {"type": "tool_use", "input": {"image_url": "x://y"}}]
        return list(
            links_to_fetch({"messages": [{"content": [*harmless, json.loads(json.dumps(part).replace("LINK", link))]}]})
        )

    assert (found("https://a.test/fix.pdf"), found("data:image/png;base64,AAAA")) == (["https://a.test/fix.pdf"], [])
