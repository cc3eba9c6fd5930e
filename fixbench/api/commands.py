"""`mine` and `evaluate`. Where the command would exit with an error they raise, once all else is done and saved."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from fixbench.api.arguments import StrPath, listed, places, raise_first, require_at_least
from fixbench.api.loading import load_tasks
from fixbench.api.machine import TIMEOUT, pool_options
from fixbench.edits import Form
from fixbench.errors import InputError
from fixbench.languages.base import Scope
from fixbench.loop import evaluation
from fixbench.loop.arm_settings import Hints
from fixbench.loop.arms import choose_arm
from fixbench.loop.run.filling import RunContext, choose_stated
from fixbench.models import Call, Message, Model, ModelOptions, ModelSpec, Price
from fixbench.progress import Progress, on_stderr
from fixbench.tasks.records import Task
from fixbench.tasks.results import Reply
from fixbench.tasks.runs import Run, load_run
from fixbench.tasks.selection import parse_moment
from fixbench.tasks.sets import open_set


def mine(
    repos: StrPath | Iterable[StrPath],
    *,
    output: StrPath,
    name: str | None = None,
    rev: str = "HEAD",
    path: str = "",
    since: str | date | None = None,
    max_per_repo: int | None = None,
    message_regex: str | None = None,
    commit: str | Iterable[str] = (),
    repeats: int = 3,
    scope: Scope = "near",
    keep_going: bool = False,
    sandbox: str | None = None,
    jobs: int | None = None,
    timeout: float = TIMEOUT,
    cluster: str | None = None,
    config: StrPath | None = None,
    progress: bool = False,
) -> list[Task]:
    """`fixbench mine`: make or grow the set at `output`, and return all of its tasks."""
    from fixbench.miner import mining
    from fixbench.miner.history import Filters

    named = [("", repo) for repo in listed(repos)]
    require_at_least(1, max_per_repo=max_per_repo, repeats=repeats)
    if not named:
        raise InputError("No repository was named.", "Give a path or a URL.")
    if name and len(named) > 1:
        raise InputError("`name` fits one repository.", "Mine them one at a time, into the same set.")
    if scope not in ("near", "all"):
        raise InputError(f"There is no scope named {scope!r}.", "Choose near or all.")
    filters = Filters(rev, path, parse_moment("since", str(since)) if since else None, message_regex, listed(commit))
    options = mining.MineOptions(filters, name, max_per_repo, repeats, scope, keep_going)
    pool = pool_options(sandbox, jobs, timeout, config, cluster)
    raise_first(mining.mine(named, Path(output), options, pool, _progress(progress)).faults)
    return load_tasks(output)


def evaluate(
    task_set: StrPath,
    *,
    model: str | Model | None = None,
    output: StrPath,
    arm: str | None = None,
    agent: str | None = None,
    agent_command: str | None = None,
    agent_setup: str | None = None,
    max_steps: int | None = None,
    agent_timeout: float | None = None,
    form: Form | None = None,
    repairs: int = 2,
    attempts: int = 1,
    hints: Hints = "signatures",
    task: str | Iterable[str] | None = None,
    limit: int | None = None,
    from_run: StrPath | None = None,
    writer_model: str | Model | None = None,
    base_url: str | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    seed: int | None = None,
    param: Mapping[str, Any] | None = None,
    model_jobs: int = 8,
    model_timeout: float = 600,
    price: tuple[float, ...] | None = None,
    max_cost: float | None = None,
    prereg: StrPath | None = None,
    repo_path: Mapping[str, StrPath] | None = None,
    sandbox: str | None = None,
    jobs: int | None = None,
    timeout: float = TIMEOUT,
    cluster: str | None = None,
    config: StrPath | None = None,
    progress: bool = False,
) -> Run:
    """`fixbench evaluate`: begin or resume the run at `output`, and return its records."""
    from fixbench.report.prereg import read_predictions

    require_at_least(1, attempts=attempts, limit=limit, max_tokens=max_tokens)
    require_at_least(
        1, model_jobs=model_jobs, model_timeout=model_timeout, max_steps=max_steps, agent_timeout=agent_timeout
    )
    require_at_least(0, repairs=repairs, temperature=temperature, max_cost=max_cost)
    if not isinstance(task_set, str | os.PathLike):
        raise InputError("A run records where its set is, so it takes a path.", "Choose tasks with task=[ID, ...].")
    ids = [] if task is None else listed(task)
    if task is not None and not ids:
        raise InputError("`task` is empty.", "Name a task, or leave it out to run them all.")
    options = ModelOptions(base_url, temperature, max_tokens, seed, dict(param or {}), model_timeout)
    fixer = ModelSpec("" if model is None else _model(model), options, None if price is None else _price(price))
    chosen = choose_arm(
        arm, form, repairs, hints, agent=agent, agent_command=agent_command, agent_setup=agent_setup,
        max_steps=max_steps, agent_timeout=agent_timeout,
    )  # fmt: skip
    asked = evaluation.Evaluation(
        arm=chosen,
        fixer=None if model is None else fixer,
        writer=None if writer_model is None else fixer.for_another(_model(writer_model)),
        attempts=attempts,
        model_jobs=model_jobs,
        max_cost=max_cost,
        round_zero_from=Path(from_run) if from_run else None,
        prereg=read_predictions(Path(prereg)) if prereg else None,
    )
    opened = open_set(os.fspath(task_set))
    run_context = RunContext(
        pool_options(sandbox, jobs, timeout, config, cluster), places(repo_path), _progress(progress)
    )
    tasks = choose_stated(opened, ids, limit, run_context.progress)
    raise_first(evaluation.evaluate(opened, tasks, asked, Path(output), run_context))
    return load_run(Path(output))


@dataclass(frozen=True)
class _Checked:
    """A caller's model. A wrong answer is named here, and not deep in the loop."""

    model: Model

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def sent(self) -> dict[str, Any]:
        return dict(getattr(self.model, "sent", {}))

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        reply = self.model.reply(messages, call)
        if not isinstance(reply, Reply):
            raise InputError(f"{self.name} returned a {type(reply).__name__}.", "Return fixbench.Reply(text=...).")
        return reply


def _model(model: str | Model) -> str | Model:
    if isinstance(model, str):
        return model
    if not (isinstance(getattr(model, "name", None), str) and callable(getattr(model, "reply", None))):
        raise InputError(f"A {type(model).__name__} is not a Model.", "Give it a `name`, and `reply(messages, call)`.")
    return _Checked(model)


def _price(price: tuple[float, ...]) -> Price:
    if not (isinstance(price, tuple | list) and 2 <= len(price) <= 4):
        raise InputError(f"price={price!r} is not understood.", "Give dollars per million tokens, like (3, 15).")
    for part in price:
        require_at_least(0, price=part)
    return Price(*map(float, price))


def _progress(shown: bool) -> Progress:
    return on_stderr() if shown else Progress()
