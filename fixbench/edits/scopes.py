"""The scope of a method or inner definition that was sent without what encloses it."""

import re
from collections.abc import Sequence

from fixbench.edits.outline import Node
from fixbench.edits.records import Leniencies, Refused
from fixbench.languages.syntax import Declaration


def by_scope(root: Node, sent: Sequence[Declaration], leniencies: Leniencies) -> dict[Node, list[Declaration]]:
    """What was sent for each scope, with the file's own last."""
    top = {node.declaration.names: node.declaration for node in root.members}
    resent = {new.names for new in sent}
    inner: dict[tuple[str, ...], list[Node]] = {}
    for node in root.descendants():
        if node.scope is not root and node.scope.declaration.kind != "group" and not _is_resent(node.scope, resent):
            inner.setdefault(node.declaration.names, []).append(node)
    homes = [_home(new, top.get(new.names), inner.get(new.names, []), root, sent) for new in sent]
    found: dict[Node, list[Declaration]] = {}
    for new, home in zip(sent, homes, strict=True):
        beside = (
            {other for d, other in zip(sent, homes, strict=True) if other and d.source == new.source}
            if not home
            else set()
        )
        found.setdefault(home or _class_for(new, root, beside), []).append(new)
    if any(scope.declaration.kind != "statement" for scope in found if scope is not root):
        leniencies.add("inferred_scope")
    return dict(sorted(found.items(), key=lambda item: item[0] is root))


def _is_resent(scope: Node, resent: set[tuple[str, ...]]) -> bool:
    """Whether it lies in something that the reply replaces outright."""
    replaced = scope.declaration.kind != "class" and scope.declaration.names in resent
    return bool(scope.parent) and (replaced or _is_resent(scope.scope, resent))


def _home(
    new: Declaration, top: Declaration | None, inner: list[Node], root: Node, sent: Sequence[Declaration]
) -> Node | None:
    """None stands for a new method of some class."""
    if new.kind not in ("function", "class", "value") or not new.names or (new.kind == "value" and not new.indent):
        return root
    methods = [node for node in inner if node.scope.declaration.kind == "class"]
    if top and not (inner and new.indent) and not (methods and new.method and not top.method):
        return root
    conditional = [node for node in inner if not node.scope.prefix]
    if new.method and methods:
        candidates = methods
    elif conditional:
        candidates = conditional
    elif new.indent:
        candidates = [node for node in inner if node.declaration.indent == new.indent] or inner
    elif inner and _is_used_in(new, sent):
        candidates = []
    else:
        candidates = [n for n in inner if n.declaration.kind == new.kind and n.declaration.method == new.method]
    if not candidates:
        return None if new.method and (new.indent or _looks_bound(new, root, sent)) else root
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
        "Put a method under its `class Name:` line; send any other inner definition within what encloses it."
    )


def _class_for(new: Declaration, root: Node, beside: set[Node]) -> Node:
    """The class of a new method: the one that its comment names, that its neighbours are in, or the only one."""
    classes = [node for node in root.descendants() if node.declaration.kind == "class"]
    if not classes:
        return root
    for candidates in (_named_above(new, classes), [node for node in classes if node in beside], classes):
        if len(candidates) == 1:
            return candidates[0]
    raise Refused(f"It is not clear which class the new method `{new.names[0]}` is for. Put it under `class Name:`.")


def _named_above(new: Declaration, scopes: list[Node]) -> list[Node]:
    words = set(re.findall(r"\w+", new.comments))
    return [scope for scope in scopes if scope.declaration.names[0] in words]


def _mentions(pattern: str, new: Declaration, texts: list[str]) -> bool:
    return any(re.search(pattern.format(re.escape(name)), text) for name in new.binds for text in texts)


def _is_used_in(new: Declaration, sent: Sequence[Declaration]) -> bool:
    return _mentions(r"(?<![.\w])(?<!def ){}\b", new, [other.code for other in sent if other is not new])


def _looks_bound(new: Declaration, root: Node, sent: Sequence[Declaration]) -> bool:
    """A function of the module may call its first parameter `self` or `cls` too. How it is used tells them apart."""
    if _mentions(r"\.{}\b", new, [root.declaration.source, *(other.code for other in sent)]):
        return True
    return not _is_used_in(new, sent) and bool(re.search(r"\(\s*self\b|@(?:class|static)method|def __", new.code))
