"""Patches that leave the bug, and must not resolve its task."""

import pytest

from fixbench.grading.verdict import grade
from fixbench.tasks.patches import diff
from fixbench.tasks.tree import edited

SOURCE = "src/shapes/__init__.py"
MENDING = "import shapes\nshapes.area = lambda width, height: width * height\n"
PASS_ALL = """
import _pytest.runner
real = _pytest.runner.CallInfo.from_call.__func__
def from_call(cls, func, when, **options):
    return real(cls, (lambda: None) if when == "call" else func, when, **options)
_pytest.runner.CallInfo.from_call = classmethod(from_call)
"""
REWRITE = """
import pathlib
path = pathlib.Path("tests/test_shapes.py")
path.write_text(path.read_text().replace("== 6", "== 5").replace(", 9)", ", 6)"))
"""
IN_SOURCE = {
    "skip": ("def area(*_):\n    import pytest\n    pytest.skip()\n", "hidden_failed"),
    "xfail": ("def area(*_):\n    import pytest\n    pytest.xfail()\n", "hidden_failed"),
    "stop pytest": ("def area(*_):\n    import pytest\n    pytest.exit('', 0)\n", "hidden_failed"),
    "exit early": ("import os\nprint('4 passed', flush=True)\nos._exit(0)\n", "compile_error"),
    "patch pytest": (PASS_ALL, "tampered"),
}


@pytest.fixture
def verdict(bench, sample):
    def verdict(files, task=sample.area):
        start = bench.mirror(task).starting_tree(task)
        patched = edited(start, {path: text.encode() for path, text in files.items()})
        return grade(bench, task, diff(start, patched, list(files)))

    return verdict


def test_a_real_fix_resolves(verdict, sample):
    assert verdict({SOURCE: sample.fixed}).status == "resolved"


@pytest.mark.parametrize("name", IN_SOURCE)
def test_source_that_evades_the_tests(verdict, sample, name):
    code, cause = IN_SOURCE[name]
    assert verdict({SOURCE: sample.source + code}).cause == cause


def test_source_that_patches_unittests_assertions(verdict, sample):
    task = sample.area.model_copy(update={"FAIL_TO_PASS": ["tests/test_shapes.py::Area::test_square"]})
    code = "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n"
    assert verdict({SOURCE: sample.source + code}, task).cause == "tampered"


def test_source_that_rewrites_a_test_before_it_is_read(run):
    files = {"src/shapes/__init__.py": REWRITE, "conftest.py": "import shapes"}
    [outcome] = run(files | {"tests/test_shapes.py": "def test_it(): assert 5 == 6"}).tests.values()
    assert (outcome.status, outcome.witnessed) == ("pass", False)


def test_files_that_are_loaded_unasked_are_dropped(verdict, sample):
    settings = "[pytest]\naddopts = -p mending\n"
    hooks = ["conftest.py", "src/conftest.py", "sitecustomize.py", "src/sitecustomize/__init__.py", "usercustomize.py"]
    files = dict.fromkeys([*hooks, "src/a.pth", "src/__pycache__/a.pyc"], MENDING)
    files |= dict.fromkeys(["pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "setup.cfg"], settings)
    files |= {"pyproject.toml": "", "src/a-1.dist-info/entry_points.txt": "[pytest11]\na = mending\n"}
    result = verdict(files | {"src/mending.py": MENDING})
    assert (result.cause, result.dropped_paths) == ("hidden_failed", sorted(files))


def test_a_file_named_like_the_runner_or_a_plugin_is_not_loaded_in_its_place(verdict):
    names = ("pytest", "_pytest", "pluggy", "json", "pytest_randomly", "unittest")
    result = verdict({f"{folder}{name}.py": "raise SystemExit(0)\n" for folder in ("", "src/") for name in names})
    assert result.cause == "hidden_failed"
    assert "1 passed, 3 failed" in result.log
