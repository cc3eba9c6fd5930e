"""Turn a git history into verified bug-fix tasks, and measure a model on them.

The names in `__all__` are the Python API. Every module below this one is internal.
"""

import sys
import warnings
from importlib import import_module
from typing import TYPE_CHECKING

from fixbench.errors import USE_WSL, FixbenchError, InfrastructureError, InputError, SetupError
from fixbench.version import __version__

__all__ = [
    "AgentRun", "Call", "CommandResult", "Environment", "Episode", "FixbenchError", "Grader", "InfrastructureError",
    "InputError", "Message", "Model", "Reply", "Result", "Round", "Run", "RunInfo", "SetupError", "Task", "TaskSummary",
    "Tokens", "Verdict", "WrittenTest", "__version__", "evaluate", "load_run", "load_tasks", "mine", "prompt", "to_patch",
]  # fmt: skip

# Only a warning, since --help and --version import this file too.
if sys.platform == "win32":
    warnings.warn(" ".join(USE_WSL), stacklevel=2)

if TYPE_CHECKING:
    from fixbench.api.commands import evaluate, mine
    from fixbench.api.episode import CommandResult, Episode
    from fixbench.api.grader import Grader, prompt, to_patch
    from fixbench.api.loading import load_tasks
    from fixbench.models.base import Call, Message, Model
    from fixbench.tasks.records import Environment, Task
    from fixbench.tasks.results import (
        AgentRun,
        Reply,
        Result,
        Round,
        RunInfo,
        TaskSummary,
        Tokens,
        Verdict,
        WrittenTest,
    )
    from fixbench.tasks.runs import Run, load_run
else:
    # Loaded on first use, since every command imports this file.
    _HOMES = {
        "api.commands": ("evaluate", "mine"),
        "api.episode": ("CommandResult", "Episode"),
        "api.grader": ("Grader", "prompt", "to_patch"),
        "api.loading": ("load_tasks",),
        "models.base": ("Call", "Message", "Model"),
        "tasks.records": ("Environment", "Task"),
        "tasks.results": (
            "AgentRun",
            "Reply",
            "Result",
            "Round",
            "RunInfo",
            "TaskSummary",
            "Tokens",
            "Verdict",
            "WrittenTest",
        ),
        "tasks.runs": ("Run", "load_run"),
    }

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                if sys.platform == "win32":
                    raise SetupError(*USE_WSL)
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__
