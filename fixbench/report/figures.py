"""The shape of `report --json`. Scripts and stored predictions name these fields: add to them, and rename none.

Every field is always present, and null where it does not apply. docs/reports.md defines each.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fixbench.report.stats import Interval
from fixbench.tasks.results import AgentLimit, Cause, FeedbackKind, Nearness, Severity

REPORT_VERSION = 1

Rate = Annotated[float, "from 0 to 1"]
Third = Literal["small", "medium", "large"]


@dataclass(frozen=True)
class Group:
    tasks: int
    attempts: int
    resolved: int
    pass_at_1: Rate
    interval: Interval
    min_chars: int
    max_chars: int


@dataclass(frozen=True)
class Breakdowns:
    size: dict[Third, Group]
    failure_kind: dict[str, Group]
    new_symbols: dict[Literal["without", "with"], Group]
    repo: dict[str, Group]
    language: dict[str, Group]
    year: dict[str, Group]
    quarter: dict[str, Group]


@dataclass(frozen=True)
class Estimate:
    rate: Rate
    interval: Interval


@dataclass(frozen=True)
class FixLines:
    resolved: float | None
    unresolved: float | None


@dataclass(frozen=True)
class Instrument:
    replies: int
    malformed: int
    truncated: int
    lenient: int
    malformed_rate: Rate
    truncated_rate: Rate
    lenient_rate: Rate
    leniencies: dict[str, int]


@dataclass(frozen=True)
class Loop:
    attempts: int
    round_zero_resolved: int
    resolved: int
    round_zero_pass_at_1: Rate
    fired: int
    fired_on: dict[FeedbackKind, int]
    converted: int
    broke: int
    broke_later: int
    false_alarms: int
    failures: int
    silent_failures: int


@dataclass(frozen=True)
class WrittenTests:
    written: int
    valid: int
    false_alarms: int
    caught_wrong_fix: int
    accused_right_fix: int
    broke_right_fix: int
    disputed: int


@dataclass(frozen=True)
class Share:
    count: int
    total: int
    rate: Rate | None
    interval: Interval | None


@dataclass(frozen=True)
class Decisions:
    false_modifications: Share
    broke_tests: Share
    earned_abstentions: Share
    unearned_abstentions: Share
    telling_reproductions: Share
    wrong_abstentions: Share
    needs_human: Share
    no_decision: Share
    fixed: Share
    fixed_of_attempted: Share
    by_kind: dict[str, dict[str, int]]


@dataclass(frozen=True)
class Findings:
    reviews: int
    located: int
    near: int
    noise: int
    located_per_review: float | None
    near_per_review: float | None
    noise_per_review: float | None
    by_severity: dict[Severity, dict[Nearness, int]]


@dataclass(frozen=True)
class Reviews:
    schema: Share
    right_decisions: Share
    blocked: Share
    located: Share
    false_blocks: Share
    too_many_findings: Share
    quoted_findings: Share
    on_bugs: Findings
    on_controls: Findings
    commonest_answer: str
    commonest_answer_rate: Rate
    by_size_rate: Rate


@dataclass(frozen=True)
class RuleCases:
    schema: Share
    score: Rate
    decision: Share
    rule: Share
    evidence: Share
    blocked: Share
    false_blocks: Share
    too_many_findings: Share
    by_rule: dict[str, Share]
    commonest_answer: str
    commonest_answer_score: Rate


@dataclass(frozen=True)
class Agents:
    attempts: int
    median_steps: float
    median_seconds: float
    losses: int
    found_and_failed: int
    """Losses that changed a source file of the real fix."""
    never_found: int
    resolved_elsewhere: int
    stopped_by: dict[AgentLimit, int]


@dataclass(frozen=True)
class Usage:
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    reasoning_tokens: int
    output_chars: int
    median_reply_chars: float | None
    cost_usd: float | None
    cost_per_resolved_usd: float | None
    unpriced_attempts: int
    seconds: float
    median_seconds: float | None


@dataclass(frozen=True)
class Flip:
    instance_id: str
    attempt: int
    before: str
    after: str


@dataclass(frozen=True)
class Rescored:
    source: str
    compared: int
    gained: int
    lost: int
    stopped_early: int
    flips: list[Flip]


@dataclass(frozen=True)
class Judged:
    figure: str
    low: float | None
    high: float | None
    probability: float
    note: str
    value: float | None
    outcome: Literal["hit", "miss", "open", "void"]


@dataclass(frozen=True)
class Prereg:
    hash: str
    intact: bool
    hits: int
    misses: int
    brier: float | None
    predictions: list[Judged]


@dataclass(frozen=True)
class RunFigures:
    label: str
    name: str
    path: str
    model: str
    arm: str
    set: str
    set_hash: str
    set_uses: int
    sandbox: str
    tool_version: str
    started_at: str
    round_zero_from: str | None
    settings: dict[str, Any]
    sent: dict[str, Any]
    tasks: int
    attempts_per_task: int
    attempts: int
    resolved: int
    unresolved: int
    errors: int
    unfinished: int
    pass_at_1: Rate | None
    interval: Interval | None
    valid: Group | None
    flagged_tasks: int
    unaudited_tasks: int
    pass_at_k: dict[int, Estimate]
    points_per_task: float | None
    causes: dict[Cause, int]
    by: Breakdowns
    median_fix_lines: FixLines
    tool_failure_rate: Rate | None
    instrument: Instrument | None
    loop: Loop | None
    agent: Agents | None
    written_tests: WrittenTests | None
    decisions: Decisions | None
    reviews: Reviews | None
    rule_cases: RuleCases | None
    usage: Usage
    warnings: list[str]
    rescored: Rescored | None = None
    prereg: Prereg | None = None


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    tasks: int
    both: int
    only_a: int
    only_b: int
    neither: int
    union: int
    pass_at_1_a: Rate | None
    pass_at_1_b: Rate | None
    difference: float | None
    interval: Interval | None
    test: Literal["mcnemar", "permutation"]
    p_value: float
    p_adjusted: float
    p_graded: float
    better: str | None
    warnings: list[str]
    more_tasks: int | None


@dataclass(frozen=True)
class Standing:
    label: str
    name: str
    control: bool
    tasks: int
    attempts: int
    resolved: int
    errors: int
    pass_at_1: Rate
    interval: Interval
    cost_usd: float | None
    cost_per_resolved_usd: float | None
    median_working_seconds: float | None
    p_adjusted: float | None = None


@dataclass(frozen=True)
class Report:
    report_version: int
    tool_version: str
    runs: list[RunFigures]
    pairs: list[Pair]
    standings: list[Standing]
    against_best: list[Pair]
