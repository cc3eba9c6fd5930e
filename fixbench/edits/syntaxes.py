"""The languages whose files can be edited by declaration."""

from fixbench.edits.records import FORMS, Form
from fixbench.languages.registry import by_name, for_path
from fixbench.languages.syntax import Syntax


def forms_for(language: str) -> tuple[Form, ...]:
    """The edit forms that a task in this language can take."""
    return FORMS if by_name(language).syntax else tuple(form for form in FORMS if form != "declaration")


def syntax_for(path: str, language: str = "") -> Syntax | None:
    """`language` is the task's."""
    owner = for_path(path, language)
    return owner.syntax if owner else None
