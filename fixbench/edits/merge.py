"""Declarations from a reply, merged into a file by name."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from fixbench.edits.doubts import refuse_excerpt, refuse_misplaced, refuse_running_on, refuse_variants
from fixbench.edits.elision import refuse_elision
from fixbench.edits.kin import by_block
from fixbench.edits.lists import punctuate
from fixbench.edits.outline import Names, Node, outline
from fixbench.edits.placement import LoadOrder, among_fields, gaps, reorder_fields, wanted, within_tier
from fixbench.edits.records import Leniencies, Refused
from fixbench.edits.scopes import by_scope
from fixbench.languages.syntax import Declaration, Syntax, base_name, walk

_NOT_MERGED = ("package", "filler", "loose")
_DOCS = re.compile(r"^\s*(?:///|/\*\*)", re.M)


def merged(text: str, sent: Sequence[Declaration], deleted: set[str], syntax: Syntax, leniencies: Leniencies) -> str:
    root = outline(text, syntax.parse(text))
    merger = _Merger(text, syntax, leniencies, set(qualified_names(sent)), deleted)
    merger.delete(root, set(qualified_names(new for new in sent if new.kind != "statement")))
    for scope, own in by_scope(root, [new for new in sent if new.kind != "import"], syntax, leniencies).items():
        merger.declared |= set(qualified_names(own, scope.prefix))
        merger.merge(scope, own)
    for node in root.descendants() if syntax.filler else []:
        if node.declaration.kind == "class" and node.declaration.members and not node.members:
            node.tail = f"\n{node.declaration.members[0].indent}{syntax.filler}{node.tail}"
    if syntax.strict:
        for node in root.descendants():
            punctuate(node)
        refuse_running_on(root, syntax.parse(root.text))
    return root.text


def qualified_names(declarations: Iterable[Declaration], prefix: str = "") -> Iterator[str]:
    for declaration in declarations:
        if declaration.kind == "package":
            continue
        yield from (prefix + name for name in declaration.names)
        if declaration.kind == "class":
            yield from qualified_names(declaration.members, prefix + declaration.prefix)
        elif declaration.kind == "statement":
            yield from qualified_names(declaration.members, prefix)


def lone(spec: Declaration, syntax: Syntax) -> tuple[str, str]:
    """The comments and code of a declaration, as they would be at the margin and outside any group."""
    code = f"{spec.indent}{spec.keyword} {spec.source[spec.body : spec.end]}" if spec.grouped else spec.code
    comments, code = (syntax.reindented(part, spec.indent, "", part) for part in (spec.comments, code))
    return comments, code


def _meant(nodes: list[Node], name: str) -> list[Node]:
    """A plain name spares a type or a static member of that name, unless it can mean nothing else."""
    names = [{node.scope.prefix + own for own in node.declaration.names} for node in nodes]
    exact = [node for node, own in zip(nodes, names, strict=True) if own & {name, f"{name}@overload"}]
    return exact or nodes


@dataclass
class _Merger:
    original: str
    syntax: Syntax
    leniencies: Leniencies
    declared: set[str]
    deleted: set[str]

    def delete(self, root: Node, redeclared: set[str]) -> None:
        """What is both deleted and declared is left for `merge`, which replaces it outright."""
        called: dict[str, list[Node]] = {}
        for node in root.descendants() if self.deleted else []:
            for name in self._called(node):
                called.setdefault(name, []).append(node)
        for name in sorted(self.deleted - redeclared):
            nodes = [node for node in called.get(name, []) if node.is_present]
            if self.syntax.strict:
                nodes = _meant(nodes, name)
            if name in self.declared:  # by a statement, perhaps one that now holds what stood alone
                for node in nodes:
                    if node.scope is root and node.declaration.kind != "statement":
                        node.remove()
                continue
            if not nodes and not any(node.declaration.family for node in called.get(name, [])):
                self._refuse_deleting_a_field(called.get(name.rpartition(".")[0], []), name)
                self.leniencies.add("absent_delete")
            for node in nodes:
                self._remove(node, name)

    def _called(self, node: Node) -> set[str]:
        names = {node.scope.prefix + own for own in node.declaration.names}
        plain = node.declaration.kind not in ("group", "package")
        return names | set(map(base_name, names - self.declared)) if plain else set()

    def _remove(self, node: Node, name: str) -> None:
        old, scope = node.declaration, node.scope
        others = {scope.prefix + base_name(own) for own in old.names} - self.deleted - {base_name(name)}
        if others and not (old.exported and old.kind in ("function", "class")):
            if others <= self.declared:
                return
            raise Refused(f"`{name}` is declared together with others. Send this as it should be:\n\n{old.code}")
        if scope.declaration.positional and scope.declaration.kind == "group":
            if self.declared & set(scope.declaration.names):
                return
            if node is scope.members[0] and not self.deleted >= set(scope.declaration.names):
                raise Refused(f"The others depend on `{name}`. Send the whole group:\n\n{scope.declaration.code}")
        if scope.declaration.kind in ("statement", "function"):
            node.rewrite(replace(old, kind="filler", names=(), members=()), f"{old.indent}pass")
        else:
            node.remove()

    def _refuse_deleting_a_field(self, owners: list[Node], name: str) -> None:
        owner, _, member = name.rpartition(".")
        for node in owners:
            kinds = ("type", "value") if self.syntax.strict else ("type",)
            listed = node.is_present and node.declaration.kind in kinds and owner not in self.declared
            if listed and re.search(rf"^\s+(?:pub\S* )?{re.escape(member)}\b", node.declaration.code, re.M):
                kind, code = node.declaration.kind, node.declaration.code
                raise Refused(f"`{name}` is part of `{owner}`. Send that {kind} without it:\n\n{code}")

    def merge(self, scope: Node, sent: Sequence[Declaration]) -> None:
        sent, homes = by_block(scope, self._opened(scope, sent), self.deleted, self.syntax)
        sent = self._standing(scope, sent, homes)
        refuse_variants(scope, sent, homes, self.deleted)
        refuse_misplaced(scope, sent, homes, self.deleted)
        sets: dict[tuple[str, ...], list[Declaration]] = {}
        for new in [new for new in sent if id(new) not in homes]:
            sets.setdefault(new.names or (new.code.strip(),), []).append(new)
        placed = {id(new): self._merge_class(home, new) for new in sent if (home := homes.get(id(new)))}
        names = Names(scope)
        for copies in sets.values():
            replaced = self._replace(scope, self._matches(names, copies[0]), copies)
            names.update(replaced.values())
            placed |= replaced
        order = LoadOrder(scope) if self.syntax.define_before_use and len(placed) < len(sent) else None
        after, following = None, [placed[id(new)] for new in reversed(sent) if id(new) in placed]
        for new in sent:
            before = following[-1] if following else None
            after = following.pop() if id(new) in placed else self._add(scope, new, after, before, order)

    def _opened(self, scope: Node, sent: Sequence[Declaration]) -> Iterator[Declaration]:
        """A group that restates any known name stands for its members."""
        known = {name: node for node in scope.entries() for name in node.declaration.names}
        for new in sent:
            if new.kind != "group":
                if new.kind not in _NOT_MERGED:
                    yield new
                continue
            homes = [known[name].scope for name in new.names if name in known]
            counted = [home for home in homes if home.declaration.positional and home.declaration.kind == "group"]
            if new.positional or not homes or (counted and set(counted[0].declaration.names) <= set(new.names)):
                yield from [new] if new.names else []
                continue
            home = homes[0].declaration
            if new.comments and home.kind == "group" and len(set(homes)) == 1 and new.names != ("_",):
                homes[0].head = new.comments + home.source[home.code_start : home.body]
            yield from (member for member in new.members if member.kind not in _NOT_MERGED)

    def _standing(self, scope: Node, sent: list[Declaration], settled: Container[int]) -> list[Declaration]:
        """Said twice, the last copy stands. Copies of a class add up, and so do names that may repeat."""
        counts: dict[tuple[str, ...], int] = {}
        for node in scope.entries():
            counts[node.declaration.names] = counts.get(node.declaration.names, 0) + 1
        kept: list[Declaration] = []
        copies: dict[int, list[Declaration]] = {}
        by_name: dict[str, list[Declaration]] = {}
        for new in reversed(sent):
            later = next((by_name[name] for name in new.names if name in by_name), [])
            if later and id(new) not in settled and not self._joins(new, later, counts.get(new.names, 0)):
                if new.kind == later[0].kind == "class":
                    copies.setdefault(id(later[0]), [later[0]]).append(new)
                else:
                    self.leniencies.add("repeated_declaration")
                continue
            kept.append(new)
            for name in new.names:
                by_name.setdefault(name, []).append(new)
        return [
            self._sum(copies[id(new)][::-1], known=new.names in counts) if id(new) in copies else new
            for new in kept[::-1]
        ]

    def _joins(self, new: Declaration, later: list[Declaration], in_file: int) -> bool:
        if new.source != later[0].source:
            return len(later) < in_file and all(new.code != other.code for other in later)
        return in_file > 1 or new.repeats or any(other.repeats or other.names != new.names for other in later)

    def _sum(self, copies: list[Declaration], *, known: bool) -> Declaration:
        members = tuple(member for copy in copies for member in copy.members)
        if known:
            stated = [c for c in copies if c.source[c.code_start : c.body].strip() != self.syntax.shell(c)[0]]
            return replace(stated[-1] if stated else copies[0], members=members)
        self.leniencies.add("repeated_declaration")
        if {member.names for member in members} <= {member.names for member in copies[-1].members}:
            return copies[-1]
        return self.syntax.parse(merged(f"{copies[0].text}\n", copies[1:], set(), self.syntax, self.leniencies))[0]

    def _replace(self, scope: Node, olds: list[Node], copies: list[Declaration]) -> dict[int, Node]:
        """Put each copy in the place of what it replaces. Those that replace nothing are left out of the result."""
        if not olds:
            return {}
        if olds[0].declaration.names != copies[0].names or copies[0].kind == "group":
            return {id(copies[0]): self._replace_overlapping(olds, copies[0])}
        if len(copies) < len(olds) and scope.prefix + copies[0].names[0] not in self.deleted:
            pairs = [(old, new) for new in copies if (old := self._one_of(olds, new))]
        else:
            pairs = list(zip(olds, copies, strict=False))
            for old in olds[len(copies) :]:
                old.remove()
        return {id(new): self._put(old, new) for old, new in pairs}

    def _matches(self, names: Names, new: Declaration) -> list[Node]:
        scope, found = names.scope, names.declaring(new.names)
        if not new.names:
            return [node for node in scope.entries() if node.declaration.code.split() == new.code.split()][:1]
        if new.kind == "group":
            groups = dict.fromkeys(node.scope for node in found if node.scope is not scope)
            whole = [g for g in groups if g.declaration.positional or set(new.names) >= set(g.declaration.names)]
            return whole + [node for node in found if node.scope not in whole]
        if same := [node for node in found if node.declaration.names == new.names]:
            return same
        if new.kind == "statement":
            alike = [node for node in names.binding(new.binds) if node.declaration.keyword == new.keyword]
            alike = [node for node in alike if scope.prefix + node.declaration.names[0] not in self.declared]
            return alike if len(alike) == 1 else []
        return found

    def _one_of(self, olds: list[Node], new: Declaration) -> Node | None:
        """Which of several declarations of one name is meant, when not all of them were sent."""
        if same := [old for old in olds if lone(old.declaration, self.syntax)[1] == lone(new, self.syntax)[1]]:
            return same[0]
        if new.kind == "statement":
            alike = [old for old in olds if old.declaration.binds & new.binds]
            if len(alike) == 1:
                return alike[0]
        if new.names == ("_",) and new.kind == "value":
            return None
        raise Refused(
            f"The file declares `{base_name(new.names[0])}` {len(olds)} times, and it is not clear which one yours "
            "replaces. Send all of them, in order:\n\n" + "\n\n".join(old.declaration.code for old in olds)
        )

    def _replace_overlapping(self, olds: list[Node], new: Declaration) -> Node:
        for old in olds:
            lost = {old.scope.prefix + name for name in old.declaration.names} - self.declared - self.deleted
            if lost and new.tier == -1 and set(new.names) < set(old.declaration.names) and not new.marks:
                return old  # imports that the scope has already
            if old.declaration.kind == new.kind == "class" and old.declaration.names[0] == new.names[0]:
                continue  # it keeps its header
            if lost and self.syntax.strict:
                raise Refused(
                    f"Yours would drop `{min(lost)}`. Add the comment `delete: {min(lost)}`, "
                    f"or send all that this declares:\n\n{old.declaration.code}"
                )
            # One name out of several may be an excerpt. A shorter list is meant to be shorter.
            if lost and len(new.names) == 1 and old.declaration.kind not in ("group", "statement"):
                raise Refused(f"Yours would drop `{min(lost)}`. Send all that this declares:\n\n{old.declaration.code}")
        node = self._put(olds[0], new)
        for old in olds[1:]:
            old.remove()
        return node

    def _put(self, node: Node, new: Declaration) -> Node:
        old, scope = node.declaration, node.scope
        name = scope.prefix + (new.names or ("",))[0]
        outright = name in self.deleted
        if old.kind == new.kind == "class" and not outright:
            return self._merge_class(node, new)
        if old.text == new.text and old.keyword == new.keyword:
            return node
        refuse_elision(old.code, new.code, f"`{base_name(name)}`")
        if not outright:
            self._refuse_losses(node, new)
        if old.grouped and (new.kind == "group" or new.keyword != old.keyword):
            moved = self._add(scope.scope, new, scope, None, None)
            node.remove()
            return moved
        comments, code = self._fitted(new, old.indent, grouped=old.grouped)
        node.rewrite(replace(new, indent=old.indent), (comments if outright else self._comments(old, comments)) + code)
        return node

    def _comments(self, old: Declaration, comments: str) -> str:
        """New comments replace the old, but a remark does not displace a directive such as `//go:embed`."""
        if old.family and _DOCS.search(old.comments) and not _DOCS.search(comments):
            return old.comments if comments in old.comments else comments + old.comments
        if not comments.endswith("\n") or self.syntax.directives(comments):
            return comments or old.comments
        return comments + "".join(f"{old.indent}{line}\n" for line in self.syntax.directives(old.comments))

    def _refuse_losses(self, node: Node, new: Declaration) -> None:
        old = node.declaration
        if old.grouped and old.positional and not new.positional and node is not node.scope.members[-1]:
            raise Refused(
                f"The others depend on `{old.names[0]}`. Send the whole group:\n\n{node.scope.declaration.code}"
            )
        if old.kind == "statement":
            held = {d.names[0] for d in walk([old]) if d.kind in ("function", "class") and d.names[0] in old.binds}
            if lost := held - new.binds - self.declared - self.deleted:
                raise Refused(f"Yours would drop `{min(lost)}`. Send the whole statement:\n\n{old.code}")
        if self.syntax.strict:
            refuse_excerpt(old, new, node.scope.prefix + old.names[0], self.declared)
        stub = re.compile(r":\s*\.\.\.\s*(?:#.*)?\Z")
        if old.kind == "function" and stub.search(new.code) and not stub.search(old.code):
            raise Refused(f"`...` would replace the body of `{old.names[0]}`. Send it in full, or leave it out.")

    def _merge_class(self, node: Node, new: Declaration) -> Node:
        old = node.declaration
        comments = self.syntax.reindented(new.comments, new.indent, old.indent, self.original)
        node.head = (
            self._comments(old, comments) if old.family else comments or old.comments
        ) + self.syntax.merged_header(old, new)
        node.declaration = replace(old, needs=old.needs | new.needs)
        if self.syntax.filler and not old.members and any(member.kind not in _NOT_MERGED for member in new.members):
            node.tail = ""  # a `pass` on the class's own line
        self.merge(node, new.members)
        reorder_fields(node, new.members)
        for filler in [member for member in node.members if member.declaration.kind == "filler"]:
            if len(node.members) > len(old.members):
                filler.remove()
        return node

    def _add(
        self, scope: Node, new: Declaration, after: Node | None, before: Node | None, order: LoadOrder | None
    ) -> Node:
        for neighbour in (after, before):
            home = neighbour.scope.declaration if neighbour else None
            if (
                neighbour
                and home
                and new.grouped
                and home.kind == "group"
                and home.keyword == new.keyword
                and not home.positional
            ):
                scope = neighbour.scope
                break
        index, indent = wanted(scope, new, after, before, order), self._indent_in(scope)
        index = among_fields(scope, new, after, index)
        index = within_tier(scope, new, order.position(new, index) if order else index)
        comments, code = self._fitted(new, indent, grouped=scope.declaration.kind == "group")
        node = scope.insert(index, replace(new, indent=indent), comments + code, *gaps(scope, new, index, self.syntax))
        if order:
            order.add(node)
        return node

    def _indent_in(self, scope: Node) -> str:
        if not scope.parent:
            return ""
        if members := scope.declaration.members:
            return members[0].indent
        spaces = "  " if self.syntax.strict and re.search(r"\n  \w", self.original) else "    "
        return scope.declaration.indent + ("\t" if "\n\t" in self.original else spaces)

    def _fitted(self, new: Declaration, indent: str, *, grouped: bool) -> tuple[str, str]:
        """The comments and code of `new`, as they must be written in their new place."""
        code = new.code
        if grouped != new.grouped:
            code = new.indent + ("" if grouped else f"{new.keyword} ") + new.source[new.body : new.end]
        comments, code = (self.syntax.reindented(t, new.indent, indent, self.original) for t in (new.comments, code))
        return comments, code
