"""A folder per language, behind the seam in `base`."""

from functools import cache
from typing import TYPE_CHECKING

from fixbench.errors import InputError

if TYPE_CHECKING:
    from fixbench.languages.base import Language


@cache
def all_languages() -> "dict[str, Language]":
    from fixbench.languages.go.language import Go
    from fixbench.languages.python.language import Python

    table: list[Language] = [Go(), Python()]
    return {language.name: language for language in table}


def by_name(name: str) -> "Language":
    if name not in all_languages():
        raise InputError(f"This fixbench knows no language named {name!r}.", "Upgrade fixbench.")
    return all_languages()[name]


def for_path(path: str) -> "Language | None":
    return next((language for language in all_languages().values() if language.owns(path)), None)
