"""The declaration form for one file, outside any tree."""

import posixpath

from fixbench.edits.apply import apply_reply
from fixbench.edits.prompt import in_fence
from fixbench.edits.records import Leniencies, Refused
from fixbench.edits.reply import read_blocks
from fixbench.edits.syntaxes import editing_language


def apply_fragment(path: str, data: bytes, fragment: str) -> bytes:
    """`fragment` is bare code, or a reply with fences. Any tag in it must name this file."""
    name, needed = posixpath.basename(path), Leniencies()
    if not fragment.strip():
        raise Refused("The fragment is empty.", "no_edit")
    if "\n" not in fragment:
        fragment = fragment.replace("\r", "\n")
    found = read_blocks(fragment, needed)
    if not found or "missing_fence" in needed or not _has_fence(fragment):
        fragment = in_fence("code", fragment)
        found = read_blocks(fragment, needed)
    tags = {block.path for block in found if block.path}
    if others := sorted(tag for tag in tags if posixpath.basename(tag.replace("\\", "/")) != name) or sorted(tags)[1:]:
        raise Refused(f"The fragment is for {others[0]}, and this command changes only {path}.")
    key = tags.pop() if tags else name
    after = apply_reply(fragment, "declaration", {key: data}, [key], editing_language(name)).changes.get(key, data)
    if after is None:
        raise Refused("The fragment deletes the file, which this command does not do.")
    return after


def _has_fence(text: str) -> bool:
    """Whether a fence comes before any docstring or block comment that could hold it."""
    fence = min((at for mark in ("```", "~~~") if (at := text.find(mark)) >= 0), default=-1)
    before = text[: max(fence, 0)]
    return (
        fence >= 0
        and before.count('"""') % 2 == 0
        and before.count("/*") <= before.count("*/")
        and (not before.rpartition("\n")[2].lstrip().startswith(("//", "#")))
    )
