"""What goes into and comes out of the applier."""

from dataclasses import dataclass
from typing import Literal, get_args

Form = Literal["declaration", "whole-file", "search-replace", "diff"]
FORMS: tuple[Form, ...] = get_args(Form)

Leniency = Literal[
    "missing_fence", "unclosed_fence", "doubled_fence", "nested_fence", "fence_in_code", "inline_fence",
    "tag_variant", "several_files_in_block", "path_variant", "inferred_path", "ignored_block",
    "repeated_declaration", "elision_between_declarations", "spliced_statements", "inferred_scope",
    "absent_delete", "package_clause", "repeated_file",
    "whitespace_mismatch", "partial_line", "marker_variant", "wrong_line_numbers", "unmarked_context",
]  # fmt: skip
Leniencies = set[Leniency]
Cause = Literal["no_edit", "malformed"]


@dataclass(frozen=True)
class Block:
    """A piece of code in a reply."""

    path: str | None
    language: str
    text: str
    mode: Literal["", "whole", "new"] = ""
    lead: str = ""
    """The last line of prose above it."""


@dataclass(frozen=True)
class Edit:
    changes: dict[str, bytes | None]
    """None deletes. A file that comes out as it was is not listed."""
    leniencies: tuple[str, ...] = ()


class Refused(Exception):
    """Nothing was applied. The message tells the model what to send instead."""

    def __init__(self, message: str, cause: Cause = "malformed", leniencies: tuple[str, ...] = ()) -> None:
        super().__init__(message, cause, leniencies)
        self.message = message
        self.cause = cause
        self.leniencies = leniencies

    def __str__(self) -> str:
        return self.message
