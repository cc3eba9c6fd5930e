"""The declaration form: a file and the blocks for it -> the new file."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fixbench.edits.doubts import refuse_clashes, refuse_near_copies
from fixbench.edits.elision import is_quotation
from fixbench.edits.fragment import Fragment, read_fragment
from fixbench.edits.merge import merged
from fixbench.edits.original import Original, Surroundings
from fixbench.edits.records import Leniencies, Refused
from fixbench.edits.splice import Unanchored, spliced
from fixbench.edits.strays import strays
from fixbench.languages.syntax import Declaration, Syntax, Unreadable

_DEFINITIONS = ("function", "class")
_MOST_SPLICES = 50
"""Each one has the whole file read again."""
_EXAMPLE = re.compile(r"main$|Test|Example|Benchmark|test_")


def with_declarations(text: str, blocks: Sequence[tuple[str, bool]], syntax: Syntax, leniencies: Leniencies) -> str:
    """Apply each block's code. A block marked optional is passed over if it turns out to be only an illustration."""
    try:
        original = Original(text, syntax, syntax.parse(text))
    except Unreadable as error:
        raise Refused(f"The file cannot be divided into declarations: {error}. Send it `(whole)`.") from None
    edits = [(code, optional) for code, optional in blocks if not optional or not is_quotation(code, text)]
    if edits and len(edits) < len(blocks):
        leniencies.add("ignored_block")
        blocks = edits
    fragments = [(read_fragment(code, original, leniencies), optional) for code, optional in blocks]
    around = Surroundings(original, [d for fragment, _ in fragments for d in fragment.declarations])
    whole: list[Fragment] = []
    early: list[tuple[str, str, bool]] = []
    late: list[tuple[str, str, bool]] = []
    for fragment, optional in fragments:
        if optional and len(fragments) > 1 and _is_example(fragment, around):
            leniencies.add("ignored_block")
            continue
        fragment, loose = _divided(fragment, around, syntax)
        if loose:
            problem = f"A block cannot be read: {fragment.unreadable}." if fragment.unreadable else _LOOSE
            (late if whole and not optional else early).append((loose, problem, optional))
        if fragment.declarations or fragment.deleted or fragment.deleted_imports or _directs(fragment, syntax):
            whole.append(fragment)
    if not whole and not early:
        raise Refused("Your reply has no declaration in it. Send each one that changes, in full.", "no_edit")
    if len(early) + len(late) > _MOST_SPLICES:
        raise Refused(f"More than {_MOST_SPLICES} blocks hold code outside any declaration. Send whole declarations.")
    try:
        result = _with_splices(text, early, syntax, leniencies, needed=not whole)
        result = _with_fragments(result, whole, syntax, leniencies)
        result = _with_splices(result, late, syntax, leniencies, needed=False)
        syntax.check(result)
        if syntax.strict:
            refuse_clashes(text, result, syntax)
    except Unreadable as error:
        raise Refused(f"With your edit the file could not be read: {error}. Send whole declarations.") from None
    return result


_LOOSE = "A block has statements outside any declaration, and their first and last lines do not match just one place."


def _directs(fragment: Fragment, syntax: Syntax) -> bool:
    return not fragment.unreadable and bool(syntax.directives(fragment.text))


def _with_splices(
    text: str, pieces: Sequence[tuple[str, str, bool]], syntax: Syntax, leniencies: Leniencies, *, needed: bool
) -> str:
    result, failure = text, None
    for statements, problem, optional in pieces:
        try:
            # A quotation of the old code must not undo the edit that came before it.
            if not optional or spliced(text, statements, syntax, problem) != text:
                result = spliced(result, statements, syntax, problem)
                leniencies.add("spliced_statements")
        except Unanchored as refusal:
            if (needed or not optional) and (whole := syntax.enclosed(statements, result)):
                result = merged(result, syntax.parse(whole), set(), syntax, leniencies)
                leniencies.add("inferred_scope")
                continue
            if not optional or _begins_a_definition(statements, syntax):
                raise
            failure = refusal
            leniencies.add("ignored_block")
    if failure and needed and result == text:
        raise failure
    return result


def _begins_a_definition(code: str, syntax: Syntax) -> bool:
    return (
        bool(re.search(rf"^(?:(?:func|def|class) |{syntax.opens_code or '(?!)'})", code, re.M)) and code.count("\n") > 3
    )


def _with_fragments(text: str, fragments: Sequence[Fragment], syntax: Syntax, leniencies: Leniencies) -> str:
    if not fragments:
        return text
    package = [d.names for d in syntax.parse(text) if d.kind == "package"]
    sent = [d for fragment in fragments for d in fragment.declarations]
    if any(d.kind == "package" and d.names not in package for d in sent):
        leniencies.add("package_clause")
    if unwanted := [name for fragment in fragments for name in fragment.deleted_imports]:
        text, absent = syntax.without_imports(text, unwanted)
        if absent:
            leniencies.add("absent_delete")
    text = syntax.with_imports(text, [fragment.text for fragment in fragments])
    deleted = {name for fragment in fragments for name in fragment.deleted}
    if syntax.strict:
        refuse_near_copies(syntax.parse(text), sent, deleted)
    return merged(text, sent, deleted, syntax, leniencies)


def _is_example(fragment: Fragment, around: Surroundings) -> bool:
    """Whether an untagged block shows how to use or test the fix."""
    packages = around.original.packages | {d.names for d in fragment.declarations if d.kind == "package"}
    own = [d for d in fragment.declarations if d.kind not in ("package", "import", "filler", "loose")]
    names = {name for d in own for name in d.names}
    if not own or names & around.original.qualified_names:
        return False
    if len(packages) > 1 or any(d.kind in _DEFINITIONS and _EXAMPLE.match(d.names[0]) for d in own):
        return True
    others = {name for d in own for name in d.binds if around.words[name] > 1}
    return any(d.kind == "statement" for d in own) and not any(d.kind in _DEFINITIONS or d.binds & others for d in own)


def _divided(fragment: Fragment, around: Surroundings, syntax: Syntax) -> tuple[Fragment, str]:
    """The fragment's declarations, and its loose statements."""
    if fragment.unreadable:
        return fragment, fragment.text
    sent = [
        d for d in fragment.declarations if d.kind not in ("package", "filler") and (d.kind != "import" or d.indent)
    ]
    # Definitions at the margin may stand above or below the statements.
    inner = [d for d in sent if d.kind not in (*_DEFINITIONS, "type") or d.indent]
    if syntax.strict:
        doubted = set(map(id, strays(sent, around)))
        lines = {id(d) for d in inner if not d.exported and around.original.top_names.isdisjoint(d.names)}
        inner = [d for d in sent if doubted and id(d) in doubted | lines]
    if not (inner if syntax.strict else _is_loose(sent, around)):
        return fragment, ""
    start = max((d.end + 1 for d in fragment.declarations if d.end < inner[0].start and d.kind != "filler"), default=0)
    below = (d.start for d in fragment.declarations if d.start > inner[-1].end and d.kind != "filler")
    end = min(below, default=len(fragment.text))
    rest = fragment.text[:start] + fragment.text[end:]
    try:
        return replace(fragment, text=rest, declarations=syntax.parse(rest)), fragment.text[start:end]
    except Unreadable:
        return replace(fragment, text="", declarations=()), fragment.text


def _is_loose(sent: Sequence[Declaration], around: Surroundings) -> bool:
    new = [d for d in sent if d.code not in around.original.codes]
    if any(d.kind == "loose" for d in new):
        return True
    if not new or any(d.kind in _DEFINITIONS for d in sent):
        return False
    if any(d.kind == "statement" and d.indent for d in new):
        return True
    if any(around.original.names & set(d.names) for d in sent):
        return False
    own = {name for d in sent for name in d.binds}
    used = {name for d in new for name in (*d.names, *d.needs)}
    local = {name for name in used & around.locals if around.binders[name] <= (name in own)}
    if all(d.kind != "statement" and local >= set(d.names) for d in new) or any(d.needs & local for d in new):
        return True
    return new[0].kind == "statement" and new[0].code.partition("\n")[0].strip() in around.body_lines
