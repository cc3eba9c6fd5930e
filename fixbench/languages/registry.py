"""The languages that fixbench knows. Nothing in a language's folder imports this."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fixbench.errors import InputError
from fixbench.languages.base import Language
from fixbench.languages.custom.language import CUSTOM
from fixbench.languages.go.language import GO
from fixbench.languages.java.language import JAVA
from fixbench.languages.javascript.language import JAVASCRIPT
from fixbench.languages.python.language import PYTHON
from fixbench.languages.rust.language import RUST
from fixbench.tasks.records import Environment, Task

PAIR = (
    replace(GO, files=replace(GO.files, partner=PYTHON.files)),
    replace(PYTHON, files=replace(PYTHON.files, partner=GO.files)),
)
"""Released tasks of these two read each other's files as code. Any other language is shaped by itself alone."""
LANGUAGES = {language.name: language for language in (*PAIR, JAVASCRIPT, RUST, JAVA, CUSTOM)}


def by_name(name: str, options: Mapping[str, Any] | None = None) -> Language:
    """`options` are a recipe's, for a language that takes its file rules from there."""
    if name not in LANGUAGES:
        raise InputError(
            f"This fixbench knows no language named {name!r}.",
            f"Upgrade fixbench, or name one of {', '.join(LANGUAGES)}.",
        )
    language = LANGUAGES[name]
    return replace(language, files=language.files_from(options)) if language.files_from and options else language


def language_of(record: Task | Environment) -> Language:
    return by_name(record.language, (record.environment if isinstance(record, Task) else record).options)


def name_in_prompts(language: str) -> str:
    """Empty for a recipe, which does not say what its code is written in."""
    return "" if language == CUSTOM.name else language


def for_path(path: str, language: str = "") -> Language | None:
    """The language of a file, as a task in `language` sees it. By default, as a Go or Python task does."""
    known = PAIR if language in ("", GO.name, PYTHON.name) else [by_name(language)]
    return next((each for each in known if each.files.owns(path)), None)
