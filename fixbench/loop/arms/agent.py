"""`agent`: the model gets the statement and a shell, and finds the files itself."""

import re
from collections.abc import Callable
from functools import partial

from fixbench import edits
from fixbench.errors import FixbenchError
from fixbench.loop import prompts
from fixbench.loop.agents.session import TaskSession, open_session
from fixbench.loop.agents.working import Ending, attempt
from fixbench.loop.run.attempt import Arm, AttemptContext, Submission
from fixbench.loop.run.journal import Journal
from fixbench.models.clock import Clock
from fixbench.models.tools import Step
from fixbench.tasks.records import Record
from fixbench.tasks.results import AgentLimit, AgentRun, Reply, total
from fixbench.text import decoded, shortened

_OUTPUT_CHARS = 16_000
_OPENING = re.compile(r"^( {0,3})(`{3,})(?:bash|sh|shell)[ \t]*\n", re.M | re.I)
_HEREDOC = re.compile(r"""<<-?[ \t]*['"\\]?([A-Za-z_]\w*)""")


class _Outputs(Record):
    outputs: list[str]
    seconds: float
    """On the clock, once the step had ended."""


def solve(context: AttemptContext) -> Submission:
    return attempt(context, partial(open_session, hints=context.settings.hints), partial(_work, context))


def _work(context: AttemptContext, session: TaskSession, clock: Clock) -> Ending:
    opening, journal = prompts.agent_opening(session.prompt), context.journal
    steps: list[Step] = []
    limit: AgentLimit | None = None
    fault = None
    while not limit:
        name = f"step-{len(steps)}"
        try:
            with clock.timing():
                reply = journal.act(name, context.fixer, opening, steps)
        except FixbenchError as error:
            fault = error
            break
        steps.append(
            Step(reply, _carry_out(journal, f"{name}.output", clock, partial(_respond, session, reply, steps)))
        )
        if not steps[-1].outputs:
            limit = "context" if reply.finish_reason == "context_overflow" else None
            break
        limit = "time" if clock.left <= 0 else "steps" if len(steps) >= context.settings.max_steps else None
    refused = bool(steps) and steps[-1].reply.finish_reason == "refusal"
    run = AgentRun(steps=len(steps), limit=limit, refused=refused, tokens=total(step.reply.tokens for step in steps))
    return Ending(run, "\n\n".join(map(_told, steps)), fault)


def _carry_out(journal: Journal, name: str, clock: Clock, respond: Callable[[Clock], list[str]]) -> list[str]:
    """A resumed attempt runs a saved step again, to bring the tree back. The model and the clock keep the first result."""
    if saved := journal.saved(name, _Outputs):
        with clock.paused():
            respond(clock)
        clock.give_back(clock.seconds - saved.seconds)
        return saved.outputs
    return journal.keep(name, _Outputs, lambda: _Outputs(outputs=respond(clock), seconds=clock.seconds)).outputs


def _respond(session: TaskSession, reply: Reply, steps: list[Step], clock: Clock) -> list[str]:
    """Nothing, for a reply that ends the work."""
    if reply.finish_reason == "refusal":
        return []
    if reply.tool_calls:
        mistake = prompts.agent_note("not_the_tool")
        return [_run(session, call.command, clock) if call.command else mistake for call in reply.tool_calls]
    # Once a model has used the tool, a block in its text is only a quotation.
    blocks = [] if any(step.reply.tool_calls for step in steps) else commands_in(reply.text)
    if reply.finish_reason == "length" or None in blocks:
        return [prompts.agent_note("cut")]
    if len(blocks) > 1:
        return [prompts.agent_note("several")]
    return [_run(session, block or "", clock) for block in blocks]


def _run(session: TaskSession, command: str, clock: Clock) -> str:
    if clock.left <= 0:
        return "The time is up."
    done = session.run(command, min(session.workspace.timeout, clock.left))
    met = f", at the {done.limit} limit" if done.limit else ""
    return f"{shortened(decoded(done.output), _OUTPUT_CHARS).rstrip()}\n[exit code {done.code}{met}]".lstrip("\n")


def commands_in(reply: str) -> list[str | None]:
    """The fenced bash blocks; None for one that never ends. A fence in a here-document is part of the command."""
    found: list[str | None] = []
    lines = iter(f"{line}\n" for line in edits.answer(reply).split("\n"))
    for opening in filter(None, map(_OPENING.match, lines)):
        body: list[str] = []
        until = ""
        for line in lines:
            if not until and re.fullmatch(rf" {{0,3}}{opening[2]}`*\s*", line):
                found.append("".join(body))
                break
            body.append(line.removeprefix(opening[1]))
            if until:
                until = "" if line.strip() == until else until
            elif (word := _HEREDOC.search(line)) and re.search(rf"^\s*{word[1]}\s*$", reply, re.M):
                until = word[1]
        else:
            found.append(None)
    return found


def _told(step: Step) -> str:
    commands = [f"$ {call.command}\n" for call in step.reply.tool_calls] or [""]
    return "\n\n".join(
        filter(None, [step.reply.text.strip() or step.reply.remark, *map(str.__add__, commands, step.outputs)])
    )


ARM = Arm(solve, prompts.first_agent_prompt, prompts.OWN_AGENT, forms=(), is_agent=True)
