"""Which blocks of a reply are edits, and of which files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from fixbench.edits.diff import is_diff, sections
from fixbench.edits.encoding import display, lines_of
from fixbench.edits.markers import SEARCH
from fixbench.edits.merge import qualified_names
from fixbench.edits.paths import Paths, mentioned, resolved
from fixbench.edits.records import Block, Form, Leniencies, Refused
from fixbench.edits.reply import looks_like_code
from fixbench.edits.search import is_search_replace, pairs, searches
from fixbench.edits.syntaxes import shown_syntax
from fixbench.languages.syntax import Unreadable, walk

_ALIASES = {"golang": "go", "py": "python", "python3": "python", "yml": "yaml"}
_UNNAMED = ("", "text", "plaintext", "txt", "code")
_WANTED = {
    "declaration": "each declaration that changes, in full",
    "whole-file": "each file that changes, in full",
    "search-replace": "SEARCH/REPLACE pairs",
    "diff": "a unified diff",
}


@dataclass(frozen=True)
class Routed:
    block: Block
    optional: bool
    """It has no tag and is not alone, so it may be no more than an illustration."""


def routed(
    blocks: Sequence[Block],
    form: Form,
    files: Mapping[str, bytes],
    shown: Sequence[str],
    leniencies: Leniencies,
    language: str,
) -> dict[str, list[Routed]]:
    edits = _edits(blocks, form, files, shown, leniencies, language)
    by_path: dict[str, list[Routed]] = {}
    previous, tree, tagged = None, Paths(files), any(block.path for block in edits)
    for block in edits:
        if block.path is not None:
            path = resolved(block.path, tree, shown, leniencies, new=block.mode == "new")
        elif inferred := _inferred(block, form, files, shown, previous, leniencies, language):
            path = inferred
        elif form in ("declaration", "whole-file") and tagged:
            leniencies.add("ignored_block")
            continue
        else:
            raise Refused("A block does not say which file it is for. Begin it with a comment `file: PATH`.")
        by_path.setdefault(path, []).append(Routed(block, block.path is None and len(edits) > 1))
        tree.add(path)
        previous = path
    return {path: _without_drafts(parts, form, leniencies) for path, parts in by_path.items()}


def _without_drafts(parts: list[Routed], form: Form, leniencies: Leniencies) -> list[Routed]:
    """A model that tags a file's block was only thinking aloud in the untagged ones before it."""
    first = next((index for index, part in enumerate(parts) if part.block.path), 0)
    if first and form in ("declaration", "whole-file"):
        leniencies.add("ignored_block")
        return parts[first:]
    return parts


def _edits(
    blocks: Sequence[Block],
    form: Form,
    files: Mapping[str, bytes],
    shown: Sequence[str],
    leniencies: Leniencies,
    language: str,
) -> list[Block]:
    """The blocks that are in the form asked for. The form is what is measured, so no other is applied."""
    edits, foreign = [], []
    for block in blocks:
        verbatim = bool(block.mode) or bool(re.fullmatch(r"\W*delete: ?file\s*", block.text, re.I))
        document = (block.path or "").endswith((".diff", ".patch"))
        shape = ""
        if is_search_replace(block.text, expected=form == "search-replace" and not verbatim and not is_diff(block)):
            shape = "search-replace"
        elif not document and is_diff(block, expected=form == "diff" and not verbatim):
            shape = "diff"
        opens_pair = bool(SEARCH.fullmatch(block.text.lstrip().partition("\n")[0]))
        if verbatim and not (shape == form and (block.mode == "new" or form == "diff" or opens_pair)):
            edits.append(block)
        elif shape == form == "diff":
            edits += sections(block, leniencies)
        elif shape == form:
            edits += searches(block)
            leniencies.update(["tag_variant"] if block.mode == "whole" else [])
        elif (
            not shape
            and form in ("declaration", "whole-file")
            and (block.path or _may_be_source(block, shown, language))
        ):
            edits.append(block)
        elif shape or block.path or _may_be_source(block, shown, language):
            foreign.append(block)
        else:
            leniencies.add("ignored_block")
    # A tagged block in another form is a part of the edit, unless it shows a file that the edit covers.
    covered = {block.path for block in edits}
    if foreign and (not edits or any(b.path and None not in covered and b.path not in covered for b in foreign)):
        raise Refused(f"Your reply is not in the form asked for. Send {_WANTED[form]}.")
    if not edits:
        raise Refused(f"Your reply has no code in it. Send {_WANTED[form]}, in a fenced block.", "no_edit")
    if meant := [block for block in foreign if block.path or is_search_replace(block.text)]:
        texts = [*(block.text for block in edits), *(display(path, files[path]) for path in shown if path in files)]
        if lost := min(_code(block.text for block in meant) - _code(texts), default=""):
            raise Refused(f"The block that holds `{lost[:200]}` is not in the form asked for. Send {_WANTED[form]}.")
    if foreign:
        leniencies.add("ignored_block")
    return edits


def _code(texts: Iterable[str]) -> set[str]:
    """The lines of code, without a diff's signs, remarks or white space."""
    lines = (re.split(r"(?:^|\s)(?://|#)", line.lstrip("+-"))[0] for text in texts for line in lines_of(text))
    return {" ".join(line.split()) for line in lines if looks_like_code(line) and not re.match(r"@@|<<<|diff ", line)}


def _may_be_source(block: Block, shown: Sequence[str], language: str) -> bool:
    return block.language in _UNNAMED or bool(_in_language(block, shown, language))


def _in_language(block: Block, shown: Sequence[str], language: str) -> list[str]:
    name = _ALIASES.get(block.language, block.language)
    suffixes = {path: path.rpartition(".")[2] for path in shown}
    return [
        path
        for path, suffix in suffixes.items()
        if name in (syntax.fences(path) if (syntax := shown_syntax(path, language)) else [_ALIASES.get(suffix, suffix)])
    ]


def _inferred(
    block: Block,
    form: Form,
    files: Mapping[str, bytes],
    shown: Sequence[str],
    previous: str | None,
    leniencies: Leniencies,
    language: str,
) -> str | None:
    """The one file that an untagged block can be for."""
    if len(shown) == 1 and previous in (None, shown[0]):
        return shown[0]
    leniencies.add("inferred_path")
    candidates = [path for path in _in_language(block, shown, language) or shown if path in files]
    if len(named := mentioned(block.lead, shown)) == 1:
        return named[0]
    if len(candidates) == 1:
        return candidates[0]
    scores = {path: _overlap(block, form, path, display(path, files[path]), language) for path in candidates}
    best = [path for path, score in scores.items() if score and score == max(scores.values())]
    if len(best) == 1 and (form == "whole-file" or sum(map(bool, scores.values())) == 1):
        return best[0]
    return previous if previous and (not best or previous in best) else None


def _overlap(block: Block, form: Form, path: str, text: str, language: str) -> int:
    if form == "search-replace":
        return all("\n".join(body[: at[0]]).strip() in text for body, at in pairs(block.text, set(), []))
    if form == "diff":
        return all(line[1:].strip() in text for line in block.text.split("\n") if line.startswith((" ", "-")))
    if not (syntax := shown_syntax(path, language)):
        return 0
    try:
        sent, existing = syntax.parse(block.text), syntax.parse(text)
    except Unreadable:
        return 0
    names = set(qualified_names(existing))
    names |= {name for d in walk(existing) if d.method for name in d.names}
    if shared := names & set(qualified_names(replace(d, members=()) for d in sent if not d.repeats)):
        return len(shared)
    return any(d.kind == "loose" for d in sent) and block.text.strip().partition("\n")[0] in text
