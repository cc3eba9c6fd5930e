"""Models on a set -> a run for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fixbench.errors import FixbenchError, InputError
from fixbench.loop.arms import make_arm
from fixbench.loop.gold import Gold
from fixbench.loop.run.attempt import Arm
from fixbench.loop.run.filling import NO_MODEL, RunContext, RunPlan, choose, fill_runs
from fixbench.loop.run.journal import ROUND_ZERO, WRITER, PricedModel, Rescoring
from fixbench.models import ModelOptions, ModelSpec, Price, open_model
from fixbench.models.budget import Budget
from fixbench.models.prices import ListedPrice, listed_price
from fixbench.scrubbing import recordable
from fixbench.tasks import runs
from fixbench.tasks.files import read_record, read_records
from fixbench.tasks.records import Task
from fixbench.tasks.results import Reply, RunInfo, TaskSummary
from fixbench.tasks.sets import TaskSet, open_set
from fixbench.tasks.sources import Sources


@dataclass(frozen=True)
class Evaluation:
    arm: Arm
    fixer: ModelSpec | None
    """None for an agent's command that calls no model."""
    writer: ModelSpec | None = None
    """Who writes tests, if not the fixer."""
    attempts: int = 1
    model_jobs: int = 8
    max_cost: float | None = None
    round_zero_from: Path | None = None
    prereg: dict[str, Any] | None = None
    short_name: str = ""
    """The fixer's name in the settings file."""

    @property
    def model_name(self) -> str:
        model = self.fixer.model if self.fixer else ""
        return self.short_name or (model if isinstance(model, str) else model.name)

    def priced(self) -> "Evaluation":
        """A model that was given no price takes its listed one, if it has one."""
        fixer, writer = (
            spec and replace(spec, price=spec.price or listed_price(spec)) for spec in (self.fixer, self.writer)
        )
        return replace(self, fixer=fixer, writer=writer)


def evaluate(
    task_set: TaskSet, tasks: Sequence[Task], asked: Evaluation, output: Path, run_context: RunContext
) -> list[FixbenchError]:
    """Begin or resume a run. Returns the faults that left attempts unfinished."""
    return compare(task_set, tasks, {output: asked}, run_context)


def compare(
    task_set: TaskSet, tasks: Sequence[Task], contenders: Mapping[Path, Evaluation], run_context: RunContext
) -> list[FixbenchError]:
    """The same for several runs, by their folders. They share the sandboxes, and the first one's limits on calls."""
    contenders = {output: asked.priced() for output, asked in contenders.items()}
    for asked in contenders.values():
        require_fit(asked, run_context)
        _require_usable_options(asked)
    arms = [fitted(asked.arm, task_set.tasks, tasks) for asked in contenders.values()]
    sources, first = run_context.sources(task_set, tasks), next(iter(contenders.values()))
    budget = Budget(first.model_jobs, first.max_cost, sum(_spent(*each) for each in contenders.items()))
    plans = [
        _plan(task_set, tasks, replace(asked, arm=arm), output, sources, budget)
        for (output, asked), arm in zip(contenders.items(), arms, strict=True)
    ]
    with run_context.grader(sources, tasks) as grader:
        infos = [
            plan.info(
                grader, model=plan.fixer.model.name if asked.fixer else "no model", short_name=asked.short_name,
                settings=_settings(plan), sent=_sent(plan.fixer, relayed=bool(plan.arm.providers)), prereg=asked.prereg,
                round_zero_from=plan.earlier and str(plan.earlier.absolute()),
            )
            for plan, asked in zip(plans, contenders.values(), strict=True)
        ]  # fmt: skip
        return fill_runs(list(zip(plans, infos, strict=True)), grader, run_context.progress)


def _plan(
    task_set: TaskSet, tasks: Sequence[Task], asked: Evaluation, output: Path, sources: Sources, budget: Budget
) -> RunPlan:
    arm, earlier = asked.arm, asked.round_zero_from

    def opened(spec: ModelSpec) -> PricedModel:
        model = Gold(sources, tasks, arm.settings, arm.is_agent) if spec.model == "gold" else spec.model
        return PricedModel(open_model(model, spec.options) if isinstance(model, str) else model, spec.price)

    fixer = opened(asked.fixer or ModelSpec("noop"))
    writer = opened(asked.writer) if asked.writer and asked.writer != asked.fixer else fixer
    plan = RunPlan(
        output, task_set, tasks, arm, asked.attempts, fixer, writer, budget, earlier, beside=asked.model_jobs
    )
    if earlier:
        _require_shareable(earlier, plan)
    return plan


def _require_usable_options(asked: Evaluation) -> None:
    for spec in (asked.fixer, asked.writer) if asked.max_cost is not None else ():
        if spec and not spec.price and spec.model not in runs.CONTROLS:
            raise InputError(
                f"--max-cost needs a price, and none is known for {getattr(spec.model, 'name', spec.model)}.",
                "Add --price IN,OUT, in dollars per million tokens, or a price in the model's [models.NAME] table.",
            )
    if asked.writer and not asked.arm.takes_writer:
        raise InputError(f"The {asked.arm.name} arm writes no test.", "Use --arm test-loop, or drop --writer-model.")


def require_fit(asked: Evaluation, run_context: RunContext) -> None:
    """That the arm can work with this model, in these sandboxes."""
    arm, pool = asked.arm, run_context.pool
    if asked.fixer is None and arm.needs_model:
        raise InputError("No model was named.", "Add --model, such as --model openai/NAME.")
    if asked.fixer and not arm.can_use(asked.fixer):
        raise InputError(
            f"{arm.name} calls its model by itself, and needs {' or '.join(f'{name}/NAME' for name in arm.providers)}.",
            "For any other server of that protocol, add --base-url. --arm agent takes every kind of model.",
        )
    if arm.providers and pool.sandbox == "host":
        raise InputError("On the host, an agent could read your keys and the real fix.", "Use Docker or bubblewrap.")
    if arm.is_agent and pool.cluster:
        raise InputError(
            "An agent's session runs on this machine.", "Drop --cluster. DOCKER_HOST may name a remote engine."
        )
    if arm.is_agent and asked.round_zero_from:
        raise InputError("An agent has no round 0 to share.", "Drop --from.")


def rescore(earlier: Path, set_location: str | None, output: Path, run_context: RunContext) -> list[FixbenchError]:
    """An earlier run's replies through today's parser, applier and grader. No model is called."""
    info = runs.read_info(earlier)
    if "predictions" in info.settings or "max_steps" in info.settings:
        raise InputError(f"{earlier} holds patches, not replies.", "Grade its predictions.jsonl again instead.")
    if output.absolute() == earlier.absolute():
        raise InputError("A run cannot be rescored into itself.", "Choose another -o.")
    task_set = open_set(set_location or info.set)
    tasks = choose(task_set, [row.instance_id for row in read_records(TaskSummary, earlier / runs.TASKS)])
    _require_same_tasks(earlier, tasks)
    settings = info.settings
    arm = make_arm(info.arm, settings.get("form"), settings.get("repairs", 0), settings.get("hints", "signatures"))
    arm = replace(arm, settings=replace(arm.settings, decides=bool(settings.get("decides"))))
    nobody = replace(NO_MODEL, price=_stored_price(info))
    plan = RunPlan(output, task_set, tasks, arm, info.attempts, nobody, nobody, earlier=earlier, journal=Rescoring)
    with run_context.grader(run_context.sources(task_set, tasks), tasks) as grader:
        moved = (grader.workers.facts.sandbox, grader.workers.facts.limits) != (info.sandbox, info.limits)
        rescored = plan.info(
            grader,
            rescored_from=str(earlier.absolute()),
            warnings=["The sandbox or its limits differ from the earlier run's, which can flip a verdict."] * moved,
            **info.model_dump(include={"model", "short_name", "settings", "sent", "prompt_hash", "set_uses", "prereg"}),
        )
        return fill_runs([(plan, rescored)], grader, run_context.progress)


def _stored_price(info: RunInfo) -> Price | None:
    if "listed_price" in info.settings:
        return listed_price(ModelSpec(info.model, ModelOptions(info.sent.get("base_url"), params=info.sent)))
    return Price(*info.settings["price"]) if info.settings.get("price") else None


def fitted(arm: Arm, whole_set: Sequence[Task], chosen: Sequence[Task]) -> Arm:
    """The whole set decides the prompt, so that choosing some of its tasks changes nothing for any of them."""
    if unfit := [task for task in chosen if task.is_review != arm.takes_reviews]:
        if len(unfit) < len(chosen):
            remedy = "Keep review tasks in a set of their own, or choose tasks with --task."
        else:
            remedy = "Make some with `fixbench derive SET --as review`." if arm.takes_reviews else "Use --arm review."
        kind = "is not a review task" if arm.takes_reviews else "is a review task"
        raise InputError(f"{unfit[0].instance_id} {kind}, so the {arm.name} arm cannot try it.", remedy)
    decides = not arm.takes_reviews and any(task.expected == "no_change" for task in whole_set)
    if decides and arm.is_agent:
        raise InputError(
            "The set has no_change tasks, and an agent gives no decision.", "Use a mined set, or an edit arm."
        )
    return replace(arm, settings=replace(arm.settings, decides=decides)).for_tasks(chosen)


def _sent(priced: PricedModel, *, relayed: bool = False) -> dict[str, Any]:
    """Another program gets none of our defaults."""
    if relayed and (upstream := getattr(priced.model, "upstream", None)):
        return {"base_url": upstream.endpoint.shown, **recordable(upstream.fields)}
    return getattr(priced.model, "sent", {})


def _settings(plan: RunPlan) -> dict[str, Any]:
    """As `run.json` stores them."""
    chosen, price = plan.arm.settings, plan.fixer.price
    settings: dict[str, Any] = {}
    if plan.arm.forms:
        settings |= {"form": chosen.form, "repairs": chosen.repairs, "hints": chosen.hints}
    if plan.arm.is_agent:
        settings |= {"hints": chosen.hints, "max_steps": chosen.max_steps, "agent_timeout": chosen.agent_timeout}
    settings |= plan.arm.recorded
    if chosen.decides:
        settings["decides"] = True
    if price:
        rates = [price.input, price.output, price.cached, price.cache_write]
        settings["listed_price" if isinstance(price, ListedPrice) else "price"] = rates[: [*rates, None].index(None)]
    if plan.arm.takes_writer:
        settings |= {"writer_model": plan.writer.model.name, "writer_sent": _sent(plan.writer)}
    return settings


def _spent(output: Path, asked: Evaluation) -> float:
    """What the run's saved replies cost, those of unfinished attempts too. A shared round 0 cost this run nothing."""
    spent = 0.0
    for path in () if asked.max_cost is None else output.glob("attempts/*/*/*.reply.json"):
        spec = asked.writer if asked.writer and path.name.startswith(WRITER) else asked.fixer
        if spec and spec.price and not (asked.round_zero_from and path.name.startswith(ROUND_ZERO)):
            spent += spec.price.of(read_record(Reply, path).tokens)
    return spent


def _require_shareable(earlier: Path, plan: RunPlan) -> None:
    """Round 0 can be shared only where the same model, asked in the same way, answered the same prompt."""
    info, model, tasks = runs.read_info(earlier), plan.fixer.model.name, plan.tasks
    prompt_hash = plan.arm.prompt_hash(row.language for row in read_records(TaskSummary, earlier / runs.TASKS))
    was = info.model_dump() | info.settings
    now = _settings(plan) | {"prompt_hash": prompt_hash, "model": model, "sent": _sent(plan.fixer)}
    scripted = info.model.startswith("replay/") and model.startswith("replay/")
    for name in ("form", "hints", "decides", "prompt_hash", *(() if scripted else ("model", "sent"))):
        if was.get(name) != now.get(name):
            raise InputError(
                f"{earlier} has another {name} ({was.get(name)}, not {now.get(name)}), so its round 0 does not fit.",
                "Use the same, or drop --from.",
            )
    _require_same_tasks(earlier, tasks)
    first = "decide-0" if now.get("decides") else "round-0"
    for task in tasks:
        for number in range(plan.attempts):
            if not (runs.attempt_folder(earlier, task.instance_id, number) / f"{first}.reply.json").exists():
                raise InputError(
                    f"{earlier} has no round 0 for attempt {number + 1} at {task.instance_id}.",
                    "Finish that run, or choose the same tasks and --attempts.",
                )


def _require_same_tasks(earlier: Path, tasks: Sequence[Task]) -> None:
    hashes = {row.instance_id: row.task_hash for row in read_records(TaskSummary, earlier / runs.TASKS)}
    if changed := [task for task in tasks if hashes.get(task.instance_id, task.hash) != task.hash]:
        raise InputError(f"{changed[0].instance_id} has changed since {earlier} was made.", "Use the set that it used.")
