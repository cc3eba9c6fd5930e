"""`edit`: one reply, which is neither built nor tested before it is submitted."""

from dataclasses import replace

from fixbench.loop.deciding import open_conversation
from fixbench.loop.feedback import Feedback
from fixbench.loop.repairing import apply_edit
from fixbench.loop.run.attempt import Arm, AttemptContext, Submission, Turn
from fixbench.loop.run.journal import FEEDBACK


def solve(context: AttemptContext) -> Submission:
    opening = open_conversation(context)
    if isinstance(opening, Submission):
        return opening
    reply = opening.reply or context.ask("round-0", opening.messages)
    applied = apply_edit(context, "", reply)
    patch = context.grader.mend_imports(context.task, applied.patch, applied.paths)
    feedback = context.journal.keep(f"round-0{FEEDBACK}", Feedback, Feedback)
    return Submission(patch, [Turn(reply, replace(applied, patch=patch), feedback)], opening.decided)


ARM = Arm(solve)
