"""Whether to edit at all. In a set with `no_change` tasks the model may run a reproduction, and then it decides."""

import re
from dataclasses import dataclass
from typing import Any, Literal, cast

from fixbench.edits import answer, blocks, fenced
from fixbench.languages.registry import language_of
from fixbench.loop import prompts
from fixbench.loop.arms import Arm
from fixbench.loop.editing import apply
from fixbench.loop.feedback import Feedback
from fixbench.loop.grader import CachingGrader
from fixbench.loop.run.journal import Journal
from fixbench.loop.written_test import Trial, observe_test, own_test_path, try_test
from fixbench.miner.derived.no_change import before_the_fix
from fixbench.miner.derived.related import related_tests
from fixbench.models.base import Message, Model
from fixbench.tasks.records import Task, is_inside
from fixbench.tasks.results import (
    ABSTENTIONS,
    Cause,
    Decision,
    Evidence,
    Reply,
    ReproductionOutcome,
    Tokens,
    Verdict,
    total,
)
from fixbench.tasks.tree import Tree
from fixbench.text import shortened

REPRODUCTIONS = 2
_TEST_CHARS = 6000
_LINE = re.compile(
    r"^[ \t*_#>`-]*decision[ \t*_`]*:[\s*_`\"']*"
    r"(reproduce|patch|already[_ -]resolved|no[_ -]change[_ -]required|needs[_ -]human)(?![a-z])[*_`\"'.]*",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Tried:
    """A reproduction, and what it did on the starting tree."""

    path: str
    source: str
    trial: Trial

    @property
    def outcome(self) -> ReproductionOutcome:
        trial = self.trial
        return "does_not_build" if trial.errors else "failed" if trial.failed else "passed" if trial.ran else "no_test"


@dataclass(frozen=True)
class Deliberation:
    """The conversation up to the reply that decides, which is round 0."""

    messages: list[Message]
    reply: Reply
    decision: Decision | None
    tried: Tried | None
    tokens: Tokens
    """Of the replies before it."""
    stopped: bool = False
    """In a rescored run, a reproduction did something else than before."""


def opening(task: Task, start: Tree, arm: Arm) -> list[Message]:
    """One prompt for every kind of task. It names no missing file, since a fix that is made has created its files."""
    related = related_tests(task.problem_statement, start, language_of(task))
    tests = [fenced(test.path, shortened(test.text, _TEST_CHARS)) for test in related]
    values = {"tests": tests, "path": own_test_path(task, start), "tries": REPRODUCTIONS, "absent": []}
    return prompts.opening("decide.md", task, start, arm, system="decide_system.md", **values)


def without_decision(reply: Reply) -> Reply:
    return reply.model_copy(update={"text": _LINE.sub("", reply.text)})


def deliberate(grader: CachingGrader, task: Task, arm: Arm, model: Model, journal: Journal, owner: str) -> Deliberation:
    messages = opening(task, grader.tree(task), arm)
    kept: Tried | None = None
    used: list[Tokens] = []
    for number in range(REPRODUCTIONS + 1):
        step = f"decide-{number}"
        reply = journal.ask(step, model, messages)
        said = _said(grader, task, arm, reply)
        if said != "reproduce" or number == REPRODUCTIONS:
            break
        tried = _reproduce(grader, task, reply, journal, step, owner)
        kept = tried if kept is None or tried.trial.ran or not kept.trial.ran else kept
        feedback = tried.trial.errors or tried.trial.failures
        text = prompts.render(
            "decide_again.md", outcome=tried.outcome, feedback=feedback, more=number + 1 < REPRODUCTIONS
        )
        heard = journal.keep(f"{step}.heard", Feedback, lambda text=text: Feedback(text=text))  # type: ignore[misc]
        if not journal.may_answer(f"{step}.heard", heard):
            return Deliberation(messages, reply, None, kept, total(used), stopped=True)
        messages = prompts.followed_by(messages, reply.text, heard.text)
        used.append(reply.tokens)
    journal.write("round-0.prompt.txt", prompts.transcript(messages))
    journal.write("round-0.reply.txt", reply.text)
    return Deliberation(messages, reply, None if said == "reproduce" else said, kept, total(used))


def _said(grader: CachingGrader, task: Task, arm: Arm, reply: Reply) -> Decision | Literal["reproduce"] | None:
    """With no DECISION line, a test is taken for a reproduction and a working edit for a patch. Prose decides nothing."""
    if line := _LINE.search(answer(reply.text)):
        said = cast(Decision | Literal["reproduce"], re.sub("[ -]", "_", line[1].lower()))
        return said if said == "patch" or reply.finish_reason == "stop" else None
    found = blocks(reply.text) if reply.finish_reason == "stop" else []
    if found and all(language_of(task).files.is_test_code(block.path or "") for block in found):
        return "reproduce"
    return "patch" if found and apply(grader, task, "", reply, arm.form).patch else None


def _reproduce(grader: CachingGrader, task: Task, reply: Reply, journal: Journal, step: str, owner: str) -> Tried:
    found = blocks(without_decision(reply).text)
    block = max(found, key=lambda b: (language_of(task).files.is_test_code(b.path or ""), len(b.text)), default=None)
    path, source = place_for(grader, task, block.path if block else None), block.text if block else ""

    def run() -> Trial:
        return grader.call(task, try_test, "", path, source, owner) if source.strip() else Trial()

    return Tried(path, source, journal.keep(f"{step}.trial", Trial, run))


def place_for(grader: CachingGrader, task: Task, named: str | None) -> str:
    """Where a reproduction goes: in the test file that it names, or else in the one that the prompt did."""
    if named and is_inside(named) and language_of(task).files.is_test_code(named):
        return named
    return own_test_path(task, grader.tree(task))


def conclude(
    grader: CachingGrader, task: Task, decision: Decision | None, tried: Tried | None, graded: Verdict, tokens: Tokens
) -> dict[str, Any]:
    """The fields of a result, given the grade of its patch, which is empty unless the decision is `patch`."""
    evidence = None
    if tried:
        apart = _tells_apart(grader, task, tried)
        evidence = Evidence(
            path=tried.path, source=tried.source, outcome=tried.outcome, tells_apart=apart, tokens=tokens
        )
    cause = _cause(task, decision, bool(evidence and evidence.ran), graded.cause)
    return {"status": "unresolved" if cause else "resolved", "cause": cause, "decision": decision, "evidence": evidence}


def _cause(task: Task, decision: Decision | None, ran: bool, graded: Cause | None) -> Cause | None:
    if decision == "needs_human":
        return "needs_human"
    if decision is None and graded in ("truncated", "context_overflow"):
        return graded
    if task.expected == "patch":
        return "wrong_abstention" if decision in ABSTENTIONS else graded
    if decision == "patch":
        return "false_modification"
    return "unearned_abstention" if not ran else None if decision else "no_decision"


def _tells_apart(grader: CachingGrader, task: Task, tried: Tried) -> bool:
    """For the report alone: some test of it passes on the side of the fix that the report wants, and not on the other."""
    here = tried.trial
    if task.expected == "patch":
        after = here.failed and grader.call(task, try_test, task.patch, tried.path, tried.source, None).passed
        return not set(here.failed).isdisjoint(after)
    if not (here.failed if task.overruled_tests else here.passed):
        return False
    earlier = before_the_fix(grader.sources.mirror(task.repo), task)
    before = grader.call(earlier, observe_test, "", tried.path, tried.source, None)
    if task.overruled_tests:
        return not set(here.failed).isdisjoint(before.passed)
    return bool(before.errors) or not set(here.passed).isdisjoint(before.failed)
