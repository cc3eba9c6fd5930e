import json
import shutil
from pathlib import Path
from typing import Annotated

import typer

from fixbench.cli import options
from fixbench.cli.common import end_run, exit_on_faults, say
from fixbench.cli.mine import print_funnel


def command(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")] = Path(
        "fixbench-demo"
    ),
    sandbox: options.Sandbox = "host",
) -> None:
    """Mine, evaluate and report on bundled samples. Needs no key and no Docker."""
    from fixbench.demo import build_sample
    from fixbench.grading.pool import PoolOptions
    from fixbench.languages.registry import PAIR
    from fixbench.loop.arms import make_arm
    from fixbench.loop.evaluation import Evaluation, evaluate
    from fixbench.loop.run.filling import RunContext
    from fixbench.miner.mining import MineOptions, mine
    from fixbench.models import ModelSpec
    from fixbench.progress import on_stderr
    from fixbench.tasks.files import write_file
    from fixbench.tasks.sets import open_set

    run_context = RunContext(PoolOptions(sandbox, jobs=0), progress=on_stderr())
    # A sample is named for its language's command, and Python is running already.
    languages = [each.name for each in PAIR if each.name == "python" or shutil.which(each.name)]
    replies: dict[str, list[str]] = {}
    for sample in (build_sample(language, output / "repos") for language in languages):
        mined = mine(
            [("", str(sample.path))],
            output / "set",
            MineOptions(name=sample.name),
            run_context.pool,
            run_context.progress,
        )
        exit_on_faults(mined.faults)
        print_funnel(sample.name, mined.funnel[sample.name])
        print(flush=True)
        replies |= sample.replies

    task_set = open_set(output / "set")
    rows = ({"instance_id": task.instance_id, "replies": replies.get(task.fix_commit, [])} for task in task_set.tasks)
    write_file(output / "scripted.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    say(
        "The replies are scripted: for each sample one is right, one is repaired by the loop, and one is wrong unnoticed."
    )
    asked = Evaluation(make_arm("edit-loop"), ModelSpec(f"replay/{output / 'scripted.jsonl'}"))
    end_run(output / "run", evaluate(task_set, task_set.tasks, asked, output / "run", run_context))
