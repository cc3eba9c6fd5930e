from pathlib import Path
from typing import Annotated

import typer

from fixbench.cli import options
from fixbench.cli.common import default_output, end_run, place_of


def command(
    context: typer.Context,
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run that `evaluate` wrote.")],
    output: options.Output = None,
    task_set: Annotated[str | None, typer.Option("--set", metavar="SET", help="Where its set is now.")] = None,
    repo_path: options.RepoPaths = None,
    sandbox: options.Sandbox = "auto",
    jobs: options.Jobs = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    cluster: options.Cluster = None,
) -> None:
    """Put a run's saved replies through today's parser and applier. No model is called."""
    from fixbench.loop.evaluation import rescore

    output = output or default_output("runs", run, "rescored")
    end_run(output, rescore(run, task_set, output, place_of(context, sandbox, jobs, timeout, repo_path, cluster)))
