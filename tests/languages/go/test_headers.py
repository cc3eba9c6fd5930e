import pytest

from fixbench.languages.go.headers import is_built, read_header
from fixbench.languages.registry import by_name


def test_imports_are_read_past_comments_and_not_from_the_body():
    header = read_header(
        b'\xef\xbb\xbf/* package no */\npackage yes // import "a.b/yes"\n\nimport "one"\n// import "no"\n'
        b'import (\n\tx "two" // (see "no")\n\t/* "no" */ _ `three`\n)\nconst s = `\nimport "no"`\n'
    )
    assert (header.package, header.import_comment, header.imports) == ("yes", "a.b/yes", ("one", "two", "three"))


@pytest.mark.parametrize(
    ("name", "top", "built"),
    [
        ("a_linux_test.go", "", True),
        ("windows.go", "", True),
        ("a_windows_amd64.go", "", False),
        ("_a.go", "", False),
        ("a.go", "//go:build ignore", False),
        ("a.go", "//go:build windows && cgo || go1.18 && !(js || plan9)", True),
        ("a.go", "//go:build slow", True),
        ("a.go", "// +build darwin linux,!slow", False),
        ("a.go", "//go:build ((", False),
    ],
)
def test_build_constraints(name, top, built):
    assert is_built(name, read_header(f"{top}\n\npackage a\n".encode()), ["slow"]) is built


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        ("source", ["latest.go", "contest/a.go", "doc/man.go", "httptest/a.go", "web/index.html"]),
        ("test", ["a_test.go", "x/testdata/go.mod", "internal/testutil/a.go", "fixtures/a.json", "a.golden", "mine/x"]),
        ("setup", ["go.sum", "x/go.mod", "vendor/a/a_test.go", "Gopkg.lock"]),
        ("docs", ["README.md", "docs/a.png", ".travis.yml"]),
    ],
)
def test_roles(role, paths):
    assert {path: by_name("go").files.role_of(path, ["mine"]) for path in paths} == dict.fromkeys(paths, role)
