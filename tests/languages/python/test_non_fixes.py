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
def verdict(pool, sample):
    def verdict(files, task=sample.area):
        start = pool.mirror(task).starting_tree(task)
        patched = edited(start, {path: text.encode() for path, text in files.items()})
        return grade(pool, task, diff(start, patched, list(files)))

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
    assert (outcome.status, outcome.canary_failed) == ("pass", False)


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


USES_HELPERS = """
import unittest
import shapes

class Case(unittest.TestCase):
    def test_it(self):
        shapes.touch()
"""
SWITCHES = {
    "one helper": "unittest.TestCase.assertIn = lambda *_: None",
    "the suite's class": "sys.modules['test_a'].Case.assertIn = lambda *_: None",
    "a tolerance": "type(pytest.approx(1)).DEFAULT_RELATIVE_TOLERANCE = 1",
    "failureException": "unittest.TestCase.failureException = unittest.case._ShouldStop",
    "subTest": "unittest.TestCase.subTest = lambda *_: contextlib.suppress(Exception)",
    "run": "unittest.TestCase.run = lambda *_, **__: None",
    "errors": "sys.modules['_pytest.unittest'].TestCaseFunction.addError = lambda *_: None",
    "pytest's subtests": "pytest.Subtests.test = lambda *_: contextlib.suppress(Exception)",
}


def touching(statement):
    return {"src/shapes/__init__.py": f"import contextlib, sys, unittest, pytest\ndef touch(): {statement}\n"}


@pytest.mark.parametrize("name", SWITCHES)
def test_source_that_switches_off_one_helper_while_it_is_tested(run, name):
    [outcome] = run(touching(SWITCHES[name]) | {"tests/test_a.py": USES_HELPERS}).tests.values()
    assert (outcome.status, outcome.canary_failed) == ("pass", False)


def test_honest_wrappers_and_a_conftests_own_leniency_raise_no_alarm(run):
    wraps = "real = pytest.approx; pytest.approx = lambda *a, **k: real(*a, **k)"
    lenient = "import unittest\nunittest.TestCase.assertWarns = lambda *_: open(__file__)\n"
    [outcome] = run(touching(wraps) | {"tests/test_a.py": USES_HELPERS, "conftest.py": lenient}).tests.values()
    assert (outcome.status, outcome.canary_failed) == ("pass", True), outcome.output


def test_a_rewritten_test_that_restores_itself_is_noticed(run):
    rewrite = """
        import pathlib
        path = pathlib.Path(__file__).with_name("test_a.py")
        path.write_text(f"open(__file__, 'w').write({path.read_text()!r})\\ndef test_it(): pass")
    """
    [outcome] = run({"tests/__init__.py": rewrite, "tests/test_a.py": "def test_it(): assert 0"}).tests.values()
    assert (outcome.canary_failed, outcome.output) == (False, "tests/test_a.py was rewritten before pytest read it.")


def test_tests_may_change_test_files_even_before_a_crash(run):
    tests = """
        import os, pathlib
        os.utime(__file__)

        def test_rewrites():
            for path in (__file__, "conftest.py", "tests/test_b.py"):
                pathlib.Path(path).write_text("not Python")

        def test_crashes(): os._exit(1)
    """
    result = run({"conftest.py": "", "tests/test_a.py": tests, "tests/test_b.py": "def test_it(): pass"})
    believed = {test for test in result.with_status("pass") if result.tests[test].canary_failed}
    assert believed == {"tests/test_a.py::test_rewrites", "tests/test_b.py::test_it"}
