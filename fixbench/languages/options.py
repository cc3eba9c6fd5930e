"""Reading the part of a recipe that belongs to its language. It may come from a stranger's set."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from fixbench.errors import InputError
from fixbench.tasks.records import Environment

M = TypeVar("M", bound=BaseModel)


def validated(model: type[M], environment: Environment) -> M:
    try:
        return model.model_validate(environment.options)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"A task's environment is damaged: options.{'.'.join(map(str, fault['loc']))}: {fault['msg']}.",
            "Mine the task again.",
        ) from None


def quarter_of(date: str) -> str:
    """Drafts hold the date no finer than this, so that neighbouring commits share an environment."""
    return f"{date[:4]}-{(int(date[5:7]) + 2) // 3}"


def quarter_start(date: str) -> str:
    """Releases after this could be newer than a commit that shares the environment: they may break it, or hold its fix."""
    return f"{date[:4]}-{(int(date[5:7]) - 1) // 3 * 3 + 1:02}-01T00:00:00Z"
