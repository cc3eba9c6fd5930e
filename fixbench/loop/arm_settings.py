"""What a run chooses for its arm."""

from dataclasses import dataclass
from typing import Literal

from fixbench.edits import Form

Hints = Literal["signatures", "none"]


@dataclass(frozen=True)
class ArmSettings:
    form: Form = "declaration"
    repairs: int = 0
    hints: Hints = "signatures"
    decides: bool = False
    """Whether the model is asked if the code should change at all."""
