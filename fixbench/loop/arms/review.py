"""`review`: the model is shown a diff, and approves or blocks it in one reply."""

from fixbench.loop.prompts import review_prompt
from fixbench.loop.run.attempt import Arm, AttemptContext, Submission, Turn


def solve(context: AttemptContext) -> Submission:
    return Submission(turns=[Turn(context.ask("round-0", review_prompt(context.task)))])


ARM = Arm(
    solve,
    first_prompt=lambda sources, task, settings: review_prompt(task),
    templates=("review.md", "review_system.md"),
    forms=(),
    takes_reviews=True,
)
