"""What a Rust environment stores in its `options`."""

from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints

from fixbench.languages.options import validated
from fixbench.tasks.records import Environment, TreePath

_Folder = TreePath | Literal["."]


class Options(BaseModel):
    root: _Folder
    """The workspace's folder."""
    packages: dict[_Folder, list[Annotated[str, StringConstraints(pattern=r"^\w[\w+.-]*$")]]]
    """Those that are tested, each with the features that are turned on beside its default ones."""
    manifests: str
    """A digest of all that decides the dependencies."""
    quarter: str = ""
    """With no lock file, commits share their dependencies for a quarter of a year."""
    oldest_rust: Annotated[str, StringConstraints(pattern=r"^1\.\d+$")]
    nightly: bool = False
    left_out: dict[
        Annotated[str, StringConstraints(pattern=r"^\w[\w-]*$")], Annotated[str, StringConstraints(pattern=r"^[\d.]+$")]
    ] = {}
    """Withdrawn crates that only tests use, with their versions. An empty crate stands in for each."""


def options_of(environment: Environment) -> Options:
    return validated(Options, environment)
