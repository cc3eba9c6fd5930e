"""The languages whose files can be edited by declaration."""

from fixbench.languages.registry import for_path
from fixbench.languages.syntax import Syntax


def syntax_for(path: str, language: str = "") -> Syntax | None:
    """`language` is the task's."""
    owner = for_path(path, language)
    return owner.syntax if owner else None
