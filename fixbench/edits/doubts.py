"""Where a strict language's reply has two readings, neither is guessed at."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from fixbench.edits.outline import Node
from fixbench.edits.records import Refused
from fixbench.languages.syntax import Declaration, Syntax, base_name, walk
from fixbench.text import shortened

_NOTES = re.compile(r"^[ \t]*(?:#\[|///).*\n", re.M)
"""Attributes and doc comments."""


def refuse_excerpt(old: Declaration, new: Declaration, name: str, declared: set[str]) -> None:
    """What `new` lacks may have been left out for brevity."""
    outright = f"or add the comment `delete: {name}` to replace it as sent"
    exports = {f"export {each}" for each in (base_name(new.names[0]), "default")}
    if old.exported and not new.exported and not old.family and not exports & declared:
        raise Refused(f"`{name}` is exported, and yours is not. Send it with its `export`, {outright}.")
    if new.kind == "class":
        raise Refused(f"`{name}` is not a class, so yours cannot merge into it. Send it as it is written, {outright}.")
    if lost := min(old.marks - new.marks, default=""):
        raise Refused(f"Yours lacks the {lost} of `{name}`. Send it in full, {outright}.")
    if old.family and old.kind == "statement" and old.ordered and _lines(old) and _lines(old).isdisjoint(_lines(new)):
        raise Refused(f"Yours has no line of `{name}`. To add another, send that one too, {outright}.")
    had, has = (_NOTES.sub("", each.code).strip().split("\n") for each in (old, new))
    opening = had[0].rstrip()
    begins_alike = (opening.endswith("{") and has[0].startswith(opening)) or opening.startswith("//")
    if old.kind in ("value", "type") and old.tier != -1 and begins_alike and len(has) * 2 < len(had):
        raise Refused(f"Yours would drop most of `{name}`. Send it in full, {outright}.")


def refuse_running_on(scope: Node, read: Sequence[Declaration]) -> None:
    """Without a semicolon, a line that begins with a bracket continues the one above."""
    for index, node in enumerate(scope.members):
        if index >= len(read) or len(read[index].code.strip()) > len(node.text.strip()) + 1:
            line = node.declaration.code.strip().partition("\n")[0][:200]
            raise Refused(f"`{line}` would run on into the code below it. Send it with a semicolon at its end.")
        refuse_running_on(node, read[index].members)


def refuse_near_copies(before: Sequence[Declaration], sent: Sequence[Declaration], deleted: set[str]) -> None:
    """A statement is named by how it begins, so one whose beginning is the change would be added beside the old one."""
    known, resent = ({d.names for d in each} for each in (before, sent))
    holders: dict[str, list[Declaration]] = {}
    for old in before:
        if old.kind == "statement" and not old.family and old.names not in resent and old.names[0] not in deleted:
            for line in _lines(old):
                holders.setdefault(line, []).append(old)
    for new in [d for d in sent if d.kind == "statement" and d.names not in known]:
        lines = _lines(new)
        for old in (old for line in sorted(lines) for old in holders.get(line, [])[:20]):
            if len(lines & _lines(old)) * 2 >= len(_lines(old)):
                raise Refused(
                    f"It is not clear whether `{new.names[0]}` replaces the statement below. If so, add the comment "
                    f"`delete: {old.names[0]}`. If not, send that one too.\n\n{shortened(old.code, 2000)}"
                )


def refuse_variants(
    scope: Node, sent: Sequence[Declaration], homes: Mapping[int, Node | None], deleted: set[str]
) -> None:
    """What has another signature or condition than the file's may be meant to replace it, or to stand beside it."""
    if not any(new.family for new in sent):
        return
    families: dict[str, list[Declaration]] = {}
    for old in scope.declaration.members:
        families.setdefault(old.family, []).append(old)
    known = {name for old in scope.declaration.members for name in old.names}
    settled = {new.names for new in sent} | {home.declaration.names for home in homes.values() if home}
    for new in [d for d in sent if d.family and known.isdisjoint(d.names) and not homes.get(id(d))]:
        kin = families.get(new.family, [])
        if any(scope.prefix + old.names[0] in deleted for old in kin):
            continue
        left = [old for old in kin if old.names not in settled]
        lines = _lines(new)
        doubted = [old for old in left if len(lines & _lines(old)) * 2 >= len(_lines(old)) > 0]
        if not doubted and len(left) == len(kin) and not new.repeats and not _delegates(new, kin):
            doubted = left
        if doubted:
            old = max(doubted, key=lambda old: len(lines & _lines(old)))
            raise Refused(
                f"It is not clear whether `{new.names[0]}` replaces `{old.names[0]}`. If so, add the comment "
                f"`delete: {scope.prefix}{old.names[0]}`. If not, send this one too:\n\n{shortened(old.code, 2000)}"
            )


def refuse_misplaced(
    scope: Node, sent: Sequence[Declaration], homes: Mapping[int, Node | None], deleted: set[str]
) -> None:
    """Under the wrong header, a member would be added beside the one that it was to replace, and still compile."""
    blocks = [new for new in sent if new.kind == "class" and new.family]
    counts = Counter(member.names for member in walk(blocks))
    holders: dict[tuple[str, ...], list[Node]] = {}
    for node in scope.descendants() if blocks else []:
        if node.scope is not scope and node.scope.prefix + (*node.declaration.names, "")[0] not in deleted:
            holders.setdefault(node.declaration.names, []).append(node)
    for new in [new for new in blocks if scope.prefix + new.names[0] not in deleted]:
        home = homes.get(id(new))
        held = {old.names for old in home.declaration.members} if home else set()
        for member in [each for each in new.members if each.names not in held and counts[each.names] == 1]:
            if rival := next((old for old in holders.get(member.names, []) if _is_rival(old, new, member, home)), None):
                raise Refused(
                    f"The file has `{member.names[0]}` in `{rival.scope.prefix[:-1]}`. To replace it, put yours there. "
                    f"To add another to `{new.names[0]}`, send that one too."
                )


def _is_rival(old: Node, block: Declaration, member: Declaration, home: Node | None) -> bool:
    """A trait's method sent as the type's own, a nested type's as the outer one's, or any under a wrong class name."""
    owner = old.scope.declaration
    if block.keyword and not home:
        alone = not block.indent and block.source.count("{") == block.text.count("{")
        return alone and member.kind == "function" and not re.search(rf"\b{re.escape(block.names[0])}\b", owner.source)
    if block.keyword and home:
        lines = _lines(old.declaration) if old.scope.prefix.startswith(home.prefix) else set()
        return len(lines & _lines(member)) * 2 > len(lines)
    return block.repeats and not owner.repeats and any(name.endswith(".") for name in block.aliases & owner.aliases)


def _delegates(new: Declaration, kin: Sequence[Declaration]) -> bool:
    """An overload that calls one of the others needs it to stay. A call that they all make is recursion."""
    call = re.compile(rf"(?<![\w.])(?:this|(?:this\.)?{re.escape(new.family.removesuffix('(...)'))})\(")
    own, *others = (bool(call.search(each.code.partition("{")[2])) for each in (new, *kin))
    return new.family.endswith("(...)") and own and not all(others)


def _lines(statement: Declaration) -> set[str]:
    return {line.strip() for line in statement.code.split("\n")[1:] if re.search(r"\w", line)}


def refuse_clashes(before: str, after: str, syntax: Syntax) -> None:
    def clashes(text: str) -> set[str]:
        return {each.name for each in syntax.imports(text)} & {
            name for d in syntax.parse(text) if not d.family for name in d.names
        }

    if name := min(clashes(after) - clashes(before), default=""):
        raise Refused(
            f"`{name}` would be both imported and declared. Leave out the import, or add the comment `delete: {name}`."
        )
