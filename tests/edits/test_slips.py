"""Replies with a broken marker, a member without its scope, or a first line at the wrong indent."""

import pytest

from fixbench.edits import FORMS, fenced
from tests.edits.test_forms import diff, pair
from tests.support.edits import GO, GO_FIXED, LEN, PYTHON, applied, go, python, refusal

TILL = "def total(xs):\n    out = sum(xs)\n    return out - 1\n\n\ndef count(xs):\n    return len(xs) - 1\n"
FIXED = TILL.replace(" - 1", "")
ONE, TWO = pair("    return out - 1\n", "    return out\n"), pair("    return len(xs) - 1\n", "    return len(xs)\n")
FIRST = "--- a/s.py\n+++ b/s.py\n@@ -3 +3 @@\n-    return out - 1\n+    return out\n"
SECOND = "@@ -7 +7 @@\n-    return len(xs) - 1\n+    return len(xs)\n"
TOTAL, COUNT = FIXED.split("\n\n\n")


def block(text, mode=""):
    return fenced("s.py", text, mode) + "\n"


@pytest.mark.parametrize(
    ("form", "reply"),
    [
        ("search-replace", block(ONE + TWO.replace("<<<<<<<", "-------"))),
        ("search-replace", block(ONE + TWO.replace(">>>>>>>", "=======\n>>>>>>>"))),
        ("search-replace", block(ONE + TWO.replace("=======", "=======\n======="))),
        ("search-replace", block(f"<<<<<<< SEARCH\n{ONE}>>>>>>> REPLACE\n{TWO}")),
        ("search-replace", block(ONE) + "And:\n" + TWO.replace("<<<<<<<", "  <<<")),
        ("search-replace", block(ONE + TWO, "whole")),
        ("search-replace", block(pair("return out - 1\n\n\ndef count(xs):\n", "return out\n\n\ndef count(xs):\n") + TWO)),
        ("search-replace", block(pair("out = sum(xs)\n    return out - 1\n", "out = sum(xs)\n    return out\n") + TWO)),
        ("search-replace", block(ONE.replace("    return out\n", "return out\n") + TWO)),
        ("search-replace", block(ONE.replace("    return out\n", "        return out\n") + TWO)),
        ("diff", diff(FIRST + SECOND.replace("@@", "@"))),
        ("diff", diff(f"{FIRST}+++ b/s.py\n{SECOND}")),
        ("diff", f"{diff(FIRST)}\nAnd:\n{SECOND}"),
        ("diff", diff(FIRST.replace("+    ", "+") + SECOND)),
        ("diff", diff(FIRST + SECOND.replace("@@\n", "@@ "))),
        ("whole-file", block(f"    {FIXED}")),
        ("declaration", f"{block(TOTAL)}And:\n\n{COUNT}"),
        ("declaration", block(f"    {FIXED}")),
    ],
)  # fmt: skip
def test_a_slip_is_read_as_meant_and_recorded(form, reply):
    changes, leniencies = applied(reply, form, s_py=TILL)
    assert changes == {"s.py": FIXED}
    assert leniencies


@pytest.mark.parametrize(
    ("form", "reply", "advice"),
    [
        ("search-replace", block(ONE + TWO.replace("<<<<<<< SEARCH\n", "")), "no pair"),
        ("search-replace", block(ONE) + TWO.replace(">>>>>>> REPLACE\n", ""), "not closed"),
        ("search-replace", block(ONE + "def extra():\n    return 1\n"), "outside any pair"),
        ("search-replace", block(pair("    return out - 1\n", "    return 1\n=======\n    return 2\n")), "too many"),
        ("diff", diff(FIRST + SECOND.replace("\n-", "\n  -").replace("\n+", "\n  +")), "changes nothing"),
        ("diff", diff(f"{FIRST}@@ -7 +7 @@\n     return len(xs)\n"), "changes nothing"),
        ("diff", diff(f"{FIRST}*** Move to: t.py\n"), "cannot rename"),
        ("diff", diff("--- /dev/null\n+++ b/n.txt\n@@ -1 +1 @@\n-a\n+b\n"), "new file"),
        ("search-replace", block(ONE) + block("def extra():\n    return 1\n"), "not in the form"),
        ("declaration", block(TOTAL) + block(TWO), "not in the form"),
        ("whole-file", block(TILL) + block("x = 1\n"), "only a part"),
        *((form, block(f"{FIXED}=======\n", "whole"), "written into the file") for form in FORMS),
    ],
)
def test_what_cannot_be_applied_whole_is_refused(form, reply, advice):
    assert advice in refusal(reply, form, s_py=TILL).message


def test_a_git_header_alone_names_or_deletes_a_file():
    reply = diff(f"{FIRST}diff --git a/t.py b/t.py\ndeleted file mode 100644\ndiff --git a/u.py b/u.py\n{SECOND}")
    changes = {"s.py": TILL.replace("out - 1", "out"), "t.py": None, "u.py": TILL.replace(") - 1", ")")}
    assert applied(reply, "diff", s_py=TILL, t_py=TILL, u_py=TILL)[0] == changes


@pytest.mark.parametrize(
    ("new", "written"),
    [("Usage\n=======\n", "Usage\n=======\n"), ("Some longer text.\n=======\n", "Some longer text.\n")],
)
def test_an_underline_is_text_and_a_spare_divider_is_not(new, written):
    assert applied(fenced("t.rst", pair("old\n", new)), "search-replace", t_rst="old\n")[0] == {"t.rst": written}


def test_a_change_of_indent_that_compiles_is_the_fix():
    source = "for x in xs:\n    a()\n    b()\n"
    assert applied(block(pair("    b()\n", "b()\n")), "search-replace", s_py=source)[0] == {
        "s.py": "for x in xs:\n    a()\nb()\n"
    }


TYPES = """\
package q

var (
	limit = 1
	debug = false
)

const name = "a"

type (
	ID   int
	Item struct {
		// Key is unique.
		Key  string
		Size int
	}
)

type Box struct {
	Size int
	Lid  bool
}

type Store interface {
	Get(id ID) Item
	Close()
}

func f() {
	debug = true
}
"""


@pytest.mark.parametrize(
    ("fragment", "old", "new"),
    [
        ("\tlimit = 2", "limit = 1", "limit = 2"),
        ("limit = 1\n\tspare = 3", "limit = 1\n", "limit = 1\n\tspare = 3\n"),
        ('name = "b"', '"a"', '"b"'),
        ("ID int64", "ID   int", "ID int64"),
        ('\tKey []byte `json:"k"`', "Key  string", 'Key []byte `json:"k"`'),
        ("Size uint\nLid int\nHue int", "\tSize int\n\tLid  bool", "\tSize uint\n\tLid int\n\tHue int"),
        ("Get(id ID) (Item, error)", "ID) Item", "ID) (Item, error)"),
    ],
)
def test_a_bare_go_member_goes_to_its_one_place(fragment, old, new):
    assert go(fragment, TYPES) == TYPES.replace(old, new)


@pytest.mark.parametrize("fragment", ["Size uint", "debug = 1 > 0", "unknown = 1", "Lid = true", "limit := 2"])
def test_a_bare_go_member_with_two_places_or_none_is_refused(fragment):
    assert "outside any declaration" in refusal(fenced("q.go", fragment), q_go=TYPES).message


@pytest.mark.parametrize(
    ("fragment", "old", "new"),
    [
        ("height: int = 2", "int = 1", "int = 2"),
        ("    height: int = 1\n    depth: int = 0", "int = 1\n", "int = 1\n    depth: int = 0\n"),
        ("height: int = 1\n    depth: int = 0", "int = 1\n", "int = 1\n    depth: int = 0\n"),
        ('def roll(self):\n        return "home"', "away", "home"),
        ('        def roll(self):\n        return "home"', "away", "home"),
        ("@property\n    def size(self):\n        return 0", "return self.width", "return 0"),
        ('def roll(self):\n        return "away"\n\n    def spin(self):\n        pass', '"away"\n', '"away"\n\n    def spin(self):\n        pass\n'),
        ("side = self.width\n        side += 2\n        return side * self.height", "+= 1", "+= 2"),
    ],
)  # fmt: skip
def test_a_python_member_goes_to_its_one_place_whatever_its_first_indent(fragment, old, new):
    assert python(fragment) == PYTHON.replace(old, new)


def test_a_constant_that_the_reply_uses_is_not_taken_for_an_attribute():
    assert "\nheight = 2\n" in python("height = 2\n\ndef tall():\n    return height")


def test_a_bare_head_of_an_iota_group_drops_none_of_the_rest():
    assert go("Red Colour = iota + 1") == GO.replace("iota", "iota + 1")


def test_bare_members_of_several_places_among_whole_declarations():
    expected = GO_FIXED.replace("Min = 1", "Min = 0").replace("[]int", "[]byte")
    assert go(f"Min = 0\n{LEN}items []byte") == expected


def test_a_method_whose_body_stays_indented_stays_in_its_class():
    reply = block(pair('    def roll(self):\n        return "away"\n', 'def roll(self):\n        return "home"\n'))
    assert applied(reply, "search-replace", s_py=PYTHON)[0] == {"s.py": PYTHON.replace("away", "home")}


def test_a_go_function_whose_first_line_is_indented():
    assert go(f"\t{LEN}") == GO_FIXED


def test_many_imports_are_added_together():
    names = [f"m{index}" for index in range(30)]
    added = "".join(f"import {name}\n" for name in names)
    assert python(added) == PYTHON.replace("Any, overload\n", f"Any, overload\n{added}")
    group = "import (\n" + "".join(f'\t"{name}"\n' for name in names) + ")\n"
    assert go(group) == GO.replace('rand"\n)\n', f'rand"\n)\n\n{group}')
