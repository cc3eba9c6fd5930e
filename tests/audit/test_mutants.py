import pytest

from fixbench.audit.mutants import mutants
from fixbench.languages.python.grammar import GRAMMAR

BEFORE = '''import os


def total(items, rate):
    """The sum."""
    found = sum(item.price for item in items)
    if not items:
        raise ValueError("there are no items to add")
    return found * rate
'''
HARMLESS = {
    "comment": ("    if not", "    # Nothing costs nothing.\n    if not"),
    "docstring": ("The sum.", "The sum, with tax."),
    "message": ("there are no items to add", "an empty basket has no total"),
    "rename": ("found", "net"),
    "annotation": ("(items, rate)", "(items: list[int], rate: float) -> float"),
    "import": ("import os", "import os, sys"),
    "layout": ("sum(item.price for item in items)", "sum(\n        item.price for item in items\n    )"),
}


def made(old, new, grammar=GRAMMAR):
    return list(mutants(BEFORE.encode(), BEFORE.replace(old, new).encode(), grammar))


@pytest.mark.parametrize("name", HARMLESS)
def test_a_change_of_no_behaviour_gives_no_mutant(name):
    assert made(*HARMLESS[name]) == []


def test_only_what_the_fix_adds_is_bent_and_each_mutant_compiles():
    found = made("if not items:", "if not items or rate > 1:")
    lines = {compile(m.data, "m", "exec") and m.data.decode().split("\n")[m.line - 1].strip() for m in found}
    assert lines == {
        "if not items:",
        "if (False and (not items or rate > 1)):",
        "if (True or (not items or rate > 1)):",
        "if not items or (False and (rate > 1)):",
        "if not items or rate >= 1:",
    }


def test_with_no_grammar_hunks_of_code_are_left_out():
    assert [m.data.decode() for m in made("* rate", "* (1 + rate)", None)] == [BEFORE]
    assert made(*HARMLESS["comment"], None) == []


def test_each_of_two_neighbouring_lines_with_the_same_change_is_left_out():
    before, after = (
        f"width = {kind}(size.width / 2)\nheight = {kind}(size.height / 2)\n".encode() for kind in ("int", "round")
    )
    found = {m.data for m in mutants(before, after, GRAMMAR) if m.kind == "line left out"}
    assert found == {after.replace(b"width = round", b"width = int"), after.replace(b"height = round", b"height = int")}
