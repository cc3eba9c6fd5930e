"""The scope of a method or inner definition that was sent without what encloses it."""

import re
from collections import Counter
from collections.abc import Sequence

from fixbench.edits.outline import Node
from fixbench.edits.records import Leniencies, Refused
from fixbench.languages.syntax import Declaration, Syntax, base_name

_BARE_NAME = re.compile(r"(?<![.\w])(?<!def )\w+")


class _Uses:
    """How the reply and the file mention each name."""

    def __init__(self, root: Node, sent: Sequence[Declaration]) -> None:
        self.bare = Counter(word for new in sent for word in set(_BARE_NAME.findall(new.code)))
        texts = [root.declaration.source, *(new.code for new in sent)]
        self.defining = {new.source for new in sent if new.kind != "value"}
        self.dotted = {word for text in texts for word in re.findall(r"\.(\w+)", text)}

    def is_used(self, new: Declaration) -> bool:
        """Whether something else in the reply names it."""
        own = set(_BARE_NAME.findall(new.code))
        return any(self.bare[name] > (name in own) for name in new.binds)

    def looks_bound(self, new: Declaration) -> bool:
        """A function of the module may call its first parameter `self` or `cls` too. Its use tells them apart."""
        if new.binds & self.dotted:
            return True
        return not self.is_used(new) and bool(re.search(r"\(\s*self\b|@(?:class|static)method|def __", new.code))


def by_scope(
    root: Node, sent: Sequence[Declaration], syntax: Syntax, leniencies: Leniencies
) -> dict[Node, list[Declaration]]:
    """What was sent for each scope, with the file's own last."""
    top = {node.declaration.names: node.declaration for node in root.members}
    resent = {new.names for new in sent}
    inner: dict[tuple[str, ...], list[Node]] = {}
    for node in root.descendants():
        if node.scope is not root and node.scope.declaration.kind != "group" and not _is_resent(node.scope, resent):
            inner.setdefault(node.declaration.names, []).append(node)
    uses, bound = _Uses(root, sent), {name for node in root.members for name in node.declaration.binds}
    homes: list[Node | None]
    if syntax.strict:
        # A block that wraps some members would have wrapped the others.
        wrapping = {new.source for new in sent if new.kind == "class" and new.family and new.names in top}
        known = {(name,) for old in top.values() for name in (*old.names, *old.aliases) if old.family} | top.keys()
        inner |= _for_new_members(root, sent, inner)
        homes = [
            root
            if new.source in wrapping and not (new.method or new.indent or new.kind == "class")
            else _plain_home(new, new.names in known, inner.get(new.names, []), root, syntax)
            for new in sent
        ]
    else:
        homes = [_home(new, top.get(new.names), inner.get(new.names, []), root, uses, bound) for new in sent]
    beside: dict[str, set[Node]] = {}
    for new, home in zip(sent, homes, strict=True):
        beside.setdefault(new.source, set()).update([home] if home else [])
    classes = [node for node in root.descendants() if node.declaration.kind == "class"]
    found: dict[Node, list[Declaration]] = {}
    for new, home in zip(sent, homes, strict=True):
        found.setdefault(home or _class_for(new, classes, beside[new.source], uses) or root, []).append(new)
    if any(scope.declaration.kind != "statement" for scope in found if scope is not root):
        leniencies.add("inferred_scope")
    return dict(sorted(found.items(), key=lambda item: item[0] is root))


def _is_resent(scope: Node, resent: set[tuple[str, ...]]) -> bool:
    """Whether it lies in something that the reply replaces outright."""
    replaced = scope.declaration.kind != "class" and scope.declaration.names in resent
    return bool(scope.parent) and (replaced or _is_resent(scope.scope, resent))


def _for_new_members(
    root: Node, sent: Sequence[Declaration], inner: dict[tuple[str, ...], list[Node]]
) -> dict[tuple[str, ...], list[Node]]:
    """In a file of one type, a new member belongs with its overloads, or its neighbours, or in the only class."""
    new = [each for each in sent if each.method and each.family and each.names not in inner]
    if not new or sum(node.declaration.kind not in ("package", "import") for node in root.members) != 1:
        return {}
    members = [node for nodes in inner.values() for node in nodes]
    neighbours = [node for each in sent if each.method for node in inner.get(each.names, [])]
    families: dict[str, list[Node]] = {}
    for node in members:
        families.setdefault(node.declaration.family, []).append(node)
    return {each.names: families.get(each.family) or neighbours or members for each in new}


def _plain_home(new: Declaration, is_top: bool, inner: list[Node], root: Node, syntax: Syntax) -> Node:
    """Where a member shows by its shape that it is one, it needs one class that has its name."""
    scopes = list(dict.fromkeys(node.scope for node in inner if node.declaration.method == new.method or new.family))
    if not new.method and (not scopes or (is_top and not new.indent)):
        return root
    if len(scopes) == 1 and (new.method or (new.indent and not is_top)):
        return scopes[0]
    places = " or ".join(f"`{syntax.shell(scope.declaration)[0]}`" for scope in scopes[:12]) or "its class"
    raise Refused(f"It is not clear where `{base_name(new.names[0])}` belongs. Put it inside {places}.")


def _home(
    new: Declaration, top: Declaration | None, inner: list[Node], root: Node, uses: _Uses, bound: set[str]
) -> Node | None:
    """None stands for a new member of some class."""
    if new.kind not in ("function", "class", "value") or not new.names or not (new.binds or new.indent):
        return root
    methods = [node for node in inner if node.scope.declaration.kind == "class"]
    if new.kind == "value" and not new.indent:
        if new.binds & bound or uses.is_used(new) or new.names[0].startswith("__"):
            return root
        return _only(new, methods) if methods else None
    if top and not (inner and new.indent) and not (methods and new.method and not top.method):
        return root
    conditional = [node for node in inner if not node.scope.prefix]
    if new.method and methods:
        candidates = methods
    elif conditional:
        candidates = conditional
    elif new.indent:
        candidates = [node for node in inner if node.declaration.indent == new.indent] or inner
    elif inner and uses.is_used(new):
        candidates = []
    else:
        candidates = [n for n in inner if n.declaration.kind == new.kind and n.declaration.method == new.method]
    if not candidates:
        return None if new.kind == "value" or (new.method and (new.indent or uses.looks_bound(new))) else root
    return _only(new, candidates)


def _only(new: Declaration, candidates: list[Node]) -> Node:
    scopes = list(dict.fromkeys(node.scope for node in candidates))
    if len(scopes) == 1:
        return scopes[0]
    if len(named := _named_above(new, scopes)) == 1:
        return named[0]
    if same := [node for node in candidates if node.declaration.code.split() == new.code.split()]:
        return same[0].scope
    places = ", ".join(f"`{scope.prefix[:-1] or scope.declaration.names[0]}`" for scope in scopes[:12])
    raise Refused(
        f"`{new.names[0]}` is defined in {places}, and it is not clear which you mean. "
        "Put a method or attribute under its `class Name:` line; send any other inner definition within what encloses it."
    )


def _class_for(new: Declaration, classes: list[Node], beside: set[Node], uses: _Uses) -> Node | None:
    """The class of a new method: the one that its comment names, that its neighbours are in, or the only one."""
    neighbours = [node for node in beside if node.parent and node.declaration.kind == "class"]
    if new.kind == "value":
        # At the margin beside a method, it is more likely a constant of the module.
        return (
            neighbours[0]
            if len(neighbours) == len(beside) == 1 and (new.indent or new.source not in uses.defining)
            else None
        )
    if not classes:
        return None
    for candidates in (_named_above(new, classes) if new.comments else [], neighbours, classes):
        if len(candidates) == 1:
            return candidates[0]
    raise Refused(f"It is not clear which class the new method `{new.names[0]}` is for. Put it under `class Name:`.")


def _named_above(new: Declaration, scopes: list[Node]) -> list[Node]:
    words = set(re.findall(r"\w+", new.comments))
    return [scope for scope in scopes if scope.declaration.names[0] in words]
