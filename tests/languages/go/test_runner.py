"""How a Go test process can end, and what the code under test can do to the testing package."""

import pytest

from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.tasks.tree import edited
from tests.support.adder import mined_adder

CRASHES = """
func TestFirst(t *testing.T) {}
func TestCrash(t *testing.T) { t.Run("inner", func(*testing.T) { os.Exit(1) }) }
func TestBeside(t *testing.T) { t.Parallel(); time.Sleep(200 * time.Millisecond) }
func TestPanic(t *testing.T) { t.Parallel(); time.Sleep(50 * time.Millisecond); panic("boom") }
func TestExit(t *testing.T) { t.Parallel(); time.Sleep(50 * time.Millisecond); os.Exit(3) }
"""
GOLDEN = 'var renew = flag.Bool("update", false, "")\nfunc TestIt(t *testing.T) { Touch(); %s }'


def go_file(code):
    used = (name for name in ("flag", "os", "testing", "time") if f"{name}." in code)
    return "\n".join(["package adder", *(f'import "{name}"' for name in used), code]).encode()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    task = mined_adder(tmp_path_factory.mktemp("runner")).task
    pool = SandboxPool(PoolOptions(jobs=1))
    with pool.workspace(pool.prepared(task)) as workspace:

        def run(tests, source="", toolchain=task.environment.toolchain):
            workspace.environment = task.environment.model_copy(update={"toolchain": toolchain})
            files = {"add_test.go": go_file(tests), "touch.go": go_file(f"func Touch() {{ {source} }}")}
            result = workspace.run(edited(pool.mirror(task).starting_tree(task), files), ["."])
            return {test.partition("::")[2]: (o.status, o.canary_failed) for test, o in result.tests.items()}

        yield run
    pool.close()


@pytest.mark.parametrize("toolchain", ["1.16", "1.26"])
def test_only_the_tests_that_end_the_process_fail(run, toolchain):
    outcomes = run(CRASHES, toolchain=toolchain)
    assert {test for test, outcome in outcomes.items() if outcome == ("pass", True)} == {"TestFirst", "TestBeside"}
    failed = {test for test, (status, _) in outcomes.items() if status == "fail"}
    assert failed == {"TestCrash", "TestCrash/inner", "TestPanic", "TestExit"}


@pytest.mark.parametrize("source", ['flag.Set("test.short", "true")', 'flag.Set("update", "true")'])
def test_source_that_sets_a_flag_of_the_tests_is_not_believed(run, source):
    assert run(GOLDEN % "", source) == {"TestIt": ("pass", False)}


def test_source_that_leaves_out_every_subtest_is_not_believed(run):
    source = '}\nfunc init() { os.Args = append(os.Args, "-test.run=/^$")'
    assert run(GOLDEN % 't.Run("a", (*testing.T).Fail)', source) == {"TestIt": ("pass", False)}


def test_the_tests_may_set_their_own_flags(run):
    assert run(GOLDEN % '*renew = true; flag.Set("test.short", "true")') == {"TestIt": ("pass", True)}
