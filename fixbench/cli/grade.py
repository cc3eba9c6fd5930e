from pathlib import Path
from typing import Annotated

import typer

from fixbench.cli import options
from fixbench.cli.common import default_output, end_run, run_context_of


def command(
    context: typer.Context,
    task_set: options.Set,
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="Patches in SWE-bench's format, or with --task one diff.")
    ],
    task: Annotated[str | None, typer.Option(metavar="ID", help="Grade this task alone.")] = None,
    output: options.Output = None,
    repo_path: options.RepoPaths = None,
    sandbox: options.Sandbox = "auto",
    jobs: options.Jobs = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    cluster: options.Cluster = None,
) -> None:
    """Grade patches from any agent on the hidden tests."""
    from fixbench.loop.predictions import grade_predictions
    from fixbench.tasks.files import read_text
    from fixbench.tasks.records import digest
    from fixbench.tasks.sets import open_set

    # Each version of a diff is a run of its own.
    version = [digest([task, read_text(predictions, keep_line_ends=True)])[:8]] if task else []
    output = output or default_output("runs", task_set, "grade", predictions.stem, *version)
    run_context = run_context_of(context, sandbox, jobs, timeout, repo_path, cluster)
    end_run(output, grade_predictions(open_set(task_set), predictions, output, run_context, task))
