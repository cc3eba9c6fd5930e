import pytest

from fixbench.edits import Refused
from tests.support.edits import GO, GO_FIXED, LEN, applied, go

# A fragment, and the one replacement in the file that it must amount to.
EDITS = {
    "a method keeps its comment and spares the function of its name": (LEN, "len(q.items) + 1", "len(q.items)"),
    "a receiver may change": ("func (s Queue) Len() int {\n\treturn len(q.items) + 1\n}", "(q *Queue) Len", "(s Queue) Len"),
    "a new comment replaces the old": ("// Len is new.\n" + LEN.replace("items)", "items) + 1"), "counts", "is new"),
    "a lone spec goes into its group": ("const Min = 0", "Min = 1\n", "Min = 0\n"),
    "a partial group drops nothing": ("const (\n\tMax = 9\n)", "10 // items", "9"),
    "a new spec joins its neighbour": ("const (\n\tMin = 1\n\tMid = 5\n)", "Min = 1\n", "Min = 1\n\tMid = 5\n"),
    "a grouped spec replaces a lone one": ("var (\n\tErrEmpty = io.EOF\n)", 'errors.New("empty")', "io.EOF"),
    "a const may become a var": ("var Min = 2", "\tMin = 1\n)\n", ")\n\nvar Min = 2\n"),
    "an iota group is replaced whole": ("const (\n\tRed Colour = iota\n\tBlue\n)", "\tGreen\n", ""),
    "the head of an iota group may come alone": ("const Red Colour = iota + 1", "iota", "iota + 1"),
    "iota may give way to values": (
        "const (\n\tRed = 1\n\tGreen = 2\n\tBlue = 4\n)", "Red Colour = iota\n\tGreen\n\tBlue", "Red = 1\n\tGreen = 2\n\tBlue = 4",
    ),
    "a new function goes last": ("func f() {}", "err\n}\n", "err\n}\n\nfunc f() {}\n"),
    "a new function follows its neighbour": (
        "func Len(s string) int { return len(s) }\nfunc f() {}", "len(s) }\n", "len(s) }\n\nfunc f() {}\n",
    ),
    "the last copy stands": (LEN.replace("len(q.items)", "0") + LEN, "len(q.items) + 1", "len(q.items)"),
    "an import is sorted in": ('import "fmt"', '\t"math', '\t"fmt"\n\t"math'),
    "a line of an import group": ('// Add to the imports:\n\t"fmt"', '\t"math', '\t"fmt"\n\t"math'),
    "an import displaces one of its name": ('import "crypto/rand"', '"errors"\n\t"math/rand"', '"crypto/rand"\n\t"errors"'),
    "an import is deleted": ('// delete: import "errors"', '\t"errors"\n', ""),
    "a function is deleted": ("// delete: Len", "func Len(s string) int { return len(s) }\n\n", ""),
    "a method is deleted with its comment only": (
        "// delete: func (q *Queue) Len() int", "// Len counts.\n" + LEN.replace("items)", "items) + 1") + "\n", "",
    ),
    "a spec is deleted": ("// delete: Max (unused)", "\t// Max is the most.\n\tMax = 10 // items\n", ""),
    "deleted and declared is replaced outright": (
        "// delete: Queue.Len\n" + LEN.replace("items)", "items) + 1"), "// Len counts.\n", "",
    ),
    "a build constraint is replaced": ("//go:build unix\n\npackage q", "linux", "unix"),
    "elisions between declarations are harmless": (
        f"package q\n\n// ... existing code ...\n{LEN}\n...\n// rest of the file unchanged", "len(q.items) + 1", "len(q.items)",
    ),
    "syntax of any age is the compiler's to judge": ("var ErrEmpty = new(1 + 2)", 'errors.New("empty")', "new(1 + 2)"),
    "statements are spliced between anchors": (
        "at := rand.Intn(Max)\nat++\nif at > Min {\n\tat = Min\n}", "(Max)\n", "(Max)\n\tat++\n",
    ),
    "one statement is spliced by its first line": ("\tif at > Min {\n\t\tat = 0\n\t}", "at = Min", "at = 0"),
    "unbalanced statements are spliced too": ("var err error\nlock()\nif len(q.items) == 0 {", "error\n\tif", "error\n\tlock()\n\tif"),
}  # fmt: skip


@pytest.mark.parametrize(("fragment", "old", "new"), EDITS.values(), ids=EDITS)
def test_an_edit_changes_just_what_it_names_and_only_once(fragment, old, new):
    assert GO.count(old) == 1
    assert go(fragment) == GO.replace(old, new)
    assert go(fragment, go(fragment)) == go(fragment)


@pytest.mark.parametrize(
    ("fragment", "advice"),
    [
        ("if at >= Min {\n\tat = Min\n}", "func (q *Queue) Pop() (int, error) {\n\tvar err error"),
        ("var err = ErrEmpty", "func (q *Queue) Pop()"),
        ("func (q *Queue) Pop() (int, error) {\n\tlock()\n\t// ... rest unchanged\n}", "would replace real code"),
        ("func (q *Queue) Pop() (int, error) { ... }", "would replace real code"),
        ("type Queue struct {\n\t// existing fields\n\tmu sync.Mutex\n}", "would replace real code"),
        ("const (\n\tRed Colour = iota\n\t// ...\n\tPink\n)", "would replace real code"),
        ("const Green = 7", "Send the whole group"),
        ("// delete: Red", "Send the whole group"),
        ("// delete: Queue.items", "Send that type without it"),
        ("func f() {\n\tif x {\n}", "`{` is never closed"),
        ('func f() { print("a) }', "not closed"),
    ],
)
def test_a_refusal_says_what_to_send(fragment, advice):
    with pytest.raises(Refused) as caught:
        go(fragment)
    assert advice in caught.value.message
    assert caught.value.cause == "malformed"


def test_a_comment_that_sounds_like_an_elision_but_displaces_nothing_is_kept():
    fragment = LEN.replace("\treturn", "\t// The rest of the code is unchanged.\n\treturn")
    assert fragment in go(fragment)


def test_names_that_repeat_are_replaced_as_a_set():
    source = "package q\n\nfunc init() { a() }\n\nvar _ A = x\n\nvar _ B = x\n\nfunc init() { b() }\n"
    assert go("func init() { c() }\nfunc init() { b() }", source) == source.replace("a()", "c()")
    assert go("var _ C = x", source) == source + "\nvar _ C = x\n"
    assert go("// delete: init\nfunc init() { c() }", source).count("init") == 1
    with pytest.raises(Refused, match="Send all of them"):
        go("func init() { c() }", source)


def test_a_spec_of_several_names_loses_none():
    source = "package q\n\nvar a, b = 1, 2\n"
    assert go("var a = 3\nvar b = 4", source) == "package q\n\nvar a = 3\n\nvar b = 4\n"
    with pytest.raises(Refused, match="would drop `b`"):
        go("var a = 3", source)


def test_a_local_may_be_hoisted_and_an_undefined_name_supplied():
    source = "package q\n\nfunc f() int {\n\tn := 1\n\treturn n + m\n}\n"
    assert go("var n = 1\nfunc f() int { return n }", source) == "package q\n\nvar n = 1\n\nfunc f() int { return n }\n"
    assert go("const m = 2", source).endswith("const m = 2\n")


def test_a_raw_string_keeps_its_value_in_a_group():
    assert "\tMin = `a\n b`\n" in go("const Min = `a\n b`")


def test_generic_receivers_and_shared_lines():
    source = "package q\n\nfunc (Set[K, V]) Has() {}; var a = 1; var b = 2\n"
    assert go("func (s *Set[A, B]) Has() { x() }\nvar a = 3 // new", source) == (
        "package q\n\nfunc (s *Set[A, B]) Has() { x() }\n var a = 3 // new\n var b = 2\n"
    )


def test_a_wrong_package_clause_is_passed_over():
    assert applied(f"```go\npackage main\n\n{LEN}```") == ({"q.go": GO_FIXED}, {"package_clause"})


def test_the_cgo_preamble_is_code():
    source = 'package q\n\n// #include <a.h>\nimport "C"\n'
    assert go('// #include <b.h>\nimport "C"', source) == source.replace("a.h", "b.h")


def test_a_remark_does_not_displace_a_directive():
    source = "package q\n\n// Old.\n//go:embed a.txt\nvar a string\n"
    assert go("// New.\nvar a []byte", source) == "package q\n\n// New.\n//go:embed a.txt\nvar a []byte\n"


def test_a_comment_of_the_file_anchors_statements():
    source = "package q\n\nfunc f() {\n\ta()\n\tb()\n\n\t// Last.\n\tc()\n}\n"
    assert go("a()\n\n// Last.", source) == source.replace("\tb()\n", "")
