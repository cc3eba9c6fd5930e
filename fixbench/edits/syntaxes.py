"""The languages whose files can be edited by declaration."""

from fixbench.edits.records import FORMS, Form
from fixbench.languages.registry import LANGUAGES, by_name, for_path
from fixbench.languages.syntax import Syntax


def forms_for(language: str) -> tuple[Form, ...]:
    """The edit forms that a task in this language can take."""
    return FORMS if by_name(language).syntax else tuple(form for form in FORMS if form != "declaration")


def syntax_of(language: str) -> Syntax | None:
    return LANGUAGES[language].syntax if language in LANGUAGES else None


def editing_language(path: str) -> str:
    """For a file outside any task, the language that can edit it by declaration."""
    return next((name for name, each in LANGUAGES.items() if each.syntax and each.files.owns(path)), "")


def shown_syntax(path: str, language: str) -> Syntax | None:
    """What a file's fence and tag follow. Go and Python files look the same in any task."""
    return syntax_for(path) or (syntax_for(path, language) if syntax_of(language) else None)


def syntax_for(path: str, language: str = "") -> Syntax | None:
    """`language` is the task's."""
    owner = for_path(path, language)
    return owner.syntax if owner else None
