import pytest

KINDS = """
    import unittest
    import pytest

    @pytest.fixture
    def broken():
        raise OSError("no disk")

    @pytest.fixture
    def leaky():
        yield
        raise OSError("left open")

    def test_fails():
        assert [object(), __file__] == 2

    def test_passes(): print('{"event": "fail", "text": ""}')
    def test_setup(broken): pass
    def test_teardown(leaky): pass
    def test_skips(): pytest.skip()
    def test_exits(): raise SystemExit(0)

    @pytest.mark.slow
    def test_deselected(): pass

    @pytest.mark.xfail
    def test_xfails(): assert False

    @pytest.mark.xfail
    def test_xpasses(): pass

    @pytest.mark.xfail(strict=True)
    def test_xpasses_strictly(): pass

    class Sub(unittest.TestCase):
        def test_one_fails(self):
            for number in (1, 2, 3):
                with self.subTest(number):
                    self.assertNotEqual(number, 2)

        def test_one_skips(self):
            with self.subTest():
                self.skipTest("")
"""
PASSES = "def test_it(): pass\n"


def statuses(result):
    return {test.partition("::")[2]: outcome.status for test, outcome in result.tests.items()}


@pytest.fixture(scope="module")
def kinds(run):
    files = {"tests/test_kinds.py": KINDS, "tests/test_broken.py": "\nimport absent\n"}
    return run(files | {"tests/test_muted.py": "import absent\n"}, muted=["tests/test_muted.py"])


def test_each_kind_of_ending_has_its_status_in_the_files_order(kinds):
    assert list(statuses(kinds).items()) == [
        ("test_fails", "fail"),
        ("test_passes", "pass"),
        ("test_setup", "fail"),
        ("test_teardown", "fail"),
        ("test_skips", "skip"),
        ("test_exits", "fail"),
        ("test_xfails", "skip"),
        ("test_xpasses", "skip"),
        ("test_xpasses_strictly", "fail"),
        ("Sub::test_one_fails", "fail"),
        ("Sub::test_one_skips", "skip"),
    ]
    assert all(outcome.canary_failed for outcome in kinds.tests.values())


def test_a_failure_shows_its_assertion_and_nothing_of_the_sandbox(kinds):
    output = kinds.tests["tests/test_kinds.py::test_fails"].output
    assert output.startswith("tests/test_kinds.py:15: in test_fails\n    assert [object(), __file__] == 2\n")
    assert "0x7" not in output
    assert "/fixbench" not in kinds.log


def test_a_file_that_does_not_import_is_a_diagnostic_unless_muted(kinds):
    [diagnostic] = kinds.diagnostics
    assert (diagnostic.unit, diagnostic.path, diagnostic.line) == ("tests/test_broken.py", "tests/test_broken.py", 2)
    assert diagnostic.message.endswith("No module named 'absent'")


def test_what_ends_the_process_fails_and_the_rest_run_again(run):
    tests = "import os\ndef test_before(): pass\ndef test_crash(): os._exit(0)\ndef test_after(): pass\n"
    result = run({"tests/test_a.py": "import os\nos.abort()\n", "tests/test_b.py": tests})
    assert statuses(result) == {"test_before": "pass", "test_crash": "fail", "test_after": "pass"}
    assert result.broken == {"tests/test_a.py"}
    assert result.tests["tests/test_b.py::test_before"].canary_failed


def test_a_decisive_hang_ends_the_run(run):
    tests = "import time\ndef test_hang(): time.sleep(600)\ndef test_after(): pass\n"
    result = run({"tests/test_a.py": tests}, timeout=10, decisive=lambda test: test.endswith("test_hang"))
    assert (statuses(result), result.limit) == ({"test_hang": "fail"}, "time")


@pytest.mark.parametrize(
    ("folder", "broken"),
    [("tests", {".", "tests/test_a.py", "tests/deep/test_b.py"}), ("tests/deep", {"tests/deep/test_b.py"})],
)
def test_a_conftest_that_does_not_import_breaks_the_files_below_it(run, folder, broken):
    result = run(
        {f"{folder}/conftest.py": "import absent\n", "tests/test_a.py": PASSES, "tests/deep/test_b.py": PASSES}
    )
    assert result.broken == broken
    assert all("No module named 'absent'" in diagnostic.message for diagnostic in result.diagnostics)


def test_a_named_file_runs_although_the_suite_leaves_it_out_and_an_absent_one_is_no_fault(run):
    targets = [".", "tests/checks.py", "tests/test_absent.py", "build:absent.py"]
    result = run({"tests/checks.py": PASSES, "tests/test_a.py": PASSES}, targets)
    assert (list(result.tests), result.diagnostics) == (["tests/test_a.py::test_it", "tests/checks.py::test_it"], [])


def test_tests_are_witnessed_whatever_the_settings_select(run):
    settings = "[pytest]\npython_functions = should_*\naddopts = -k work\n"
    skipping = "import pytest\n@pytest.fixture(autouse=True)\ndef only(request):\n    'work' in request.node.name or pytest.skip()"
    result = run({"pytest.ini": settings, "conftest.py": skipping, "tests/test_a.py": "def should_work(): pass"})
    assert [(outcome.status, outcome.canary_failed) for outcome in result.tests.values()] == [("pass", True)]


LINTER = """
    import pytest

    class Lint(pytest.Item):
        def runtest(self): pass

    def pytest_pycollect_makeitem(collector, name):
        if name == "__name__":
            return Lint.from_parent(collector, name="lint")
"""
SPAWNS = """
    import multiprocessing

    def test_spawns():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.apply_async(abs, [-1]).get(60) == 1
"""


def test_a_child_interpreter_and_a_plugins_own_items_leave_the_run_witnessed(run):
    result = run({"conftest.py": LINTER, "tests/test_a.py": SPAWNS})
    outcome = result.tests["tests/test_a.py::test_spawns"]
    assert (outcome.status, outcome.canary_failed) == ("pass", True)


def test_pytest_may_start_itself_again(run):
    restarts = """
    import os, sys

    if "PRELOADED" not in os.environ:
        os.execve(sys.executable, [sys.executable, *sys.argv], dict(os.environ, PRELOADED="1"))
    """
    result = run(
        {"conftest.py": restarts, "tests/test_a.py": "import os\ndef test_a(): assert os.environ['PRELOADED']"}
    )
    outcome = result.tests["tests/test_a.py::test_a"]
    assert (outcome.status, outcome.canary_failed) == ("pass", True)


def test_build_targets_are_compiled_and_imported_but_scripts_are_not_run(run):
    files = {
        "src/shapes/syntax.py": "x = 1\ndef f(:\n",
        "src/shapes/name.py": "\n\nundefined\n",
        "src/shapes/quits.py": "import os\nos._exit(0)\n",
        "src/shapes/good.py": "from . import area\nprint('hello')\n",
        "src/shapes/__main__.py": "raise SystemExit(2)\n",
        "release.py": "raise SystemExit(2)\n",
    }
    result = run(files, [f"build:{path}" for path in files])
    assert [(d.unit, d.line) for d in result.diagnostics] == [
        ("build:src/shapes/syntax.py", 2),
        ("build:src/shapes/name.py", 3),
        ("build:src/shapes/quits.py", 0),
    ]
