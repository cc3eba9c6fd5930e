from pathlib import Path
from typing import Annotated, Literal

import typer

from fixbench.cli import options
from fixbench.cli.common import default_output, exit_on_faults, run_context_of, say_next
from fixbench.errors import InputError
from fixbench.text import counted, printable


def command(
    context: typer.Context,
    task_set: Annotated[str, typer.Argument(metavar="SET", help="A mined set or, for review, a folder of rules.")],
    kind: Annotated[Literal["already-fixed", "as-intended", "review"], typer.Option("--as", help="What to make.")],
    output: options.Output = None,
    repo_path: options.RepoPaths = None,
    sandbox: options.Sandbox = "auto",
    jobs: options.Jobs = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    cluster: options.Cluster = None,
) -> None:
    """Make tasks whose right answer is no change, or a review, from verified bugs."""
    from fixbench.miner.derived.deriving import derive
    from fixbench.miner.derived.rules import is_rules_folder
    from fixbench.tasks.sets import TASKS, open_set

    if output and output.resolve() == Path(task_set).resolve():
        raise InputError(f"{output} is both read and written.", "Choose another -o. `fixbench select` mixes sets.")
    if is_rules_folder(Path(task_set)) and not Path(task_set, TASKS).exists():
        return _from_rules(Path(task_set), kind, output)
    opened, run_context = open_set(task_set), run_context_of(context, sandbox, jobs, timeout, repo_path, cluster)
    output = output or default_output("sets", task_set, kind)
    derived = derive(opened, kind, output, run_context.sources(opened, []), run_context.pool, run_context.progress)
    reasons = "".join(
        f"{len(parents):>6,} {reason}, such as {parents[0][0]}: {parents[0][1]}\n"
        for reason, parents in derived.passed_over.items()
    )
    if not (derived.tasks or derived.earlier or derived.faults):
        raise InputError(f"No task of {task_set} gives one:\n{reasons.rstrip()}", "Mine more history, and try again.")
    earlier = f"; {derived.earlier:,} were there already" * bool(derived.earlier)
    print(f"Derived {counted(len(derived.tasks), f'{kind} task')} from {counted(len(opened.tasks), 'task')}{earlier}.")
    print(printable(reasons), end="")
    if derived.tasks or derived.earlier:
        say_next(output, "check", output)
    exit_on_faults(derived.faults)


def _from_rules(folder: Path, kind: str, output: Path | None) -> None:
    from fixbench.miner.derived.rules import read_rules_folder
    from fixbench.tasks.saving import save_tasks
    from fixbench.tasks.sets import TASKS, TaskSet, open_set, set_hash

    if kind != "review":
        raise InputError(f"{folder} is a folder of rules, which gives only review tasks.", "Use --as review.")
    tasks = read_rules_folder(folder)
    # Named after its cases, so that an edited rule begins a new set.
    output = output or default_output("sets", folder, set_hash(tasks)[:6])
    held = {task.instance_id: task.hash for task in open_set(output).tasks} if (output / TASKS).exists() else {}
    if any(held.get(task.instance_id, task.hash) != task.hash for task in tasks):
        raise InputError(f"{output} was made from other versions of these rules or cases.", "Choose another -o.")
    added = save_tasks(output, tasks, [TaskSet(str(folder), [])])
    blocked = sum(task.expected == "block" for task in tasks)
    print(f"Read {counted(len(tasks), 'case')}, {blocked:,} to block; {added:,} new in {output}.")
    say_next(output, "evaluate", output, "--arm", "review", "--model", "openai/NAME")
