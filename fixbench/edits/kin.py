"""Which of several related declarations a reply means, where names hold signatures, generics or conditions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from fixbench.edits.outline import Node
from fixbench.edits.records import Refused
from fixbench.languages.syntax import Declaration, Syntax


class Spellings:
    """All that a `delete:` may call the declarations of a file."""

    def __init__(self, declarations: Sequence[Declaration]) -> None:
        # In full; without some of what encloses it; and by an alias, likewise.
        self._ranks: list[dict[str, set[str]]] = [{}, {}, {}, {}]
        self._add(declarations, "", {""}, set())

    def _add(self, declarations: Sequence[Declaration], prefix: str, full: set[str], short: set[str]) -> None:
        for each in declarations:
            for name in each.names if each.kind != "package" else ():
                ways = ((own, qualifiers) for own in ({name}, each.aliases) for qualifiers in (full, short))
                for rank, (own, qualifiers) in zip(self._ranks, ways, strict=True):
                    for spelling in (qualifier + last for qualifier in qualifiers for last in own):
                        rank.setdefault(spelling, set()).add(prefix + name)
            if each.kind == "class":
                own = {f"{name.removesuffix('.')}." for name in (*each.names, *each.aliases)}
                longer, shorter = (
                    {above + name for above in qualifiers for name in own} for qualifiers in (full, short)
                )
                self._add(each.members, prefix + each.prefix, longer, {"", *shorter})

    def meant(self, target: str, prefix: str) -> str:
        """The qualified name. `prefix` is that of the class in which the comment stands."""
        spellings = [prefix + target, *([target] if "." in target else [])]
        found = next((rank[each] for each in spellings for rank in self._ranks if each in rank), {spellings[0]})
        if len(found) > 1:
            choices = " or ".join(f"`delete: {name}`" for name in sorted(found)[:12])
            raise Refused(f"It is not clear which `{target}` you mean to delete. Write {choices}.")
        return min(found)


def by_block(
    scope: Node, sent: Iterable[Declaration], deleted: set[str], syntax: Syntax
) -> tuple[list[Declaration], dict[int, Node | None]]:
    """What was sent, with the members of each class sorted into the file's blocks; and the block for each class.

    None stands for a new block, though the file has others of its name.
    """
    sent = list(sent)
    called: dict[str, list[Node]] = {}
    for node in scope.members if any(new.family for new in sent) else []:
        for name in {*node.declaration.names, *node.declaration.aliases} if node.declaration.kind == "class" else ():
            called.setdefault(name, []).append(node)
    result: list[Declaration] = []
    places: dict[Node, int] = {}
    fresh: dict[int, Node | None] = {}
    for new in sent:
        blocks = called.get(new.names[0], []) if new.kind == "class" and new.family else []
        if not blocks or scope.prefix + new.names[0] in deleted:
            result.append(new)
            continue
        if (old := blocks[0].declaration).keyword != new.keyword:
            name = scope.prefix + new.names[0]
            raise Refused(
                f"The file has `{old.keyword} {new.names[0]}`. Begin yours as it does, or add the comment "
                f"`delete: {name}` to replace all of it."
            )
        if (shares := _shares(new, blocks, deleted, syntax)) is None:
            fresh[id(new)] = None
            result.append(new)
        for block, share in (shares or {}).items():
            if block not in places:
                places[block] = len(result)
                result.append(share)
            else:
                earlier = result[places[block]]
                stated = earlier if _leaves(block, share, syntax) else share
                result[places[block]] = replace(stated, members=earlier.members + share.members)
    return result, fresh | {id(result[at]): block for block, at in places.items()}


def _shares(new: Declaration, blocks: list[Node], deleted: set[str], syntax: Syntax) -> dict[Node, Declaration] | None:
    """A member goes to the block that has it, and a new one to the block that the header or its neighbours show."""
    exact = [block for block in blocks if block.declaration.names == new.names]
    same = [block for block in exact if _header(block.declaration, syntax) == _header(new, syntax)]
    holders: dict[str, list[Node]] = {}
    for block in blocks:
        for name in {name for old in block.declaration.members for name in (*old.names, old.family)}:
            holders.setdefault(name, []).append(block)
    homes: list[Node | None] = []
    for member in new.members:
        name = (*member.names, "")[0]
        found = holders.get(name) or holders.get(member.family, [])
        # Deleted, and sent under another header, it is to move.
        moved = [b for b in found if new.repeats and b not in same and b.prefix + name in deleted]
        moved = [block for block in moved if same or not _leaves(block, new, syntax)]
        for old in [old for block in moved for old in block.members if old.declaration.names == member.names]:
            old.remove()
        found = [block for block in found if block not in moved] if name else []
        found = [b for b in found if b in same] or [b for b in found if b in exact] or found
        homes.append(_only(found, name, syntax) if found else None)
    used = list(dict.fromkeys(filter(None, homes)))
    if not used or None in homes:
        # An `impl` that lacks the condition or the path of the file's may be another one.
        near = exact or [b for b in blocks if b.declaration.family != new.family or b.declaration.binds]
        if new.repeats and (new.members or len(near) > 1):
            near = [block for block in near if _leaves(block, new, syntax)]
        fitting = [block for block in used if block in same] or same or used or near
        if not fitting:
            return None
        if not new.members and len(fitting) > 1 and all(_leaves(block, new, syntax) for block in fitting):
            return {}
        alike = len({_header(block.declaration, syntax) for block in fitting}) == 1
        home = _only(fitting[:1] if alike else fitting, new.names[0], syntax)
        homes, used = [each or home for each in homes], list(dict.fromkeys([*used, home]))
    shares = {}
    for block in used:
        stated = new if block in same or (len(used) == 1 and not same) else block.declaration
        members = tuple(member for member, home in zip(new.members, homes, strict=True) if home is block)
        shares[block] = replace(stated, members=members)
    return shares


def _only(blocks: list[Node], name: str, syntax: Syntax) -> Node:
    if len(blocks) > 1:
        places = " or ".join(f"`{syntax.shell(block.declaration)[0]}`" for block in blocks[:12])
        raise Refused(f"It is not clear which block `{name}` is for. Begin it as the file does: {places}.")
    return blocks[0]


def _header(declaration: Declaration, syntax: Syntax) -> str:
    return "".join(syntax.shell(declaration)[0].split()).replace(",{", "{")


def _leaves(block: Node, new: Declaration, syntax: Syntax) -> bool:
    """Whether the header that was sent states nothing that the block's does not."""
    old = block.declaration
    return syntax.merged_header(old, new).split() == old.source[old.code_start : old.body].split()
