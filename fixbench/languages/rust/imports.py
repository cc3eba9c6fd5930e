"""A file's `use` trees, changed one path at a time."""

import re
from collections.abc import Iterator, Sequence, Set
from itertools import dropwhile, takewhile
from typing import TYPE_CHECKING, NamedTuple

from fixbench.languages.braces import Parsed, parts, with_import
from fixbench.languages.rust.declarations import attributes, condition, leaves, parse, plain, top_level, tree_of
from fixbench.languages.syntax import Declaration, Unreadable, line_start, without_span

if TYPE_CHECKING:
    from tree_sitter import Node

_REST_OF_LINE = re.compile(r",?[ \t]*(?://.*)?\n")


class Use(NamedTuple):
    attributes: tuple[str, ...]
    visibility: str
    path: str

    @property
    def name(self) -> str:
        """What it binds. Empty for a glob or `as _`."""
        return re.sub(r"^[*_]$", "", re.split(r"[ :]", self.path)[-1])

    def __str__(self) -> str:
        return "\n".join([*self.attributes, f"{self.visibility} use {self.path};".lstrip()])


def _statements(text: str) -> list[tuple[Declaration, "Node", dict["Node", Use]]]:
    """Each with its tree, and the path at each leaf."""
    source, found = tree_of(text), []
    for node, statement in top_level(text):
        if statement.kind == "import":
            *visibility, tree = parts(node)
            shared = tuple(attributes(source, node)), "".join(plain(source.code(each)) for each in visibility)
            found.append((statement, tree, {leaf: Use(*shared, path) for path, leaf in leaves(source, tree)}))
    return found


def uses(text: str) -> list[Use]:
    return [use for _, _, listed in _statements(text) for use in listed.values()]


def called(present: Sequence[Use], target: str) -> list[Use]:
    """What a `delete: import` stands for: the paths of a tree, or a name that is bound."""
    try:
        paths = {use.path for use in uses(f"use {target.removeprefix('use ').rstrip(';')};")}
    except Unreadable:
        return []
    return [use for use in present if use.path in paths] or [use for use in present if use.name in paths]


def without(text: str, unwanted: Set[Use]) -> str:
    source = tree_of(text)
    # From the end backwards, so that the offsets above each cut still hold.
    for statement, tree, listed in reversed(_statements(text)) if unwanted else []:
        gone = {leaf for leaf, use in listed.items() if use in unwanted}
        if gone and len(gone) == len(listed):
            start = statement.start if "///" in statement.comments else statement.code_start
            text = without_span(text, start, statement.end)
            continue
        for item in reversed(list(_emptied(source, tree, gone))) if gone else []:
            start, end = source.start(item), source.end(item)
            line, rest = line_start(text, start), _REST_OF_LINE.match(text, end)
            if rest and not text[line:start].strip():
                start, end = line, rest.end()
            elif comma := re.compile(r"\s*, *").match(text, end):
                start, end = len(text[:start].rstrip(" ")) if text[comma.end()] == "\n" else start, comma.end()
            else:
                start = len(text[:start].rstrip(" ").removesuffix(","))
            text = text[:start] + text[end:]
    return text


def _emptied(source: Parsed, tree: "Node", gone: Set["Node"]) -> Iterator["Node"]:
    """The largest parts of a tree that hold only such leaves."""
    if all(leaf in gone for _, leaf in leaves(source, tree)):
        yield tree
    elif tree.type.endswith("use_list"):
        for item in parts(tree if tree.type == "use_list" else parts(tree)[-1]):
            yield from _emptied(source, item, gone)


def united(text: str, fragments: Sequence[str]) -> str:
    """All their paths. One that is sent displaces another that binds its name under the same condition."""
    sent = {use: d for fragment in fragments for d, _, listed in _statements(fragment) for use in listed.values()}
    present = set(uses(text))
    # To name a path that the file exports is not to hide it.
    had = present | {use._replace(visibility="") for use in present}
    new = {use: statement for use, statement in sent.items() if use not in had}
    rivals: dict[str, list[Use]] = {}
    for use in new:
        rivals.setdefault(use.name or use.path, []).append(use)
    displaced = {
        old
        for old in present - sent.keys()
        if any(_displaces(use, old) for use in rivals.get(old.name or old.path, []))
    }
    return without(_with_uses(text, new), displaced) if new else text


def _displaces(new: Use, old: Use) -> bool:
    conditions = {condition(new.attributes), condition(old.attributes)}
    return len(conditions - {""}) < 2 and bool(new.visibility or not old.visibility)


def _with_uses(text: str, new: dict[Use, Declaration]) -> str:
    """Each path joins a list from its module. The rest of a statement goes below the first run of imports."""
    source = tree_of(text)
    lists = {
        use._replace(path=use.path.removesuffix(plain(source.code(leaf)))): leaf
        for _, tree, listed in _statements(text)
        for leaf, use in listed.items()
        if leaf != tree and re.fullmatch(r"(?!self\b)[^:]+", source.code(leaf))
    }
    joined: list[tuple[int, str]] = []
    rest: dict[str, set[Use]] = {}
    for use, statement in new.items():
        module, _, item = use.path.rpartition("::")
        if last := lists.get(use._replace(path=f"{module}::")):
            margin = text[line_start(text, start := source.start(last)) : start]
            # Above the last item of a tall list, since a comment may follow that one.
            joined.append((source.end(last), f", {item}") if margin.strip() else (start, f"{item},\n{margin}"))
        else:
            rest.setdefault(statement.text if "///" in statement.comments else statement.code, set()).add(use)
    for at, piece in sorted(joined, reverse=True):
        text = text[:at] + piece + text[at:]
    code = "\n".join(without(each, set(uses(each)) - wanted).strip() for each, wanted in rest.items())
    declarations = parse(text)
    run = list(takewhile(lambda d: d.kind == "import", dropwhile(lambda d: d.kind != "import", declarations)))
    run = run or [d for d in declarations if d.tier == -1]
    return with_import(text, declarations, code, run[-1] if run else None) if code else text
