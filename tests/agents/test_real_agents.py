"""Each agent as its registry serves it, against a scripted provider."""

import pytest

from fixbench.loop.agents.declarations import AGENTS
from fixbench.tasks.sets import open_set
from tests.support import need_sandbox
from tests.support.agents import PROVIDERS, fixing
from tests.support.provider import Provider

# Installing takes most of the time, so each agent is tried in one back end. A Go image has neither Python nor Node.js.
PLACES = {
    "claude-code": ("bubblewrap", "python"),
    "codex": ("docker", "go"),
    "aider": ("bubblewrap", "python"),
    "mini-swe-agent": ("docker", "go"),
}
SLOW = ("aider", "mini-swe-agent")


@pytest.mark.parametrize("agent", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in AGENTS])
def test_a_real_agent_resolves_a_task_through_the_relay(attempt, request, agent):
    backend, language = PLACES[agent]
    need_sandbox(backend)
    task_set = request.getfixturevalue(f"{language}_set")
    task = open_set(task_set).tasks[0]
    with Provider(fixing(agent, task)) as server:
        flags = ["--agent", agent, "--sandbox", backend, *server.flags(PROVIDERS[agent])]
        ran = attempt(*flags, task_set=task_set, name=task.instance_id)
    worked = ran.result.agent
    assert (ran.result.status, worked.exit_code, worked.changed_files) == ("resolved", 0, task.source_files), (
        ran.transcript
    )
    assert worked.tokens.input == 100 * len(server.requests)
    assert ("Applied edit" if agent == "aider" else "tests-gave-0") in ran.transcript
