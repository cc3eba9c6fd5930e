import pytest

from fixbench.languages.go.symbols import changed_tests, new_symbols
from fixbench.tasks.tree import File

BASE = """\
type Box struct{ w int }
type Lid struct{}
type Sizer interface{ Size() int }
func New(w int) *Box { return nil }
"""


def tree(code, path):
    return {"go.mod": File(b"module example.com/m\n"), path: File(f"package box\n{code}\n".encode())}


def hints(after, test, *, path="a.go", test_path="a_test.go", header="package box"):
    found = new_symbols(tree(BASE, path), tree(after, path), {test_path: f"{header}\n{test}\n".encode()})
    return [line.partition(" // ")[0] for line in found], found


@pytest.mark.parametrize(
    ("after", "use", "expected"),
    [
        (BASE + "func f(\n\ta int, // why\n) error { return secret }", "f(1)", ["func f(a int) error"]),
        (BASE + "func Map[T any](a ...T) {}", "Map[int]()", ["func Map[T any](a ...T)"]),
        (BASE + "func helper() {}", "New(1)", []),
        (BASE + "var got = 1", "got := 2; _ = got", []),
        (BASE + "var got = 1", "got := got; _ = got", ["var got int"]),
        (BASE + "func helper() {}", '_ = "helper" // helper', []),
        (BASE + "var name = 1", "_ = []struct{ name int }{{name: 1}}", []),
        (BASE + "const key = 1", "_ = map[int]int{key: 1}", ["const key /* untyped int */"]),
        (BASE + 'var ErrX = errors.New("secret")', "_ = ErrX", ["var ErrX error"]),
        (BASE + "var all = &Box{w: 7}", "_ = all", ["var all *Box"]),
        (BASE + "const (\n\tA Mode = iota\n\tB\n)", "_ = B", ["const B Mode"]),
        (BASE + "var z = new(1 + 2)\nfunc g() {}", "g()", ["func g()"]),
        (BASE + "func (b *Box) Open() {}", "New(1).Open()", ["func (b *Box) Open()"]),
        (BASE + "func (l Lid) String() string {}", "New(1); buf.String()", []),
        (BASE.replace("New(w int)", "New(w, h int)"), "New(1, 2)", ["func New(w, h int) *Box"]),
        (BASE.replace("New(w int)", "New(width int)"), "New(1)", []),
        (BASE.replace("w int }", "w, h, d int }"), "_ = Box{h: 1}", ["type Box struct { h int; /* and others */ }"]),
        (BASE.replace("w int }", "w, h int }"), "_ = []*Box{{1, 2}}", ["type Box struct { w int; h int }"]),
        (BASE.replace("w int }", "w uint }"), "_ = New(1).w", ["type Box struct { w uint }"]),
        (BASE.replace("w int }", "w, h int }"), "_ = New(1).w", []),
        (BASE.replace("int }\nfunc", "int64 }\nfunc"), "Sizer(nil).Size()", ["type Sizer interface { Size() int64 }"]),
    ],
)
def test_hints_are_what_the_tests_name_and_the_base_lacks(after, use, expected):
    assert hints(after, f"func TestA(t *testing.T) {{\n{use}\n}}")[0] == expected


@pytest.mark.parametrize(
    ("use", "needed"),
    [
        ("cases := []struct{ h int }{}\nfor _, c := range cases { c := c; New(c.h) }", False),
        ("for _, c := range map[string]*row{} { New(c.h) }", False),
        ("c := &row{}; New(c.h); c.Open()", False),
        ("c := row{}; New(c.h); _ = New(1).h", True),
        ("c := row{}; { c := New(1); _ = c.h }", True),
        ("c := row{}; switch c := any(New(1)).(type) { case *Box: _ = c.h }", True),
        ("for c := range map[*Box]row{} { _ = c.h }", True),
        ("var c struct{ Box }; _ = c.h", True),
    ],
)
def test_a_member_of_the_tests_own_type_is_no_hint(use, needed):
    after = BASE.replace("w int }", "w, h int }") + "func (b Box) Open() {}"
    test = f"type row struct{{ h int }}\nfunc (r *row) Open() {{}}\nfunc TestA() {{\n{use}\n}}"
    assert hints(after, test)[0] == ["type Box struct { h int; /* and others */ }"] * needed


def test_a_method_that_a_stand_in_implements_is_named():
    after = BASE.replace("Size() int }", "Size() int; Close() error }")
    test = "type fake struct{}\nfunc (fake) Close() error {}\nvar _ Sizer = fake{}"
    assert hints(after, test)[0] == ["type Sizer interface { Close() error; /* and others */ }"]


@pytest.mark.parametrize(
    ("header", "use", "named"),
    [
        ('import "example.com/m/box"', "box.F()", True),
        ('import b "example.com/m/box"', "b.F()", True),
        ('import . "example.com/m/box"', "F()", True),
        ('import "example.com/other/box"', "box.F()", False),
        ("", "F()", False),
    ],
)
def test_another_package_names_a_symbol_through_its_import(header, use, named):
    test = f"func TestA() {{ {use} }}"
    _, found = hints(BASE + "func F() {}", test, path="box/a.go", header=f"package m\n{header}")
    assert found == ["func F() // package box, in box/"] * named


def test_changed_tests_are_those_whose_code_is_new_or_differs():
    before = b"package a\nfunc TestSame() {}\nfunc TestEdited() { a() }\nfunc TestGone() {}\n"
    after = (
        b"package a\r\n// A remark.\r\nfunc TestSame() {}\r\nfunc TestEdited() { b() }\r\nfunc Example() {}\r\n"
        b"func FuzzA() {}\r\nfunc Testing() {}\r\nfunc TestMain() {}\r\nfunc (s S) TestMethod() {}\r\n"
    )
    assert changed_tests(before, after) == {"TestEdited", "Example", "FuzzA"}
    assert changed_tests(None, after) == {"TestSame", "TestEdited", "Example", "FuzzA"}
