"""`whole-file`: the `edit` arm, with every changed file written out in full."""

from fixbench.loop.arms.edit import solve
from fixbench.loop.run.attempt import Arm

ARM = Arm(solve, forms=("whole-file",))
