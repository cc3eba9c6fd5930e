"""The languages whose files can be edited by declaration."""

from importlib import import_module

from fixbench.languages.syntax import Syntax

_BY_SUFFIX = {"go": "go", "py": "python", "pyi": "python"}


def syntax_for(path: str) -> Syntax | None:
    language = _BY_SUFFIX.get(path.rpartition(".")[2]) if "." in path else None
    return import_module(f"fixbench.languages.{language}.syntax").SYNTAX if language else None
