"""One attempt at one task: the loop, and then the grades."""

import re
import secrets
from dataclasses import dataclass
from typing import Any

from fixbench.edits import answer
from fixbench.loop import prompts
from fixbench.loop.arms import Arm
from fixbench.loop.deciding import Deliberation, conclude, deliberate, without_decision
from fixbench.loop.editing import Applied, apply
from fixbench.loop.feedback import Feedback
from fixbench.loop.grader import CachingGrader
from fixbench.loop.review import review
from fixbench.loop.run.journal import Journal
from fixbench.loop.written_test import OwnTest, is_muted, try_test, write_test, written_test_feedback
from fixbench.models.base import Model
from fixbench.tasks.records import Task
from fixbench.tasks.results import Cause, Reply, Round, Verdict, WrittenTest

_DISPUTE = re.compile(r"^\W*DISPUTE\b", re.MULTILINE)
_CUT: dict[str, Cause] = {"length": "truncated", "context_overflow": "context_overflow"}


@dataclass(frozen=True)
class Player:
    """Who attempts a task, and how."""

    arm: Arm
    model: Model
    writer: Model


@dataclass(frozen=True)
class CheckedPatch:
    """The patch after a round, and what the loop then heard."""

    patch: str
    feedback: Feedback


@dataclass(frozen=True)
class Turn:
    reply: Reply
    applied: Applied
    checked: CheckedPatch
    disputes: bool = False


def attempt(grader: CachingGrader, task: Task, player: Player, journal: Journal) -> dict[str, Any]:
    """The fields of a result. Nothing is graded until the loop has ended, so no grade can steer it."""
    if player.arm.reviews:
        return review(task, player.model, journal)
    owner = secrets.token_hex(8)
    if not player.arm.decides:
        return _edit(grader, task, player, journal, owner)
    first = deliberate(grader, task, player.arm, player.model, journal, owner)
    fields = _edit(grader, task, player, journal, owner, first) if first.decision == "patch" else _no_edit(first)
    graded = Verdict(status=fields["status"], cause=fields["cause"])
    fields |= conclude(grader, task, first.decision, first.tried, graded, first.tokens)
    if first.decision != "patch" or task.expected != "patch":
        grade = {"status": fields["status"], "cause": fields["cause"]}
        fields["rounds"] = [each.model_copy(update=grade) for each in fields["rounds"]]
    return fields


def _no_edit(first: Deliberation) -> dict[str, Any]:
    """No loop follows: asking for the edit again would press the model to make one."""
    refused = _CUT.get(first.reply.finish_reason)
    verdict = Verdict(status="unresolved", cause=refused or "no_edit")
    only = _round(Turn(first.reply, Applied("", refused=refused), CheckedPatch("", Feedback())), verdict)
    stopped_at = 0 if first.stopped else None
    return verdict.model_dump(exclude={"log"}) | {
        "submitted_round": 0,
        "rounds": [only],
        "stopped_at_round": stopped_at,
    }


def _edit(
    grader: CachingGrader, task: Task, player: Player, journal: Journal, owner: str, first: Deliberation | None = None
) -> dict[str, Any]:
    test = write_test(grader, task, player.arm, player.writer, journal, owner) if player.arm.writes_test else None
    turns, stopped_at = _loop(grader, task, player, journal, owner, test if test and not test.reason else None, first)
    verdicts = [_grade(grader, task, turn) for turn in turns]
    for number, verdict in enumerate(verdicts):
        journal.write(f"round-{number}.test.log", verdict.log)
    return verdicts[-1].model_dump(exclude={"log"}) | {
        "patch": turns[-1].checked.patch,
        "submitted_round": len(turns) - 1,
        "rounds": list(map(_round, turns, verdicts)),
        "written_test": test and _judge_test(grader, task, test, turns, verdicts),
        "stopped_at_round": stopped_at,
    }


def _loop(
    grader: CachingGrader,
    task: Task,
    player: Player,
    journal: Journal,
    owner: str,
    test: OwnTest | None,
    first: Deliberation | None,
) -> tuple[list[Turn], int | None]:
    """Ends at silence or after the last repair; in a rescored run, also where the feedback now differs."""
    arm = player.arm
    messages = first.messages if first else prompts.opening("fix.md", task, grader.tree(task), arm)
    turns: list[Turn] = []
    last = CheckedPatch(patch="", feedback=Feedback())
    for number in range(arm.repairs + 1):
        step = f"round-{number}"
        reply = first.reply if first and not number else journal.ask(step, player.model, messages)
        applied = apply(grader, task, last.patch, without_decision(reply) if first else reply, arm.form)
        disputes = last.feedback.kind == "written_test" and bool(_DISPUTE.search(answer(reply.text)))
        if disputes:
            # Code in a dispute is quoted, not offered: the old function, or the test itself.
            test, applied = None, Applied(last.patch)
        last = _check_patch(grader, task, arm, applied, journal, step, owner, test)
        turns.append(Turn(reply, applied, last, disputes))
        if number < arm.repairs and not journal.may_answer(f"{step}.heard", last.feedback):
            return turns, number
        if last.feedback.kind is None:
            break
        messages = prompts.followed_by(
            messages, reply.text, prompts.repair(last.feedback.kind, last.feedback.text, last.patch)
        )
    return turns, None


def _check_patch(
    grader: CachingGrader,
    task: Task,
    arm: Arm,
    applied: Applied,
    journal: Journal,
    step: str,
    owner: str,
    test: OwnTest | None,
) -> CheckedPatch:
    patch, feedback = applied.patch, Feedback()
    if applied.paths:
        patch, feedback = grader.check_patch(task, patch, applied.paths, owner, arm.listens)
        if test and feedback.kind is None:
            feedback = written_test_feedback(grader, task, patch, test, owner)
    elif arm.listens and applied.refused not in (None, "context_overflow"):
        feedback = Feedback(kind="applier", text=applied.message)
    return CheckedPatch(patch=patch, feedback=journal.keep(f"{step}.heard", Feedback, lambda: feedback))


def _grade(grader: CachingGrader, task: Task, turn: Turn) -> Verdict:
    if not turn.checked.patch:
        return Verdict(status="unresolved", cause=turn.applied.refused or "no_edit", log=turn.applied.message)
    return grader.grade(task, turn.checked.patch)


def _round(turn: Turn, verdict: Verdict) -> Round:
    return Round(
        status=verdict.status,
        cause=verdict.cause,
        feedback=turn.checked.feedback.text,
        feedback_kind=turn.checked.feedback.kind,
        finish_reason=turn.reply.finish_reason,
        tokens=turn.reply.tokens,
        reply_chars=len(turn.reply.text),
        leniencies=list(turn.applied.leniencies),
        refused=turn.applied.refused,
    )


def _judge_test(
    grader: CachingGrader, task: Task, test: OwnTest, turns: list[Turn], verdicts: list[Verdict]
) -> WrittenTest:
    """For the report alone: the real fix never filters a test."""
    if test.reason:
        return WrittenTest(valid=False, reason=test.reason, tokens=test.tokens)
    accused = [
        v.resolved for turn, v in zip(turns, verdicts, strict=True) if turn.checked.feedback.kind == "written_test"
    ]
    on_the_fix = grader.call(task, try_test, task.patch, test.path, test.source, None)
    muted = bool(on_the_fix.errors) and is_muted(task, test.path)
    return WrittenTest(
        valid=True,
        muted=muted,
        false_alarm=bool(on_the_fix.failures or on_the_fix.errors) and not muted,
        caught_wrong_fix=not all(accused),
        accused_right_fix=any(accused),
        broke_right_fix=any(accused) and not verdicts[-1].resolved,
        disputed=any(turn.disputes for turn in turns),
        tokens=test.tokens,
    )
