"""An arm is a preset of the loop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fixbench.edits import FORMS, Form
from fixbench.errors import InputError
from fixbench.tasks.records import Task

ARMS = ("whole-file", "edit", "edit-loop", "test-loop", "review")
Hints = Literal["signatures", "none"]


@dataclass(frozen=True)
class Arm:
    name: str
    form: Form
    repairs: int
    hints: Hints
    decides: bool = False
    """Whether the model is asked if the code should change at all."""

    @property
    def reviews(self) -> bool:
        return self.name == "review"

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
    if name == "review" and form:
        raise InputError("The review arm makes no edit, so it has no form.", "Drop --form.")
    chosen: Form = "whole-file" if name == "whole-file" else form or "declaration"
    return Arm(name, chosen, max(0, repairs) if name.endswith("-loop") else 0, hints)


def fitted(arm: Arm, whole_set: Sequence[Task], chosen: Sequence[Task]) -> Arm:
    """The whole set decides the prompt, so that choosing some of its tasks changes nothing for any of them."""
    if unfit := [task for task in chosen if task.is_review != arm.reviews]:
        if len(unfit) < len(chosen):
            remedy = "Keep review tasks in a set of their own, or choose tasks with --task."
        else:
            remedy = "Make some with `fixbench derive SET --as review`." if arm.reviews else "Use --arm review."
        kind = "is not a review task" if arm.reviews else "is a review task"
        raise InputError(f"{unfit[0].instance_id} {kind}, so the {arm.name} arm cannot try it.", remedy)
    return replace(arm, decides=not arm.reviews and any(task.expected == "no_change" for task in whole_set))
