import json
import random
import time

import pytest

from fixbench.loop.arms.agent import commands_in
from tests.support import fixbench
from tests.support.openai_server import failure
from tests.support.provider import Provider, Use, in_turn

FIX = "sed -i s/%d.%d/%d.%02d/ money.go"


def block(command):
    return f"Let me see.\n\n```bash\n{command}\n```\n"


def test_fenced_commands_run_until_a_reply_has_none(attempt, replay):
    look = "git log --oneline | wc -l; git status --short; seq 100000; $FIXBENCH_TEST_COMMAND"
    ran = attempt(*replay(block(look), block("rm money.go") * 2, block(FIX), "Done."))
    agent = ran.result.agent
    assert (ran.result.status, agent.steps, agent.limit, agent.changed_files) == ("resolved", 4, None, ["money.go"])
    assert "\n1\n1\n2\n3\n" in ran.transcript and "characters left out" in ran.transcript
    assert "100000\nok " in ran.transcript and "several bash blocks" in ran.transcript
    assert "money.go" not in (ran.kept / "step-0.prompt.txt").read_text()
    shown = fixbench("show", ran.folder, ran.result.instance_id).stdout
    assert "4 steps" in shown and "It found the place." in shown and FIX in shown


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_tool_calls_are_used_where_the_provider_has_them(attempt, provider):
    uses = [Use("python", {"code": "1"}), Use("bash", {"command": f"{FIX}; echo $((6 * 7))"})]
    with Provider(in_turn(*uses, block("git checkout ."))) as server:
        ran = attempt("--arm", "agent", *server.flags(provider), "--price", "1000,1000")
    assert (ran.result.status, ran.result.agent.tokens.input) == ("resolved", 300)
    assert ran.result.cost_usd == pytest.approx(0.36)
    answer = json.dumps(server.requests[-1].json["messages"][-1])
    assert "42\\n[exit code 0]" in answer and "_2" in answer
    assert "$0.36 per resolved" in ran.done.stdout


def test_a_server_without_tools_gets_the_same_conversation_in_text(attempt):
    replies = in_turn(block(FIX), "Done.")
    with Provider(
        lambda body: failure(400, "m does not support tools") if "tools" in body else replies(body)
    ) as server:
        assert attempt("--arm", "agent", *server.flags()).result.status == "resolved"
    assert ["tools" in request.json for request in server.requests] == [True, False, False]


@pytest.mark.parametrize(("limit", "flag", "value"), [("steps", "--max-steps", 2), ("time", "--agent-timeout", 3)])
def test_a_stopped_agent_is_graded_on_the_tree_that_it_left(attempt, replay, limit, flag, value):
    wait = "sleep 600" if limit == "time" else "true"
    result = attempt(*replay(block(FIX), block(wait), block("git checkout ."), ""), flag, value).result
    assert (result.status, result.agent.limit, result.agent.steps) == ("resolved", limit, 2)


def test_a_spent_budget_stops_it_and_no_reply_is_paid_for_twice(attempt):
    with Provider(in_turn(Use("bash", {"command": FIX}), "Done.")) as server:
        flags = ["--arm", "agent", *server.flags(), "--price", "1000,1000"]
        stopped = attempt(*flags, "--max-cost", 0.1, code=3)
        assert stopped.result is None and "%02d" in (stopped.kept / "unfinished.diff").read_text()
        result = attempt(*flags, "--max-cost", 1).result
    assert (result.status, len(server.requests), result.cost_usd) == ("resolved", 2, pytest.approx(0.24))


def test_resuming_gives_no_more_time(attempt):
    def slow(_):
        time.sleep(2)
        return Use("bash", {"command": "true"})

    with Provider(slow) as server:
        flags = ["--arm", "agent", *server.flags(), "--price", "1000,1000", "--agent-timeout", 3.9]
        attempt(*flags, "--max-cost", 0.1, code=3)
        agent = attempt(*flags).result.agent
    assert (agent.limit, agent.steps) == ("time", 2)


def test_a_providers_retries_take_none_of_the_agents_time(attempt):
    with Provider(in_turn(failure(429, retry_after="4"), Use("bash", {"command": FIX}), "Done.")) as server:
        result = attempt("--arm", "agent", *server.flags(), "--agent-timeout", 3).result
    assert (result.status, result.agent.limit) == ("resolved", None)


def test_the_report_tells_a_missed_place_from_a_failed_fix(go_set, tmp_path):
    script = tmp_path / "edit.sh"
    script.write_text("grep -q 'exit code' && exit; printf '```bash\\necho // >>basket.go\\n```'")
    done = fixbench("evaluate", go_set, "--arm", "agent", "--model", f"command/sh {script}", "-o", tmp_path / "run")
    assert "1 changed a file of the real fix and 2 never found the place" in " ".join(done.stdout.split())


def test_gold_resolves_every_python_task(python_set, tmp_path):
    done = fixbench("evaluate", python_set, "--arm", "agent", "--model", "gold", "-o", tmp_path / "run")
    assert "Resolved 3 of 3" in done.stdout, done.stderr


@pytest.mark.parametrize("seed", range(20))
def test_a_block_is_read_whole_whatever_its_here_documents_hold(seed):
    chance = random.Random(seed)
    lines = ["```", "```bash", "  ```go", "x <<EOF", "", "EOF x", "1 << n"]
    documents = ("\n".join(chance.choices(lines, k=chance.randrange(6))) for _ in range(chance.randrange(3)))
    command = "echo $((1 << n))\n" + "".join(f"cat >a <<'EOF'\n{text}\nEOF\n" for text in documents)
    assert commands_in(f"So:\n```go\nx\n```\n```bash\n{command}```\nThen we see.") == [command]
    assert commands_in(f"```bash\n{command}") == [None]
