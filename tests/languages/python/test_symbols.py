from dataclasses import replace

import pytest

from fixbench.languages.base import Change, Outcome, SuiteRun
from fixbench.languages.python.symbols import new_symbols
from fixbench.languages.registry import by_name
from fixbench.tasks.tree import File

PYTHON = by_name("python")
BASE = "class Box:\n    def __init__(self, size): ...\n    def close(self): ...\n\ndef pack(item): ...\n"


def change(source, test, old_test="", path="a/box.py"):
    start = {"a/box.py": File(BASE.encode()), "tests/test_a.py": File(old_test.encode())}
    green = start | {path: File(source.encode()), "tests/test_a.py": File(test.encode())}
    return Change("a/b", "", "", start, green, [path], ["tests/test_a.py"])


CASES = {
    "imported": (
        BASE + "async def ship(to: str) -> int: ...",
        "from a.box import ship",
        "",
        ["async def ship(to: str) -> int"],
    ),
    "a constant, less its value": (BASE + "LIMIT: int = 7", "assert box.LIMIT", "", ["LIMIT: int = ..."]),
    "every name, though red shows one": (
        BASE + "def one(): ...\ndef two(): ...\ndef unused(): ...",
        "def test():\n    box.one()\n    box.two()",
        "has no attribute 'one'",
        ["def one()", "def two()"],
    ),
    "a keyword": (
        BASE.replace("size)", "size, *, lid=None)"),
        "Box(1, lid=2)",
        "",
        ["def __init__(self, size, *, lid=None)"],
    ),
    "by position": (
        BASE.replace("(item)", "(item, box)"),
        "pack(1, 2)",
        "pack() takes 1 positional",
        ["def pack(item, box)"],
    ),
    "an attribute": (BASE.replace("size): ...", "size): self.lid = 1"), "assert Box(1).lid", "", ["self.lid = ..."]),
    "patched by name": (BASE + "import shutil", "patch('a.box.shutil')", "", ["import shutil"]),
    "a class with what is used of it": (
        BASE + "class Bag(Box):\n    def __init__(self): ...\n    def close(self): ...\n    def _tie(self): ...",
        "from a.box import Bag\nBag().close()",
        "",
        ["class Bag(Box)", "def __init__(self)", "def close(self)"],
    ),
    "not a parameter that no test gives": (BASE.replace("(item)", "(item, box=None)"), "pack(1)", "", []),
    "not a helper with a common name": (BASE + "class _Lid:\n    def close(self): ...", "Box(1).close()", "", []),
    "of a private class that is only patched, what is patched": (
        BASE + "class _Lid:\n    def __init__(self, a): ...\n    def close(self): ...\n    def size(self): ...",
        "monkeypatch.setattr(box._Lid, 'size', 1)\nBox(1).close()",
        "",
        ["class _Lid", "def size(self)"],
    ),
    "of a private class that is made, all that is used": (
        BASE + "class _Lid:\n    def __init__(self, a): ...\n    def close(self): ...",
        "box._Lid(1).close()",
        "",
        ["class _Lid", "def __init__(self, a)", "def close(self)"],
    ),
    "of a private class that makes itself": (
        BASE + "class _Lid:\n    def new(): ...\n    def close(self): ...",
        "box._Lid.new().close()",
        "",
        ["class _Lid", "def new()", "def close(self)"],
    ),
    "not a name in a traceback that a variable shares": (
        BASE.replace("size): ...", "size): self.item = 1"),
        "item = Box(1)",
        "'Box' object has no attribute 'item'",
        [],
    ),
    "not an import that both make": (BASE + "import shutil", "import shutil\nshutil.which('a')", "", []),
}


@pytest.mark.parametrize("case", CASES)
def test_new_symbols_are_those_that_the_tests_need(case):
    source, test, said, expected = CASES[case]
    found = PYTHON.analysis.new_symbols(change(source, test), SuiteRun({"t": Outcome("fail", "tests/test_a.py", said)}))
    assert [line.partition("  # ")[0] for line in found] == expected


def test_an_override_of_a_standard_method_is_no_hint():
    old = "class Day(Item, datetime):\n    pass\n"
    made = change(old + "    def astimezone(self): ...\n    def unwrap(self): ...", "day.astimezone().unwrap()")
    made = replace(made, start={"a/box.py": File(old.encode())})
    assert new_symbols(made, SuiteRun()) == ["def unwrap(self)  # in class Day, a/box.py"]


def test_a_symbol_says_where_it_goes():
    found = PYTHON.analysis.new_symbols(
        change("class Bag:\n    size = 1", "from a.bag import Bag\nBag.size", path="a/bag.py"), SuiteRun()
    )
    assert found == ["class Bag  # in a/bag.py", "size = ...  # in class Bag, a/bag.py"]


def test_changed_tests_are_those_whose_code_or_cases_differ():
    old = "@cases(1)\ndef test_cases(): ...\ndef test_same(): ...\nclass TestA:\n    def test_same(self): ...\n"
    new = old.replace("(1)", "(1, 2)").replace("same(): ...", "same(): ...  # why") + "    def test_new(self): ...\n"
    names = ("test_cases[a::b]", "test_same", "TestA::test_same", "TestA::test_new")
    tests = {f"tests/test_a.py::{name}": Outcome("pass", "tests/test_a.py") for name in names}
    changed = PYTHON.runner.changed_tests(change(BASE, new, old), tests)
    assert changed == {"tests/test_a.py::test_cases[a::b]", "tests/test_a.py::TestA::test_new"}


@pytest.mark.parametrize(
    ("case", "unstable"),
    [("<A object at 0x7f0011223344>", True), ("2025-01-01 10:00:00.482913", True), ("0xffffffff", False)],
)
def test_names_that_could_differ_another_day(case, unstable):
    assert PYTHON.runner.has_unstable_name(f"test_a.py::test_it[{case}]") == unstable
