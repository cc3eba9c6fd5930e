"""What a JavaScript environment stores in its `options`."""

from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints

from fixbench.languages.options import validated
from fixbench.tasks.records import Environment, TreePath


class Options(BaseModel):
    root: TreePath | Literal["."]
    """The folder where the dependencies are installed."""
    manager: Annotated[str, StringConstraints(pattern=r"^(npm|(pnpm|yarn)@\d+)$")]
    manifests: str
    """A digest of what the package manager reads."""
    quarter: str = ""
    """With no lock file, commits share their dependencies for a quarter of a year."""
    oldest_node: int | None = None
    """In a draft, the oldest Node.js that may stand in for the one that was chosen."""
    resolved_on: Annotated[str, StringConstraints(pattern=r"^(\d{4}-\d\d-\d\dT[\d:]{8}Z)?$")] = ""
    """npm leaves out the releases after this."""


def options_of(environment: Environment) -> Options:
    return validated(Options, environment)
