"""`edit-loop`: after each edit the model is shown the compiler's errors and the failing tests, and may repair it."""

from fixbench.loop.deciding import open_conversation
from fixbench.loop.repairing import repair_loop
from fixbench.loop.run.attempt import Arm, AttemptContext, Submission


def solve(context: AttemptContext) -> Submission:
    opening = open_conversation(context)
    return opening if isinstance(opening, Submission) else repair_loop(context, opening)


ARM = Arm(solve, takes_repairs=True)
