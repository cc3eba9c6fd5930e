"""What is asked about a file for every block of a reply, worked out once."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fixbench.edits.encoding import lines_of
from fixbench.edits.kin import Spellings
from fixbench.edits.merge import qualified_names
from fixbench.languages.syntax import Declaration, Syntax, walk


def opening(line: str) -> str:
    """A line's indent and what it declares, as in `    def area`."""
    return re.split(r"[(:=]", line, maxsplit=1)[0].rstrip()


@dataclass(frozen=True)
class Original:
    text: str
    syntax: Syntax
    declarations: Sequence[Declaration]

    @cached_property
    def lines(self) -> set[str]:
        return set(lines_of(self.text))

    @cached_property
    def openings(self) -> set[str]:
        return set(map(opening, self.lines))

    @cached_property
    def codes(self) -> set[str]:
        return {d.code for d in self.declarations}

    @cached_property
    def packages(self) -> set[tuple[str, ...]]:
        return {d.names for d in self.declarations if d.kind == "package"}

    @cached_property
    def names(self) -> set[str]:
        return {name for d in walk(self.declarations) if d.kind != "package" for name in d.names}

    @cached_property
    def top_names(self) -> set[str]:
        return {name for d in self.declarations for name in d.names}

    @cached_property
    def members(self) -> set[str]:
        return {name for d in walk(self.declarations) if d.method for name in d.names}

    @cached_property
    def qualified_names(self) -> set[str]:
        return set(qualified_names(self.declarations))

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.declarations)


@dataclass(frozen=True)
class Surroundings:
    """The file together with all that the reply declares."""

    original: Original
    sent: Sequence[Declaration]

    @cached_property
    def bodies(self) -> list[str]:
        """The functions that the reply leaves alone."""
        resent = {d.names for d in walk(self.sent) if d.kind == "function"}
        return [d.code for d in walk(self.original.declarations) if d.kind == "function" and d.names not in resent]

    @cached_property
    def body_lines(self) -> set[str]:
        return {line.strip() for body in self.bodies for line in body.split("\n")}

    @cached_property
    def locals(self) -> set[str]:
        return {name for body in self.bodies for name in self.original.syntax.locals(body)}

    @cached_property
    def untouched(self) -> list[Declaration]:
        """All that the reply leaves alone, with classes opened."""
        resent = {(d.names, d.method) for d in walk(self.sent) if not d.indent or d.method}
        return [d for d in walk(self.original.declarations) if d.kind != "class" and (d.names, d.method) not in resent]

    @cached_property
    def inner(self) -> set[str]:
        """What is declared inside those."""
        locals_of = self.original.syntax.locals
        return {n for d in self.untouched for n in locals_of(d.code) - d.binds - {"_", *(f".{n}" for n in d.binds)}}

    @cached_property
    def inner_lines(self) -> set[str]:
        return {line.strip() for d in self.untouched for line in d.code.split("\n")[1:]}

    @cached_property
    def top_level(self) -> set[str]:
        """The names that the file or the reply binds."""
        texts = {self.original.text, *(d.source for d in self.sent)}
        imported = (each.name for text in texts for each in self.original.syntax.imports(text))
        return {*imported, *(name for d in (*self.original.declarations, *self.sent) for name in d.binds)}

    @cached_property
    def binders(self) -> Counter[str]:
        """How many of the file and the blocks bind each name."""
        bound = {(name, d.source) for d in (*self.original.declarations, *self.sent) for name in d.binds}
        return Counter(name for name, _ in bound)

    @cached_property
    def words(self) -> Counter[str]:
        """How many blocks hold each word."""
        return Counter(word for word, _ in {(word, d.source) for d in self.sent for word in re.findall(r"\w+", d.code)})
