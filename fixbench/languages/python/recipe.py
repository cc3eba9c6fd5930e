"""A Python environment's `options`. They may come from a stranger's set, so each is checked before use."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, StringConstraints, ValidationError

from fixbench.errors import InputError
from fixbench.tasks.records import Environment, Name, is_inside


def _folder(path: str) -> str:
    if path != "." and not is_inside(path):
        raise ValueError(f"{path!r} is not a folder of the tree")
    return path


Folder = Annotated[str, AfterValidator(_folder)]


class Distribution(BaseModel):
    """What an installed copy of a project would say of itself."""

    name: Name
    version: Annotated[str, StringConstraints(pattern=r"^\d[\w.!+-]*$")]
    headers: list[str] = []
    entry_points: str = ""
    packages: list[str] = []


class Wishes(BaseModel):
    """What a draft asks for. Candidates that agree on all of it share an environment."""

    quarter: str
    projects: list[Folder]
    manifests: str
    """A digest of all that the projects' metadata follows from."""
    requirements: list[str]
    extras: list[str]
    locked: list[str]
    version: str
    """For a project that takes its version from git."""
    requires_python: str | None
    """None when the user named the interpreter, and no other will do."""


class Options(BaseModel):
    folder: Folder = "."
    """Where pytest starts."""
    test_paths: list[str] = []
    wishes: Wishes | None = None
    roots: list[Folder] = []
    """The folders that the tree's packages are imported from."""
    distributions: list[Distribution] = []
    resolved_on: Annotated[str, StringConstraints(pattern=r"^(\d{4}-\d\d-\d\dT[\d:]{8}Z)?$")] = ""
    """Releases after this were left out. Empty where that could not be done."""


def options_of(environment: Environment) -> Options:
    try:
        return Options.model_validate(environment.options)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"A task's environment is damaged: options.{'.'.join(map(str, fault['loc']))}: {fault['msg']}.",
            "Mine the task again.",
        ) from None
