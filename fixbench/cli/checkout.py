from pathlib import Path
from typing import Annotated

import typer

from fixbench.cli import options
from fixbench.cli.common import parse_pairs, say
from fixbench.errors import InputError


def command(
    task_set: options.Set,
    task: Annotated[str, typer.Argument(metavar="TASK", help="The task's id.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    repo_path: options.RepoPaths = None,
) -> None:
    """Write a task's starting tree as a repository of one commit, for an agent to work in."""
    from fixbench.loop.run.filling import RunContext, choose
    from fixbench.tasks.checkout import check_out
    from fixbench.tasks.selection import find_task
    from fixbench.tasks.sets import open_set

    opened = open_set(task_set)
    (chosen,) = choose(opened, [find_task(task, {each.instance_id for each in opened.tasks}, opened.location)])
    if chosen.is_review:
        raise InputError(f"{task} is a review task, with no tree to work in.", "`fixbench show` prints its diff.")
    sources = RunContext(repo_paths=parse_pairs(repo_path, "--repo-path")).sources(opened, [chosen])
    check_out(sources.mirror(chosen.repo).starting_tree(chosen), chosen.environment.files, folder)
    say(f"Wrote {folder}. When it is fixed, `git add -A && git diff --cached --binary` gives the patch.")
    say(f'`fixbench grade` takes a row for each: {{"instance_id": "{chosen.instance_id}", "model_patch": "..."}}')
