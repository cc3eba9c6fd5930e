import math
import shlex
from typing import Annotated, Literal

import typer

from fixbench.cli import options
from fixbench.cli.common import default_output, parse_pairs, say
from fixbench.text import counted


def command(
    task_set: options.Set,
    harness: Annotated[Literal["swebench", "harbor"], typer.Option("--format", help="The harness that will run it.")],
    output: options.Output = None,
    image_repository: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Name the images NAME:TASK. Harbor then uses them, and builds none."),
    ] = None,
    hints: Annotated[
        Literal["signatures", "none"], typer.Option(help="Whether statements give the signatures that tests need.")
    ] = "signatures",
    repo_path: options.RepoPaths = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
) -> None:
    """Write a set for SWE-bench's harness or for Harbor, with the files that build its images."""
    from fixbench.progress import on_stderr
    from fixbench.publish.export.writing import DATASET, ExportOptions, export
    from fixbench.tasks.sets import open_set

    opened = open_set(task_set)
    output = output or default_output("exports", task_set, harness)
    seconds = math.ceil(min(10**6, timeout))
    chosen = ExportOptions(harness, image_repository, hints, seconds, parse_pairs(repo_path, "--repo-path"))
    refused = export(opened, output, chosen, on_stderr())
    for name, reason in refused.items():
        say(f"warning: {name} is left out: {reason}.")
    print(f"Exported {len(opened.tasks) - len(refused):,} of {counted(len(opened.tasks), 'task')}.")
    build = ["bash", f"{output}/build.sh"]
    steps = {
        "swebench": [build, ["swebench", "eval", f"{output}/{DATASET}", "--gold"]],
        "harbor": [*([build] if image_repository else []), ["harbor", "run", "-p", f"{output}/tasks", "-a", "oracle"]],
    }
    say(f"\nWrote {output}. Next: {' && '.join(map(shlex.join, steps[harness]))}")
