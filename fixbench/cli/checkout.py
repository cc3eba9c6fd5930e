import shlex
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from fixbench.cli import options
from fixbench.cli.common import parse_pairs, say
from fixbench.errors import InputError


def command(
    task_set: options.Set,
    task: options.Task,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    repo_path: options.RepoPaths = None,
) -> None:
    """Write a task's starting tree as a repository of one commit, and its statement beside it."""
    from fixbench.loop.prompts import agent_statement
    from fixbench.loop.run.filling import RunContext, choose_one
    from fixbench.tasks.checkout import check_out
    from fixbench.tasks.files import write_file
    from fixbench.tasks.sets import open_set

    opened = open_set(task_set)
    chosen = choose_one(opened, task)
    if chosen.is_review:
        raise InputError(f"{task} is a review task, with no tree to work in.", "`fixbench show` prints its diff.")
    sources = RunContext(repo_paths=parse_pairs(repo_path, "--repo-path")).sources(opened, [chosen])
    check_out(sources.mirror(chosen.repo).starting_tree(chosen), chosen.environment.files, folder)
    statement = f"{agent_statement(chosen, 'signatures')}\n".encode(errors="replace")
    names = (Path(f"{folder.resolve()}.statement{f'-{number}' * (number > 1)}.md") for number in count(1))
    beside = next(path for path in names if not path.exists() or (path.is_file() and path.read_bytes() == statement))
    write_file(beside, statement)
    say(f"Wrote {folder}, and its statement in {beside}.")
    say("When it is fixed, `git add -A && git diff --cached --binary > fix.diff` gives the patch. Then:")
    say(f"  fixbench {shlex.join(['grade', task_set, 'fix.diff', '--task', chosen.instance_id])}")
