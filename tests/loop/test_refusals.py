import pytest

import fixbench
from fixbench.loop import review
from fixbench.tasks.results import Reply
from fixbench.tasks.sets import open_set
from tests.support import fixbench as command
from tests.support.openai_server import OpenAIServer, completion, failure
from tests.support.replies import DOES_NOT_BUILD, RIGHT
from tests.support.sets import make_task

FILTERED = failure(400, "The response was filtered.", "content_filter")


@pytest.fixture
def evaluate(go_set, tmp_path):
    def run(*script, **options):
        with OpenAIServer(*script) as server:
            chosen = {"task": open_set(go_set).tasks[1].instance_id, "model": "openai/m", "base_url": server.url}
            return fixbench.evaluate(go_set, output=tmp_path / "run", **chosen, **options).results, server.calls

    return run


def test_a_refusal_costs_one_attempt_is_not_applied_or_repaired_and_is_reported(evaluate, tmp_path):
    script = [FILTERED, completion(RIGHT, "content_filter"), RIGHT]
    results, calls = evaluate(*script, arm="edit-loop", attempts=3, model_jobs=1, price=(1, 1), max_cost=1)
    assert sorted((result.cause or result.status, bool(result.patch)) for result in results) == [
        ("refused", False),
        ("refused", False),
        ("resolved", True),
    ]
    assert calls == 3 and "refused or filtered" in command("report", tmp_path / "run").stdout


def test_a_refused_test_is_done_without_and_a_refused_repair_ends_the_attempt(evaluate):
    (result,), calls = evaluate(FILTERED, DOES_NOT_BUILD, FILTERED, RIGHT, arm="test-loop")
    assert (result.cause, result.written_test.reason, calls) == ("refused", "refused", 3)
    assert [(each.cause, each.refused) for each in result.rounds] == [
        ("compile_error", None),
        ("compile_error", "refused"),
    ]


def test_our_agent_runs_nothing_of_a_refused_reply(evaluate):
    (result,), calls = evaluate(completion("```bash\nrm money.go\n```", "content_filter"), arm="agent")
    assert (result.cause, result.patch, result.agent.refused, calls) == ("refused", "", True, 1)


def test_a_refused_review_is_not_scored():
    approval = '{"decision": "approve", "rule_id": "none", "findings": []}'
    assert review.score(make_task(1), Reply(text=approval, finish_reason="refusal")).cause == "refused"
