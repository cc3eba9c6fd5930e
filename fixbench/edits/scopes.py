"""A method or inner definition that was sent without what encloses it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fixbench.edits.records import Leniencies, Refused
from fixbench.languages.syntax import Declaration

Chain = tuple[Declaration, ...]


def with_scopes(
    sent: Sequence[Declaration], existing: Sequence[Declaration], deleted: set[str], leniencies: Leniencies
) -> list[Declaration]:
    return list(sent)
