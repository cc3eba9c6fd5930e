import json
import subprocess
import sys
import threading

import pytest

from fixbench.errors import InputError
from fixbench.loop.contenders import Ways, choose_arms, pair_up, with_folders
from fixbench.models import ModelSpec, Price
from fixbench.models.budget import Budget
from fixbench.tasks.results import Reply, Tokens
from fixbench.tasks.runs import load_run
from fixbench.tasks.sets import open_set
from tests.support import fixbench
from tests.support.openai_server import OpenAIServer, completion, failure

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1300}
USAGE["prompt_tokens_details"] = {"cached_tokens": 400}
KEYS = {"DEAR_KEY": "made-up-dear", "CHEAP_KEY": "made-up-cheap"}


def settings(folder, dear, cheap):
    (folder / "fixbench.toml").write_text(f"""
        [evaluate]
        model = ["dear", "cheap"]
        arm = "edit"
        temperature = 1

        [models.dear]
        model = "openai/large"
        base_url = "{dear.url}"
        key_variable = "DEAR_KEY"
        price = [100, 1000, 10]
        temperature = 0

        [models.cheap]
        model = "openai/small"
        base-url = "{cheap.url}"
        key-variable = "CHEAP_KEY"
        price = "10,100"
        param = {{ top_k = 5 }}
        """)


def standings(folder):
    return json.loads(fixbench("report", folder, "--json").stdout)["standings"]


def test_a_killed_comparison_resumes_and_each_model_has_its_own_server_key_and_cost(go_set, tmp_path):
    asked_again, killed = threading.Event(), threading.Event()

    def hang_once(_):
        asked_again.set()
        killed.wait(120)
        return answer

    answer = completion("No idea.", usage=USAGE)
    with OpenAIServer(answer, hang_once, answer) as dear, OpenAIServer(answer) as cheap:
        settings(tmp_path, dear, cheap)
        command = ["evaluate", go_set, "--model-jobs", "1", "-o", "all"]
        with pytest.MonkeyPatch.context() as patch:
            for name, key in KEYS.items():
                patch.setenv(name, key)
            with subprocess.Popen([sys.executable, "-m", "fixbench", *command], cwd=tmp_path) as first:
                assert asked_again.wait(300)
                first.kill()
            killed.set()
            done = fixbench(*command, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    tasks = len(open_set(go_set).tasks)
    assert (dear.calls, cheap.calls) == (tasks + 1, tasks)
    for server, key, temperature, top_k in ((dear, "made-up-dear", 0, None), (cheap, "made-up-cheap", 1, 5)):
        sent = {(r.headers["authorization"], r.json["temperature"], r.json.get("top_k")) for r in server.requests}
        assert sent == {(f"Bearer {key}", temperature, top_k)}
    costs = {row["name"]: row["cost_usd"] for row in standings(tmp_path / "all")}
    by_hand = {"dear": 600 * 100 + 400 * 10 + 300 * 1000, "cheap": 1000 * 10 + 300 * 100}
    assert costs == pytest.approx({name: tasks * each / 1e6 for name, each in by_hand.items()})
    assert "are level on" in done.stdout


def test_one_budget_stops_all_contenders_at_about_the_same_task(go_set, tmp_path):
    answer = completion("No idea.", usage=USAGE)
    with OpenAIServer(answer) as dear, OpenAIServer(answer) as cheap:
        settings(tmp_path, dear, cheap)
        command = ["evaluate", go_set, "--model-jobs", "1", "-j", "1", "-o", "all", "--max-cost", "0.4"]
        for _ in range(2):
            done = fixbench(*command, cwd=tmp_path, env=KEYS)
            assert (done.returncode, "The budget is spent" in done.stderr) == (3, True), done.stderr
            assert dear.calls <= 2 and abs(dear.calls - cheap.calls) <= 1
    assert "that every run has finished" in done.stdout


def test_repeated_models_each_get_a_run_and_a_later_one_joins_them(go_set, tmp_path):
    done = fixbench("evaluate", go_set, "--model", "gold", "--model", "noop", "--limit", 1, "-o", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "gold is 100.0 points ahead of noop on 1 task" in done.stdout
    assert (
        fixbench("evaluate", go_set, "--model", "noop", "--arm", "edit", "--limit", 1, "-o", tmp_path).returncode == 0
    )
    scores = {run.name: [row.status for row in load_run(run).results] for run in tmp_path.glob("[!.]*")}
    assert scores == {"gold-edit-loop": ["resolved"], "noop-edit-loop": ["unresolved"], "noop-edit": ["unresolved"]}
    refused = fixbench("evaluate", go_set, "--model", "gold", "--model", "noop", "-o", tmp_path / "noop-edit")
    assert (refused.returncode, "holds one run" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("flags", "file", "words"),
    [
        ("--model gold --limit 1 --limit=2", "", "--limit is given 2 times"),
        ("--model gold -o a --output b", "", "--output is given 2 times"),
        ("--model gold --model gold", "", "gold is named twice"),
        ("--model gold --arm edit --arm edit", "", "gold-edit is named twice"),
        ("--model gold --param a=1 --param a=2", "", "gives a twice"),
        ("--model openai/a --model anthropic/b --base-url http://127.0.0.1:1", "", "both anthropic and openai"),
        ("--model ollama/a --model gold --max-cost 1", "", "none is known for ollama/a"),
        ("--model fats", '[models.fast]\nmodel = "openai/a"', "The settings file names fast"),
        ("--model a", '[models.a]\nmodel = "openai/a"\napi_key = "made-up-secret"', "does not belong in a file"),
        ("--model a", '[models.a]\nmodel = "openai/a"\nkey_variable = "made-up-secret"', "line 3"),
        ("--model a", '[models.a]\nmodel = "openai/a"\nkey_variable = "made_up_secret"', "is not set"),
        ("--model a", '[models.a]\nmodel = "openai/a"\nprice = [0,2, 0,6]', "decimals with a point"),
        ("--model a", '[models.a]\nmodel = "openai/a"\n[models.b]\nmodel = 3', "line 4"),
        ("--model a-3.1", '[models.a-3.1]\nmodel = "openai/a"', "needs quotes"),
        ("--model gold", '[models.gold]\nmodel = "openai/a"', "is not gold or noop"),
    ],
)
def test_what_cannot_be_meant_is_refused_before_anything_is_written(go_set, tmp_path, flags, file, words):
    (tmp_path / "fixbench.toml").write_text(file)
    done = fixbench("evaluate", go_set, *flags.split(), cwd=tmp_path)
    assert (done.returncode, words in done.stderr, "_secret" in done.stderr.replace("-", "_")) == (2, True, False), (
        done.stderr
    )
    assert [path.name for path in tmp_path.iterdir()] == ["fixbench.toml"]


def test_the_address_and_price_flags_go_to_the_model_that_needs_them_and_no_key_strays(go_set, tmp_path):
    with OpenAIServer("No idea.") as flagged, OpenAIServer(completion("No idea.", usage={"other": 1})) as named:
        tables = f'[models.named]\nmodel = "openai/b"\nbase_url = "{named.url}"\nprice = [1, 1]\n'
        (tmp_path / "fixbench.toml").write_text(tables + '[models.hosted]\nmodel = "openai/gpt-4o"\n')
        command = ["evaluate", go_set, "--arm=edit", "--limit=1", "--model=openai/a", "--base-url", flagged.url]
        planned = fixbench(
            *command, "--model=hosted", "--price=0,0", "--dry-run", "--attempts=50", cwd=tmp_path
        ).stdout.splitlines()
        assert [line.endswith("$0.00") for line in planned[-2:]] == [True, False]
        done = fixbench(*command, "--model=named", "--output=all", cwd=tmp_path, env={"OPENAI_API_KEY": "made-up"})
    assert done.returncode == 0, done.stderr
    assert ["made-up" in server.requests[0].headers["authorization"] for server in (flagged, named)] == [True, False]
    assert load_run(tmp_path / "all/named-edit").results[0].cost_usd is None


def test_an_attempt_that_ends_in_an_error_keeps_what_it_cost(go_set, tmp_path):
    with OpenAIServer("No idea.", failure(429, "Request blocked: too many requests")) as server:
        flags = ["--model=openai/a", "--base-url", server.url, "--price=10000,0", "--limit=1", "-o", tmp_path]
        assert fixbench("evaluate", go_set, *flags).returncode == 3
    assert [(row.status, row.cost_usd) for row in load_run(tmp_path).results] == [("error", 1)]


def arms(arms=(), agents=(), form=None, max_steps=None):
    return choose_arms(Ways(arms, agents, None, None, form, 2, "signatures", max_steps, None))


def test_a_flag_serves_the_arms_that_take_it_and_is_refused_if_none_does():
    whole, edit, agent = arms(["whole-file", "edit", "agent"], form="diff", max_steps=7)
    assert (whole.settings.form, edit.settings.form, agent.settings.max_steps) == ("whole-file", "diff", 7)
    with pytest.raises(InputError, match="no agent"):
        arms(["edit", "edit-loop"], max_steps=7)
    with pytest.raises(InputError, match="no form"):
        arms(["agent"], ["codex"], form="diff")


def test_an_agent_gets_the_models_that_it_can_talk_to():
    def pairs(*models):
        paired = pair_up(arms(agents=["claude-code", "codex"]), {name: ModelSpec(name) for name in models})
        return [(each.arm.name.partition("@")[0], each.model_name) for each in paired]

    assert pairs("anthropic/a", "openai/b") == [("claude-code", "anthropic/a"), ("codex", "openai/b")]
    assert ("codex", "anthropic/a") in pairs("anthropic/a")


def test_names_that_differ_only_in_odd_characters_get_their_own_folders(tmp_path):
    names = ["openai/a-b", "openai/a/b", "openai/a:b", "replay/../..", "command/" + "x" * 500, "openai/模型"]
    folders = with_folders(pair_up(arms(), {name: ModelSpec(name) for name in names}), tmp_path)
    assert len(folders) == len(names)
    assert all(folder.parent == tmp_path and len(folder.name) < 100 for folder in folders)


def test_a_cheap_models_cost_says_nothing_of_a_dear_ones():
    budget, reply = Budget(8, limit=10), Reply(text="a", tokens=Tokens(input=10**6))
    budget.pay(lambda: reply, Price(0.01, 0))
    second_began = threading.Event()
    second = threading.Thread(target=budget.pay, args=(lambda: second_began.set() or reply, Price(6, 0)))

    def first():
        second.start()
        assert not second_began.wait(0.2)
        return reply

    budget.pay(first, Price(6, 0))
    second.join()
    assert second_began.is_set()
