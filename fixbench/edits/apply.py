"""A reply -> the changes that it asks for, all of them or none."""

import posixpath
from collections.abc import Mapping, Sequence

from fixbench.edits.declarations import with_declarations
from fixbench.edits.diff import with_diff
from fixbench.edits.encoding import display, encoded
from fixbench.edits.fragment import deletes_file
from fixbench.edits.records import Block, Edit, Form, Leniencies, Refused
from fixbench.edits.reply import blocks, read_blocks
from fixbench.edits.routing import Routed, routed
from fixbench.edits.search import with_replacements
from fixbench.edits.syntaxes import syntax_for
from fixbench.edits.whole import is_excerpt, replaced
from fixbench.languages import for_path


def apply_reply(reply: str, form: Form, files: Mapping[str, bytes], shown: Sequence[str]) -> Edit:
    """`files` is every regular file of the tree, and `shown` the paths that the model saw. Raises Refused."""
    leniencies: Leniencies = set()
    changes: dict[str, bytes | None] = {}
    where = ""
    try:
        by_path = routed(read_blocks(reply, leniencies), form, files, shown, leniencies)
        for path, parts in by_path.items():
            where = f"{path}: "
            try:
                text = _edited(path, parts, form, files, leniencies)
            except Refused:
                if not _is_unseen_test(path, shown) or all(_is_unseen_test(other, shown) for other in by_path):
                    raise
                leniencies.add("ignored_block")
                continue
            data = None if text is None else encoded(path, text, files.get(path, b""))
            if data != files.get(path):
                changes[path] = data
    except Refused as refusal:
        raise Refused(where + refusal.message, refusal.cause, tuple(sorted(leniencies))) from None
    except RecursionError:
        raise Refused(f"{where}The code is nested too deeply to be read.") from None
    return Edit(changes, tuple(sorted(leniencies)))


def whole_files(reply: str) -> list[str]:
    """The paths that a reply marks `(whole)`."""
    return list(dict.fromkeys(block.path for block in blocks(reply) if block.path and block.mode == "whole"))


def _is_unseen_test(path: str, shown: Sequence[str]) -> bool:
    """A test offered beside a fix is never graded, so a guess at its file's content must not cost the fix."""
    return path not in shown and (language := for_path(path)) is not None and language.role(path) == "test"


def _edited(
    path: str, parts: list[Routed], form: Form, files: Mapping[str, bytes], leniencies: Leniencies
) -> str | None:
    text = display(path, files[path]) if path in files else None
    # A block that gives or deletes the whole file makes those before it pointless.
    resets = [index for index, part in enumerate(parts) if part.block.mode or deletes_file(part.block.text)]
    if resets or (text is None and form in ("declaration", "whole-file")):
        index = resets[-1] if resets else 0
        block, parts = parts[index].block, parts[index + 1 :]
        if index:
            leniencies.add("repeated_file")
        if deletes_file(block.text):
            if text is None:
                leniencies.add("absent_delete")
            text = None
        elif text is None:
            text = _created(path, block.text, files, leniencies, marked=bool(block.mode))
        elif form == "declaration" and _would_destroy(path, text, block):
            leniencies.add("tag_variant")
            parts = [Routed(block, optional=False), *parts]
        else:
            text = replaced(text, block.text)
        if form in ("declaration", "whole-file") and any(part.optional for part in parts):
            leniencies.add("ignored_block")
            parts = [part for part in parts if not part.optional]
    return _with_parts(path, text, parts, form, leniencies) if parts else text


def _would_destroy(path: str, text: str, block: Block) -> bool:
    """Whether the mode is a slip: `(new)` on a file that is there, or `(whole)` on what cannot be a whole file."""
    if not (syntax := syntax_for(path)) or not text.strip():
        return False
    return block.mode == "new" or syntax.completed(block.text, path, [text]) != block.text


def _with_parts(path: str, text: str | None, parts: list[Routed], form: Form, leniencies: Leniencies) -> str:
    if form in ("search-replace", "diff"):
        for part in parts:
            text = (with_diff if form == "diff" else with_replacements)(text, part.block.text, leniencies)
        return text or ""
    syntax, text = syntax_for(path), text or ""
    if form == "declaration" and syntax:
        return with_declarations(text, [(part.block.text, part.optional) for part in parts], syntax, leniencies)
    if form == "declaration" and len(parts[-1].block.text) * 2 < len(text):
        raise Refused(f"A file of this type can only be replaced. Send all of it, tagged `file: {path} (whole)`.")
    complete = [part for part in parts if not is_excerpt(text, part.block.text, syntax)]
    if not complete:
        replaced(text, parts[-1].block.text)  # an elision is the more useful thing to hear of
        raise Refused(f"This is only a part of the file. Send all of it, tagged `file: {path} (whole)`.")
    if len(parts) > 1:
        leniencies.add("repeated_file" if len(complete) > 1 else "ignored_block")
    if form == "declaration":
        leniencies.add("tag_variant")
    edits = [part for part in complete if not part.optional] or [part for part in complete if part.block.text != text]
    return replaced(text, (edits or complete)[-1].block.text)


def _created(path: str, block: str, files: Mapping[str, bytes], leniencies: Leniencies, *, marked: bool) -> str:
    text = replaced("", block)
    if not text.strip() and not marked:
        raise Refused("There is no such file, and the block for it is empty.")
    if not (syntax := syntax_for(path)):
        return text
    folder = posixpath.dirname(path)
    beside = (other for other in files if posixpath.dirname(other) == folder and syntax_for(other) is syntax)
    completed = syntax.completed(text, path, (display(other, files[other]) for other in beside))
    if completed != text:
        leniencies.add("package_clause")
    return completed
