"""`noop`: the control that changes nothing, and so must resolve nothing."""

from collections.abc import Sequence
from typing import Any

from fixbench.models.base import Call, Message, ModelOptions
from fixbench.tasks.results import Reply


class NoopModel:
    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name = "noop"
        self.sent: dict[str, Any] = {}

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        return Reply(text="")


connect = NoopModel
