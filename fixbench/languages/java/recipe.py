"""What a Java environment stores in its `options`."""

from typing import Literal

from pydantic import BaseModel

from fixbench.languages.options import validated
from fixbench.tasks.records import Environment, TreePath

_Folder = TreePath | Literal["."]


class Options(BaseModel):
    tool: Literal["maven", "gradle"]
    root: _Folder
    modules: list[_Folder]
    """Those whose dependencies are at hand."""
    manifests: str
    """A digest of the build files."""
    oldest_jdk: int | None = None
    """In a draft, the oldest JDK that may stand in for the one that was chosen."""
    has_a_release: bool = False
    """A dependency or a plug-in brought a released copy of the project."""


def options_of(environment: Environment) -> Options:
    return validated(Options, environment)
