import pytest

from fixbench.errors import SetupError
from fixbench.models import Call, ModelOptions, open_model
from fixbench.tasks.results import Reply, Tokens
from tests.support.openai_server import OpenAIServer, completion
from tests.support.server import Response

STREAMING = {"stream": True, "stream_options": {"include_usage": True}}
USAGE = {"prompt_tokens": 100, "completion_tokens": 20}


def test_a_reply_comes_with_its_tokens(ask):
    usage = {"prompt_tokens": 50, "completion_tokens": 9}
    usage |= {"prompt_tokens_details": {"cached_tokens": 30}, "completion_tokens_details": {"reasoning_tokens": 4}}
    with OpenAIServer(completion("<think>hm</think>done", usage=usage)) as server:
        reply = ask("openai/org/name", server.url)
    assert reply == Reply(text="<think>hm</think>done", tokens=Tokens(input=50, cached=30, output=9, reasoning=4))
    assert server.requests[0].json["model"] == "org/name"
    assert server.requests[0].json.keys() == {"model", "messages", *STREAMING}


def test_what_is_recorded_is_what_was_sent_less_the_streaming_that_older_runs_lack():
    with OpenAIServer("ok") as server:
        model = open_model("openai/m", ModelOptions(server.url, 0.0, 99, 7, {"top_k": 3}))
        model.reply([{"role": "user", "content": "hi"}], Call("task"))
    sent = {"temperature": 0.0, "max_tokens": 99, "seed": 7, "top_k": 3}
    assert model.sent == {"base_url": server.url, **sent}
    assert server.requests[0].json == {
        "model": "m",
        "messages": [{"role": "user", "content": "hi"}],
        **sent,
        **STREAMING,
    }


def test_openai_itself_gets_the_cap_that_its_reasoning_models_take(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    sent = open_model("openai/m", ModelOptions(max_tokens=5)).sent
    assert sent == {"base_url": "https://api.openai.com/v1", "max_completion_tokens": 5}


def test_each_attempt_has_its_own_seed(ask):
    with OpenAIServer("ok") as server:
        ask("openai/m", server.url, call=Call("task", attempt=2), seed=7)
    assert server.requests[0].json["seed"] == 9


@pytest.mark.parametrize(
    ("response", "text", "finish_reason"),
    [
        (completion(None), "", "stop"),
        (completion(None, "length"), "", "length"),
        (completion("half", "length"), "half", "length"),
        (completion("", "content_filter"), "", "refusal"),
        (completion([{"type": "thinking", "thinking": []}, {"type": "text", "text": "a"}]), "a", "stop"),
        (Response({"choices": [{"message": {"content": None, "refusal": "No."}}], "usage": USAGE}), "No.", "refusal"),
        (Response({"choices": [{"message": {"content": "bare"}}], "usage": None}), "bare", "stop"),
    ],
)
def test_every_shape_of_completion_is_read(ask, response, text, finish_reason):
    with OpenAIServer(response) as server:
        reply = ask("openai/m", server.url)
    assert (reply.text, reply.finish_reason) == (text, finish_reason)


def test_a_file_that_is_not_utf8_can_be_shown(ask):
    with OpenAIServer("ok") as server:
        ask("openai/m", server.url, [{"role": "user", "content": "caf\udce9"}])
    assert server.requests[0].json["messages"][0]["content"] == "caf\ufffd"


def test_a_prompt_that_ollama_cut_behind_this_protocol_stops_the_run(ask):
    with OpenAIServer(completion("ok", system_fingerprint="fp_ollama")) as server:
        assert ask("openai/m", server.url, [{"role": "user", "content": "x" * 400}]).text == "ok"
        with pytest.raises(SetupError, match="ollama/NAME"):
            ask("openai/m", server.url, [{"role": "user", "content": "x" * 4000}])
