from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fixbench.cli import options
from fixbench.cli.common import default_output, end_run, is_typed, run_context_of, say
from fixbench.cli.models import named_models, writer_for
from fixbench.loop.arms import ARMS
from fixbench.text import counted, printable

if TYPE_CHECKING:
    from fixbench.loop.estimate import Estimate
    from fixbench.loop.evaluation import Evaluation

    ArmName = str
else:
    ArmName = StrEnum("ArmName", {name: name for name in ARMS})


def command(
    context: typer.Context,
    task_set: options.Set,
    model: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="openai/NAME, responses/NAME, anthropic/NAME, ollama/NAME, 'command/PROGRAM ARGS', replay/FILE, gold,"
            " noop, or a name from fixbench.toml. Repeatable.",
        ),
    ] = None,
    arm: Annotated[
        list[ArmName] | None, typer.Option(help="How the model works. Repeatable. [default: edit-loop]")
    ] = None,
    agent: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[@VERSION]", help="claude-code, codex, aider or mini-swe-agent. Repeatable."),
    ] = None,
    agent_command: Annotated[
        str | None, typer.Option(metavar="CMD", help="Any other agent, as a shell command.")
    ] = None,
    agent_setup: Annotated[str | None, typer.Option(metavar="CMD", help="Installs it, with the network.")] = None,
    max_steps: Annotated[int | None, typer.Option(min=1, help="An agent's model calls. [default: 100]")] = None,
    agent_timeout: Annotated[
        float | None, typer.Option(min=1, metavar="S", help="Seconds for an agent's attempt. [default: 1800]")
    ] = None,
    output: options.Output = None,
    form: Annotated[
        Literal["declaration", "whole-file", "search-replace", "diff"] | None,
        typer.Option(help="How edits are written. [default: declaration; for a recipe, search-replace]"),
    ] = None,
    repairs: Annotated[int, typer.Option(min=0, help="Replies after the first, in a loop.")] = 2,
    attempts: Annotated[int, typer.Option(min=1, help="Attempts at each task.")] = 1,
    hints: options.Hints = "signatures",
    task: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this task. Repeatable.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first so many tasks.")] = None,
    from_run: Annotated[Path | None, typer.Option("--from", metavar="RUN", help="Reuse this run's round 0.")] = None,
    writer_model: Annotated[str | None, typer.Option(metavar="MODEL", help="Who writes test-loop's test.")] = None,
    base_url: options.BaseUrl = None,
    temperature: options.Temperature = None,
    max_tokens: options.MaxTokens = None,
    seed: options.Seed = None,
    param: options.Params = None,
    model_jobs: options.ModelJobs = 8,
    model_timeout: options.ModelTimeout = 600,
    price: options.Price = None,
    max_cost: options.MaxCost = None,
    prereg: Annotated[Path | None, typer.Option(metavar="FILE", help="Predictions to store beforehand.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show a prompt and an estimate; call nothing.")] = False,
    repo_path: options.RepoPaths = None,
    sandbox: options.Sandbox = "auto",
    jobs: options.Jobs = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    cluster: options.Cluster = None,
) -> None:
    """Let models or agents try the tasks, grade them on the hidden tests, and say which is best."""
    from fixbench.loop.contenders import Ways, choose_arms, pair_up, require_distinct, with_folders
    from fixbench.loop.estimate import estimate
    from fixbench.loop.evaluation import compare
    from fixbench.loop.run.filling import choose_stated
    from fixbench.report.prereg import read_predictions
    from fixbench.tasks.selection import find_task
    from fixbench.tasks.sets import open_set

    require_distinct(model or ())
    if typed := {flag for flag in ("arm", "agent", "agent_command") if is_typed(context, flag)}:
        # A default from the settings file must not become one more contender.
        arm, agent = arm if "arm" in typed else None, agent if "agent" in typed else None
        agent_command = agent_command if "agent_command" in typed else None
    named_arms = [str(name) for name in arm or ()]
    arms = choose_arms(
        Ways(named_arms, agent or (), agent_command, agent_setup, form, repairs, hints, max_steps, agent_timeout)
    )
    predicted = read_predictions(prereg) if prereg else None
    models = named_models(context, model or ())
    writer = None if writer_model is None else writer_for(context, writer_model, models)
    has_taker = any(each.takes_writer for each in arms)
    contenders = [
        replace(
            each, attempts=attempts, model_jobs=model_jobs, max_cost=max_cost, round_zero_from=from_run,
            prereg=predicted, writer=None if has_taker and not each.arm.takes_writer else writer,
        ).priced()
        for each in pair_up(arms, models)
    ]  # fmt: skip
    opened = open_set(task_set)
    ids = {each.instance_id for each in opened.tasks}
    run_context = run_context_of(context, sandbox, jobs, timeout, repo_path, cluster)
    named = [find_task(name, ids, opened.location) for name in task or ()]
    tasks = choose_stated(opened, named, limit, run_context.progress)
    output = output or default_output("runs", task_set, *_words(contenders, form))
    folders = with_folders(contenders, output)
    if dry_run:
        return _print_estimates([(each, estimate(opened, tasks, each, run_context)) for each in contenders])
    for folder, each in folders.items():
        if each.fixer and (len(folders) > 1 or (each.fixer.price and not price)):
            say(f"{folder.name}: {_price_words(each)}")
    end_run(output, compare(opened, tasks, folders, run_context), list(folders) if len(folders) > 1 else ())


def _words(contenders: list["Evaluation"], form: str | None) -> list[str]:
    """For the output's usual name."""
    first, *others = contenders
    command = first.arm.recorded["agent_hash"][:6] if "agent_command" in first.arm.recorded else ""
    words = ["compared", form] if others else [first.arm.name, form, command, first.model_name.replace("/", "-")]
    return [word for word in words if word]


def _price_words(asked: "Evaluation") -> str:
    if not (price := asked.fixer and asked.fixer.price):
        return "no price"
    cached = "" if price.cached is None else f", ${price.cached:g} cached"
    return f"${price.input:g} in{cached} and ${price.output:g} out, for a million tokens"


def _print_estimates(estimates: list[tuple["Evaluation", "Estimate"]]) -> None:
    first = estimates[0][1]
    print(printable(first.prompt))
    longest = f" The longest prompt is about {first.longest:,} tokens." * (not estimates[0][0].arm.is_agent)
    print(f"That is the first of {counted(sum(found.attempts for _, found in estimates), 'attempt')}.{longest}")
    for asked, found in estimates:
        whose, price = (
            f"{asked.model_name} · {asked.arm.name}. " * (len(estimates) > 1),
            asked.fixer and asked.fixer.price,
        )
        ends = [("With no repairs", found.least), ("With every repair", found.most)][: 1 + (found.least != found.most)]
        for label, calls in () if asked.arm.is_agent else ends:
            sent, received = sum(call.input for call in calls), sum(call.output for call in calls)
            cost = f", ${sum(map(price.of, calls)):,.2f}" if price else ""
            print(printable(f"{whose}{label}: about {sent:,} tokens in and {received:,} out{cost}"))
    if any(asked.arm.is_agent for asked, _ in estimates):
        say("An agent's cost cannot be told beforehand. Try --limit 3 with --max-cost.")
    if not all(asked.arm.is_agent for asked, _ in estimates):
        say("Estimated at 3.5 characters a token, with replies the size of the real fix. Reasoning comes on top.")
