"""The words of the trade, for a reader who has not seen the docs. The text is in terms.toml."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files


@dataclass(frozen=True)
class Term:
    name: str
    meaning: str
    pattern: str = ""
    """How the page spells it, if not as its name."""
    always: bool = False
    """It is used by the grid or by an attempt, which a script draws."""

    @property
    def anchor(self) -> str:
        return "term-" + re.sub(r"\W+", "-", self.name.lower())


class Glossary:
    """Links the first use of each term to its meaning, and lists only the terms that the page uses."""

    def __init__(self) -> None:
        text = tomllib.loads(files(__package__).joinpath("terms.toml").read_text("utf-8"))
        self.introductions: dict[str, str] = text["introduction"]
        """By a section's title."""
        self._terms = [Term(**entry) for entry in text["term"]]
        spellings = (f"(?P<t{index}>{term.pattern or term.name})" for index, term in enumerate(self._terms))
        self._pattern = re.compile(rf"(?<![\w/.-])(?:{'|'.join(spellings)})(?![\w/-])", re.IGNORECASE)
        self._linked: set[Term] = set()

    def pieces(self, text: str) -> Iterator[tuple[str, Term | None]]:
        """`text` in pieces, each with the term that it is the page's first use of, if any."""
        done = 0
        for found in self._pattern.finditer(text):
            term = self._terms[int(str(found.lastgroup)[1:])]
            if term not in self._linked:
                self._linked.add(term)
                yield from ((text[done : found.start()], None), (found[0], term))
                done = found.end()
        yield text[done:], None

    def used(self) -> list[Term]:
        return sorted((term for term in self._terms if term.always or term in self._linked), key=lambda t: t.anchor)
