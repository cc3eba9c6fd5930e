"""Whether two versions of a file say the same, though new declarations and stray comments lie elsewhere."""

from collections.abc import Iterable, Sequence

from fixbench.edits.merge import lone
from fixbench.languages.syntax import Declaration, Syntax, Unreadable

Key = tuple[str, ...]


def equivalent(before: str, real: str, ours: str, syntax: Syntax) -> bool:
    """Whether `ours` is as good as `real`, both being edits of `before`."""
    if real == ours:
        return True
    try:
        return (
            set(syntax.imports(real)) == set(syntax.imports(ours))
            and syntax.directives(real) == syntax.directives(ours)
            and _same_scope([entries(syntax.parse(text)) for text in (before, real, ours)], syntax)
            and _unbound(syntax.parse(ours)) <= _unbound(syntax.parse(real))
        )
    except Unreadable:
        return False


def entries(declarations: Iterable[Declaration], *, nested: bool = False) -> list[Declaration]:
    """What a scope declares, with groups opened unless their order is their meaning."""
    skipped = ("package", "filler") if nested else ("package", "filler", "import")
    opened = (d.members if d.kind == "group" and not d.positional else [d] for d in declarations)
    return [d for members in opened for d in members if d.kind not in skipped]


def by_name(declarations: Iterable[Declaration]) -> dict[Key, list[Declaration]]:
    found: dict[Key, list[Declaration]] = {}
    for declaration in declarations:
        found.setdefault(declaration.names, []).append(declaration)
    return found


def header(declaration: Declaration) -> str:
    return declaration.source[declaration.code_start : declaration.body]


def _same_scope(versions: Sequence[Sequence[Declaration]], syntax: Syntax) -> bool:
    before, real, ours = versions
    old, wanted, got = by_name(before), by_name(real), by_name(ours)
    if {key: len(copies) for key, copies in wanted.items()} != {key: len(copies) for key, copies in got.items()}:
        return False

    def order(scope: Sequence[Declaration]) -> tuple[list[Key], list[Key]]:
        fields = [d.names for d in scope if d.positional and d.kind != "group" and not d.keyword]
        return [d.names for d in scope if d.ordered and (d.names in old or d.kind == "statement")], fields

    pairs = ((key, a, b) for key in wanted for a, b in zip(wanted[key], got[key], strict=True))
    return order(real) == order(ours) and all(_same(old.get(key, [a])[0], a, b, syntax) for key, a, b in pairs)


def _same(before: Declaration, real: Declaration, ours: Declaration, syntax: Syntax) -> bool:
    if not real.kind == ours.kind == "class":
        return lone(real, syntax)[1] == lone(ours, syntax)[1]
    scopes = (entries(d.members, nested=True) for d in (before, real, ours))
    return (
        header(real) == header(ours)
        and len(ours.members) <= len(real.members)
        and _same_scope(list(scopes), syntax)
        and _unbound(ours.members) <= _unbound(real.members)
    )


def _unbound(scope: Iterable[Declaration]) -> set[tuple[Key, str]]:
    """Each use of a name that nothing above it in the scope binds."""
    bound: set[str] = set()
    found = set()
    for declaration in scope:
        found |= {(declaration.names, name) for name in (declaration.needs | declaration.annotations) - bound}
        bound |= declaration.binds
    return found
