"""The `gold` control: the real fix, written as a reply, and then treated as any other."""

from collections.abc import Iterable, Sequence
from typing import Any

from fixbench.edits import Form, write_reply
from fixbench.loop.models.base import Call, Message
from fixbench.tasks.records import Task
from fixbench.tasks.results import Reply
from fixbench.tasks.sources import Sources
from fixbench.tasks.tree import contents


def gold_reply(sources: Sources, task: Task, form: Form) -> str:
    mirror = sources.mirror(task.repo)
    fixed = contents(mirror.starting_tree(task, task.patch))
    return write_reply(
        contents(mirror.starting_tree(task)), {path: fixed.get(path) for path in task.source_files}, form
    )


class Gold:
    name = "gold"

    def __init__(self, sources: Sources, tasks: Iterable[Task], form: Form) -> None:
        self.sent: dict[str, Any] = {}
        self._sources, self._form = sources, form
        self._tasks = {task.instance_id: task for task in tasks}

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        """It writes no test, since the only right one is hidden, and it has no second answer."""
        if call.purpose == "test" or any(message["role"] == "assistant" for message in messages):
            return Reply(text="I have nothing to add.")
        return Reply(text=gold_reply(self._sources, self._tasks[call.instance_id], self._form))
