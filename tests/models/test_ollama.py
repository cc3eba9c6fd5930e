import json

import pytest

from fixbench.errors import SetupError
from fixbench.models import Call, ModelOptions, open_model
from fixbench.models.ollama import address
from fixbench.tasks.results import Reply, Tokens
from tests.support.openai_server import ScriptedServer
from tests.support.server import Response

TOO_LONG = Response({"error": "the prompt is longer than the context length currently available to the model"}, 400)
HALF = {"message": {"content": "half"}, "done": False}


def lines(*parts):
    return Response("".join(json.dumps(part, ensure_ascii=False) + "\n" for part in parts))


def chat(text, done_reason="stop", read=50, written=9):
    end = {"done": True, "done_reason": done_reason, "prompt_eval_count": read, "eval_count": written}
    return lines({"message": {"content": "", "thinking": "hm"}}, *({"message": {"content": c}} for c in text), end)


def prompt(size):
    return [{"role": "user", "content": "x" * size}]


class OllamaServer(ScriptedServer):
    path = "/api/chat"
    saying = staticmethod(chat)

    def answer(self, request):
        if request.path != "/api/show":
            return super().answer(request)
        if request.json["model"] != "m":
            return Response({"error": f"model '{request.json['model']}' not found"}, 404)
        return Response({"model_info": {"general.architecture": "llama", "llama.context_length": 40_000}})

    @property
    def windows(self):
        return [request.json["options"]["num_ctx"] for request in self.requests]


def test_the_request_forbids_cuts_and_puts_each_parameter_in_its_place(ask):
    with OllamaServer("a\u2028b") as server:
        reply = ask("ollama/m", server.address, max_tokens=100, seed=1, params={"think": True, "top_k": 3})
    assert reply == Reply(text="a\u2028b", tokens=Tokens(input=50, output=9))
    sent = server.requests[0].json
    assert (sent["truncate"], sent["shift"], sent["think"]) == (False, False, True)
    assert sent["options"] == {"num_predict": 100, "seed": 1, "top_k": 3, "num_ctx": 8192}


def test_the_context_grows_with_the_prompts_and_never_narrows():
    with OllamaServer("ok") as server:
        model = open_model("ollama/m", ModelOptions(server.address, max_tokens=1000))
        for size in (100, 60_000, 100):
            assert model.reply(prompt(size), Call("task")).text == "ok"
    assert server.windows == [8192, 24576, 24576]


@pytest.mark.parametrize("cramped", [TOO_LONG, chat("half", "length", written=10), chat("blind", read=8192)])
def test_a_context_that_was_sized_too_small_is_not_held_against_the_model(ask, cramped):
    with OllamaServer(cramped, "whole") as server:
        assert ask("ollama/m", server.address, max_tokens=100).text == "whole"
    assert server.windows == [8192, 16384]


@pytest.mark.parametrize("answer", [TOO_LONG, chat("blind", read=40_000), chat("blind", read=20_000)])
def test_a_prompt_beyond_the_models_own_context_is_an_overflow(ask, answer):
    with OllamaServer(answer) as server:
        reply = ask("ollama/m", server.address, prompt(300_000))
    assert (reply.text, reply.finish_reason, server.windows) == ("", "context_overflow", [40_000])


def test_a_context_that_the_user_fixed_stays(ask):
    with OllamaServer(TOO_LONG) as server:
        assert ask("ollama/m", server.address, params={"num_ctx": 2048}).finish_reason == "context_overflow"
    assert server.windows == [2048]


def test_a_reply_at_the_cap_is_cut(ask):
    with OllamaServer(chat("half", "length", written=100)) as server:
        assert ask("ollama/m", server.address, max_tokens=100).finish_reason == "length"
    assert server.calls == 1


@pytest.mark.parametrize("fault", [lines(HALF, {"error": "the runner died"}), lines(HALF), Response({}, 503), lines()])
def test_a_broken_stream_is_never_taken_for_a_reply(ask, fault):
    with OllamaServer(fault, "whole") as server:
        assert ask("ollama/m", server.address).text == "whole"


REPEATED = {"error": "prediction aborted, token repeat limit reached"}


@pytest.mark.parametrize(
    "abort", [Response(REPEATED, 500), lines(HALF, REPEATED), lines({"message": {"content": "Well"}}, *[HALF] * 31)]
)
def test_a_reply_that_is_broken_off_for_repeating_itself_is_the_models_one_answer(ask, abort):
    with OllamaServer(abort, "a second chance") as server:
        reply = ask("ollama/m", server.address)
    assert (reply.text, reply.finish_reason, server.calls) == ("", "length", 1)
    assert "repeat limit" in reply.remark


def test_a_model_that_was_not_pulled_stops_the_run(ask):
    with OllamaServer("ok") as server, pytest.raises(SetupError, match="'other' not found"):
        ask("ollama/other", server.address)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("box", "http://box:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box/v1/", "https://box"),
    ],
)
def test_a_host_is_read_as_ollama_reads_it(host, url):
    assert address(host) == url
