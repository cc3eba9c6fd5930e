"""Runs as a whole: the controls, the provider's faults, the budget, resuming, `grade` and `check`."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fixbench.errors import InputError
from fixbench.loop.predictions import Prediction, read_predictions
from fixbench.loop.run.filling import NO_MODEL
from fixbench.loop.run.journal import Journal
from fixbench.models import ModelOptions, ModelSpec, Price
from fixbench.models.budget import Budget, Halted
from fixbench.tasks.results import Reply, Tokens
from fixbench.tasks.runs import load_run
from fixbench.tasks.sets import open_set, write_set
from tests.support import fixbench
from tests.support.history import History
from tests.support.openai_server import OpenAIServer, completion, failure


def causes(run):
    return [result.cause or result.status for result in load_run(run).results]


def test_noop_resolves_nothing_and_each_attempt_has_its_predictions(go_set, tmp_path):
    assert fixbench("evaluate", go_set, "--model", "noop", "--attempts", 2, "-o", tmp_path).returncode == 0
    assert causes(tmp_path) == ["no_edit"] * 6
    assert len((tmp_path / "predictions-2.jsonl").read_text().splitlines()) == 3


def test_a_refused_key_stops_the_run_and_is_written_nowhere(go_set, tmp_path):
    with OpenAIServer(*[failure(401)] * 3) as server:
        flags = ["--model", "openai/m", "--base-url", server.url, "-o", tmp_path]
        done = fixbench("evaluate", go_set, *flags, env={"OPENAI_API_KEY": "sk-not-a-real-key"})
    assert (done.returncode, "Traceback" in done.stderr, causes(tmp_path)) == (2, False, [])
    assert "not-a-real" not in done.stderr + "".join(p.read_text() for p in tmp_path.rglob("*") if p.is_file())


def test_a_spent_budget_stops_cleanly_and_the_run_resumes_without_paying_twice(go_set, tmp_path):
    usage = {"prompt_tokens": 1_000_000, "completion_tokens": 0, "total_tokens": 1_000_000}
    with OpenAIServer(*[completion("No idea.", usage=usage)] * 6) as server:
        command = [
            "evaluate",
            go_set,
            "--model",
            "openai/m",
            "--base-url",
            server.url,
            "--price",
            "1,1",
            "-o",
            tmp_path,
        ]
        stopped = fixbench(*command, "--repairs", 1, "--max-cost", 2.5)
        assert (stopped.returncode, "budget is spent" in stopped.stderr, server.calls) == (3, True, 3)
        changed = fixbench(*command, "--repairs", 2, "--temperature", 1)
        assert changed.returncode == 2
        assert "repairs (1, now 2)" in changed.stderr and "temperature" in changed.stderr
        assert fixbench(*command, "--repairs", 1, "--max-cost", 10).returncode == 0
        assert server.calls == 6
    assert [result.cost_usd for result in load_run(tmp_path).results] == [2, 2, 2]


def test_calls_overlap_up_to_their_own_limit_and_at_most_one_overshoots_the_budget():
    together = threading.Barrier(4, timeout=30)

    def call():
        together.wait()
        return Reply(text="")

    budget = Budget(at_once=4)
    with ThreadPoolExecutor(8) as pool:
        assert len(list(pool.map(lambda _: budget.pay(call), range(8)))) == 8
        budget = Budget(8, limit=4.5)
        paid = [
            pool.submit(budget.pay, lambda: Reply(text="", tokens=Tokens(input=10**6)), Price(1, 0)) for _ in range(20)
        ]
    assert sum(not isinstance(future.exception(), Halted) for future in paid) == 5


def test_a_reply_is_saved_before_the_next_call_may_start(tmp_path):
    class Watching(Budget):
        def pay(self, call, price=None):
            reply = super().pay(call, price)
            saved.append((tmp_path / "round-0.reply.json").exists())
            return reply

    saved = []
    for _ in range(2):
        Journal(tmp_path, "task", 0, Watching()).ask("round-0", NO_MODEL, [])
    assert saved == [True]


def test_a_budget_that_cannot_be_counted_stops_the_run():
    budget = Budget(1, limit=1)
    budget.pay(lambda: Reply(text="An answer with no token counts."), Price(1, 1))
    with pytest.raises(Halted, match="no token counts"):
        budget.pay(lambda: Reply(text=""))


@pytest.mark.parametrize("name", ["results.jsonl", "predictions.jsonl", "attempts"])
def test_a_folder_with_other_work_in_it_is_not_taken_for_a_run(go_set, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert fixbench("evaluate", go_set, "--model", "noop", "-o", tmp_path).returncode == 2
    assert (tmp_path / name).read_text() == "mine"


def test_a_writer_of_another_provider_is_not_sent_to_the_fixers_server():
    options = ModelOptions(base_url="http://127.0.0.1:1/v1", params={"a": 1})
    fixer = ModelSpec("openai/a", options)
    assert fixer.for_another("anthropic/b").options == ModelOptions()
    assert fixer.for_another("openai/b").options == options


def test_a_dry_run_shows_the_prompt_and_the_hints_can_be_withheld(go_set, tmp_path):
    mined = open_set(go_set)
    write_set(tmp_path, [mined.tasks[0].model_copy(update={"new_symbols": ["func Empty() bool"]})], mined.manifest)
    command = ["evaluate", tmp_path, "--model", "openai/m", "--dry-run", "--price", "3,15", "-o", tmp_path / "run"]
    shown = fixbench(*command).stdout
    for words in ("b[name] -= amount", "func Empty() bool", "With every repair", "$"):
        assert words in shown
    assert "Empty" not in fixbench(*command, "--hints", "none").stdout
    assert not (tmp_path / "run").exists()
    assert "does not name a model" in fixbench(*command, "--model", "m").stderr
    assert fixbench(*command, "--task", mined.tasks[0].fix_commit[:7]).stdout == shown


def test_an_agents_patch_goes_from_checkout_to_grade(go_set, tmp_path):
    task = open_set(go_set).tasks[2]
    assert fixbench("checkout", go_set, task.instance_id, tmp_path / "tree").returncode == 0
    money = tmp_path / "tree/money.go"
    money.write_text(money.read_text().replace('"$%d.%d"', '"$%d.%.2d"'))
    stripped = History(tmp_path / "tree").git("diff")
    (tmp_path / "p.json").write_text(json.dumps({task.instance_id: {"model_patch": stripped}}))
    done = fixbench("grade", go_set, tmp_path / "p.json", "-o", tmp_path / "run")
    assert (done.returncode, "no prediction for 2 tasks" in done.stderr) == (0, True)
    assert sorted(causes(tmp_path / "run")) == ["no_edit", "no_edit", "resolved"]


ROWS = [{"instance_id": "a", "model_patch": "x\r\n"}, {"instance_id": "b", "model_patch": None}]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)),
        json.dumps(ROWS, indent=2),
        json.dumps({row["instance_id"]: row for row in ROWS}),
        json.dumps({row["instance_id"]: row["model_patch"] for row in ROWS}, indent=2),
    ],
)
def test_predictions_read_alike_in_every_shape(tmp_path, text):
    (tmp_path / "p").write_text(text, newline="")
    assert [(row.instance_id, row.patch) for _, row in read_predictions(tmp_path / "p")] == [("a", "x\r\n"), ("b", "")]


@pytest.mark.parametrize("ending", ["", " c\n", " \n", " c\n \n \n", " \n \n \n", "\\ No newline at end of file\n"])
def test_a_stripped_patch_gets_its_end_back(ending):
    lines = 1 + sum(line.startswith(" ") for line in ending.split("\n"))
    patch = f"--- a/f\n+++ b/f\n@@ -1 +1 @@\n-x\n+y\n@@ -9,{lines} +9,{lines} @@ f\n-a\n+b\n{ending}"
    for sent in (patch, patch.strip(), patch.rstrip("\n")):
        assert Prediction(instance_id="a", model_patch=sent).patch == patch


@pytest.mark.parametrize("text", ['{"a": "1", "a": "2"}', '{"a": {"model_patch": "1"}, "a": "2"}'])
def test_an_id_that_is_a_key_twice_gives_two_attempts(tmp_path, text):
    (tmp_path / "p").write_text(text)
    assert [(row.instance_id, row.patch) for _, row in read_predictions(tmp_path / "p")] == [("a", "1\n"), ("a", "2\n")]


@pytest.mark.parametrize("shape", ["ROW", "ROW\nROW", "[ROW]", '{"a": ROW}'])
@pytest.mark.parametrize("key", ["instance_id", "model_patch"])
def test_a_field_with_two_values_is_refused(tmp_path, shape, key):
    (tmp_path / "p").write_text(shape.replace("ROW", f'{{"instance_id": "a", "model_patch": "1", "{key}": "2"}}'))
    with pytest.raises(InputError, match=f"{key} has two values"):
        read_predictions(tmp_path / "p")


def test_a_bare_diff_is_told_from_predictions(tmp_path):
    (tmp_path / "p").write_text("diff --git a/f b/f\n")
    with pytest.raises(InputError, match="is a diff"):
        read_predictions(tmp_path / "p")


def test_a_bad_prediction_is_named_by_its_line(tmp_path):
    (tmp_path / "p").write_text(json.dumps(ROWS[0]) + '\n{"instance_id": "b", "patch": ""}\n')
    with pytest.raises(InputError, match="line 2: model_patch"):
        read_predictions(tmp_path / "p")


def test_check_tells_sound_tasks_from_each_kind_of_unsound_one(go_set, tmp_path):
    mined = open_set(go_set)
    sound, split, other = mined.tasks
    unsound = {
        "passes with no change": split.model_copy(update={"FAIL_TO_PASS": split.PASS_TO_PASS[:1]}),
        "gold fails: regression": other.model_copy(update={"PASS_TO_PASS": ["example.com/shop::TestGone"]}),
        "is damaged": sound.model_copy(update={"instance_id": "damaged", "test_patch": other.patch}),
    }
    write_set(tmp_path / "set", [sound, *unsound.values()], mined.manifest)
    done = fixbench("check", tmp_path / "set", "-o", tmp_path / "kept")
    assert (done.returncode, open_set(tmp_path / "kept").tasks) == (1, [sound])
    for line, (words, task) in zip(done.stdout.splitlines(), unsound.items(), strict=False):
        assert line.startswith(task.instance_id) and words in line


def test_a_set_whose_repository_is_gone_asks_where_it_is(go_set, tmp_path):
    shutil.copy(go_set / "tasks.jsonl", tmp_path)
    command = ["checkout", tmp_path / "tasks.jsonl", open_set(go_set).tasks[0].instance_id, tmp_path / "tree"]
    empty_cache = {"FIXBENCH_CACHE": str(tmp_path / "cache")}
    lost = fixbench(*command, env=empty_cache)
    assert (lost.returncode, "--repo-path demo/shop=PATH" in lost.stderr) == (2, True)
    assert fixbench(*command, "--repo-path", f"demo/shop={go_set.parent / 'shop'}", env=empty_cache).returncode == 0
