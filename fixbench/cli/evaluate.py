from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fixbench.cli import options
from fixbench.cli.common import default_output, end_run, parse_params, parse_price, run_context_of, say
from fixbench.loop.arms import ARMS, choose_arm
from fixbench.text import counted, printable

if TYPE_CHECKING:
    from fixbench.loop.estimate import Estimate
    from fixbench.models import Price

    ArmName = str
else:
    ArmName = Literal[*ARMS]


def command(
    context: typer.Context,
    task_set: options.Set,
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="openai/NAME, anthropic/NAME, ollama/NAME, 'command/PROGRAM ARGS', replay/FILE, gold or noop.",
        ),
    ] = None,
    arm: Annotated[ArmName | None, typer.Option(help="How the model works. [default: edit-loop]")] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME[@VERSION]", help="claude-code, codex, aider or mini-swe-agent.")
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
    """Let a model try the tasks, and grade it on the hidden tests."""
    from fixbench.loop.estimate import estimate
    from fixbench.loop.evaluation import Evaluation, evaluate
    from fixbench.loop.run.filling import choose_stated
    from fixbench.models import ModelOptions, ModelSpec
    from fixbench.report.prereg import read_predictions
    from fixbench.tasks.selection import find_task
    from fixbench.tasks.sets import open_set

    model_options = ModelOptions(base_url, temperature, max_tokens, seed, parse_params(param), model_timeout)
    spec = ModelSpec(model or "", model_options, parse_price(price) if price else None)
    fixer, writer = None if model is None else spec, None if writer_model is None else spec.for_another(writer_model)
    predicted = read_predictions(prereg) if prereg else None
    chosen = choose_arm(
        arm, form, repairs, hints, agent=agent, agent_command=agent_command, agent_setup=agent_setup,
        max_steps=max_steps, agent_timeout=agent_timeout,
    )  # fmt: skip
    asked = Evaluation(chosen, fixer, writer, attempts, model_jobs, max_cost, from_run, predicted)
    opened = open_set(task_set)
    ids = {each.instance_id for each in opened.tasks}
    run_context = run_context_of(context, sandbox, jobs, timeout, repo_path, cluster)
    named = [find_task(name, ids, opened.location) for name in task or ()]
    tasks = choose_stated(opened, named, limit, run_context.progress)
    if dry_run:
        return _print_estimate(estimate(opened, tasks, asked, run_context), spec.price, is_agent=chosen.is_agent)
    words = [chosen.name, form, agent_command and chosen.recorded["agent_hash"][:6], model and model.replace("/", "-")]
    output = output or default_output("runs", task_set, *filter(None, words))
    end_run(output, evaluate(opened, tasks, asked, output, run_context))


def _print_estimate(found: "Estimate", price: "Price | None", *, is_agent: bool) -> None:
    print(printable(found.prompt))
    if is_agent:
        print(f"That is the first of {counted(found.attempts, 'attempt')}.")
        return say("An agent's cost cannot be told beforehand. Try --limit 3 with --price and --max-cost.")
    print(
        f"That is the first of {counted(found.attempts, 'attempt')}. The longest prompt is about {found.longest:,} tokens."
    )
    for label, tokens in (("With no repairs", found.least), ("With every repair", found.most))[
        : 1 + (found.least != found.most)
    ]:
        cost = f", ${price.of(tokens):,.2f}" if price else ""
        print(f"{label}: about {tokens.input:,} tokens in and {tokens.output:,} out{cost}")
    say("Estimated at 3.5 characters a token, with replies the size of the real fix. Reasoning comes on top.")
