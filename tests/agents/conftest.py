import json
from types import SimpleNamespace

import pytest

from fixbench.tasks.runs import attempt_folder, load_run
from fixbench.tasks.sets import open_set
from tests.support import fixbench, need_sandbox
from tests.support.provider import KEY


@pytest.fixture(params=["bubblewrap", "docker"])
def sealed(request):
    need_sandbox(request.param)
    return ["--sandbox", request.param]


@pytest.fixture
def task(go_set):
    """The demo's `Format`."""
    return open_set(go_set).tasks[2]


@pytest.fixture
def attempt(go_set, task, tmp_path):
    def run(*flags, code=0, task_set=go_set, name=task.instance_id, config=""):
        folder = tmp_path / "run"
        (tmp_path / "fixbench.toml").write_text(config)
        keys = {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY}
        done = fixbench("evaluate", task_set, "--task", name, "-o", folder, *flags, env=keys, cwd=tmp_path)
        assert done.returncode == code, done.stderr
        kept, results = attempt_folder(folder, name, 0), load_run(folder).results if folder.exists() else []
        transcript = "".join(path.read_text() for path in kept.glob("transcript.txt"))
        return SimpleNamespace(done=done, folder=folder, kept=kept, transcript=transcript, result=(*results, None)[0])

    return run


@pytest.fixture
def replay(task, tmp_path):
    def flags(*replies):
        (tmp_path / "replies.jsonl").write_text(json.dumps({"instance_id": task.instance_id, "replies": replies}))
        return ["--arm", "agent", "--model", f"replay/{tmp_path}/replies.jsonl"]

    return flags
