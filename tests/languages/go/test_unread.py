import pytest

from fixbench.languages.go.unread import with_reads


def function(body):
    return f"package a\n\nconst acute = '\xe9'\n\nfunc f() {{\n{body}\n}}\n".encode()


@pytest.mark.parametrize(
    ("declaration", "reads"),
    [
        ("var x int", "; _ = x"),
        ("x := 0", "; _ = x"),
        ("var w, x int", "; _ = x"),
        ("var (\n\tw int\n\tx int\n)", "; _ = x"),
    ],
)
def test_a_variable_that_only_a_literal_assigns_is_read_where_it_is_declared(declaration, reads):
    rest = " // note\nrun(func() { x = 1 })\n{\n\tother.x = 2\n}"
    assert with_reads(function(declaration + rest)) == function(declaration + reads + rest)


@pytest.mark.parametrize(
    "body",
    [
        "x := 0",
        "x := 0\nx = 1",
        "run(func() {\nx := 0\nx = 1\n})",
        "x := 0\nrun(func() { x = 1 })\nuse(x)",
        "x := 0\nrun(func() { x += 1 })",
        "run(func() { global = 1 })",
        "if x := 0; true {\nrun(func() { x = 1 })\n}",
        "run(func() { x = ",
        "x := 0\nrun(func() { x = 1 })\nuse('too long')",
    ],
)
def test_what_no_go_accepted_and_what_every_go_accepts_stay_as_they_are(body):
    assert with_reads(function(body)) == function(body)


def test_a_name_that_another_block_reads_is_another_variable():
    body = "{\nx := 0%s\nrun(func() { x = 1 })\n}\nx := 2\nuse(x)"
    assert with_reads(function(body % "")) == function(body % "; _ = x")
