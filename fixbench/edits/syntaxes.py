"""The languages whose files can be edited by declaration."""

from fixbench.languages.registry import for_path
from fixbench.languages.syntax import Syntax


def syntax_for(path: str) -> Syntax | None:
    language = for_path(path)
    return language.syntax if language else None
