"""What a fix adds that its tests cannot do without, and which tests it touches."""

import builtins
import collections
import datetime
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from fixbench.languages.base import Change, SuiteRun
from fixbench.languages.python import paths, signatures
from fixbench.languages.python.names import code_of
from fixbench.languages.python.signatures import Symbol, descendants, qualified, symbols_in, syntax_tree

if TYPE_CHECKING:
    from tree_sitter import Node

_MISSING = re.compile(
    r"(?:has no attribute|does not have the attribute|cannot import name|No module named|NameError: name"
    r"|unexpected keyword argument) \\?'([\w.]+)"
)
_MISCALLED = re.compile(r"(\w+)\(\) (?:takes|missing|got) ")
_BY_NAME = re.compile(r"(patch|patch\.object|[gs]etattr|hasattr|delattr|import_module)$")
_BASES = {name: each for module in (builtins, collections, datetime) for name, each in vars(module).items()}
"""Standard classes that are often extended."""


@dataclass
class _Uses:
    """How the changed test code names things."""

    imported: set[tuple[str, str]] = field(default_factory=set)
    """The last part of a module's name, and a name taken from it."""
    members: set[str] = field(default_factory=set)
    keywords: set[tuple[str, str]] = field(default_factory=set)
    """What is called, and a keyword that it is given."""
    bare: set[str] = field(default_factory=set)
    held: set[str] = field(default_factory=set)
    """Names that are called, extended or handed on, and not only imported, patched or looked into."""

    def add(self, root: "Node") -> None:
        for node in descendants(root):
            if node.type == "identifier":
                self.bare.add(code_of(node))
                if _is_held(node):
                    self.held.add(code_of(node))
            elif node.type == "attribute":
                self._dotted(code_of(node).split(".")[-2:])
            elif node.type in ("import_statement", "import_from_statement"):
                module = signatures.field(node, "module_name")
                for each in node.children_by_field_name("name"):
                    self._dotted(f"{module}.{signatures.field(each, 'name') or code_of(each)}".split("."))
            elif node.type == "call" and (arguments := node.child_by_field_name("arguments")):
                callee = signatures.field(node, "function")
                given = (signatures.field(a, "name") for a in arguments.children if a.type == "keyword_argument")
                self.keywords |= {(callee.rpartition(".")[2], keyword) for keyword in given}
                if _BY_NAME.search(callee):
                    self._dotted(re.findall(r"\w+", " ".join(map(code_of, arguments.named_children[:2]))))

    def _dotted(self, parts: list[str]) -> None:
        self.members.update(parts[1:])
        self.imported.update(pairwise(parts))


def _is_held(name: "Node") -> bool:
    whole = name.parent if name.parent and name.parent.child_by_field_name("attribute") == name else name
    if not (parent := whole.parent):
        return True
    if parent.type == "dotted_name":
        return parent.parent is not None and parent.parent.type == "aliased_import"
    if parent.type == "argument_list" and parent.parent and parent.named_children[0] == whole:
        return not _BY_NAME.search(signatures.field(parent.parent, "function"))
    # `Lid.create()` may make one.
    return parent.type != "attribute" or (parent.parent is not None and parent.parent.type == "call")


def changed_definitions(before: bytes, after: bytes) -> "dict[str, Node]":
    """The functions and methods that are new, or whose code differs, by their qualified names."""
    old, new = _functions(before), _functions(after)
    return {name: node for name, node in new.items() if name not in old or _tokens(old[name]) != _tokens(node)}


def _functions(data: bytes) -> "dict[str, Node]":
    found = ((owner, node, signatures.definition_of(node)) for owner, node in signatures.statements(syntax_tree(data)))
    return {qualified(o, signatures.field(d, "name")): node for o, node, d in found if d.type == "function_definition"}


def _tokens(root: "Node") -> list[bytes | None]:
    leaves = (n for n in descendants(root) if n.type == "string" or not (n.children or n.type == "comment"))
    return [node.text for node in leaves]


def _uses(change: Change) -> _Uses:
    uses = _Uses()
    for path in change.tests:
        if paths.is_code(path) and path in change.green:
            before, after = change.start[path].data if path in change.start else b"", change.green[path].data
            old = {node.text for _, node in signatures.statements(syntax_tree(before))}
            for _, node in signatures.statements(syntax_tree(after)):
                if node.text not in old and signatures.definition_of(node).type != "class_definition":
                    uses.add(node)
                elif node.text not in old and (
                    bases := signatures.definition_of(node).child_by_field_name("superclasses")
                ):
                    uses.add(bases)
    return uses


@dataclass(frozen=True)
class _Evidence:
    """A red test shows only the first name that it lacks, so the tests' code is read too."""

    uses: _Uses
    missing: set[str]
    miscalled: set[str]
    words: set[str]
    """Of the base's source. A name that is not among them can only mean the new thing."""

    def needs(self, symbol: Symbol, module: str, needed_classes: set[str]) -> bool:
        name, uses = symbol.name, self.uses
        holder = symbol.owner.rpartition(".")[2] or module
        # A test's variable of the same name is no use of an attribute.
        named = name in uses.bare and (not symbol.owner or any(name == keyword for _, keyword in uses.keywords))
        if name in self.missing and (name in uses.members or named or name not in self.words):
            return not symbol.imported or (holder, name) in uses.imported
        if symbol.owner in needed_classes and (holder in uses.held or not holder.startswith("_")):
            return name in uses.members or name == "__init__" or (holder, name) in uses.keywords
        keyword = bool(symbol.owner) and (holder, name) in uses.keywords and not symbol.signature.startswith("self.")
        unique = name not in self.words and (name in uses.members or keyword) and not symbol.imported
        return (holder, name) in uses.imported or unique

    def needs_shape(self, old: Symbol, new: Symbol) -> bool:
        callee = new.owner.rpartition(".")[2] if new.name in ("__init__", "__new__") else new.name
        added = set(new.parameters) - set(old.parameters)
        given = {keyword for _, keyword in self.uses.keywords}
        return (
            (new.name in self.miscalled and callee in self.uses.bare)
            or any((callee, name) in self.uses.keywords for name in added if "**" not in "".join(old.parameters))
            or bool(added & self.missing)
            or bool((added & given) - self.words)
        )


def new_symbols(change: Change, red: SuiteRun) -> list[str]:
    """The signatures that the hidden tests name, and that the base lacks or has with other parameters."""
    said = "\n".join([*(d.message for d in red.diagnostics), *(outcome.output for outcome in red.tests.values())])
    base = b"\n".join(
        f.data for path, f in change.start.items() if paths.is_code(path) and paths.FILES.own_role(path) == "source"
    )
    evidence = _Evidence(
        _uses(change),
        {name.rpartition(".")[2] for name in _MISSING.findall(said)},
        set(_MISCALLED.findall(said)),
        set(re.findall(r"\w+", base.decode(errors="replace"))),
    )
    lines = []
    for path in change.sources:
        if path.endswith(".py") and path in change.green:
            before = change.start[path].data if path in change.start else b""
            module = posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))
            found = _needed(symbols_in(before), symbols_in(change.green[path].data), module, evidence)
            lines += [f"{s.signature}  # in {f'class {s.owner}, ' if s.owner else ''}{path}" for s in found]
            if not found and path not in change.start and module in evidence.missing:
                lines.append(f"# a new module, {path}")
    return list(dict.fromkeys(lines))


def _needed(before: Iterable[Symbol], after: Iterable[Symbol], module: str, evidence: _Evidence) -> list[Symbol]:
    old, new = _by_name(before), _by_name(after)
    found: list[Symbol] = []
    classes: set[str] = set()
    for name, symbol in new.items():
        if name not in old and not _overrides(symbol, old, evidence) and evidence.needs(symbol, module, classes):
            found.append(symbol)
            classes.add(name)
        elif name in old and not old[name].imported and old[name].parameters != symbol.parameters:
            found += [symbol] if evidence.needs_shape(old[name], symbol) else []
    return found


def _overrides(symbol: Symbol, old: dict[str, Symbol], evidence: _Evidence) -> bool:
    """The class had this member already, from a standard base. To name it would say where the fix goes."""
    with_keywords = {callee for callee, keyword in evidence.uses.keywords if keyword in symbol.parameters}
    if symbol.owner not in old or symbol.name in evidence.missing | evidence.miscalled | with_keywords:
        return False
    bases = re.findall(r"\w+(?=[,)\[])", old[symbol.owner].signature)
    return any(hasattr(_BASES[base], symbol.name) for base in bases if base in _BASES and base not in old)


def _by_name(symbols: Iterable[Symbol]) -> dict[str, Symbol]:
    """Of overloads, the last, which is the real one. A property stands for its setter, and a method for an assignment."""
    found: dict[str, Symbol] = {}
    for symbol in symbols:
        name = qualified(symbol.owner, symbol.name)
        if name not in found or (symbol.parameters and not found[name].signature.startswith("@property")):
            found[name] = symbol
    return found
