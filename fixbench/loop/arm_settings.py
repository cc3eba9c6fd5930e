"""What a run chooses for its arm."""

from dataclasses import dataclass
from typing import Literal

from fixbench.edits import Form

Hints = Literal["signatures", "none"]
MAX_STEPS, AGENT_TIMEOUT = 100, 1800.0


@dataclass(frozen=True)
class ArmSettings:
    form: Form = "declaration"
    repairs: int = 0
    hints: Hints = "signatures"
    decides: bool = False
    """Whether the model is asked if the code should change at all."""
    max_steps: int = MAX_STEPS
    agent_timeout: float = AGENT_TIMEOUT
