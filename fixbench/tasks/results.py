"""The records of a run."""

from collections.abc import Iterable
from typing import Any, Literal

from fixbench.tasks.records import FORMAT_VERSION, DerivedAs, Expected, Name, Record
from fixbench.tasks.validity import Validity
from fixbench.version import __version__

Status = Literal["resolved", "unresolved", "error"]
Cause = Literal[
    "no_edit",
    "malformed",
    "truncated",
    "context_overflow",
    "refused",
    "patch_failed",
    "compile_error",
    "hidden_failed",
    "regression",
    "timeout",
    "resource_limit",
    "tampered",
    "false_modification",
    "unearned_abstention",
    "wrong_abstention",
    "needs_human",
    "no_decision",
    "missed",
    "not_located",
    "false_block",
    "too_many_findings",
    "wrong_rule",
    "no_evidence",
]
ReproductionOutcome = Literal["passed", "failed", "does_not_build", "no_test"]
Decision = Literal["patch", "already_resolved", "no_change_required", "needs_human", "approve", "block"]
ABSTENTIONS: tuple[Decision, ...] = ("already_resolved", "no_change_required")
Severity = Literal["low", "medium", "high", "critical"]
Nearness = Literal["located", "near", "noise"]
FinishReason = Literal["stop", "length", "context_overflow", "refusal"]
AgentLimit = Literal["steps", "time", "context", "memory", "processes", "disk", "output"]
FeedbackKind = Literal["applier", "compiler", "tests", "written_test"]


class Tokens(Record):
    """What one model call used. `input` includes `cached` and `cache_write`, and `output` includes `reasoning`."""

    input: int = 0
    cached: int = 0
    output: int = 0
    reasoning: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour, which costs more."""

    @property
    def cache_shares(self) -> tuple[int, int]:
        """The input that was read from the cache, and written to it. Whatever a server said, they fit in `input`."""
        cached = min(self.cached, self.input)
        return cached, min(self.cache_write, self.input - cached)


def total(used: Iterable[Tokens]) -> Tokens:
    rows = list(used)
    return Tokens(**{name: sum(getattr(row, name) for row in rows) for name in Tokens.model_fields})


class ToolCall(Record):
    id: str
    command: str
    """Empty if the call is not one of the shell."""


class Reply(Record):
    """A model's answer to one call."""

    text: str
    finish_reason: FinishReason = "stop"
    tokens: Tokens = Tokens()
    tool_calls: list[ToolCall] = []
    turn: dict[str, Any] = {}
    """With tool calls, the reply in the provider's own form, which it wants back with their results."""
    remark: str = ""
    """What the server said, if it refused the prompt or broke the reply off."""
    seconds: float | None = None
    """How long the call took. The run measures it."""


class Verdict(Record):
    """The grade of one patch."""

    status: Status
    cause: Cause | None = None
    failed_tests: list[str] = []
    dropped_paths: list[str] = []
    log: str = ""

    @property
    def resolved(self) -> bool:
        return self.status == "resolved"


class Round(Record):
    """One reply, the feedback on it, and the grade it was given once the loop had ended."""

    status: Status
    cause: Cause | None = None
    feedback: str = ""
    """Empty when nothing failed, or the arm has no loop. The last round's was never sent."""
    feedback_kind: FeedbackKind | None = None
    finish_reason: FinishReason = "stop"
    tokens: Tokens = Tokens()
    reply_chars: int = 0
    leniencies: list[str] = []
    refused: Cause | None = None
    """Why this round's reply changed nothing, when it did not."""


class WrittenTest(Record):
    """What became of the test that a model wrote for `test-loop`."""

    valid: bool
    """It builds, and is red on the starting tree."""
    reason: str = ""
    """Why it is not valid."""
    false_alarm: bool = False
    """It is red on the real fix too."""
    muted: bool = False
    """It needs a test file of the base that does not build under the real fix, so it says nothing of such a fix."""
    caught_wrong_fix: bool = False
    accused_right_fix: bool = False
    broke_right_fix: bool = False
    disputed: bool = False
    tokens: Tokens = Tokens()


class Evidence(Record):
    """The reproduction that a model sent before it decided: the last that ran, or else the last."""

    path: str
    source: str
    outcome: ReproductionOutcome
    tells_apart: bool = False
    """The real fix changes what it does, in the direction that the report describes."""
    tokens: Tokens = Tokens()
    """Of all the replies that sent one."""

    @property
    def ran(self) -> bool:
        return self.outcome in ("passed", "failed")


class Mark(Record):
    """How one finding of a review was scored."""

    file: str
    line: int
    severity: Severity
    nearness: Nearness
    quoted: bool
    """Its evidence is in the diff."""


class Review(Record):
    """A review reply, scored. One that breaks the schema has a `problem`, and nothing else."""

    problem: str = ""
    rule_id: str = ""
    findings: list[Mark] = []
    right_decision: bool = False
    right_rule: bool = False
    real_evidence: bool = False


class AgentRun(Record):
    """How an agent's work went. Its transcript is in the attempt's folder."""

    steps: int
    """Model calls."""
    seconds: float = 0
    limit: AgentLimit | None = None
    """What stopped it, if it did not end by itself."""
    refused: bool = False
    """Its last call was refused, by the model or a content filter."""
    exit_code: int | None = None
    tokens: Tokens = Tokens()
    changed_files: list[str] = []
    real_fix_files: list[str] = []
    found_place: bool = False
    """It changed a source file that the real fix changes."""
    withheld: list[str] = []
    """The tools and fields that the relay took out of its requests."""


class Result(Record):
    """One row of `results.jsonl`. Of several rows for one attempt, the last stands."""

    instance_id: Name
    attempt: int = 0
    task_hash: str
    status: Status
    cause: Cause | None = None
    error: str | None = None
    patch: str = ""
    failed_tests: list[str] = []
    dropped_paths: list[str] = []
    submitted_round: int | None = None
    seconds: float = 0
    working_seconds: float | None = None
    """What the model's calls or the agent's session took, with no wait for a turn and no grading."""
    cost_usd: float | None = None
    """None when no price was given."""
    rounds: list[Round] = []
    written_test: WrittenTest | None = None
    decision: Decision | None = None
    """None where none was asked for, or none was given."""
    evidence: Evidence | None = None
    review: Review | None = None
    stopped_at_round: int | None = None
    """In a rescored run, the round whose feedback now differs, so that the later replies were left out."""
    agent: AgentRun | None = None


class TaskSummary(Record):
    """One row of a run's `tasks.jsonl`: what a report needs of a task, so that a run reads without its set."""

    instance_id: Name
    task_hash: str
    repo: str
    language: str
    created_at: str
    expected: Expected = "patch"
    derived_as: DerivedAs = ""
    rule_id: str = ""
    failure_kind: str
    source_chars: int
    new_symbols: list[str] = []
    flags: list[str] = []
    validity: Validity = "unaudited"
    problem_statement: str
    patch: str


class RunInfo(Record):
    """`run.json`."""

    format_version: int = FORMAT_VERSION
    tool_version: str = __version__
    set: str
    set_hash: str
    arm: str
    """An arm's name, or `grade` for patches from elsewhere."""
    model: str
    short_name: str = ""
    """The model's name in the settings file, if it has one."""
    attempts: int = 1
    settings: dict[str, Any] = {}
    """The arm's: form, repairs, hints, price and the like."""
    sent: dict[str, Any] = {}
    """Every parameter sent to the model beside the conversation."""
    prompt_hash: str = ""
    sandbox: str
    limits: dict[str, float | None] = {}
    """None for a limit that the sandbox cannot enforce."""
    helpers_missing: list[str] = []
    warnings: list[str] = []
    """Such as a toolchain other than the one a task was verified with."""
    started_at: str = ""
    set_uses: int = 0
    """How many runs, this one included, had evaluated a model on these tasks on this machine."""
    prereg: dict[str, Any] | None = None
    """The predictions made beforehand, and their hash."""
    rescored_from: str | None = None
    round_zero_from: str | None = None
