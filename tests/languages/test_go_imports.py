import pytest

from fixbench.languages.go.imports import with_imports_of

GROUP = 'import (\n\t"fmt" // why\n\t"os"\n\n\t"x.org/a"\n)\n\n'


def file(imports, body="func  f( ) { }\n"):
    return f"package a\n\n{imports}{body}".encode()


@pytest.mark.parametrize(
    ("before", "tidied", "after"),
    [
        (GROUP, 'import ("fmt"; "io"; "os"; "x.org/a")\n', GROUP.replace('\t"os', '\t"io"\n\t"os')),
        (GROUP, 'import ("fmt"; "os")\n', GROUP.replace('\n\t"x.org/a"\n', "")),
        (GROUP, 'import ("fmt"; "os"; b "x.org/a")\n', GROUP.replace('"x.org', 'b "x.org')),
        (GROUP, "", ""),
        ("", 'import "io"\n', 'import "io"\n\n'),
        ('import "io"\nimport "io"\n\n', 'import "io"\n', 'import "io"\n\n'),
        ('import ("io"; "os")\n\n', 'import "os"\n', 'import ( "os")\n\n'),
    ],
)
def test_only_the_imports_are_taken_from_the_tidied_file(before, tidied, after):
    assert with_imports_of(file(before), file(tidied, "func f() {}\n")) == file(after)


def test_line_ends_and_a_byte_order_mark_stay():
    def windows(data):
        return b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")

    assert with_imports_of(windows(file("")), file('import "io"\n')) == windows(file('import "io"\n\n'))


@pytest.mark.parametrize("tidied", [b"", b"a.go:1:1: expected (", b"no such file"])
def test_output_that_is_no_go_file_changes_nothing(tidied):
    assert with_imports_of(file(GROUP), tidied) == file(GROUP)
