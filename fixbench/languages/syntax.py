"""What the declaration applier needs to know of a language. All text here is decoded, with LF line ends."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

Kind = Literal[
    "function",
    "type",
    "value",
    "class",  # its members are merged
    "group",  # its members belong to the scope around it
    "statement",  # runs when the file loads, and is named by how it begins
    "import",
    "package",
    "filler",  # `...` or `pass`
    "loose",  # can only be part of a body
]

MANY_IMPORTS = 20
"""Sorting an import in has the file read again, so more than this are added together, in the reply's order."""


class Unreadable(Exception):
    """The text cannot be divided into declarations."""

    def __init__(self, problem: str, source: str, offset: int) -> None:
        line = source[source.rfind("\n", 0, offset) + 1 :].partition("\n")[0]
        super().__init__(f"{problem} at `{line.strip()[:200]}`")


@dataclass(frozen=True)
class Declaration:
    """A span of `source`: comments from `start`, code from `code_start`, and no line end at `end`."""

    kind: Kind
    names: tuple[str, ...]
    source: str = field(repr=False)
    start: int
    code_start: int
    end: int
    body: int = 0
    """Where the header of a class or group ends; in a lone spec, where its keyword does."""
    indent: str = ""
    members: tuple["Declaration", ...] = ()
    keyword: str = ""
    """What a group shares with its members, and a lone spec begins with; or what sort of type a class is."""
    grouped: bool = False
    repeats: bool = False
    """Others may have the same name."""
    positional: bool = False
    """Its meaning depends on its place among its siblings."""
    ordered: bool = False
    """Moving it past another such declaration could change what the program does."""
    method: bool = False
    """It makes sense only inside a class."""
    exported: bool = False
    """It is marked for use by other files, which a local cannot be."""
    needs: frozenset[str] = frozenset()
    """Names that must be bound above it."""
    annotations: frozenset[str] = frozenset()
    """Names that must be too, unless the file puts off evaluating its annotations."""
    binds: frozenset[str] = frozenset()
    family: str = ""
    """Where a name holds a signature or a condition, what it shares with its overloads and variants."""
    aliases: frozenset[str] = frozenset()
    """Shorter names that a reply may call it by. One that ends in a dot only qualifies its members."""
    marks: frozenset[str] = frozenset()
    """What a reply may leave off for brevity as well as on purpose, in the words of a refusal."""
    listed: bool = False
    """Commas part it from its siblings. Its own, with any comment after that, begins at `body`."""
    tier: int = 0
    """A new declaration goes below the lower tiers that open its scope, and above the higher ones that end it."""

    @property
    def prefix(self) -> str:
        """What qualifies the names of its members. A namespace's are qualified as a class's are."""
        return f"{self.names[0].removesuffix('@namespace')}."

    @property
    def comments(self) -> str:
        return self.source[self.start : self.code_start]

    @property
    def code(self) -> str:
        return self.source[self.code_start : self.end]

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]


class Import(NamedTuple):
    name: str
    """What `delete: import` calls it."""
    statement: str


class Syntax(Protocol):
    name: str
    comment: str
    """What begins a line comment."""
    define_before_use: bool
    filler: str
    """What stands in a class that has no members, where no bracket closes one."""
    strict: bool
    """A member's shape, and never its indent, says that it is one; and a reply with two readings is refused."""
    opens_code: str
    """A pattern for lines that begin code outside a fence, besides those that `edits/reply.py` knows."""

    @property
    def suffixes(self) -> Sequence[str]:
        """Those of its files. Instructions show the first."""

    def fences(self, path: str) -> Sequence[str]:
        """What a fence may call the language of this file. Prompts use the first."""

    def parse(self, text: str) -> Sequence[Declaration]:
        """The top level, in order. Raises Unreadable."""

    def check(self, text: str) -> None:
        """Raise Unreadable if `parse` would."""

    def bare(self, text: str) -> str:
        """`text` without what its comments and strings hold."""

    def is_well_indented(self, text: str) -> bool:
        """False if its indentation may be why it does not compile."""

    def imports(self, text: str) -> list[Import]: ...

    def with_imports(self, text: str, fragments: Sequence[str]) -> str:
        """`text` with the imports of the fragments too, and with any build constraint that they state."""

    def spelled(self, target: str) -> str:
        """What follows `delete:`, a name a line, as declarations with a `family` are named. Empty if none has one."""

    def without_imports(self, text: str, names: Sequence[str]) -> tuple[str, bool]:
        """`text` less those imports, and whether any of them was not there."""

    def enclosed(self, fragment: str, text: str) -> str | None:
        """Members that were sent bare, as the declarations that they belong in, if `text` has one place for each."""

    def directives(self, text: str) -> list[str]:
        """What instructs the toolchain without being a declaration."""

    def reindented(self, code: str, old: str, new: str, context: str) -> str:
        """`code`, moved from one indentation to another, for the file `context`. Strings keep their value."""

    def shell(self, declaration: Declaration) -> tuple[str, str]:
        """The least that opens a class in a reply, and what closes it."""

    def merged_header(self, old: Declaration, new: Declaration) -> str:
        """The header of a class or group, with what `new` states in place of what `old` did."""

    def locals(self, function: str) -> set[str]: ...

    def completed(self, text: str, path: str, neighbours: Iterable[str]) -> str:
        """A new file, with what it must have to join the others of its folder."""

    def tidied(self, path: str, data: bytes) -> tuple[bytes, str]:
        """The file with its imports put right by this machine's tools, and a warning if that could not be done."""


def walk(declarations: Iterable[Declaration]) -> Iterator[Declaration]:
    for declaration in declarations:
        yield declaration
        yield from walk(declaration.members)


def base_name(name: str) -> str:
    """`size` for `size@setter`."""
    return re.sub(r"(?<=[\w$])@.*", "", name) if re.match(r"[\w.$#]+@", name) else name


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def without_span(text: str, start: int, end: int) -> str:
    """`text` less a span, less the line it leaves empty, and less the blank line it would leave doubled."""
    before, after = text[:start], text[end:]
    if before[-1:] in ("", "\n") and after.startswith("\n"):
        after = after[1:]
        if not before or before.endswith(("\n\n", "(\n")):
            after = after.removeprefix("\n")
        if before.endswith("\n\n") and after[:1] in ("", ")"):
            before = before[:-1]
    return before + after
