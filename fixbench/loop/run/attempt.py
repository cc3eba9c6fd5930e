"""What an arm is: it gets an `AttemptContext`, and returns a `Submission`."""

import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fixbench.edits import FORMS, Form
from fixbench.edits.syntaxes import forms_for
from fixbench.errors import InputError
from fixbench.loop import prompts
from fixbench.loop.arm_settings import ArmSettings
from fixbench.loop.editing import Applied
from fixbench.loop.feedback import Feedback
from fixbench.loop.grader import CachingGrader
from fixbench.loop.run.journal import Journal, PricedModel
from fixbench.loop.written_test import OwnTest, Reproduction
from fixbench.models.base import Message, ModelSpec
from fixbench.tasks.records import Task
from fixbench.tasks.results import AgentRun, Decision, Reply, Tokens
from fixbench.tasks.sources import Sources


@dataclass(frozen=True)
class AttemptContext:
    task: Task
    number: int
    """Of the attempt at this task, from 0."""
    settings: ArmSettings
    grader: CachingGrader
    journal: Journal
    fixer: PricedModel
    writer: PricedModel
    sandbox_owner: str = field(default_factory=lambda: secrets.token_hex(8))
    """A sandbox that has run this attempt's code serves no other attempt."""

    def ask(self, step: str, messages: list[Message]) -> Reply:
        """The fixer's reply, paid for once and saved under the name of the step."""
        return self.journal.ask(step, self.fixer, messages)


@dataclass(frozen=True)
class Turn:
    """A round before it is graded: a reply, the whole patch after it, and the feedback on that patch."""

    reply: Reply
    applied: Applied = field(default_factory=lambda: Applied(""))
    feedback: Feedback = field(default_factory=Feedback)
    disputes: bool = False


@dataclass(frozen=True)
class Decided:
    """The answer to whether the code should change at all."""

    decision: Decision | None
    reproduction: Reproduction | None = None
    tokens: Tokens = field(default_factory=Tokens)
    """Of the replies before the one that decides."""


@dataclass(frozen=True)
class Submission:
    """What an arm hands in. It holds no grade."""

    patch: str = ""
    turns: Sequence[Turn] = ()
    """If there are any, `patch` is that of the last. A review is the reply of the last."""
    decided: Decided | None = None
    test: OwnTest | None = None
    stopped_at_round: int | None = None
    """In a rescored run, the round whose feedback now differs."""
    agent: AgentRun | None = None
    cost_usd: float | None = None
    """Of an agent's calls, which an earlier command may have made."""


@dataclass(frozen=True)
class Arm:
    """A way to attempt a task. Its file gives `solve` and what it needs; `make_arm` adds the name and the settings."""

    solve: Callable[[AttemptContext], Submission]
    first_prompt: Callable[[Sources, Task, ArmSettings], list[Message]] = prompts.first_prompt
    """For `--dry-run`."""
    templates: tuple[str, ...] = prompts.EDITING
    forms: tuple[Form, ...] = FORMS
    """The edit forms that it takes. The first is its default."""
    takes_repairs: bool = False
    takes_writer: bool = False
    takes_reviews: bool = False
    """It attempts review tasks, and no others."""
    is_agent: bool = False
    """It works in a live session, within `max_steps` and `agent_timeout`."""
    providers: tuple[str, ...] = ()
    """For another program: those whose protocol it speaks, through the relay."""
    needs_model: bool = True
    recorded: Mapping[str, str] = field(default_factory=dict)
    """Settings of its own, for `run.json`."""
    name: str = ""
    settings: ArmSettings = field(default_factory=ArmSettings)
    form_was_named: bool = False

    def can_use(self, spec: ModelSpec) -> bool:
        return not self.providers or (isinstance(spec.model, str) and spec.model.partition("/")[0] in self.providers)

    def for_tasks(self, tasks: Iterable[Task]) -> "Arm":
        """With a form that all their languages can take."""
        unfit = next(
            (task for task in tasks if self.forms and self.settings.form not in forms_for(task.language)), None
        )
        if unfit and self.form_was_named:
            raise InputError(
                f"{unfit.instance_id} is a {unfit.language} task, and that language has no {self.settings.form} form.",
                f"Drop --form, or choose one of {', '.join(forms_for(unfit.language))}.",
            )
        return replace(self, settings=replace(self.settings, form="search-replace")) if unfit else self

    def prompt_hash(self, languages: Iterable[str]) -> str:
        templates = self.templates + prompts.DECIDING * bool(self.settings.decides and self.templates)
        return prompts.prompt_hash(templates, self.settings.form if self.forms else None, languages)
