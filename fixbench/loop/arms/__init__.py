"""A file per arm, imported when it is asked for. Each defines `ARM`."""

from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, get_args

from fixbench.errors import InputError

if TYPE_CHECKING:
    from fixbench.edits import Form
    from fixbench.loop.arm_settings import Hints
    from fixbench.loop.run.attempt import Arm

ARMS = {
    "whole-file": ".whole_file",
    "edit": ".edit",
    "edit-loop": ".edit_loop",
    "test-loop": ".test_loop",
    "review": ".review",
}
"""The module of each. The command line reads this table at start-up, so this file imports little."""


def make_arm(name: str, form: "Form | None" = None, repairs: int = 2, hints: "Hints" = "signatures") -> "Arm":
    from fixbench.edits import FORMS
    from fixbench.loop.arm_settings import ArmSettings, Hints

    for flag, value, known in (
        ("arm", name, (*ARMS,)),
        ("form", form or FORMS[0], FORMS),
        ("hints", hints, get_args(Hints)),
    ):
        if value not in known:
            raise InputError(f"There is no {flag} named {value!r}.", f"Choose one of {', '.join(known)}.")
    arm: Arm = import_module(ARMS[name], __name__).ARM
    if form and not arm.forms:
        raise InputError(f"The {name} arm makes no edit, so it has no form.", "Drop --form.")
    if form and form not in arm.forms:
        raise InputError(f"The {name} arm has no {form} form.", f"Use --arm edit --form {form}.")
    settings = ArmSettings(form or (arm.forms or FORMS)[0], max(0, repairs) if arm.takes_repairs else 0, hints)
    return replace(arm, name=name, settings=settings, form_was_named=bool(form))
