import json
from dataclasses import replace

import pytest

import fixbench
from fixbench import edits
from fixbench.errors import InputError
from fixbench.grading.pool import PoolOptions
from fixbench.loop import prompts
from fixbench.loop.arms import ARMS, make_arm
from fixbench.loop.evaluation import Evaluation, evaluate
from fixbench.loop.run.filling import RunContext
from fixbench.loop.run.writer import RunWriter
from fixbench.models import ModelOptions, ModelSpec, Price
from fixbench.tasks.results import Result, RunInfo
from fixbench.tasks.runs import attempt_folder, load_run
from fixbench.tasks.sets import open_set
from tests.support.openai_server import OpenAIServer, completion
from tests.support.sets import make_task

TINY_ARM = """
from fixbench.loop.run.attempt import Arm, Submission

def solve(context):
    return Submission(context.ask("round-0", [{"role": "user", "content": context.task.problem_statement}]).text)

ARM = Arm(solve, templates=(), forms=())
"""


def test_an_arm_is_one_file_and_one_row(go_set, tmp_path, monkeypatch):
    (tmp_path / "tiny_arm.py").write_text(TINY_ARM)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(ARMS, "tiny", "tiny_arm")
    task = open_set(go_set).tasks[0]
    replies = [{"text": patch, "tokens": {"input": 10**6}} for patch in (task.patch, "")]
    rows = (json.dumps({"instance_id": task.instance_id, "replies": [reply]}) + "\n" for reply in replies)
    (tmp_path / "script").write_text("".join(rows))
    run = fixbench.evaluate(
        go_set,
        arm="tiny",
        model=f"replay/{tmp_path}/script",
        limit=1,
        attempts=2,
        price=(3, 0),
        output=tmp_path / "run",
    )
    assert run.info.arm == "tiny"
    graded = [(result.status, result.cause, result.patch, result.cost_usd) for result in run.results]
    assert graded == [("resolved", None, task.patch, 3), ("unresolved", "no_edit", "", 3)]
    assert (attempt_folder(tmp_path / "run", task.instance_id, 0) / "round-0.reply.txt").read_text() == task.patch


def test_the_writer_and_the_fixer_each_have_their_own_address_key_and_price(go_set, sandbox, tmp_path, monkeypatch):
    def spec(name, server, price):
        monkeypatch.setenv(f"{name}_KEY", f"made-up-{name}")
        return ModelSpec("openai/m", ModelOptions(server.url, key_variable=f"{name}_KEY"), Price(price, 0))

    task_set, answer = open_set(go_set), completion("No idea.", usage={"prompt_tokens": 10**6})
    with OpenAIServer(answer) as fixer, OpenAIServer(answer) as writer:
        asked = Evaluation(make_arm("test-loop", repairs=0), spec("FIXER", fixer, 1), spec("WRITER", writer, 20))
        assert not evaluate(task_set, task_set.tasks[:1], asked, tmp_path, RunContext(PoolOptions(sandbox)))
    assert [call.headers["authorization"] for call in fixer.requests] == ["Bearer made-up-FIXER"]
    assert [call.headers["authorization"] for call in writer.requests] == ["Bearer made-up-WRITER"]
    assert load_run(tmp_path).results[0].cost_usd == 21


@pytest.mark.parametrize(
    ("name", "form", "decides", "stored"),
    [
        ("whole-file", None, False, "0edc742dacdc2198e352"),
        ("edit", None, False, "1c6542cca18095fe1acf"),
        ("edit", None, True, "c13dbbf86c981fb9966c"),
        ("edit-loop", "diff", False, "4a23961080ee6728a288"),
        ("test-loop", "search-replace", True, "8f61f4c0da192f194ce3"),
        ("review", None, False, "d7d7f58d9d74907546c9"),
    ],
)
def test_the_prompt_hash_of_go_and_python_runs_is_the_released_one(name, form, decides, stored, monkeypatch):
    templates = prompts._templates() | {"another_arm.md": "Words."}
    monkeypatch.setattr(prompts, "_templates", lambda: templates)
    arm = make_arm(name, form)
    arm = replace(arm, settings=replace(arm.settings, decides=decides))
    assert {arm.prompt_hash(languages) for languages in (["go"], ["python"], ["python", "go", "go"])} == {stored}


def test_a_run_hashes_another_language_once_it_has_a_task_in_it(tmp_path, monkeypatch):
    words = {"go": "a", "python": "b", "rust": "c", "java": "d"}
    monkeypatch.setattr(edits, "instructions", lambda form, language: words[language])
    go, rust = make_task(1), make_task(2).model_copy(update={"language": "rust"})
    info = RunInfo(set="set", set_hash="", arm="edit", model="noop", sandbox="host")

    def resumed(*chosen):
        writer = RunWriter(tmp_path, info, [go, rust], chosen, make_arm("edit").prompt_hash)
        writer.add(Result(instance_id=go.instance_id, task_hash=go.hash, status="resolved"))
        return writer.info.prompt_hash

    of_go = resumed(go)
    words["rust"] = "reworded before the run has a Rust task"
    assert resumed(go) == of_go
    of_both = resumed(go, rust)
    words["java"] = "reworded"
    assert resumed(go) == of_both != of_go
    words["rust"] = "reworded after"
    with pytest.raises(InputError, match="prompt_hash"):
        resumed(go)
