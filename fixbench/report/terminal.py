"""A document in the terminal: headings in the margin, so that the answer and its reasons fit one screen."""

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Console, Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from fixbench.report.document import Bar, Block, Chart, Document, Sentence, Table, bar_text, percent, span
from fixbench.text import printable

_TONES = {"plain": "", "answer": "bold", "warning": "yellow", "note": "dim"}
_COLOURS = ("blue", "magenta", "cyan", "green", "yellow", "red")
_WIDEST, _MARGIN = 120, 13


def console() -> Console:
    """Stdout, where no text is markup. A pipe gets wide lines, so that a phrase can be searched for."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    out = Console(markup=False, highlight=False, emoji=False)
    out.width = min(out.width, _WIDEST) if sys.stdout.isatty() or "COLUMNS" in os.environ else _WIDEST
    return out


def line(text: str, style: str = "") -> Text:
    return Text(printable(text).replace("\n", " "), style, overflow="fold")


def print_document(document: Document, *, full: bool = False) -> None:
    out = console()
    out.print(line(document.title, "dim"))
    margin = _MARGIN if out.width >= 100 else 0
    for index, section in enumerate((document.full() if full else document.brief()).sections):
        indent = margin if index else 0
        body: RenderableType = Group(*_rendered(section.blocks, out.width - indent, out.options.ascii_only))
        if indent:
            body = _hanging(line(section.title, "bold"), body, indent)
        elif index:
            body = Group(line(section.title, "bold"), body)
        _print_trimmed(out, body)
        out.print()
    if not full:
        blocks = (block for section in document.sections for block in section.blocks)
        hidden = sum(isinstance(b, Sentence) and b.tone == "warning" and b.detail for b in blocks)
        more = f" and {hidden} more of the warnings" if hidden else ""
        out.print(line(f"`fixbench report` has --full for every table{more}, and --html FILE for each attempt.", "dim"))


def _print_trimmed(out: Console, body: RenderableType) -> None:
    """Without the padding at the ends of lines, which would wrap when the window narrows or the text is pasted."""
    for segments in out.render_lines(body, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        text.rstrip()
        out.print(text, soft_wrap=True)


def _hanging(head: Text, body: RenderableType, indent: int) -> Grid:
    grid = Grid.grid(expand=True)
    grid.add_column(width=indent)
    grid.add_column(ratio=1)
    grid.add_row(head, body)
    return grid


def _rendered(blocks: Sequence[Block], width: int, plain: bool) -> Iterator[RenderableType]:
    for _, alike in groupby(blocks, type):
        run = list(alike)
        if charts := [block for block in run if isinstance(block, Chart)]:
            yield _charts(charts, width, plain)
        for block in run:
            if isinstance(block, Table):
                yield _table(block)
            elif isinstance(block, Sentence):
                text = line(block.text, _TONES[block.tone])
                yield _hanging(Text("!", "bold yellow"), text, 2) if block.tone == "warning" else text


def _grid(left: int, right: int) -> Grid:
    grid = Grid.grid(padding=(0, 2))
    for index in range(left + right):
        grid.add_column(justify="left" if index < left else "right", overflow="fold")
    return grid


def _table(table: Table) -> Grid:
    grid = _grid(table.text_columns, len(table.header) - table.text_columns)
    if any(table.header):
        grid.add_row(*(line(cell, "dim") for cell in table.header))
    for row in table.rows:
        grid.add_row(*map(line, row))
    return grid


def _charts(charts: Sequence[Chart], width: int, plain: bool) -> Grid:
    """Neighbouring charts share one grid, so that their bars line up. Several series get figures alone."""
    series = charts[0].series
    rows = [(chart.title * (not i), *row) for chart in charts for i, row in enumerate(chart.rows)]
    if len(series) > 1:
        names = max(len(title) for title, _, _ in rows) + max(len(label) for _, label, _ in rows) + 2
        short = names + len(series) * max(len(bar_text(bar)) + 2 for _, _, bars in rows for bar in bars) > width
        grid = _grid(2, len(series))
        grid.add_row("", "", *(line(name, _colour(index)) for index, name in enumerate(series)))
        for title, label, bars in rows:
            grid.add_row(line(title, "dim"), line(label), *(_figure(bar, short) for bar in bars))
        return grid
    drawn = [(title, label, bars[0]) for title, label, bars in rows if bars[0]]
    cells = [[title, label, percent(bar.share), f"{bar.count:,} of {bar.total:,}"] for title, label, bar in drawn]
    taken = sum(max(map(len, column)) + 2 for column in zip(*cells, strict=True)) + len("100.0 to 100.0%  ")
    length = min(max(width - taken, 6), 30)
    grid = _grid(3, 3)
    for (title, label, share, count), (_, _, bar) in zip(cells, drawn, strict=True):
        interval = line(span(bar.interval) if bar.interval else "", "dim")
        grid.add_row(line(title, "dim"), line(label), _bar(bar, length, plain), line(share, "bold"), count, interval)
    return grid


def _figure(bar: Bar | None, short: bool) -> Text:
    return line(f"{bar.count:,}/{bar.total:,}" if bar and short else bar_text(bar), "" if bar and bar.count else "dim")


def _colour(series: int) -> str:
    return _COLOURS[series % len(_COLOURS)]


def _bar(bar: Bar, length: int, plain: bool) -> Text:
    filled = max(round(bar.share * length), bar.count > 0)
    full, empty = "#." if plain else "━·"
    return Text.assemble((full * filled, _colour(bar.series)), (empty * (length - filled), "dim"), no_wrap=True)
