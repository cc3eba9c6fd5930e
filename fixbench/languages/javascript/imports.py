"""A module's imports, `require` bindings and directives such as 'use strict', changed one name at a time."""

import re
from collections.abc import Iterator, Sequence, Set
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from fixbench.languages.braces import Parsed
from fixbench.languages.javascript.declarations import PRAGMA, parse, required, top_level, tree_of
from fixbench.languages.javascript.names import parts, plain
from fixbench.languages.syntax import Declaration, Unreadable, line_start, without_span

if TYPE_CHECKING:
    from tree_sitter import Node

_REST_OF_LINE = re.compile(r",?[ \t]*(?://.*)?\n")


class Binding(NamedTuple):
    keyword: str
    """`import`, `import type`, or what declares a `require`. A directive has none."""
    module: str
    item: str = ""
    braced: bool = False

    @property
    def name(self) -> str:
        return re.split(r"[ :]", self.item)[-1]

    def __str__(self) -> str:
        item = f"{{ {self.item} }}" if self.braced else self.item
        if not item:
            return f"{self.keyword} {self.module};".lstrip()
        if self.keyword.startswith("import"):
            return f"{self.keyword} {item} from {self.module};"
        return f"{self.keyword} {item} = require({self.module});"


class Located(NamedTuple):
    binding: Binding
    start: int
    end: int


def statements(text: str) -> list[tuple[Declaration, list[Located]]]:
    return [(d, list(_bindings(tree_of(text), node))) for node, d in top_level(text) if d.kind == "import"]


def bindings(text: str) -> list[Binding]:
    return [each.binding for _, listed in statements(text) for each in listed]


def _bindings(source: Parsed, node: "Node") -> Iterator[Located]:
    if found := required(node):
        keyword, module, clauses = node.children[0].type, plain(found[1]), [found[0]]
    elif node.type == "import_statement":
        keyword = "import type" if node.children[1].type == "type" else "import"
        module = " ".join(plain(part) for part in parts(node) if part.type != "import_clause")
        clauses = [part for clause in parts(node) if clause.type == "import_clause" for part in parts(clause)]
    else:
        keyword, module, clauses = "", plain(parts(node)[0]), []
    items = [
        (item, braced)
        for clause in clauses
        for braced in [clause.type in ("named_imports", "object_pattern")]
        for item in (parts(clause) if braced else [clause])
    ]
    for item, braced in items:
        yield Located(Binding(keyword, module, plain(item), braced), source.start(item), source.end(item))
    if not items:
        yield Located(Binding(keyword, module), source.start(node), source.end(node))


def called(present: Sequence[Binding], name: str) -> list[Binding]:
    """What a `delete: import` stands for: a name that is bound, a module, or the rest of an import statement."""
    if " from " in name:
        try:
            sent = {(each.module, each.name) for each in bindings(f"import {name}")}
        except Unreadable:
            return []
        return [each for each in present if (each.module, each.name) in sent]
    names, module = re.split(r"\s*,\s*", name.strip("{} ;")), "'{}'".format(name.strip("'\";"))
    from_it = [each for each in present if each.module in (module, name)]
    return [each for each in present if each.name in names] or [each for each in from_it if not each.item] or from_it


def without(text: str, unwanted: Set[Binding]) -> str:
    # From the end backwards, so that the offsets above each cut still hold.
    for statement, listed in reversed(statements(text)) if unwanted else []:
        kept = [index for index, each in enumerate(listed) if each.binding not in unwanted]
        if not kept:
            text = without_span(text, statement.code_start, statement.end)
            continue
        for index, (binding, start, end) in reversed(list(enumerate(listed))):
            if index in kept:
                continue
            line, rest = line_start(text, start), _REST_OF_LINE.match(text, end)
            if rest and not text[line:start].strip():
                start, end = line, rest.end()
            elif index < kept[-1]:
                end += len(text[end:]) - len(text[end:].lstrip().removeprefix(",").lstrip(" "))
            elif binding.braced and not listed[index - 1].binding.braced:
                start, end = listed[index - 1].end, text.index("}", end) + 1
            else:
                start = listed[index - 1].end
            text = text[:start] + text[end:]
    return text


def united(text: str, fragments: Sequence[str]) -> str:
    """All their imports. One that is sent, or a declaration, displaces the import that binds its name."""
    sent: dict[str | Binding, tuple[Binding, str]] = {}
    for fragment in fragments:
        for statement, listed in statements(fragment):
            sent |= {each.binding.name or each.binding: (each.binding, statement.code.lstrip()) for each in listed}
    present = set(bindings(text))
    declared = {name for fragment in fragments for d in parse(fragment) for name in d.names}
    declared -= {name for d in parse(text) for name in d.names}
    new: dict[str, list[Binding]] = {}
    for binding, code in sent.values():
        new.setdefault(code, []).extend([] if binding in present else [binding])
    displaced = {old for old in present if old.name in declared or sent.get(old.name, (old,))[0] != old}
    text = without(_with_statements(text, new), displaced)
    for pragma in [line for fragment in fragments for line in pragmas(fragment)][::-1]:
        first = text.partition("\n")[0] + "\n" if text.startswith("#!") else ""
        if pragma not in pragmas(text):
            text = f"{'' if pragma.startswith('#!') else first}{pragma}\n{text[len(first) :]}"
    return text


def pragmas(text: str) -> list[str]:
    source = tree_of(text)
    comments = takewhile(lambda node: node.type in ("comment", "hash_bang_line"), source.root.children)
    return [source.code(node).rstrip() for node in comments if PRAGMA.fullmatch(source.code(node))]


def _with_statements(text: str, new: dict[str, list[Binding]]) -> str:
    """Each name joins a list from its module. The rest of a statement goes below what it displaces, or the imports."""
    declarations, present = parse(text), statements(text)
    opening = list(takewhile(lambda d: d.kind == "import", declarations))
    lists = {each.binding[:2]: each for _, listed in present for each in listed if each.binding.braced}
    places = {each.binding.name: d.end for d, listed in present for each in listed if each.binding.name}
    top = declarations[0].start if declarations else len(text)
    added: dict[int, list[str]] = {}
    for code, wanted in new.items():
        rest = []
        for binding in wanted:
            if binding.braced and (last := lists.get(binding[:2])):
                margin = text[line_start(text, last.start) : last.start]
                # Above the last item of a tall list, since a comment may follow that one.
                at, piece = (
                    (last.end, f", {binding.item}") if margin.strip() else (last.start, f"{binding.item},\n{margin}")
                )
                added.setdefault(at, []).append(piece)
            else:
                rest.append(binding)
        if not rest:
            continue
        code = without(code, set(bindings(code)) - set(rest))
        if not rest[0].keyword:
            added.setdefault(top, []).insert(0, f"{code}\n" + "\n" * bool(opening))
        elif opening or rest[0].name in places:
            at = places.get(rest[0].name) or opening[-1].end
            apart = not places and not present[-1][1][0].binding.keyword and at not in added
            added.setdefault(at, []).append("\n" * (1 + apart) + code + "\n" * (text[at : at + 1] not in ("", "\n")))
        else:
            added.setdefault(top, []).append(f"{code}\n")
    if top in added and not opening:
        added[top] = ["\n" * (top == len(text) and text[-1:] not in ("", "\n")), *added[top], "\n" * bool(declarations)]
    cuts = sorted(added)
    pieces = (text[start:end] + "".join(added.get(end, [])) for start, end in zip([0, *cuts], cuts, strict=False))
    result = "".join(pieces) + text[cuts[-1] if cuts else 0 :]
    if [d.names for d in parse(result) if d.kind != "import"] != [d.names for d in declarations if d.kind != "import"]:
        raise Unreadable("an import needs a semicolon to part it from the code below", next(iter(new)), 0)
    return result
