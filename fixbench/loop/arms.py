"""An arm is a preset of the loop."""

from dataclasses import dataclass
from typing import Literal

from fixbench.edits import FORMS, Form
from fixbench.errors import InputError

ARMS = ("whole-file", "edit", "edit-loop", "test-loop")
Hints = Literal["signatures", "none"]


@dataclass(frozen=True)
class Arm:
    name: str
    form: Form
    repairs: int
    hints: Hints

    @property
    def listens(self) -> bool:
        """Whether an edit is built and tested before it is submitted."""
        return self.name.endswith("-loop")

    @property
    def writes_test(self) -> bool:
        return self.name == "test-loop"


def make_arm(name: str, form: Form | None = None, repairs: int = 2, hints: Hints = "signatures") -> Arm:
    for flag, value, known in (
        ("arm", name, ARMS),
        ("form", form or FORMS[0], FORMS),
        ("hints", hints, ("signatures", "none")),
    ):
        if value not in known:
            raise InputError(f"There is no {flag} named {value!r}.", f"Choose one of {', '.join(known)}.")
    if name == "whole-file" and form not in (None, "whole-file"):
        raise InputError(f"The whole-file arm has no {form} form.", f"Use --arm edit --form {form}.")
    chosen: Form = "whole-file" if name == "whole-file" else form or "declaration"
    return Arm(name, chosen, max(0, repairs) if name.endswith("-loop") else 0, hints)
