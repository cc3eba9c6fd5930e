"""`replay/FILE`: replies that were written beforehand."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fixbench.errors import InfrastructureError, InputError
from fixbench.models.base import Call, Message, ModelOptions
from fixbench.tasks.files import read_records
from fixbench.tasks.records import Name, Record
from fixbench.tasks.results import Reply
from fixbench.text import counted


class Script(Record):
    """One row of the file: the replies of one attempt."""

    instance_id: Name
    replies: list[str | Reply]


class ReplayModel:
    """A reply that the file lacks is an error and never an answer, so a resumed run reads it once it is there."""

    def __init__(self, file: str, options: ModelOptions) -> None:
        self.name = f"replay/{file}"
        self.sent: dict[str, Any] = {}
        self._path = Path(file).expanduser()
        if not self._path.exists() and Path("/", file).is_file():
            raise InputError(f"There is no file {file} here.", f"For the absolute path, write replay//{file}.")
        self._scripts: dict[str, list[Script]] = {}
        for script in read_records(Script, self._path):
            self._scripts.setdefault(script.instance_id, []).append(script)
        if not self._scripts:
            raise InputError(f"{file} has no rows.", 'Write one per attempt: {"instance_id": ..., "replies": [...]}.')

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        scripts = self._scripts.get(call.instance_id, [])
        if call.attempt >= len(scripts):
            raise InfrastructureError(
                f"{self._path} has {counted(len(scripts), 'row')} for {call.instance_id}, not {call.attempt + 1}.",
                "Add a row per attempt and run the same command again, or choose tasks with --task.",
            )
        replies = scripts[call.attempt].replies
        if call.number >= len(replies):
            raise InfrastructureError(
                f"{self._path} has no reply {call.number + 1} in row {call.attempt + 1} of {call.instance_id}.",
                'Add it and run the same command again, or lower --repairs. For a model that gave up, add "" for each repair.',
            )
        reply = replies[call.number]
        return Reply(text=reply) if isinstance(reply, str) else reply


connect = ReplayModel
