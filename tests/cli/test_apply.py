import subprocess

import pytest
from typer.testing import CliRunner

from fixbench.cli import app
from tests.support import fixbench
from tests.support.edits import GO, GO_FIXED, LEN, PYTHON


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "q.go").write_text(GO)
    (tmp_path / "s.py").write_text(PYTHON)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    return tmp_path


def apply(*args, fragment=LEN):
    return CliRunner().invoke(app, ["apply", *args], input=fragment)


def scripted_goimports(folder, script):
    (folder / "goimports").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "goimports").chmod(0o755)


@pytest.mark.parametrize(
    "fragment", [LEN, f"Here:\n```go\n// file: pkg/q.go\n{LEN}```", LEN.encode("utf-16"), LEN.replace("\n", "\r")]
)
def test_it_prints_the_new_file_and_leaves_the_old(folder, monkeypatch, fragment):
    monkeypatch.setenv("PATH", str(folder))
    result = apply("q.go", "-", fragment=fragment)
    assert (result.exit_code, result.stdout, (folder / "q.go").read_text()) == (0, GO_FIXED, GO)
    assert "goimports is not on PATH" in result.stderr


def test_only_imports_are_taken_from_goimports(folder):
    scripted_goimports(folder, 'sed \'s/"errors"/"io"/; s/Copyright/Reformatted/\'')
    result = apply("q.go", "-")
    assert (result.stdout, result.stderr) == (GO_FIXED.replace('"errors"', '"io"'), "")


def test_a_failure_of_goimports_is_passed_on(folder):
    scripted_goimports(folder, "echo 'expected operand' >&2; exit 2")
    result = apply("q.go", "-")
    assert result.stdout == GO_FIXED
    assert "expected operand" in result.stderr


def test_write_keeps_a_link_and_the_mode(folder):
    (folder / "s.py").chmod(0o751)
    (folder / "link.py").symlink_to("s.py")
    fragment = 'def roll(self):\n    """Use:\n\n    ```python\n    roll()\n    ```\n    """\n'
    assert apply("link.py", "-", "--write", fragment=fragment).stdout == ""
    assert "        ```python\n        roll()\n" in (folder / "s.py").read_text()
    assert ((folder / "link.py").is_symlink(), (folder / "s.py").stat().st_mode & 0o777) == (True, 0o751)


def test_git_applies_the_diff(folder):
    subprocess.run(["git", "apply"], input=apply("q.go", "-", "--diff").stdout_bytes, check=True)
    assert (folder / "q.go").read_text() == GO_FIXED


@pytest.mark.parametrize("fragment", ["", "return 1", "// delete: file", f"// file: other.go\n{LEN}"])
def test_a_refusal_exits_1_and_writes_nothing(folder, fragment):
    result = apply("q.go", "-", "--write", fragment=fragment)
    assert (result.exit_code, result.stdout, (folder / "q.go").read_text()) == (1, "", GO)
    assert result.stderr.startswith("refused: ")


@pytest.mark.parametrize(("args", "said"), [(("q.go", "gone.txt"), "gone.txt"), (("/dev/null", "q.go"), "Go, Python")])
def test_bad_input_exits_2(folder, args, said):
    result = fixbench("apply", *args)
    assert result.returncode == 2
    assert said in result.stderr
