from pathlib import Path
from typing import Annotated

import typer

from fixbench.cli import options
from fixbench.cli.common import exit_on_faults, run_context_of, say, say_next
from fixbench.text import counted, printable


def command(
    context: typer.Context,
    task_set: options.Set,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Keep the sound tasks here.")
    ] = None,
    repo_path: options.RepoPaths = None,
    sandbox: options.Sandbox = "auto",
    jobs: options.Jobs = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    cluster: options.Cluster = None,
) -> None:
    """Test the tasks: gold passes, no change fails, and gold survives each edit form with no alarm."""
    from fixbench.errors import InputError
    from fixbench.loop.checking import check
    from fixbench.loop.run.filling import choose
    from fixbench.tasks.saving import save_tasks
    from fixbench.tasks.sets import open_set

    opened = open_set(task_set)
    if output and opened.folder and output.resolve() == opened.folder.resolve():
        raise InputError("-o names the set itself, and a set only grows.", "Choose another folder for the sound tasks.")
    checked = check(opened, choose(opened), run_context_of(context, sandbox, jobs, timeout, repo_path, cluster))
    for warning in sorted({warning for one in checked for warning in one.warnings}):
        say(f"warning: {warning}")
    for one in checked:
        for problem in one.problems:
            print(printable(f"{one.task.instance_id}: {problem}"))
    sound, errors = [one for one in checked if one.sound], [one.error for one in checked if one.error]
    print(
        f"{len(sound):,} of {counted(len(checked), 'task')} sound{f'; {len(errors):,} not checked' if errors else ''}"
    )
    if edits := [one for one in sound if one.reply_chars]:
        declared, whole = (sum(one.reply_chars[form] for one in edits) for form in ("declaration", "whole-file"))
        plain = sum(not one.needs_whole_file for one in edits)
        print(
            f"As declarations, {plain:,} of {len(edits):,} fixes need no whole file; they take {declared / whole:.0%} of the text"
        )
    if output and sound:
        save_tasks(output, [one.task for one in sound], [opened])
        say_next(output, "evaluate", output, "--model", "openai/NAME")
    try:
        exit_on_faults(errors)
    finally:
        if any(one.problems for one in checked):
            raise typer.Exit(1)
