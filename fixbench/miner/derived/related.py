"""The tests of a tree that a report is most likely about. The rule reads only the two, so it tells nothing of a task."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fixbench.edits import display
from fixbench.languages.base import Language
from fixbench.languages.syntax import Unreadable, walk
from fixbench.miner.classify import ancestors
from fixbench.tasks.tree import Tree

_MOST_FILES, _MOST_TESTS = 8, 3
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


@dataclass(frozen=True)
class TestFunction:
    path: str
    name: str
    text: str


def function_of(test: str, language: Language) -> str:
    """The name of the function behind a test's id."""
    return [test, *ancestors(test, language)][-1].rpartition("::")[2]


def functions_in(path: str, tree: Tree, language: Language) -> Iterator[TestFunction]:
    try:
        declarations = language.syntax.parse(display(path, tree[path].data)) if language.syntax else ()
    except Unreadable:
        return
    for each in walk(declarations):
        if each.kind == "function" and each.names and each.names[0].lower().startswith(("test", "example")):
            yield TestFunction(path, each.names[0], each.text)


def related_tests(statement: str, tree: Tree, language: Language) -> list[TestFunction]:
    """Those that the report names, and then those that share most of their words with it."""
    words, names = _words(statement), set(re.findall(r"\w+", statement))
    texts = {path: display(path, file.data) for path, file in tree.items() if language.files.is_test_code(path)}
    files = sorted(texts, key=lambda path: (-len(names.intersection(re.findall(r"\w+", texts[path]))), path))
    tests = [test for path in files[:_MOST_FILES] for test in functions_in(path, tree, language)]

    def likeness(test: TestFunction) -> tuple[bool, float]:
        own = _words(test.text)
        return test.name in names, len(own & words) / len(own | words)

    return sorted(tests, key=likeness, reverse=True)[:_MOST_TESTS]


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}
