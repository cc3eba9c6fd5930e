"""A file that is sent whole."""

from fixbench.edits.elision import refuse_elision
from fixbench.languages.syntax import Syntax, Unreadable, walk

NO_NEWLINE = "\\ No newline at end of file"


def replaced(old: str, block: str) -> str:
    refuse_elision(old, block, "the file")
    return _content(old, block)


def as_block(old: str, new: str) -> str:
    """The inverse of `replaced`."""
    plain = (block for block in (new, f"{new}\n") if block[-1:] in ("", "\n") and _content(old, block) == new)
    return next(plain, f"{new}\n{NO_NEWLINE}\n")


def _content(old: str, block: str) -> str:
    """A block always ends its last line. The file does so if it did before, unless git's marker says otherwise."""
    if block.endswith(f"\n{NO_NEWLINE}\n"):
        return block.removesuffix(f"\n{NO_NEWLINE}\n")
    return block.removesuffix("\n") if old and not old.endswith("\n") else block


def is_excerpt(old: str, block: str, syntax: Syntax | None) -> bool:
    """Whether a block is plainly a part of the file, so that taking it for the whole would destroy the rest."""
    if not block.strip():
        return bool(old.strip())
    if syntax is None or len(block) * 2 > len(old):
        return False
    try:
        before, after = ({(d.kind, d.names) for d in walk(syntax.parse(text))} for text in (old, block))
    except Unreadable:
        return True
    return len(before & after) * 2 <= len(before)
