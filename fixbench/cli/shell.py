import shlex
import sys
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from fixbench.cli import options
from fixbench.cli.common import run_context_of, say
from fixbench.errors import InputError
from fixbench.text import printable

_LISTED = 10


def command(
    context: typer.Context,
    task_set: options.Set,
    task: options.Task,
    script: Annotated[str | None, typer.Option("--command", "-c", metavar="CMD", help="Run this, and leave.")] = None,
    hints: options.Hints = "signatures",
    repo_path: options.RepoPaths = None,
    sandbox: options.Sandbox = "auto",
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
) -> None:
    """Try a task yourself, in the sandbox that an agent gets."""
    from contextlib import ExitStack

    from fixbench.loop.agents import terminal
    from fixbench.loop.agents.session import enter_session
    from fixbench.loop.run.filling import choose_one
    from fixbench.tasks.files import write_file
    from fixbench.tasks.sets import open_set
    from fixbench.workers.local import LocalWorkers

    opened, run_context = open_set(task_set), run_context_of(context, sandbox, 1, timeout, repo_path)
    if (chosen := choose_one(opened, task)).expected != "patch":
        raise InputError(f"The right answer to {chosen.instance_id} is not a patch.", "Choose a mined task.")
    interactive = script is None and sys.stdin.isatty()
    with run_context.grader(run_context.sources(opened, [chosen])) as grader:
        assert isinstance(grader.workers, LocalWorkers)
        with ExitStack() as stack:
            session = enter_session(stack, grader.workers, chosen, hints)
            say(f"\n{session.statement}\n\nTests: {session.test_command}\n" + "Type `exit` to leave.\n" * interactive)
            done = (
                terminal.interact(session) if interactive else terminal.run_shown(session, script or sys.stdin.read())
            )
            patch = session.patch()[0]
            names = (Path("runs/shell", f"{chosen.instance_id}-{number}.diff") for number in count(1))
            saved = next(path for path in names if not path.exists())
            if patch:
                write_file(saved, patch)
        if done.limit or (done.code and not interactive):
            say(f"The command met the {done.limit} limit." if done.limit else f"The command exited with {done.code}.")
        if not patch:
            return say("Nothing was changed, so there is nothing to grade.")
        say(f"Wrote {saved}.")
        if interactive and not typer.confirm("Grade it on the hidden tests?", default=True):
            return say(f"Later: fixbench {shlex.join(['grade', task_set, str(saved), '--task', chosen.instance_id])}")
        verdict = grader.grade(chosen, patch)
    print(f"{verdict.status}{f' ({verdict.cause})' if verdict.cause else ''}")
    for label, paths in (("failed", verdict.failed_tests), ("dropped", verdict.dropped_paths)):
        for name in [*paths[:_LISTED], *[f"and {len(paths) - _LISTED:,} more"] * (len(paths) > _LISTED)]:
            print(printable(f"  {label}: {name}"))
    return None
