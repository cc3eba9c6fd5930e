import pytest

from fixbench.models import Call, ModelOptions, open_model
from fixbench.models.cap import within_context
from fixbench.models.fault import Fault
from tests.support.vllm import CONTEXT, WORDINGS, complaint, vllm_server


def caps_sent(wording, prompt, cap, own_cap=None):
    """Those that go out, and whether the last was taken."""
    sent = []

    def send(fields):
        sent.append(fields.get("max_tokens"))
        if words := complaint(wording, prompt, fields.get("max_tokens", own_cap)):
            raise Fault(words, 400)

    try:
        within_context({"max_tokens": cap}, send)
    except Fault as fault:
        return sent, fault.answer
    return sent, "taken"


@pytest.mark.parametrize("wording", WORDINGS)
def test_the_reply_gets_all_that_the_prompt_leaves(wording):
    lowered = None if wording in ("at least", "you passed") else CONTEXT - 5000
    assert caps_sent(wording, 5000, 4000) == ([4000, lowered], "taken")


@pytest.mark.parametrize("wording", WORDINGS)
def test_a_prompt_that_does_not_fit_by_itself_is_an_overflow(wording):
    sent, outcome = caps_sent(wording, CONTEXT + 5, 4000)
    assert outcome == "context_overflow" and len(sent) <= 2


def test_a_cap_above_the_whole_context_is_lowered_too():
    assert caps_sent("at least", 10, 32000) == ([32000, None], "taken")


def test_a_server_with_a_cap_of_its_own_is_given_a_lower_one():
    assert caps_sent("at least", 7000, 4000, own_cap=4000) == ([4000, None, 2000, 1000], "taken")


def test_the_cap_is_lowered_for_that_call_alone():
    with vllm_server("request has") as server:
        model = open_model("openai/m", ModelOptions(server.url, max_tokens=4000))
        replies = [model.reply([{"role": "user", "content": "x" * size}], Call("a")) for size in (5000, 10, 9000)]
    assert [reply.finish_reason for reply in replies] == ["stop", "stop", "context_overflow"]
    assert [request.json["max_tokens"] for request in server.requests] == [4000, 3192, 4000, 4000]
    assert model.sent["max_tokens"] == 4000
