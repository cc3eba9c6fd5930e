"""A Go history with one fix, and with every kind of file that a patch might turn against the tests."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from fixbench.grading.verdict import grade
from fixbench.settings import cache_folder
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.patches import diff
from fixbench.tasks.records import Task
from fixbench.tasks.sets import open_set
from fixbench.tasks.tree import LINK, File, overlay
from tests.support import fixbench, need
from tests.support.history import History

FIX_MARK, TEST_MARK = "only-in-the-fix", "only-in-the-hidden-test"


def add(body, *imports):
    """add.go, with this body for Add."""
    heading = "".join(f'import "{name}"\n' for name in imports)
    return f"package adder\n\n{heading}\nfunc Add(a, b int) int {{\n\t{body}\n}}\n"


BUG = add("if b < 0 {\n\t\treturn a\n\t}\n\treturn a + b")
BASE = {
    "go.mod": "module example.com/adder\n\ngo 1.19\n",
    "add.go": BUG,
    "add_test.go": """package adder

import "testing"

func TestAdd(t *testing.T) {
	if Add(1, 2) != 3 {
		t.Fail()
	}
}
""",
    "testutil/expect.go": """package testutil

import "testing"

func Expect(t *testing.T, got, want string) {
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
""",
    "testdata/sum": "3",
    "cmd/main.go": 'package main\n\nimport "example.com/adder"\n\nfunc main() { println(adder.Add(1, 2), adder.Name) }\n',
    "name.go": 'package adder\n\nconst Name = "adder"\n',
}
FIX = {
    "add.go": add("return a + b") + f'\nvar Note = "{FIX_MARK}"\n',
    "testdata/difference": "-1",
    "negative_test.go": f"""package adder

import (
	"fmt"
	"os"
	"testing"

	"example.com/adder/testutil"
)

func TestNegative(t *testing.T) {{
	t.Log("{TEST_MARK}")
	left, _ := os.ReadFile("testdata/sum")
	right, _ := os.ReadFile("testdata/difference")
	testutil.Expect(t, fmt.Sprint(Add(5, -2)), string(left))
	testutil.Expect(t, fmt.Sprint(Add(1, -2)), string(right))
}}
""",
}


@dataclass(frozen=True)
class Adder:
    folder: Path
    task: Task

    def patch(self, files):
        """`files` maps a path to text, bytes, a Path (a link to it) or None (deleted)."""
        start = Mirror(cache_folder(), self.task.repo).starting_tree(self.task)
        written = {path: _file(content) for path, content in files.items() if content is not None}
        return diff(start, overlay(start, written, files))

    def grade(self, pool, files):
        return grade(pool, self.task, self.patch(files))


def _file(content):
    if isinstance(content, Path):
        return File(bytes(content), LINK)
    return File(content.encode() if isinstance(content, str) else content)


def mined_adder(folder):
    need(shutil.which("go"), "Go")
    history = History(folder / "adder")
    history.commit("Begin", BASE)
    history.commit("Fix adding a negative number", FIX)
    done = fixbench("mine", history.path, "--name", "sample/adder", "--repeats", 1, "-o", folder / "set")
    assert done.returncode == 0, done.stderr
    return Adder(folder / "set", open_set(folder / "set").tasks[0])
