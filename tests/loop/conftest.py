import json
from types import SimpleNamespace

import pytest

from fixbench.tasks.runs import attempt_folder, load_run
from fixbench.tasks.sets import open_set
from tests.support import fixbench


@pytest.fixture
def play(go_set, tmp_path):
    """Evaluate scripted replies on the demo's `Split` task, and return the attempt."""
    task = open_set(go_set).tasks[1]

    def run(replies, *flags, name="run", code=0):
        script = tmp_path / f"{name}.jsonl"
        script.write_text(json.dumps({"instance_id": task.instance_id, "replies": replies}))
        folder = tmp_path / name
        done = fixbench(
            "evaluate", go_set, "--task", task.instance_id, "--model", f"replay/{script}", "-o", folder, *flags
        )
        assert done.returncode == code, done.stderr
        if code == 2:
            return done.stderr
        kept = attempt_folder(folder, task.instance_id, 0)
        prompts = [path.read_text() for path in sorted(kept.glob("*.prompt.txt"))]
        return SimpleNamespace(folder=folder, kept=kept, prompts=prompts, result=load_run(folder).results[0])

    return run
