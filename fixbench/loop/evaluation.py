"""A model on a set -> a run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fixbench.errors import FixbenchError, InputError
from fixbench.loop import deciding, prompts, review
from fixbench.loop.arms import Arm, fitted, make_arm
from fixbench.loop.attempt import Player, attempt
from fixbench.loop.gold import Gold
from fixbench.loop.grader import CachingGrader
from fixbench.loop.run.budget import Budget, Price
from fixbench.loop.run.filling import RunContext, choose, fill_run
from fixbench.loop.run.journal import ROUND_ZERO, Journal, Rescoring
from fixbench.models import Message, Model, ModelOptions, open_model, split_spec
from fixbench.tasks import runs
from fixbench.tasks.files import read_record, read_records
from fixbench.tasks.records import Task
from fixbench.tasks.results import Reply, TaskSummary, Tokens, total
from fixbench.tasks.sets import TaskSet, open_set
from fixbench.tasks.sources import Sources

_CHARS_PER_TOKEN = 3.5
_FEEDBACK_TOKENS = 800
# Gold's reproduction is a whole file of the repository, and a model's is one test.
_TEST_CHARS = 1500


@dataclass(frozen=True)
class Evaluation:
    arm: Arm
    model: str | Model
    writer: str | Model | None = None
    options: ModelOptions = field(default_factory=ModelOptions)
    attempts: int = 1
    model_jobs: int = 8
    price: Price | None = None
    max_cost: float | None = None
    round_zero_from: Path | None = None
    prereg: dict[str, Any] | None = None


def evaluate(
    task_set: TaskSet, tasks: Sequence[Task], asked: Evaluation, output: Path, run_context: RunContext
) -> list[FixbenchError]:
    """Begin or resume a run. Returns the faults that left attempts unfinished."""
    if asked.max_cost is not None and asked.price is None:
        raise InputError("--max-cost needs a price.", "Add --price IN,OUT, in dollars per million tokens.")
    if asked.writer and not asked.arm.writes_test:
        raise InputError(f"The {asked.arm.name} arm writes no test.", "Use --arm test-loop, or drop --writer-model.")
    asked = replace(asked, arm=fitted(asked.arm, task_set.tasks, tasks))
    sources = run_context.sources(task_set, tasks)
    model = _model(asked.model, asked, sources, tasks)
    writer = model if asked.writer in (None, asked.model) else _model(asked.writer, for_writer(asked), sources, tasks)
    player = Player(asked.arm, model, writer)
    described = _described(asked, player)
    earlier = asked.round_zero_from
    if earlier:
        _require_shareable(earlier, described, tasks)
    budget = Budget(asked.model_jobs, asked.price, asked.max_cost, _spent(output, asked))

    def work(grader: CachingGrader, task: Task, number: int) -> dict[str, Any]:
        shared = earlier and runs.attempt_folder(earlier, task.instance_id, number)
        journal = Journal(
            runs.attempt_folder(output, task.instance_id, number), task.instance_id, number, budget, shared
        )
        return attempt(grader, task, player, journal) | {"cost_usd": journal.cost}

    with run_context.grader(sources, tasks) as grader:
        return fill_run(
            output, described, task_set, tasks, grader, run_context.progress, work,
            beside=asked.model_jobs, on_stop=lambda: budget.halt("Stopped."),
        )  # fmt: skip


@dataclass(frozen=True)
class Estimate:
    prompt: str
    attempts: int
    longest: int
    least: Tokens
    most: Tokens


def estimate(task_set: TaskSet, tasks: Sequence[Task], asked: Evaluation, run_context: RunContext) -> Estimate:
    """What an evaluation would send and receive, if each reply were as long as the real fix."""
    for spec in (asked.model, asked.writer):
        if isinstance(spec, str) and spec != "gold":
            split_spec(spec)
    arm = fitted(asked.arm, task_set.tasks, tasks)
    sources = run_context.sources(task_set, tasks)
    gold = Gold(sources, tasks, arm.form, arm.decides)
    first, longest, least, most = "", 0, [], []
    for task in tasks:
        text = prompts.transcript(_opening(sources, task, arm))
        reply = gold.first(task)[: _TEST_CHARS if task.expected == "no_change" else None]
        sent, received = (int(len(part) / _CHARS_PER_TOKEN) for part in (text, reply))
        first, longest = first or text, max(longest, sent)
        replies = 1 + arm.repairs + deciding.REPRODUCTIONS * arm.decides
        calls = [Tokens(input=sent + n * (received + _FEEDBACK_TOKENS), output=received) for n in range(replies)]
        least += calls[:1] * (1 + arm.writes_test) * asked.attempts
        most += (calls + calls[:1] * 2 * arm.writes_test) * asked.attempts
    return Estimate(first, len(tasks) * asked.attempts, longest, total(least), total(most))


def _opening(sources: Sources, task: Task, arm: Arm) -> list[Message]:
    if arm.reviews:
        return review.opening(task)
    start = sources.mirror(task.repo).starting_tree(task)
    return deciding.opening(task, start, arm) if arm.decides else prompts.opening("fix.md", task, start, arm)


def rescore(earlier: Path, set_location: str | None, output: Path, run_context: RunContext) -> list[FixbenchError]:
    """An earlier run's replies through today's parser, applier and grader. No model is called."""
    info = runs.read_info(earlier)
    if info.arm == "grade":
        raise InputError(f"{earlier} holds patches, not replies.", "Grade its predictions.jsonl again instead.")
    if output.absolute() == earlier.absolute():
        raise InputError("A run cannot be rescored into itself.", "Choose another -o.")
    task_set = open_set(set_location or info.set)
    tasks = choose(task_set, [row.instance_id for row in read_records(TaskSummary, earlier / runs.TASKS)])
    _require_same_tasks(earlier, tasks)
    settings = info.settings
    arm = make_arm(info.arm, settings.get("form"), settings.get("repairs", 0), settings.get("hints", "signatures"))
    arm = replace(arm, decides=bool(settings.get("decides")))
    silent = open_model("noop", ModelOptions())
    budget = Budget(price=Price(*settings["price"]) if settings.get("price") else None)

    def work(grader: CachingGrader, task: Task, number: int) -> dict[str, Any]:
        new, old = (runs.attempt_folder(run, task.instance_id, number) for run in (output, earlier))
        journal = Rescoring(new, task.instance_id, number, budget, old)
        return attempt(grader, task, Player(arm, silent, silent), journal) | {"cost_usd": journal.cost}

    kept = {"arm", "model", "attempts", "settings", "sent", "prompt_hash", "set_uses", "prereg"}
    described = info.model_dump(include=kept) | {"rescored_from": str(earlier.absolute())}
    with run_context.grader(run_context.sources(task_set, tasks), tasks) as grader:
        if (grader.workers.facts.sandbox, grader.workers.facts.limits) != (info.sandbox, info.limits):
            described["warnings"] = [
                "The sandbox or its limits differ from the earlier run's, which can flip a verdict."
            ]
        return fill_run(output, described, task_set, tasks, grader, run_context.progress, work)


def _model(spec: str | Model | None, asked: Evaluation, sources: Sources, tasks: Sequence[Task]) -> Model:
    if spec == "gold":
        return Gold(sources, tasks, asked.arm.form, asked.arm.decides)
    return open_model(spec or "", asked.options) if spec is None or isinstance(spec, str) else spec


def for_writer(asked: Evaluation) -> Evaluation:
    """--base-url and --param are one provider's. Another's key must not be sent to that address."""
    fixer, writer = (spec.partition("/")[0] if isinstance(spec, str) else "" for spec in (asked.model, asked.writer))
    if fixer == writer or fixer in ("", "gold", "noop", "replay"):
        return asked
    return replace(asked, options=replace(asked.options, base_url=None, params={}))


def _described(asked: Evaluation, player: Player) -> dict[str, Any]:
    arm = asked.arm
    settings: dict[str, Any] = {} if arm.reviews else {"form": arm.form, "repairs": arm.repairs, "hints": arm.hints}
    if arm.decides:
        settings["decides"] = True
    if asked.price:
        settings["price"] = [asked.price.input, asked.price.output]
    if arm.writes_test:
        settings |= {"writer_model": player.writer.name, "writer_sent": getattr(player.writer, "sent", {})}
    return {
        "arm": arm.name,
        "model": player.model.name,
        "attempts": asked.attempts,
        "settings": settings,
        "sent": getattr(player.model, "sent", {}),
        "prompt_hash": prompts.prompt_hash(arm),
        "prereg": asked.prereg,
        "round_zero_from": asked.round_zero_from and str(asked.round_zero_from.absolute()),
    }


def _spent(output: Path, asked: Evaluation) -> float:
    """What the run's saved replies cost, those of unfinished attempts too. A shared round 0 cost this run nothing."""
    if asked.price is None or asked.max_cost is None:
        return 0
    saved = output.glob("attempts/*/*/*.reply.json")
    paid = (path for path in saved if not (asked.round_zero_from and path.name.startswith(ROUND_ZERO)))
    return sum(asked.price.of(read_record(Reply, path).tokens) for path in paid)


def _require_shareable(earlier: Path, described: dict[str, Any], tasks: Sequence[Task]) -> None:
    """Round 0 can be shared only where the same model, asked in the same way, answered the same prompt."""
    info = runs.read_info(earlier).model_dump()
    scripted = all(run["model"].startswith("replay/") for run in (info, described))
    was, now = ({**run, **run["settings"]} for run in (info, described))
    for name in ("form", "hints", "decides", "prompt_hash", *(() if scripted else ("model", "sent"))):
        if was.get(name) != now.get(name):
            raise InputError(
                f"{earlier} has another {name} ({was.get(name)}, not {now.get(name)}), so its round 0 does not fit.",
                "Use the same, or drop --from.",
            )
    _require_same_tasks(earlier, tasks)
    first = "decide-0" if now.get("decides") else "round-0"
    for task in tasks:
        for number in range(described["attempts"]):
            if not (runs.attempt_folder(earlier, task.instance_id, number) / f"{first}.reply.json").exists():
                raise InputError(
                    f"{earlier} has no round 0 for attempt {number + 1} at {task.instance_id}.",
                    "Finish that run, or choose the same tasks and --attempts.",
                )


def _require_same_tasks(earlier: Path, tasks: Sequence[Task]) -> None:
    hashes = {row.instance_id: row.task_hash for row in read_records(TaskSummary, earlier / runs.TASKS)}
    if changed := [task for task in tasks if hashes.get(task.instance_id, task.hash) != task.hash]:
        raise InputError(f"{changed[0].instance_id} has changed since {earlier} was made.", "Use the set that it used.")
