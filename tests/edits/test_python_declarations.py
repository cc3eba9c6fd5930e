import ast

import pytest

from fixbench.edits import Refused
from tests.support.edits import PYTHON, python

ROLL = 'def roll(self):\n    return "home"'
EDITS = {
    "a class merges, and keeps its header": ("class Disc:\n    def area(self):\n        return 4", "return 3", "return 4"),
    "a bare header keeps bases and decorators": ("class Box:\n    height: int = 2", "int = 1", "int = 2"),
    "new bases replace the old": ("class Box(Other):\n    ...", "(Base)", "(Other)"),
    "new decorators replace the old": ("@dataclass\nclass Box:\n    pass", "(frozen=True)", ""),
    "a setter is not its getter": (
        "class Box:\n    @size.setter\n    def size(self, value):\n        self.width = 0", "= value", "= 0",
    ),
    "a getter is not its setter": (
        "class Box:\n    @property\n    def size(self):\n        return 0", "return self.width", "return 0",
    ),
    "a nested class merges": ("class Box:\n    class Meta:\n        order = 2", "order = 1", "order = 2"),
    "a bare method at the margin": (ROLL, "away", "home"),
    "a bare method as indented in the file": ('    def roll(self):\n        return "home"', "away", "home"),
    "a bare method indented with tabs": (ROLL.replace("    ", "\t"), "away", "home"),
    "a comment may name the class": ("# In Disc:\ndef area(self):\n    return 3", "class Disc:\n", "class Disc:\n    # In Disc:\n"),
    "a new bare method follows its neighbour": (
        'def roll(self):\n    return "away"\ndef spin(self):\n    """A.\n\n    B.\n    """', '"away"\n',
        '"away"\n\n    def spin(self):\n        """A.\n\n        B.\n        """\n',
    ),
    "a moved string keeps its value": ('def roll(self):\n    return """a\n  b"""', '"away"', '"""a\n  b"""'),
    "a new field goes after the fields": ("class Box:\n    depth: int = 0", "int = 1\n", "int = 1\n    depth: int = 0\n"),
    "a new field goes where it was shown": (
        "class Box:\n    width: int\n    depth: int", "width: int\n", "width: int\n    depth: int\n",
    ),
    "all the fields, in a new order": (
        "class Box:\n    height: int = 1\n    width: int", "width: int\n    height: int = 1", "height: int = 1\n    width: int",
    ),
    "an implementation leaves its overloads": (
        "def grow(x):\n    return x", "def grow(x: Any) -> Any:\n    def twice(y):\n        return y + y\n\n    return twice(x)",
        "def grow(x):\n    return x",
    ),
    "overloads are a set": (
        "@overload\ndef grow(x: float) -> int: ...\n@overload\ndef grow(x: str) -> str: ...", "x: int", "x: float",
    ),
    "an inner function": ("    def twice(y):\n        return 2 * y", "y + y", "2 * y"),
    "a conditional definition": ('def drive():\n    return "D"', 'return "C"\n', 'return "D"\n'),
    "a try is known by what it binds": (
        "try:\n    import faster as fast\nexcept ImportError:\n    fast = None", "import fast", "import faster as fast",
    ),
    "a call is known by its first argument": ("register(Box, 2)", "Box, 1", "Box, 2"),
    "the docstring": ('"""Solids."""', "Shapes", "Solids"),
    "a new name goes above its first use": ("SCALE = BASE\n\nBASE = 3", "SCALE = 2", "BASE = 3\n\nSCALE = BASE"),
    "a new function goes above the entry point": ("def f():\n    pass", "(SCALE)\n", "(SCALE)\n\n\ndef f():\n    pass\n\n"),
    "a new class": ("class Bag:\n    x = 1", "(SCALE)\n", "(SCALE)\n\n\nclass Bag:\n    x = 1\n\n"),
    "an import joins its module's": ("from typing import Final", "Any, overload", "Any, Final, overload"),
    "a plain import joins the plain ones": ("import re", "import os\n", "import os\nimport re\n"),
    "a future import comes first": (
        "from __future__ import annotations", "import os\n", "from __future__ import annotations\n\nimport os\n",
    ),
    "an import displaces one of its name": ("from x import Any", "Any, overload\n", "overload\nfrom x import Any\n"),
    "an imported name is deleted": ("# delete: import typing.Any", "Any, overload", "overload"),
    "a method is deleted": ("# delete: Disc.roll", '\n    def roll(self):\n        return "away"\n', ""),
    "a method is deleted from within": ("class Disc:\n    # delete: roll", '\n    def roll(self):\n        return "away"\n', ""),
    "a class is never left empty": ("# delete: Box.Meta.order", "order = 1", "pass"),
    "a statement is deleted": ("# delete: register(Box)", "\nregister(Box, 1)", ""),
    "elisions between members are harmless": (
        'class Disc:\n    # ... other methods ...\n    ...\n    def roll(self):\n        return "home"\n\n    # ...', "away", "home",
    ),
    "statements are spliced between anchors": ("side = self.width\nside += 2\nreturn side * self.height", "+= 1", "+= 2"),
    "syntax newer than the running Python": ("type SCALE[T] = list[T]", "SCALE = 2", "type SCALE[T] = list[T]"),
}  # fmt: skip


@pytest.mark.parametrize(("fragment", "old", "new"), EDITS.values(), ids=EDITS)
def test_an_edit_changes_just_what_it_names_and_only_once(fragment, old, new):
    assert PYTHON.count(old) == 1
    assert python(fragment) == PYTHON.replace(old, new)
    assert python(fragment, python(fragment)) == python(fragment)


@pytest.mark.parametrize(
    ("fragment", "advice"),
    [
        ("def area(self):\n    return 5", "defined in `Box`, `Disc`"),
        ("    def spin(self):\n        pass", "which class"),
        ('def home():\n    return "~"', "Send all of them"),
        ('if os.name == "nt":\n    def home():\n        return "D:"', "would drop `drive`"),
        ("side = self.width * 2\nreturn side", "class Box:\n    def area(self):"),
        ("side = 5", "class Box:\n    def area(self):"),
        ("class Box:\n    self.width = 1", "outside any declaration"),
        ("class Box:\n    def area(self):\n        side = 0\n        # ... rest unchanged", "would replace real code"),
        ("class Box:\n    def area(self): ...", "would replace the body"),
        ("def f(:\n    pass\nclass", "syntax error"),
    ],
)
def test_a_refusal_says_what_to_send(fragment, advice):
    with pytest.raises(Refused) as caught:
        python(fragment)
    assert advice in caught.value.message


def test_a_helper_is_bound_before_the_module_calls_what_uses_it():
    source = "def build():\n    return 1\n\n\nTABLE = build()\n"
    result = python("def build():\n    return helper()\n\nTABLE = build()\n\ndef helper():\n    return 2", source)
    exec(result, names := {})
    assert names["TABLE"] == 2


def test_a_new_value_waits_for_what_its_call_needs():
    source = "def build():\n    return ROWS\n\n\nROWS = 3\n"
    exec(python("def build():\n    return ROWS\n\nTABLE = build()", source), names := {})
    assert names["TABLE"] == 3


def test_imports_and_an_indented_method_in_one_block():
    result = python('import re\n\n    def roll(self):\n        return "home"')
    assert result == PYTHON.replace("away", "home").replace("import os\n", "import os\nimport re\n")


def test_a_file_indented_with_tabs_stays_so():
    source = "class A:\n\tdef f(self):\n\t\treturn 1\n"
    result = python("class A:\n    def g(self):\n        if self:\n            return 2", source)
    assert result == source + "\n\tdef g(self):\n\t\tif self:\n\t\t\treturn 2\n"


@pytest.mark.parametrize("body", [" pass", "\n    pass", "\n    ..."])
def test_an_empty_class_gains_members(body):
    result = python("class A:\n    x = 1", f"class A(B):{body}\n")
    assert ast.dump(ast.parse(result)) == ast.dump(ast.parse("class A(B):\n    x = 1\n"))


def test_a_class_that_is_deleted_and_declared_keeps_nothing():
    result = python("# delete: Disc\nclass Disc:\n    r = 1")
    assert "class Disc:\n    r = 1\n\n\n@overload" in result


def test_a_class_in_two_blocks_adds_up():
    result = python("class Disc:\n    a = 1\n```\n```python\nclass Disc:\n    b = 2")
    assert "class Disc:\n    a = 1\n    b = 2\n\n    def area" in result


def test_a_module_function_may_take_self():
    result = python("def _show(self):\n    return 1\n\nclass Disc:\n    show = _show")
    assert "\ndef _show(self):\n    return 1\n\n\nclass Disc:" in result


def test_names_in_a_parenthesised_import():
    source = "from a import (\n    b,  # why\n    d,\n)\n"
    assert python("from a import c, e", source) == "from a import (\n    b,  # why\n    c,\n    d,\n    e,\n)\n"
    assert python("# delete: from a import b", source) == "from a import (\n    d,\n)\n"


def test_a_definition_may_move_into_a_condition():
    assert python("# delete: f\nif A:\n    def f(): pass", "A = 1\n\ndef f(): pass\n") == (
        "A = 1\n\nif A:\n    def f(): pass\n"
    )


def test_a_chain_of_names_may_get_shorter():
    assert python("a = b = f", "a = b = c = f\n") == "a = b = f\n"


def test_a_header_with_no_body_takes_nothing_away():
    assert python("def roll(self):") == PYTHON
