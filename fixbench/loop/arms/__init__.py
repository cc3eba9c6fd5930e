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
    "agent": ".agent",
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
        raise InputError(f"The {name} arm takes no edits as replies, so it has no form.", "Drop --form.")
    if form and form not in arm.forms:
        raise InputError(f"The {name} arm has no {form} form.", f"Use --arm edit --form {form}.")
    settings = ArmSettings(form or (arm.forms or FORMS)[0], max(0, repairs) if arm.takes_repairs else 0, hints)
    return replace(arm, name=name, settings=settings, form_was_named=bool(form))


def choose_arm(
    name: str | None,
    form: "Form | None",
    repairs: int,
    hints: "Hints",
    *,
    agent: str | None = None,
    agent_command: str | None = None,
    agent_setup: str | None = None,
    max_steps: int | None = None,
    agent_timeout: float | None = None,
) -> "Arm":
    """What `evaluate` was asked for. A flag that would have no effect is refused."""
    is_program = agent is not None or agent_command is not None
    if (agent is not None and agent_command is not None) or (is_program and name not in (None, "agent")):
        raise InputError("--arm, --agent and --agent-command each say who does the work.", "Give one of them.")
    if agent_setup is not None and not is_program:
        raise InputError("--agent-setup installs what another program needs.", "Add --agent-command, or drop it.")
    arm = make_arm("agent" if is_program else name or "edit-loop", form, repairs, hints)
    if not arm.is_agent and (max_steps or agent_timeout):
        raise InputError(
            f"The {arm.name} arm is no agent.", "Use --arm agent, or drop --max-steps and --agent-timeout."
        )
    usual = arm.settings
    settings = replace(
        usual, max_steps=max_steps or usual.max_steps, agent_timeout=agent_timeout or usual.agent_timeout
    )
    if is_program:
        from fixbench.loop.agents.program import program_arm

        arm = program_arm(agent, agent_command, agent_setup)
    return replace(arm, settings=settings)
