"""An arm that is another program: one of the declared agents, or the user's own command."""

import re
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from fixbench.environments.additions import with_setup
from fixbench.errors import InfrastructureError, InputError
from fixbench.grading.pool import SandboxPool
from fixbench.loop import prompts
from fixbench.loop.agents.bridge import ADDRESS, Bridge
from fixbench.loop.agents.declarations import AGENTS, Agent
from fixbench.loop.agents.installing import PROGRAM, installed
from fixbench.loop.agents.relay import Relay
from fixbench.loop.agents.session import TaskSession, open_session
from fixbench.loop.agents.working import Ending, attempt
from fixbench.loop.run.attempt import Arm, AttemptContext, Submission
from fixbench.models.clock import Clock
from fixbench.models.upstream import Upstream
from fixbench.scrubbing import without_assigned_secrets
from fixbench.tasks.records import Task, digest
from fixbench.tasks.results import AgentLimit, AgentRun, total
from fixbench.text import decoded, last_words

_STAND_IN_KEY = "the-relay-adds-the-key"
_CANNOT_RUN = (126, 127)


def program_arm(name: str | None, command: str | None, setup: str | None) -> Arm:
    agent = replace(_declared(name) if name else Agent("agent-command", command or ""), setup=setup or "")
    if not agent.command.strip():
        raise InputError("--agent-command is empty.", "Give a shell command.")
    told = {"agent_command": command, "agent_setup": setup}
    recorded = {key: without_assigned_secrets(text) for key, text in told.items() if text}
    return Arm(
        partial(_solve, agent),
        prompts.first_program_prompt,
        prompts.AGENT,
        forms=(),
        is_agent=True,
        name=f"{agent.name}@{agent.package.version}" if agent.package else agent.name,
        providers=agent.providers,
        needs_model=bool(agent.package),
        recorded=recorded | {"agent_hash": digest([agent.command, dict(agent.variables), agent.setup])[:12]},
    )


def _declared(named: str) -> Agent:
    name, _, version = named.partition("@")
    if not ((agent := AGENTS.get(name)) and agent.package):
        raise InputError(
            f"There is no agent named {name!r}.", f"Choose one of {', '.join(AGENTS)}, or use --agent-command."
        )
    if "@" in named and not re.fullmatch(r"\d+\.\d+[\w.+-]*", version):
        raise InputError(f"{version!r} is not an exact version.", f"Write it like {name}@{agent.package.version}.")
    if version in ("", agent.package.version):
        return agent
    return replace(agent, package=replace(agent.package, version=version, date=""))


def _solve(agent: Agent, context: AttemptContext) -> Submission:
    def session_of(pool: SandboxPool, task: Task) -> AbstractContextManager[TaskSession]:
        layer = installed(pool.environments, agent.package) if agent.package else None
        prepared = with_setup(pool.environments, pool.prepared(task), agent.setup) if agent.setup else None
        return open_session(pool, task, context.settings.hints, prepared, layer, agent.litter)

    return attempt(context, session_of, partial(_work, agent, context))


def _work(agent: Agent, context: AttemptContext, session: TaskSession, clock: Clock) -> Ending:
    upstream: Upstream | None = getattr(context.fixer.model, "upstream", None)
    relay = Relay(upstream, context.fixer.price, context.journal, clock, context.settings.max_steps)
    variables = {**agent.variables, **_pointing_at_the_relay(upstream)} | ({"AGENT": PROGRAM} if agent.package else {})
    done = Bridge(session.sandbox, relay.serve).run(["bash", "-c", agent.command], variables, relay.is_over)
    transcript = agent.read(decoded(done.output))
    limit: AgentLimit | None = "context" if relay.overflowed else done.limit if done.code else None
    run = AgentRun(
        steps=len(relay.used),
        limit="steps" if relay.out_of_steps else limit,
        refused=relay.refused,
        exit_code=done.code,
        tokens=total(relay.used),
        withheld=sorted(relay.withheld),
    )
    # A program that never began its work says nothing of the model.
    failed = upstream and done.code and not done.limit
    never_began = agent.package or failed or done.code in _CANNOT_RUN or relay.overflowed or relay.wrong_protocol
    unstarted = never_began and not (relay.used or relay.refused)
    broken = InfrastructureError(
        f"{agent.name} ended ({f'{limit} limit' if limit else f'exit code {done.code}'}) before a model answered it:\n{last_words(transcript, 6)}",
        relay.wrong_protocol or "Check the agent's command and version, and --max-tokens.",
    )
    return Ending(run, transcript, relay.fault or relay.doubt, broken if unstarted else None)


def _pointing_at_the_relay(upstream: Upstream | None) -> dict[str, str]:
    if upstream is None:
        return {}
    return {
        **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{ADDRESS}/v1"),
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"), ADDRESS),
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), _STAND_IN_KEY),
        "FIXBENCH_PROVIDER": upstream.provider,
        "FIXBENCH_MODEL": upstream.model,
    }
