"""A run held against a reviewed list of known gaps. Only a person changes that list."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, field_validator

from fixbench.errors import InputError
from fixbench.report.entries import Entry, read_entries
from fixbench.report.reading import RunFacts, outcome, read_run
from fixbench.tasks.results import Cause, Result
from fixbench.text import counted, last_words

_TESTS_RAN = ("hidden_failed", "regression")
_LISTED = 20


class Gap(Entry):
    """A task that is known to fail, why that is accepted, and how it fails."""

    task: str = Field(min_length=1)
    reason: str = Field(min_length=1)
    tests: list[str]
    cause: Cause | None = None

    @field_validator("task")
    @classmethod
    def _one_task(cls, task: str) -> str:
        if set(task) & set("*?["):
            raise ValueError("there are no wildcards: name one task by its full id")
        return task


@dataclass(frozen=True)
class Finding:
    kind: str
    task: str
    detail: str
    tests: Sequence[str] = ()
    fails: bool = True


@dataclass(frozen=True)
class Ruling:
    findings: list[Finding]
    resolved: int
    known: int

    @property
    def passed(self) -> bool:
        return not any(finding.fails for finding in self.findings)


def read_gaps(path: Path) -> dict[str, Gap]:
    gaps: dict[str, Gap] = {}
    for number, gap in enumerate(read_entries(path, "gap", Gap), 1):
        if gap.task in gaps:
            raise InputError(f"{path}, gap {number}: {gap.task} is listed twice.", "Keep one entry for each task.")
        gaps[gap.task] = gap
    return gaps


def gate(path: Path, gaps: Mapping[str, Gap]) -> Ruling:
    run = read_run(path)
    results: dict[str, dict[int, Result]] = defaultdict(dict)
    for result in run.results():
        results[result.instance_id][result.attempt] = result.model_copy(update={"patch": "", "rounds": []})
    findings = [each for name in run.tasks for each in _task(run, name, list(results[name].values()), gaps.get(name))]
    stale = [name for name in gaps if name not in run.tasks]
    findings += [Finding("no such task", name, "The run has no task of this id. Mend the entry.") for name in stale]
    if not run.tasks:
        findings.append(Finding("empty run", run.name, "It has no tasks, so it proves nothing."))
    faulted = {finding.task for finding in findings if finding.fails}
    resolved = sum(passes == run.info.attempts for passes in run.passes.values())
    return Ruling(findings, resolved, len(gaps.keys() - faulted))


def lines(ruling: Ruling) -> Iterator[str]:
    for finding in ruling.findings:
        yield f"{finding.kind}: {finding.task}\n  {finding.detail}"
        yield from (f"    {test}" for test in finding.tests[:_LISTED])
        if len(finding.tests) > _LISTED:
            yield f"    and {len(finding.tests) - _LISTED:,} more: see `fixbench show RUN {finding.task} --full`"
    tally = f"{counted(ruling.resolved, 'task')} resolved, {counted(ruling.known, 'known gap')}"
    faults = counted(sum(finding.fails for finding in ruling.findings), "finding")
    yield f"The gate passed: {tally}." if ruling.passed else f"The gate failed: {faults}; {tally}."


def _task(run: RunFacts, name: str, results: Sequence[Result], gap: Gap | None) -> Iterator[Finding]:
    if missing := run.info.attempts - len(results):
        yield Finding("missing", name, f"No result for {counted(missing, 'attempt')}. Finish the run.")
    if errors := [result for result in results if result.status == "error"]:
        why = last_words(errors[0].error or "", 1).rstrip(".") or "no message"
        yield Finding("error", name, f"Not graded ({why}). Run it again.")
    losses = [result for result in results if result.status == "unresolved"]
    failing = sorted({test for loss in losses for test in loss.failed_tests})
    causes = sorted(set(map(outcome, losses)))
    if gap is None:
        if losses:
            yield Finding("new failure", name, f"It is not a known gap, and fails by {', '.join(causes)}.", failing)
    elif worse := _worse(gap, causes, failing):
        yield worse
    elif not missing and not errors:
        if not losses:
            yield Finding("now passes", name, "Remove its entry, so that it cannot fail again unseen.")
        elif (mended := sorted(set(gap.tests) - set(failing))) and set(causes) <= set(_TESTS_RAN):
            yield Finding("note", name, "These tests no longer fail, and can leave its entry.", mended, fails=False)


def _worse(gap: Gap, causes: Sequence[str], failing: Sequence[str]) -> Finding | None:
    # A short list of failed tests is no good news when the tests never got to run, so such a cause must be named.
    # An entry that lists no test already says as much.
    allowed = {gap.cause, *_TESTS_RAN}
    unnamed = [each for each in causes if each not in allowed and (gap.cause or gap.tests or each == "tampered")]
    if unnamed:
        return Finding(
            "worse", gap.task, f"It fails by {', '.join(unnamed)}, which its entry does not name as `cause`."
        )
    if unlisted := sorted(set(failing) - set(gap.tests)):
        return Finding("worse", gap.task, "Tests fail that its entry does not list.", unlisted)
    return None
