"""A run's records without their long texts, so that memory does not grow with the patches and logs."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fixbench.errors import InputError
from fixbench.tasks.files import read_records
from fixbench.tasks.results import (
    AgentLimit,
    Cause,
    Decision,
    FeedbackKind,
    Result,
    Review,
    Round,
    RunInfo,
    Status,
    TaskSummary,
    WrittenTest,
)
from fixbench.tasks.runs import INFO, RESULTS, TASKS, attempt_folder, read_info, read_results, runs_in
from fixbench.text import counted

_HUNK = re.compile(r"^@@ .*\n((?:[-+ \\].*\n?|\r?\n)*)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class TaskFacts:
    instance_id: str
    task_hash: str
    repo: str
    language: str
    created_at: str
    expected: str
    derived_as: str
    rule_id: str
    failure_kind: str
    source_chars: int
    new_symbols: bool
    validity: str
    fix_lines: int
    net_lines: int
    """Those that its patch adds, less those that it removes."""
    title: str


@dataclass(frozen=True, slots=True)
class Step:
    """What a report counts of a round."""

    status: Status
    heard: FeedbackKind | None
    refused: Cause | None
    cut: bool
    reply_chars: int
    leniencies: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class AgentFacts:
    steps: int
    seconds: float
    limit: AgentLimit | None
    found_place: bool


@dataclass(frozen=True, slots=True)
class Attempt:
    """What a report counts of a result."""

    instance_id: str
    attempt: int
    status: Status
    cause: Cause | None
    seconds: float
    working_seconds: float | None
    cost_usd: float | None
    tokens: tuple[int, ...]
    """Input, cached, output and reasoning, over the rounds, the written test and the reproductions."""
    steps: tuple[Step, ...]
    written_test: WrittenTest | None
    stopped: bool
    failed_tests: int
    decision: Decision | None
    tells_apart: bool
    review: Review | None
    agent: AgentFacts | None

    @property
    def resolved(self) -> bool:
        return self.status == "resolved"

    @property
    def outcome(self) -> str:
        return outcome(self)


@dataclass(frozen=True)
class RunFacts:
    """The tasks a run was asked to do, and the result that stands for each attempt that has one."""

    path: Path
    info: RunInfo
    tasks: dict[str, TaskFacts]
    attempts: list[Attempt]
    warnings: list[str]

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def planned(self) -> int:
        return len(self.tasks) * self.info.attempts

    @cached_property
    def passes(self) -> Counter[str]:
        return Counter(attempt.instance_id for attempt in self.attempts if attempt.resolved)

    @cached_property
    def graded(self) -> Counter[str]:
        return Counter(attempt.instance_id for attempt in self.attempts if attempt.status != "error")

    def asked_for(self, result: Result) -> bool:
        task = self.tasks.get(result.instance_id)
        return task is not None and task.task_hash == result.task_hash and 0 <= result.attempt < self.info.attempts

    def results(self) -> Iterator[Result]:
        """The full rows again, in the order written. Of several for one attempt, the last stands."""
        return filter(self.asked_for, read_results(self.path))

    def summaries(self) -> Iterator[TaskSummary]:
        return read_records(TaskSummary, self.path / TASKS)


def outcome(graded: Attempt | Result | Round) -> str:
    """`resolved`, `error`, or the cause of the loss."""
    return graded.cause if graded.status == "unresolved" and graded.cause else graded.status


def read_runs(paths: Sequence[Path]) -> list[RunFacts]:
    """Each run once, however often it is named."""
    distinct: dict[Path, Path] = {}
    for path in (run for named in paths for run in runs_in(Path(named))):
        distinct.setdefault(path.resolve(), path)
    return [read_run(path) for path in distinct.values()]


def read_run(path: Path) -> RunFacts:
    if not path.exists():
        raise InputError(f"{path} does not exist.", "Name a folder that `evaluate` or `grade` wrote.")
    info = read_info(path)
    if info.attempts < 1:
        raise InputError(f"{path / INFO}: attempts is {info.attempts}.", "Restore the file from a copy.")
    tasks = {task.instance_id: _task_facts(task) for task in read_records(TaskSummary, path / TASKS)}
    asked_for = RunFacts(path, info, tasks, [], []).asked_for
    latest, strays = {}, set()
    for result in read_results(path):
        if asked_for(result):
            latest[result.instance_id, result.attempt] = _attempt(result)
        else:
            strays.add((result.instance_id, result.attempt))
    warnings = []
    if strays := strays - latest.keys():
        warnings.append(
            f"Left out: {counted(len(strays), 'result')} in {RESULTS} for another task, version of a task or "
            f"attempt than the run lists, such as {min(strays)[0]}."
        )
    return RunFacts(path, info, tasks, list(latest.values()), warnings)


def saved_text(run: Path, result: Result, number: int, kind: str, step: str = "round") -> str:
    """A step's `prompt.txt`, `reply.txt` or `test.log`, or nothing if it was not kept."""
    return saved_file(run, result, f"{step}-{number}.{kind}")


def saved_file(run: Path, result: Result, name: str) -> str:
    path = attempt_folder(run, result.instance_id, result.attempt) / name
    # A link in someone else's run must not pull a file of this machine into a page that is then shared.
    if not path.is_file() or not path.resolve().is_relative_to(run.resolve()):
        return ""
    return path.read_bytes().decode(errors="replace")


def changed_lines(patch: str) -> int:
    """Lines added and removed."""
    return sum(_added_and_removed(patch))


def _added_and_removed(patch: str) -> tuple[int, int]:
    bodies = "\n" + "\n".join(_HUNK.findall(patch))
    return bodies.count("\n+"), bodies.count("\n-")


def first_line(statement: str) -> str:
    return statement.strip().partition("\n")[0].strip()[:160]


def _task_facts(task: TaskSummary) -> TaskFacts:
    added, removed = _added_and_removed(task.patch)
    return TaskFacts(
        instance_id=sys.intern(task.instance_id),
        task_hash=task.task_hash,
        repo=sys.intern(task.repo),
        language=sys.intern(task.language),
        created_at=task.created_at,
        expected=task.expected,
        derived_as=sys.intern(task.derived_as),
        rule_id=sys.intern(task.rule_id),
        failure_kind=sys.intern(task.failure_kind),
        source_chars=task.source_chars,
        new_symbols=bool(task.new_symbols),
        validity="derived" if task.derived_as else task.validity,
        fix_lines=added + removed,
        net_lines=added - removed,
        title=first_line(task.problem_statement),
    )


def _attempt(result: Result) -> Attempt:
    agent = result.agent
    calls = [each.tokens for each in (*result.rounds, result.written_test, result.evidence, agent) if each]
    return Attempt(
        instance_id=sys.intern(result.instance_id),
        attempt=result.attempt,
        status=result.status,
        cause=result.cause,
        seconds=result.seconds,
        working_seconds=result.working_seconds,
        cost_usd=result.cost_usd,
        tokens=tuple(sum(getattr(call, kind) for call in calls) for kind in ("input", "cached", "output", "reasoning")),
        steps=tuple(map(_step, result.rounds)),
        written_test=result.written_test,
        stopped=result.stopped_at_round is not None,
        failed_tests=len(result.failed_tests),
        decision=result.decision,
        tells_apart=bool(result.evidence and result.evidence.tells_apart),
        review=result.review,
        agent=AgentFacts(agent.steps, agent.seconds, agent.limit, agent.found_place) if agent else None,
    )


def _step(played: Round) -> Step:
    cut = played.finish_reason == "length" or played.refused == "truncated"
    leniencies = tuple(map(sys.intern, dict.fromkeys(played.leniencies)))
    return Step(played.status, played.feedback_kind, played.refused, cut, played.reply_chars, leniencies)
