"""What every agent's attempt shares: a session, a stored end, and the patch that the tree holds by then."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from fixbench.errors import FixbenchError
from fixbench.grading.pool import SandboxPool
from fixbench.loop.agents.session import TaskSession
from fixbench.loop.run.attempt import AttemptContext, Submission
from fixbench.models.clock import Clock
from fixbench.tasks.records import Record, Task
from fixbench.tasks.results import AgentRun
from fixbench.tasks.runs import TRANSCRIPT


@dataclass(frozen=True)
class Ending:
    run: AgentRun
    transcript: str
    fault: FixbenchError | None = None
    """The provider's, or a spent budget. Nothing is graded then."""
    fault_if_unchanged: FixbenchError | None = None


class _Finished(Record):
    patch: str
    run: AgentRun
    cost_usd: float | None


def attempt(
    context: AttemptContext,
    session_of: Callable[[SandboxPool, Task], AbstractContextManager[TaskSession]],
    work: Callable[[TaskSession, Clock], Ending],
) -> Submission:
    """The end is stored before it is graded, so an agent that has finished never runs again."""
    journal = context.journal

    def job(pool: SandboxPool, task: Task) -> _Finished | FixbenchError:
        """A provider's fault is returned, since a job that raises is tried again at once."""
        journal.start_over()
        with session_of(pool, task) as session:
            clock = Clock(context.settings.agent_timeout)
            ending, seconds = work(session, clock), round(clock.seconds, 2)
            journal.write(TRANSCRIPT, ending.transcript)
            patch, paths = session.patch()
        if fault := ending.fault or (None if patch else ending.fault_if_unchanged):
            journal.write("unfinished.diff", patch)
            return fault
        found = not set(paths).isdisjoint(task.source_files)
        facts = {"seconds": seconds, "changed_files": paths, "real_fix_files": task.source_files, "found_place": found}
        return _Finished(patch=patch, run=ending.run.model_copy(update=facts), cost_usd=journal.cost)

    def finished() -> _Finished:
        if isinstance(end := context.grader.call(context.task, job), FixbenchError):
            raise end
        return end

    end = journal.keep("agent", _Finished, finished)
    return Submission(end.patch, agent=end.run, cost_usd=end.cost_usd)
