import pytest

from fixbench.languages.base import Change
from fixbench.languages.registry import by_name
from fixbench.miner.muting import rewritten_units
from fixbench.tasks.tree import changed_paths, edited
from tests.support.gocode import case, source

OLD, NEW = case("Old"), case("New")
GO = {"a.go": source("var _ = fmt.Sprint"), "a_test.go": source(OLD)}
PYTHON = {"tests/test_a.py": "def test_old(): ...\n", "tests/test_b.py": "def test_b(): ...\n"}


def rewritten(language, start, changes):
    before = edited({}, {path: text.encode() for path, text in start.items()})
    after = edited(before, {path: text and text.encode() for path, text in changes.items()})
    change = Change("a/b", "", "2025-01-01", before, after, [], changed_paths(before, after))
    return rewritten_units(by_name(language), change, ["a::TestOld", "a::TestNew", "tests/test_a.py::test_new[1]"])


@pytest.mark.parametrize(
    "changes",
    [
        {"a_test.go": source(NEW + OLD)},
        {"a_test.go": source(OLD + case("New", "fmt.Print()"))},
        {"b_test.go": source(NEW)},
    ],
)
def test_a_commit_that_only_adds_tests_rewrites_no_unit(changes):
    assert rewritten("go", GO, changes) == set()


@pytest.mark.parametrize(
    "changes",
    [
        {"a_test.go": source(case("Old", "t.Skip()") + NEW)},
        {"a_test.go": source(NEW)},
        {"a_test.go": None},
        {"a_test.go": source(OLD + NEW + "func init() {}")},
        {"a_test.go": source(OLD + NEW + "func movedFromTheSource() {}")},
        {"a_test.go": source(OLD + NEW, imports=['_ "example.com/driver"'])},
        {"a_test.go": source(OLD + NEW, top="//go:build slow\n\n")},
        {"b_test.go": source(NEW + "func TestMain(m *testing.M) {}")},
        {"a_test.go": source(OLD + "func TestNew(t *testing.T) {")},
    ],
)
def test_whatever_else_could_change_an_old_test_does(changes):
    assert rewritten("go", GO, changes) == {"."}


def test_a_fixture_or_an_imported_test_file_may_matter_anywhere():
    assert rewritten("go", GO, {"testdata/want": "new"}) is None
    changed = {"tests/test_a.py": "def test_old(): assert 1\n"}
    assert rewritten("python", PYTHON, changed) == {"tests/test_a.py"}
    assert rewritten("python", PYTHON | {"tests/test_b.py": "import test_a\n"}, changed) is None
    assert rewritten("python", PYTHON, {"tests/conftest.py": "import os\n"}) is None


def test_a_python_test_that_takes_the_name_of_an_old_one_rewrites_it():
    once = {"tests/test_a.py": "def test_new(): ...\n"}
    assert (
        rewritten("python", PYTHON, {"tests/test_a.py": PYTHON["tests/test_a.py"] + "def test_new(): ...\n"}) == set()
    )
    assert rewritten("python", once, {"tests/test_a.py": once["tests/test_a.py"] * 2}) == {"tests/test_a.py"}


JAVA = "import a.B;\n\nclass ATest {{\n  @Test\n  void old() {{ {} }}\n{}}}\n"
RUST = "pub fn f() {{ {} }}\n\n#[cfg(test)]\nmod tests {{\n{}    #[test]\n    fn old() {{}}\n}}\n"
SCRIPT = "describe('a', () => {{\n  it('old', () => {{ {} }})\n{}}})\n"


@pytest.mark.parametrize(
    ("language", "path", "before", "after", "expected"),
    [
        *(
            ("java", "src/test/java/ATest.java", JAVA.format("", ""), after, expected)
            for after, expected in [
                (
                    "import c.D;\n" + JAVA.format("", "\n  /** Why. */\n  @Test(timeout = 1)\n  void fresh() {}\n"),
                    set(),
                ),
                (JAVA.format("more();", ""), {"."}),
                ("import moved.B;\n" + JAVA.format("", ""), {"."}),
                ("import moved.*;\n" + JAVA.format("", ""), {"."}),
                (JAVA.format("", "  @Before\n  void setUp() {}\n"), {"."}),
            ]
        ),
        *(
            ("rust", "src/lib.rs", RUST.format("", ""), after, expected)
            for after, expected in [
                (RUST.format("fixed();", "    #[test]\n    #[should_panic]\n    fn fresh() {}\n\n"), set()),
                (RUST.format("fixed();", "    #[should_panic]\n"), None),
                (RUST.format("fixed();", "    fn f() {}\n"), None),
            ]
        ),
        (
            "javascript",
            "test/a.test.js",
            SCRIPT.format("expect(`a\nb`)", ""),
            SCRIPT.format("expect(`a\n\nb`)", ""),
            {"test/a.test.js"},
        ),
        *(
            ("javascript", "test/a.test.js", SCRIPT.format("", ""), after, expected)
            for after, expected in [
                (SCRIPT.format("", "  describe('b', () => {\n    it('fresh', () => {})\n  })\n"), set()),
                (SCRIPT.format("more()", ""), {"test/a.test.js"}),
                (SCRIPT.format("", "  beforeEach(reset); it('fresh', () => {})\n"), {"test/a.test.js"}),
                (SCRIPT.format("", "  it.only('fresh', () => {})\n"), {"test/a.test.js"}),
                ("import 'effects'\n" + SCRIPT.format("", ""), {"test/a.test.js"}),
            ]
        ),
    ],
)
def test_a_test_that_is_added_inside_a_class_a_module_or_a_suite_rewrites_nothing(
    language, path, before, after, expected
):
    assert rewritten(language, {path: before}, {path: after}) == expected


@pytest.mark.parametrize(
    ("other", "expected"), [("res.send(1)", {"test/res.send.js"}), ("require('./res.send')", None)]
)
def test_a_javascript_test_is_imported_only_by_its_path(other, expected):
    start = {"test/res.send.js": "it('a', f)\n", "test/other.js": other}
    assert rewritten("javascript", start, {"test/res.send.js": "it('a', g)\n"}) == expected
