"""The `gold` control: the real fix, written as a reply, and then treated as any other."""

from base64 import encodebytes
from collections.abc import Iterable, Sequence
from typing import Any

from fixbench.edits import Form, display, fenced, write_reply
from fixbench.loop.arm_settings import ArmSettings
from fixbench.loop.review import gold_review
from fixbench.miner.derived.no_change import reproduction
from fixbench.models.base import Call, Message
from fixbench.tasks.records import Task
from fixbench.tasks.results import Reply
from fixbench.tasks.sources import Sources
from fixbench.tasks.tree import contents


def gold_reply(sources: Sources, task: Task, form: Form) -> str:
    mirror = sources.mirror(task.repo)
    fixed = contents(mirror.starting_tree(task, task.patch))
    return write_reply(
        contents(mirror.starting_tree(task)), {path: fixed.get(path) for path in task.source_files}, form, task.language
    )


class Gold:
    name = "gold"

    def __init__(
        self, sources: Sources, tasks: Iterable[Task], settings: ArmSettings, in_a_shell: bool = False
    ) -> None:
        self.sent: dict[str, Any] = {}
        self._sources, self._form, self._decides = sources, settings.form, settings.decides
        self._in_a_shell = in_a_shell
        self._tasks = {task.instance_id: task for task in tasks}

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        """It writes no test, since the only right one is hidden, and it has no second answer."""
        task, has_spoken = self._tasks[call.instance_id], any(message["role"] == "assistant" for message in messages)
        if task.expected == "no_change" and has_spoken:
            return Reply(text=f"DECISION: {'no_change_required' if task.overruled_tests else 'already_resolved'}")
        return Reply(text="I have nothing to add." if call.purpose == "test" or has_spoken else self.first(task))

    def first(self, task: Task) -> str:
        if self._in_a_shell:
            return f"```bash\nbase64 -d <<'END' | git apply\n{encodebytes(task.patch.encode()).decode()}END\n```"
        if task.is_review:
            return gold_review(task)
        if task.expected == "no_change":
            path, source = task.reproduction_file, reproduction(self._sources.mirror(task.repo), task)
            return f"DECISION: reproduce\n\n{fenced(path, display(path, source or b''), language=task.language)}\n"
        return "DECISION: patch\n\n" * self._decides + gold_reply(self._sources, task, self._form)
