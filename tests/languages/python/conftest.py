"""One sample project, mined once. The tests here share its environment."""

import shutil
from textwrap import dedent
from types import SimpleNamespace

import pytest

from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.tasks.tree import edited
from tests.support import fixbench, need
from tests.support.history import History

# It has the name of a package that python-slugify requires, and settings that would stop, shuffle and spread a run.
PYPROJECT = """
[build-system]
requires = ["hatchling", "hatch-vcs"]
build-backend = "hatchling.build"

[project]
name = "text-unidecode"
dynamic = ["version"]
readme = "README.md"
scripts = { shapes = "shapes:main" }
optional-dependencies = { tests = ["python-slugify", "pytest-randomly", "mypy"] }

[tool.hatch]
version.source = "vcs"
build.hooks.vcs.version-file = "src/shapes/_version.py"
build.targets.wheel.packages = ["src/shapes"]

[tool.pytest.ini_options]
addopts = "-x -n auto --cov=shapes --doctest-modules -m 'not slow'"
markers = ["slow"]
"""
SOURCE = '''from shapes._version import version


def area(width, height):
    """
    >>> area(2, 2)
    4
    """
    return width + height


def main():
    print("shapes", version)
'''
FIXED = SOURCE.replace("width + height", "width * height")
TESTS = """import subprocess
import unittest

import pytest

import shapes


def test_command():
    assert subprocess.check_output(["shapes"], text=True) == "shapes 1.4.2\\n"
"""
HIDDEN = """

@pytest.mark.parametrize("name", ["two by [three]", "größer"])
def test_area(name):
    assert shapes.area(2, 3) == 6


class Area(unittest.TestCase):
    def test_square(self):
        self.assertEqual(shapes.area(3, 3), 9)
"""
SECOND = "from shapes import perimeter\n\n\ndef test_perimeter():\n    assert perimeter(1, 2) == 6\n"


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    from fixbench import load_tasks

    need(shutil.which("bwrap"), "bubblewrap")
    need(shutil.which("go"), "Go")
    folder = tmp_path_factory.mktemp("python")
    history = History(folder / "shapes")

    def commit(message, files):
        return history.commit(message, files, f"2026-02-01T00:{history.commits:02}:00Z")

    source, tests = "src/shapes/__init__.py", "tests/test_shapes.py"
    go_source = "package sum\n\nfunc Sum(a, b int) int { return a - b }\n"
    go_test = (
        'package sum\n\nimport "testing"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n'
    )
    start = {"pyproject.toml": PYPROJECT, ".python-version": "3.11\n", "README.md": "What is to come.\n"}
    commit("Start", start | {source: SOURCE, tests: TESTS, "go.mod": "module sum\n\ngo 1.21\n", "sum.go": go_source})
    history.git("tag", "v1.4.2")
    commit("Fix the area of a rectangle", {source: FIXED, tests: TESTS + HIDDEN})
    perimeter = "\n\ndef perimeter(width, height=1):\n    return 2 * (width + height)\n"
    commit("Fix the missing perimeter", {source: FIXED + perimeter, "tests/test_perimeter.py": SECOND})
    commit("Fix Sum, which subtracted", {"sum.go": go_source.replace("a - b", "a + b"), "sum_test.go": go_test})
    flags = ["--name", "sample/shapes", "--sandbox", "bubblewrap", "--repeats", 1, "-j", 1]
    done = fixbench("mine", history.path, "-o", folder / "set", *flags)
    assert done.returncode == 0, done.stderr
    tasks = sorted(load_tasks(folder / "set"), key=lambda task: task.created_at)
    assert len(tasks) == 3, (folder / "set/rejected.jsonl").read_text()
    return SimpleNamespace(area=tasks[0], perimeter=tasks[1], go=tasks[2], source=SOURCE, fixed=FIXED)


@pytest.fixture(scope="session")
def pool(sample):
    opened = SandboxPool(PoolOptions("bubblewrap", 1))
    yield opened
    opened.close()


@pytest.fixture(scope="session")
def run(pool, sample):
    """Runs the sample's starting tree, with `files` in place of its tests."""
    start = pool.mirror(sample.area).starting_tree(sample.area)
    with pool.workspace(pool.prepared(sample.area)) as workspace:

        def run(files, targets=(".",), muted=(), timeout=120, decisive=lambda _: False):
            changes = {path: dedent(text).encode() for path, text in files.items()}
            tree = edited(start, {"tests/test_shapes.py": None} | changes)
            return workspace.build(tree, targets, muted)(timeout, decisive)

        yield run
