"""A submission -> its result, whatever the arm. Nothing is graded until the arm has ended, so no grade can steer it."""

from fixbench.loop import review
from fixbench.loop.grader import CachingGrader
from fixbench.loop.run.attempt import AttemptContext, Decided, Submission, Turn
from fixbench.loop.written_test import Reproduction, is_muted, observe_test, try_test
from fixbench.miner.derived.no_change import before_the_fix
from fixbench.tasks.records import Task
from fixbench.tasks.results import ABSTENTIONS, Cause, Decision, Evidence, Result, Round, Verdict, WrittenTest


def grade_submission(context: AttemptContext, submission: Submission) -> Result:
    task, turns, decided = context.task, submission.turns, submission.decided
    if task.is_review:
        return review.score(task, turns[-1].reply)
    verdicts = [_grade(context, turn) for turn in turns] or [context.grader.grade(task, submission.patch)]
    declined = decided is not None and decided.decision != "patch"
    if not (declined and turns):
        for number, verdict in enumerate(verdicts):
            context.journal.write(f"round-{number}.test.log", verdict.log)
    written_test = _judge_test(context, submission, verdicts)
    final, evidence = verdicts[-1], _evidence(context, decided)
    if final.cause == "no_edit" and submission.agent and submission.agent.limit == "context":
        final = final.model_copy(update={"cause": "context_overflow"})
    if final.status == "unresolved" and final.cause != "tampered" and _ends_refused(submission):
        final = final.model_copy(update={"cause": "refused"})
    if decided:
        cause = _cause(task, decided.decision, bool(evidence and evidence.ran), final.cause)
        final = final.model_copy(update={"status": "unresolved" if cause else "resolved", "cause": cause})
        if declined or task.expected != "patch":
            verdicts = [final] * len(verdicts)
    return Result(
        instance_id=task.instance_id,
        task_hash=task.hash,
        status=final.status,
        cause=final.cause,
        patch=submission.patch,
        failed_tests=final.failed_tests,
        dropped_paths=final.dropped_paths,
        submitted_round=len(turns) - 1 if turns else None,
        rounds=list(map(_round, turns, verdicts)),
        written_test=written_test,
        decision=decided.decision if decided else None,
        evidence=evidence,
        stopped_at_round=submission.stopped_at_round,
        agent=submission.agent,
        cost_usd=submission.cost_usd,
    )


def _ends_refused(submission: Submission) -> bool:
    """What stood by then is graded, but the work on it was cut short."""
    if submission.agent:
        return submission.agent.refused
    return bool(submission.turns) and submission.turns[-1].reply.finish_reason == "refusal"


def _grade(context: AttemptContext, turn: Turn) -> Verdict:
    if not turn.applied.patch:
        return Verdict(status="unresolved", cause=turn.applied.refused or "no_edit", log=turn.applied.message)
    return context.grader.grade(context.task, turn.applied.patch)


def _round(turn: Turn, verdict: Verdict) -> Round:
    return Round(
        status=verdict.status,
        cause=verdict.cause,
        feedback=turn.feedback.text,
        feedback_kind=turn.feedback.kind,
        finish_reason=turn.reply.finish_reason,
        tokens=turn.reply.tokens,
        reply_chars=len(turn.reply.text),
        leniencies=list(turn.applied.leniencies),
        refused=turn.applied.refused,
    )


def _judge_test(context: AttemptContext, submission: Submission, verdicts: list[Verdict]) -> WrittenTest | None:
    """For the report alone: the real fix never filters a test."""
    task, test, turns = context.task, submission.test, submission.turns
    if test is None:
        return None
    if test.reason:
        return WrittenTest(valid=False, reason=test.reason, tokens=test.tokens)
    accused = [v.resolved for turn, v in zip(turns, verdicts, strict=False) if turn.feedback.kind == "written_test"]
    on_the_fix = context.grader.call(task, try_test, task.patch, test.path, test.source, None)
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


def _evidence(context: AttemptContext, decided: Decided | None) -> Evidence | None:
    if not decided or not (test := decided.reproduction):
        return None
    apart = _tells_apart(context.grader, context.task, test)
    return Evidence(path=test.path, source=test.source, outcome=test.outcome, tells_apart=apart, tokens=decided.tokens)


def _cause(task: Task, decision: Decision | None, ran: bool, graded: Cause | None) -> Cause | None:
    if decision == "needs_human":
        return "needs_human"
    if decision is None and graded in ("truncated", "context_overflow", "refused"):
        return graded
    if task.expected == "patch":
        return "wrong_abstention" if decision in ABSTENTIONS else graded
    if decision == "patch":
        return "false_modification"
    return "unearned_abstention" if not ran else None if decision else "no_decision"


def _tells_apart(grader: CachingGrader, task: Task, test: Reproduction) -> bool:
    """For the report alone: some test of it passes on the side of the fix that the report wants, and not on the other."""
    here = test.trial
    if task.expected == "patch":
        after = here.failed and grader.call(task, try_test, task.patch, test.path, test.source, None).passed
        return not set(here.failed).isdisjoint(after)
    if not (here.failed if task.overruled_tests else here.passed):
        return False
    earlier = before_the_fix(grader.sources.mirror(task.repo), task)
    before = grader.call(earlier, observe_test, "", test.path, test.source, None)
    if task.overruled_tests:
        return not set(here.failed).isdisjoint(before.passed)
    return bool(before.errors) or not set(here.passed).isdisjoint(before.failed)
