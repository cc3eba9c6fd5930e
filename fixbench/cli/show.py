from typing import Annotated

import typer


def command(
    location: Annotated[str, typer.Argument(metavar="SET|RUN", help="A task set, or a run's folder.")],
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="An id, or a part that only one id has.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Add the prompts, and shorten no list or log.")] = False,
) -> None:
    """List the tasks of a set or a run, or show one in full."""
    from fixbench.report.show import show

    show(location, task, full=full)
