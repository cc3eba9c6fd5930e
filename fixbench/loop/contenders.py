"""Who is compared: each model with each arm or agent that can use it, and the folder of each."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fixbench.edits import Form
from fixbench.errors import InputError
from fixbench.loop.arm_settings import Hints
from fixbench.loop.arms import choose_arm, make_arm
from fixbench.loop.evaluation import Evaluation
from fixbench.loop.run.attempt import Arm
from fixbench.models import ModelSpec
from fixbench.tasks import runs, sets
from fixbench.tasks.records import digest

_LONGEST_NAME = 60


@dataclass(frozen=True)
class Ways:
    """The flags that say how the models work."""

    arms: Sequence[str]
    agents: Sequence[str]
    agent_command: str | None
    agent_setup: str | None
    form: Form | None
    repairs: int
    hints: Hints
    max_steps: int | None
    agent_timeout: float | None


def choose_arms(ways: Ways) -> list[Arm]:
    """A flag serves those that can take it. One that none can take is refused."""
    commands = [] if ways.agent_command is None else [ways.agent_command]
    programs = [*((name, None) for name in ways.agents), *((None, command) for command in commands)]
    ours = [make_arm(name) for name in ways.arms or (() if programs else ("edit-loop",))]
    form_fits = any(ways.form in arm.forms for arm in ours)
    has_agent = bool(programs) or any(arm.is_agent for arm in ours)
    chosen = [
        choose_arm(
            arm.name,
            None if form_fits and ways.form not in arm.forms else ways.form,
            ways.repairs,
            ways.hints,
            agent_setup=None if programs else ways.agent_setup,
            max_steps=None if has_agent and not arm.is_agent else ways.max_steps,
            agent_timeout=None if has_agent and not arm.is_agent else ways.agent_timeout,
        )
        for arm in ours
    ]
    return chosen + [
        choose_arm(
            None,
            None if form_fits else ways.form,
            ways.repairs,
            ways.hints,
            agent=name,
            agent_command=command,
            agent_setup=None if name and commands else ways.agent_setup,
            max_steps=ways.max_steps,
            agent_timeout=ways.agent_timeout,
        )
        for name, command in programs
    ]


def pair_up(arms: Sequence[Arm], models: Mapping[str, ModelSpec]) -> list[Evaluation]:
    """`models` are by the names that the user gave. An agent is spared those whose protocol it does not speak.

    An agent or a model that fits no other keeps its pairs, for `evaluate` to refuse.
    """
    fitting = [(arm.name, name) for arm in arms for name, spec in models.items() if arm.can_use(spec)]
    used_arms, used_models = {arm for arm, _ in fitting}, {name for _, name in fitting}
    return [
        Evaluation(arm, spec, short_name="" if spec.model == name else name)
        for name, spec in models.items()
        for arm in arms
        if arm.can_use(spec) or arm.name not in used_arms or name not in used_models
    ] or [Evaluation(arm, None) for arm in arms]


def with_folders(contenders: Sequence[Evaluation], output: Path) -> dict[Path, Evaluation]:
    """A single contender's run is `output` itself, unless that holds a comparison, which it then joins."""
    if len(contenders) == 1 and not (output / runs.COMPARISON).exists():
        return {output: contenders[0]}
    if runs.is_run(output) or (output / sets.TASKS).exists():
        held = "one run" if runs.is_run(output) else "a task set"
        raise InputError(f"{output} holds {held}, and a comparison needs a folder for its runs.", "Choose another -o.")
    require_distinct(_folder_name(each).casefold() for each in contenders)
    return {output / _folder_name(each): each for each in contenders}


def require_distinct(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            remedy = "For more tries use --attempts. For other settings, give each a [models.NAME] in fixbench.toml."
            raise InputError(f"{name} is named twice.", remedy)
        seen.add(name)


def _folder_name(asked: Evaluation) -> str:
    """It depends on no other contender, so that one can join later."""
    name = asked.model_name.replace("/", "-", 1)
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", name)[-_LONGEST_NAME:].strip("-.")
    mark = [] if plain == name else [digest([asked.model_name])[:6]]
    return "-".join(filter(None, [plain, *mark, asked.arm.name]))
