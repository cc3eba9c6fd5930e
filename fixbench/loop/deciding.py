"""Whether to edit at all. In a set with `no_change` tasks the model may run a reproduction, and then it decides."""

import re
from dataclasses import dataclass
from typing import Literal, cast

from fixbench.edits import answer, blocks
from fixbench.languages.registry import language_of
from fixbench.loop import prompts
from fixbench.loop.editing import Applied, apply
from fixbench.loop.feedback import Feedback
from fixbench.loop.prompts import REPRODUCTIONS
from fixbench.loop.run.attempt import AttemptContext, Decided, Submission, Turn
from fixbench.loop.run.journal import FEEDBACK
from fixbench.loop.written_test import Reproduction, Trial, place_for, try_test
from fixbench.models.base import Message
from fixbench.tasks.results import Cause, Decision, Reply, Tokens, total

_CUT: dict[str, Cause] = {"length": "truncated", "context_overflow": "context_overflow", "refusal": "refused"}
_LINE = re.compile(
    r"^[ \t*_#>`-]*decision[ \t*_`]*:[\s*_`\"']*"
    r"(reproduce|patch|already[_ -]resolved|no[_ -]change[_ -]required|needs[_ -]human)(?![a-z])[*_`\"'.]*",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Opening:
    """The conversation up to round 0. Where the model had to decide, the reply that decides is that round's."""

    messages: list[Message]
    reply: Reply | None = None
    decided: Decided | None = None


def open_conversation(context: AttemptContext) -> Opening | Submission:
    """A submission if the model decides against a patch: asking for the edit again would press it to make one."""
    journal, messages = context.journal, prompts.first_prompt(context.grader.sources, context.task, context.settings)
    if not context.settings.decides:
        return Opening(messages)
    kept: Reproduction | None = None
    used: list[Tokens] = []
    for number in range(REPRODUCTIONS + 1):
        step = f"decide-{number}"
        reply = context.ask(step, messages)
        said = _said(context, reply)
        if said != "reproduce" or number == REPRODUCTIONS:
            break
        test = _reproduce(context, step, reply)
        kept = test if kept is None or test.trial.ran or not kept.trial.ran else kept
        feedback = _report(context, step, test, more=number + 1 < REPRODUCTIONS)
        if not journal.may_answer(step + FEEDBACK, feedback):
            return _without_edit(reply, Decided(None, kept, total(used)), stopped_at_round=0)
        messages = prompts.followed_by(messages, reply.text, feedback.text)
        used.append(reply.tokens)
    journal.write("round-0.prompt.txt", prompts.transcript(messages))
    journal.write("round-0.reply.txt", reply.text)
    decided = Decided(None if said == "reproduce" else said, kept, total(used))
    return Opening(messages, reply, decided) if said == "patch" else _without_edit(reply, decided)


def without_decision(reply: Reply) -> Reply:
    return reply.model_copy(update={"text": _LINE.sub("", reply.text)})


def _without_edit(reply: Reply, decided: Decided, stopped_at_round: int | None = None) -> Submission:
    only = Turn(reply, Applied("", refused=_CUT.get(reply.finish_reason)))
    return Submission(turns=[only], decided=decided, stopped_at_round=stopped_at_round)


def _said(context: AttemptContext, reply: Reply) -> Decision | Literal["reproduce"] | None:
    """With no DECISION line, a test is taken for a reproduction and a working edit for a patch. Prose decides nothing."""
    grader, task = context.grader, context.task
    if reply.finish_reason == "refusal":
        return None
    if line := _LINE.search(answer(reply.text)):
        said = cast(Decision | Literal["reproduce"], re.sub("[ -]", "_", line[1].lower()))
        return said if said == "patch" or reply.finish_reason == "stop" else None
    found = blocks(reply.text) if reply.finish_reason == "stop" else []
    if found and all(language_of(task).files.is_test_code(block.path or "") for block in found):
        return "reproduce"
    return "patch" if found and apply(grader, task, "", reply, context.settings.form).patch else None


def _reproduce(context: AttemptContext, step: str, reply: Reply) -> Reproduction:
    grader, task = context.grader, context.task
    found = blocks(without_decision(reply).text)
    block = max(found, key=lambda b: (language_of(task).files.is_test_code(b.path or ""), len(b.text)), default=None)
    path, source = place_for(grader, task, block.path if block else None), block.text if block else ""

    def run() -> Trial:
        return grader.call(task, try_test, "", path, source, context.sandbox_owner) if source.strip() else Trial()

    return Reproduction(path, source, context.journal.keep(f"{step}.trial", Trial, run))


def _report(context: AttemptContext, step: str, test: Reproduction, more: bool) -> Feedback:
    output = test.trial.errors or test.trial.failures
    text = prompts.render("decide_again.md", outcome=test.outcome, feedback=output, more=more)
    return context.journal.keep(step + FEEDBACK, Feedback, lambda: Feedback(text=text))
