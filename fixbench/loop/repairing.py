"""The repair loop: ask for an edit, apply it, and show the model what is wrong with it."""

import re
from dataclasses import replace

from fixbench.edits import answer
from fixbench.loop import prompts
from fixbench.loop.deciding import Opening, without_decision
from fixbench.loop.editing import Applied, apply
from fixbench.loop.feedback import Feedback
from fixbench.loop.run.attempt import AttemptContext, Submission, Turn
from fixbench.loop.run.journal import FEEDBACK
from fixbench.loop.written_test import OwnTest, written_test_feedback
from fixbench.tasks.results import Reply

_DISPUTE = re.compile(r"^\W*DISPUTE\b", re.MULTILINE)


def repair_loop(context: AttemptContext, opening: Opening, test: OwnTest | None = None) -> Submission:
    """Ends when there is no feedback or no repair left; in a rescored run, also where the feedback now differs."""
    messages, patch, feedback = opening.messages, "", Feedback()
    turns: list[Turn] = []
    for number in range(context.settings.repairs + 1):
        step = f"round-{number}"
        reply = opening.reply if opening.reply and not number else context.ask(step, messages)
        disputes = feedback.kind == "written_test" and bool(_DISPUTE.search(answer(reply.text)))
        if disputes:
            # Code in a dispute is quoted, not offered: the old function, or the test itself.
            test, applied = None, Applied(patch)
        else:
            applied = apply_edit(context, patch, reply)
        applied, feedback = _check(context, step, applied, test)
        patch = applied.patch
        turns.append(Turn(reply, applied, feedback, disputes))
        if number < context.settings.repairs and not context.journal.may_answer(step + FEEDBACK, feedback):
            return Submission(patch, turns, opening.decided, stopped_at_round=number)
        if feedback.kind is None:
            break
        messages = prompts.followed_by(messages, reply.text, prompts.repair(feedback.kind, feedback.text, patch))
    return Submission(patch, turns, opening.decided)


def apply_edit(context: AttemptContext, patch: str, reply: Reply) -> Applied:
    edit = without_decision(reply) if context.settings.decides else reply
    return apply(context.grader, context.task, patch, edit, context.settings.form)


def _check(context: AttemptContext, step: str, applied: Applied, test: OwnTest | None) -> tuple[Applied, Feedback]:
    """The edit with its imports mended, and the first complaint of the applier, the compiler or the tests."""
    grader, task, owner = context.grader, context.task, context.sandbox_owner
    patch, feedback = applied.patch, Feedback()
    if applied.paths:
        patch, feedback = grader.check_patch(task, patch, applied.paths, owner, run_tests=True)
        if test and feedback.kind is None:
            feedback = written_test_feedback(grader, task, patch, test, owner)
    elif applied.refused not in (None, "context_overflow", "refused"):
        feedback = Feedback(kind="applier", text=applied.message)
    return replace(applied, patch=patch), context.journal.keep(step + FEEDBACK, Feedback, lambda: feedback)
