"""A reply -> the changes that it asks for, all of them or none."""

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import suppress

from fixbench.edits.declarations import with_declarations
from fixbench.edits.diff import with_diff
from fixbench.edits.elision import is_elision
from fixbench.edits.encoding import display, encoded, lines_of
from fixbench.edits.fragment import deletes_file
from fixbench.edits.markers import refuse_markers
from fixbench.edits.matching import Lines
from fixbench.edits.records import Block, Edit, Form, Leniencies, Refused
from fixbench.edits.reply import blocks, read_blocks
from fixbench.edits.routing import Routed, routed
from fixbench.edits.search import with_replacements
from fixbench.edits.syntaxes import syntax_for, syntax_of
from fixbench.edits.whole import is_excerpt, replaced
from fixbench.languages.registry import for_path
from fixbench.languages.syntax import Syntax


def apply_reply(reply: str, form: Form, files: Mapping[str, bytes], shown: Sequence[str], language: str = "") -> Edit:
    """`files` is every regular file of the tree, and `shown` the paths that the model saw. Raises Refused."""
    leniencies: Leniencies = set()
    changes: dict[str, bytes | None] = {}
    where = ""
    try:
        by_path = routed(read_blocks(reply, leniencies, syntax_of(language)), form, files, shown, leniencies, language)
        for path, parts in by_path.items():
            where = f"{path}: "
            try:
                text = _edited(path, parts, form, files, leniencies, language)
            except Refused:
                if not _is_unseen_test(path, shown, language) or all(
                    _is_unseen_test(other, shown, language) for other in by_path
                ):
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


def _is_unseen_test(path: str, shown: Sequence[str], language: str) -> bool:
    """A test offered beside a fix is never graded, so a guess at its file's content must not cost the fix."""
    return (
        path not in shown and (owner := for_path(path, language)) is not None and owner.files.own_role(path) == "test"
    )


def _edited(
    path: str, parts: list[Routed], form: Form, files: Mapping[str, bytes], leniencies: Leniencies, language: str
) -> str | None:
    syntax = syntax_for(path, language)
    text = old = display(path, files[path]) if path in files else None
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
            text = _created(path, block.text, files, leniencies, language, marked=bool(block.mode))
        elif form == "declaration" and _would_destroy(path, text, block, syntax):
            leniencies.add("tag_variant")
            parts = [Routed(block, optional=False), *parts]
        else:
            text = replaced(text, block.text)
        if form in ("declaration", "whole-file") and any(part.optional for part in parts):
            leniencies.add("ignored_block")
            parts = [part for part in parts if not part.optional]
    text = _with_parts(path, text, parts, form, leniencies, syntax) if parts else text
    return text and _checked(syntax, old or "", text, leniencies)


def _would_destroy(path: str, text: str, block: Block, syntax: Syntax | None) -> bool:
    """Whether the mode is a slip: `(new)` on a file that is there, or `(whole)` on what cannot be a whole file."""
    if not syntax or not text.strip():
        return False
    return block.mode == "new" or syntax.completed(block.text, path, [text]) != block.text


def _with_parts(
    path: str, text: str | None, parts: list[Routed], form: Form, leniencies: Leniencies, syntax: Syntax | None
) -> str:
    if form in ("search-replace", "diff"):
        return _with_lines(text, parts, form, leniencies, syntax)
    text = text or ""
    if form == "declaration" and syntax:
        return with_declarations(text, [(part.block.text, part.optional) for part in parts], syntax, leniencies)
    if form == "declaration" and len(parts[-1].block.text) * 2 < len(text):
        raise Refused(f"A file of this type can only be replaced. Send all of it, tagged `file: {path} (whole)`.")
    complete = [part for part in parts if not is_excerpt(text, part.block.text, syntax)]
    if not complete:
        replaced(text, parts[-1].block.text)  # an elision is the more useful thing to hear of
        raise Refused(f"This is only a part of the file. Send all of it, tagged `file: {path} (whole)`.")
    held = {line.strip() for whole in (text, complete[-1].block.text) for line in lines_of(whole)}
    later = [part.block.text for part in parts[parts.index(complete[-1]) + 1 :] if not part.optional]
    if any(line.strip() not in held and not is_elision(line) for code in later for line in lines_of(code.strip())):
        raise Refused("A later block changes only a part of the file. Send the file once, with all its changes.")
    if len(parts) > 1:
        leniencies.add("repeated_file" if len(complete) > 1 else "ignored_block")
    if form == "declaration":
        leniencies.add("tag_variant")
    edits = [part for part in complete if not part.optional] or [part for part in complete if part.block.text != text]
    return replaced(text, (edits or complete)[-1].block.text)


def _with_lines(
    text: str | None, parts: list[Routed], form: Form, leniencies: Leniencies, syntax: Syntax | None
) -> str:
    def edited(*, keep_indent: bool) -> Lines:
        file = Lines(text, is_source=bool(syntax), keep_indent=keep_indent)
        for part in parts:
            (with_diff if form == "diff" else with_replacements)(file, part.block.text, leniencies)
        return file

    file = edited(keep_indent=False)
    # To change a line's indent may be the very fix, so it counts as a slip only if the file cannot be read with it.
    if file.doubtful and syntax and not syntax.is_well_indented(file.text):
        with suppress(Refused):
            if syntax.is_well_indented(other := edited(keep_indent=True).text):
                leniencies.add("whitespace_mismatch")
                return other
    return file.text


def _checked(syntax: Syntax | None, old: str, new: str, leniencies: Leniencies) -> str:
    if not syntax:
        return new
    refuse_markers(old, new, syntax)
    if new.startswith((" ", "\t")) and not syntax.is_well_indented(new) and syntax.is_well_indented(new.lstrip(" \t")):
        leniencies.add("whitespace_mismatch")
        return new.lstrip(" \t")
    return new


def _created(
    path: str, block: str, files: Mapping[str, bytes], leniencies: Leniencies, language: str, *, marked: bool
) -> str:
    text = replaced("", block)
    if not text.strip() and not marked:
        raise Refused("There is no such file, and the block for it is empty.")
    if not (syntax := syntax_for(path, language)):
        return text
    folder = posixpath.dirname(path)
    beside = (other for other in files if posixpath.dirname(other) == folder and syntax_for(other, language) is syntax)
    completed = syntax.completed(text, path, (display(other, files[other]) for other in beside))
    if completed != text:
        leniencies.add("package_clause")
    return completed
