"""What a report says, in no particular format. All of its text is plain, and untrusted: each renderer escapes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from fixbench.report.stats import Interval


@dataclass(frozen=True)
class Sentence:
    text: str
    tone: Literal["plain", "answer", "warning", "note"] = "plain"
    detail: bool = False
    """Left out of the one-screen report."""
    digest: bool = False
    """Stands in for a detail table there, and is left out of the full report."""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """How many columns, from the left, hold words. The others hold figures, and are aligned right."""
    detail: bool = False


@dataclass(frozen=True)
class Bar:
    count: int
    total: int
    interval: Interval | None = None
    series: int = 0
    """The run's place in the report, which decides the colour."""

    @property
    def share(self) -> float:
        return self.count / self.total if self.total else 0


@dataclass(frozen=True)
class Chart:
    """Shares on a scale from 0 to 100%. Each row has a label, and a bar or None for each of the series."""

    title: str
    series: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Bar | None]]]
    detail: bool = False


Block = Sentence | Table | Chart


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    sections: Sequence[Section]

    def brief(self) -> "Document":
        return self._without(lambda block: block.detail)

    def full(self) -> "Document":
        return self._without(lambda block: isinstance(block, Sentence) and block.digest)

    def _without(self, unwanted: Callable[[Block], bool]) -> "Document":
        kept = [Section(each.title, [block for block in each.blocks if not unwanted(block)]) for each in self.sections]
        return Document(self.title, [section for section in kept if section.blocks])


def percent(share: float) -> str:
    """To a tenth, and never rounded to none or all when it is not."""
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}"


def span(interval: Interval) -> str:
    return f"{interval[0] * 100:.1f} to {percent(interval[1])}"


def out_of(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({percent(count / total)})" if total else "0 of 0"


def bar_text(bar: Bar | None) -> str:
    return out_of(bar.count, bar.total) if bar else "-"
