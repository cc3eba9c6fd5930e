"""A document as Markdown, for a pull request, a job summary or a paper's appendix."""

import re
from collections.abc import Sequence

from fixbench.report.document import Bar, Block, Chart, Document, Sentence, Table, bar_text, span
from fixbench.text import printable

_MARKUP = re.compile(r"(?P<inner>(?<=[^\W_])_+(?=[^\W_]))|[\\`*_\[\]|~$#]")  # underscores inside a word are inert
# Forges make links, mentions and emoji out of these even when escaped; only a code span keeps them as text.
_LIVE = re.compile(r"(?<!\S)(?:@\w|\S*(?:://|www\.|\W@\w|\w@[\w-]+\.|#\d|:\w+:(?!\d)))\S*", re.IGNORECASE)


def as_markdown(document: Document) -> str:
    parts = [f"# {escaped(document.title)}"]
    for section in document.full().sections:
        parts += [f"## {escaped(section.title)}", *map(_block, section.blocks)]
    return "\n\n".join(parts) + "\n"


def escaped(text: str) -> str:
    """`text` on one line, such that a renderer shows it as it is."""
    words = printable(text).split()
    return " ".join(_code(word) if _LIVE.match(word) else _plain(word, not index) for index, word in enumerate(words))


def _plain(word: str, first: bool) -> str:
    word = _MARKUP.sub(lambda match: match["inner"] or "\\" + match[0], word)
    if first:  # what would begin a list or a rule
        word = re.sub(r"^(\d+(?=[.)]$)|(?=[-+=]+$))", r"\1\\", word)
    return word.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _code(word: str) -> str:
    """Whatever could end the span or its table cell, or be taken for a tag, stays outside it."""
    pieces = re.split(r"([`|\\<>\[\]]+)", word)
    return "".join(_plain(piece, False) if index % 2 else piece and f"`{piece}`" for index, piece in enumerate(pieces))


def _block(block: Block) -> str:
    if isinstance(block, Sentence):
        text = escaped(block.text)
        return {"answer": f"**{text}**", "warning": f"> **Warning:** {text}"}.get(block.tone, text)
    if isinstance(block, Chart):
        block = Table([block.title, *block.series], [[label, *map(_cell, bars)] for label, bars in block.rows])
    rule = ["---" if index < block.text_columns else "--:" for index in range(len(block.header))]
    return "\n".join([_row(block.header), f"| {' | '.join(rule)} |", *map(_row, block.rows)])


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(escaped, cells))} |"


def _cell(bar: Bar | None) -> str:
    return bar_text(bar) + (f", {span(bar.interval)}" if bar and bar.interval else "")
