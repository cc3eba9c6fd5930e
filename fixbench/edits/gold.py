"""A known change, written as the reply of a model that follows the instructions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from fixbench.edits.apply import apply_reply
from fixbench.edits.diff import write_diff
from fixbench.edits.encoding import display, joined
from fixbench.edits.equivalence import by_name, entries, equivalent, header
from fixbench.edits.merge import lone
from fixbench.edits.prompt import comment_for, fenced, in_fence
from fixbench.edits.records import Form, Refused
from fixbench.edits.search import write_replacements
from fixbench.edits.syntaxes import syntax_for
from fixbench.edits.whole import as_block
from fixbench.languages.syntax import Declaration, Syntax, Unreadable


def write_reply(
    before: Mapping[str, bytes], changes: Mapping[str, bytes | None], form: Form, language: str = ""
) -> str:
    """Each file is written in the shortest way that, applied, gives the real file; failing that, `(whole)`."""
    real = {path: data for path, data in changes.items() if data != before.get(path)}
    written = [_file(path, before.get(path), data, form, language, alone=False) for path, data in real.items()]
    if not any(written):
        written = [_file(path, before.get(path), data, form, language, alone=True) for path, data in real.items()]
    return "\n\n".join(filter(None, written)) + "\n"


def _file(path: str, before: bytes | None, after: bytes | None, form: Form, language: str, *, alone: bool) -> str:
    old, new = (None if data is None else display(path, data) for data in (before, after))
    if form == "diff" and old != new:
        return in_fence("diff", write_diff(path, old, new))
    if new is None:
        return fenced(path, f"{comment_for(path, language)} delete: file", language=language)
    if old is None or before is None:
        return fenced(path, as_block("", new), "new", language)
    syntax = syntax_for(path, language) if form == "declaration" else None
    for text in _candidates(old, new, form, syntax):
        try:
            edit = apply_reply(reply := fenced(path, text, language=language), form, {path: before}, [path], language)
        except Refused:
            continue
        ours = display(path, edit.changes.get(path, before) or b"")
        if edit.changes and not edit.leniencies and (equivalent(old, new, ours, syntax) if syntax else ours == new):
            return reply
    if syntax and not alone and equivalent(old, new, old, syntax):
        return ""  # only stray comments or layout differ
    return fenced(path, as_block(old, new), "whole", language)


def _candidates(old: str, new: str, form: Form, syntax: Syntax | None) -> Iterator[str]:
    if form == "whole-file":
        yield as_block(old, new)
    elif form == "search-replace":
        yield write_replacements(old, new)
    elif syntax:
        try:
            for anchored, outright in ((False, False), (True, False), (True, True)):
                yield _Writer(syntax, anchored, outright).file(old, new)
        except Unreadable:
            return


@dataclass
class _Writer:
    syntax: Syntax
    anchored: bool
    """Resend the neighbour of each new declaration, to show where it goes."""
    outright: bool
    """Replace changed classes instead of merging into them, and whatever a strict language might doubt."""
    deleted: list[str] = field(default_factory=list)

    def file(self, old: str, new: str) -> str:
        had, has = self.syntax.imports(old), self.syntax.imports(new)
        gone = dict.fromkeys(each.name for each in had if each not in has)
        self.deleted += [f"import {name}" for name in gone]
        added = [each.statement for each in has if each not in had or each.name in gone]
        constraint = [
            line for line in self.syntax.directives(new) if self.syntax.strict or line.startswith("//go:build ")
        ]
        constraint = [line for line in constraint if line not in self.syntax.directives(old)]
        pieces = self.scope(entries(self.syntax.parse(old)), entries(self.syntax.parse(new)), "")
        deletes = [f"{self.syntax.comment} delete: {name}" for name in dict.fromkeys(self.deleted)]
        return "\n".join(part for part in (joined(constraint), joined(deletes), joined(added), *pieces) if part)

    def scope(self, before: Sequence[Declaration], after: Sequence[Declaration], prefix: str) -> list[str]:
        old, new = by_name(before), by_name(after)
        remaining = {name for names in new for name in names}
        self.deleted += [prefix + name for names in old for name in names if name not in remaining]
        changed = {key for key in new if list(map(self._text, new[key])) != list(map(self._text, old.get(key, [])))}
        for key in [key for key in new if key in changed and key in old and key]:
            was, now = old[key][0], new[key][0]
            doubted = self.syntax.strict and self.outright
            lost = (was.comments and not now.comments) or was.marks - now.marks
            if len(new[key]) < len(old[key]) or lost or doubted:
                self.deleted.append(prefix + key[0])
        anchors = set()
        for index, declaration in enumerate(after if self.anchored and len(after) > 1 else []):
            if declaration.names not in old:
                anchors.add(after[index - 1 if index else 1].names)
                anchors |= {d.names for d in after if d.family and d.family == declaration.family}
        sent = [d for d in after if d.names in changed | anchors]
        olds = {id(d): old.get(d.names, []) for d in sent}
        for key in [key for key in changed if new[key][0].family and new[key][0].kind == "class"]:
            if len(new[key]) == len(old.get(key, [])) > 1 and prefix + key[0] not in self.deleted:
                olds |= {id(now): [was] for was, now in zip(old[key], new[key], strict=True)}
        pieces = []
        for (keyword, listed), run in groupby(sent, lambda d: (d.keyword if d.grouped else "", d.listed)):
            texts = [self._piece(olds[id(d)], d, prefix) for d in run] + [";\n"] * (listed and not sent[-1].listed)
            pieces += [f"{keyword} (\n{''.join(texts)})\n"] if keyword else texts
        return pieces

    def _text(self, declaration: Declaration) -> tuple[str, str]:
        return lone(declaration, self.syntax)

    def _piece(self, olds: list[Declaration], new: Declaration, prefix: str) -> str:
        if len(olds) != 1 or not olds[0].kind == new.kind == "class":
            return f"{new.text}\n"
        old, name = olds[0], prefix + new.names[0]
        lost = self.syntax.merged_header(old, new) != header(new)
        if name in self.deleted or lost or (self.outright and old.text != new.text):
            self.deleted.append(name)
            return f"{new.text}\n"
        members = self.scope(entries(old.members, nested=True), entries(new.members, nested=True), prefix + new.prefix)
        opening, closing = self.syntax.shell(new)
        opening = new.indent + opening if header(old) == header(new) else header(new)
        comments = "" if new.comments == old.comments else new.comments
        body = "\n".join(members)
        rest = f"{body}{new.indent}{closing}\n" if closing else body or f"{new.indent}    ...\n"
        return f"{comments}{opening}\n{rest}"
