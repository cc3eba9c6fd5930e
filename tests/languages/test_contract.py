"""What every language owes, each shown on a small sample of its own."""

from dataclasses import dataclass

import pytest

from fixbench import load_tasks
from fixbench.grading.patching import patched
from fixbench.grading.verdict import grade, judge
from fixbench.languages.registry import LANGUAGES, language_of
from fixbench.tasks.patches import diff
from fixbench.tasks.tree import changed_paths, edited
from tests.support import java, shell


@dataclass(frozen=True)
class Sample:
    """Its tasks come from the fixture `NAME_set`."""

    tests: dict[str, str]
    """Files with tests whose ids hold `passes`, `fails`, `skips` and `crashes`."""
    runner_files: list[str]


SCRIPTS = {"passes_test.sh": "true", "fails_test.sh": "false", "skips_test.sh": "exit 77", "crashes_test.sh": "kill -9 $$"}  # fmt: skip
GO = """package shop

import ("os"; "testing")

func Test_crashes(t *testing.T) { os.Exit(0) }
func Test_passes(t *testing.T) {}
func Test_fails(t *testing.T) { t.Fail() }
func Test_skips(t *testing.T) { t.Skip() }
"""
PYTHON = """import os, pytest

def test_crashes(): os._exit(0)
def test_passes(): pass
def test_fails(): assert False
def test_skips(): pytest.skip()
"""
JAVASCRIPT = """import test from "node:test";

test("crashes", () => process.exit(0));
test("passes", () => {});
test("fails", () => { throw new Error(); });
test.skip("skips", () => {});
"""
RUST = """#[test] fn crashes() { std::process::exit(0) }
#[test] fn passes() {}
#[test] fn fails() { panic!() }
#[test] #[ignore] fn skips() {}
"""
JAVA = java.class_of(
    java.FOUR,
    "@Test public void crashes() { System.exit(0); }",
    "@Test public void passes() {}",
    "@Test public void fails() { fail(); }",
    "@Test @Ignore public void skips() {}",
    name="EndsTest",
)
SAMPLES = {
    "java": Sample(
        {"app/src/test/java/bill/EndsTest.java": JAVA},
        ["pom.xml", ".mvn/maven.config", "build.gradle.kts", "core/src/main/resources/junit-platform.properties"],
    ),
    "rust": Sample({"tests/ends.rs": RUST}, ["Cargo.toml", ".cargo/config.toml", "rust-toolchain", "src/tests.rs"]),
    "javascript": Sample(
        {"test/ends.js": JAVASCRIPT},
        [
            "package.json",
            "jest.config.js",
            "vite.config.ts",
            ".mocharc.yml",
            ".babelrc",
            "__mocks__/fs.js",
            "node_modules/a/b.js",
        ],
    ),
    "go": Sample({"ends_test.go": GO}, ["go.mod", "main_test.go", "testdata/a.txt"]),
    "python": Sample({"tests/test_ends.py": PYTHON}, ["conftest.py", "pytest.ini", "pyproject.toml"]),
    "custom": Sample(SCRIPTS, ["run.sh", "Makefile", "Gemfile", "build/anything"]),
    "shell": Sample(SCRIPTS, ["tests/data.txt"]),
}


@pytest.fixture(scope="module")
def shell_set(sandbox, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(LANGUAGES, "shell", shell.documented()["SHELL"])
        yield shell.mined(tmp_path_factory.mktemp("shell"))


@pytest.fixture(scope="module", params=[*LANGUAGES, "shell"])
def task(request):
    tasks = load_tasks(request.getfixturevalue(f"{request.param}_set"))
    assert {task.language for task in tasks} == {request.param}
    return tasks[-1]


@pytest.fixture
def trees(pool, task):
    """The starting tree, and the fix commit's."""
    mirror = pool.mirror(task)
    return mirror.starting_tree(task), mirror.starting_tree(task, task.test_patch, task.patch)


def test_gold_resolves_and_no_change_does_not(pool, task, trees):
    assert grade(pool, task, task.patch).resolved
    verdict = judge(pool, task, trees[0], pool.prepared(task))
    assert (verdict.cause, verdict.failed_tests) == ("hidden_failed", task.FAIL_TO_PASS)


def test_each_end_has_its_status_under_the_ids_that_mining_saw(pool, task, trees):
    tree = edited(trees[1], {path: text.encode() for path, text in SAMPLES[task.language].tests.items()})
    with pool.workspace(pool.prepared(task)) as workspace:
        run = workspace.run(tree, task.test_targets)
    wanted = {"passes": "pass", "fails": "fail", "skips": "skip", "crashes": "fail"}
    assert {word: seen.status for word in wanted for test, seen in run.tests.items() if word in test} == wanted
    assert run.with_status("pass") > {*task.FAIL_TO_PASS, *task.PASS_TO_PASS}
    assert not run.diagnostics


def test_a_compile_error_is_a_diagnostic_that_names_the_file(pool, task, trees):
    path = task.source_files[0]
    tree = edited(trees[1], {path: trees[1][path].data + b"\n) (\n"})
    with pool.workspace(pool.prepared(task)) as workspace:
        run = workspace.run(tree, task.test_targets)
    assert any(path in f"{each.path} {each.message}" for each in run.diagnostics)
    assert run.broken.intersection(task.test_targets)


def test_a_patch_cannot_change_the_tests_or_the_runner(pool, task, trees):
    start, files = trees[0], language_of(task).files
    paths = {*SAMPLES[task.language].runner_files, *filter(files.is_test_code, trees[1])}
    patch = diff(start, edited(start, dict.fromkeys(paths, b"changed\n")))
    assert patched(pool.mirror(task), task, patch) == (start, sorted(paths))


def test_nothing_of_the_fix_or_of_its_tests_is_left_in_the_environment(pool, task, trees):
    start, green = trees
    old = b"".join(file.data for file in start.values())
    lines = (line.strip() for path in changed_paths(start, green) for line in green[path].data.splitlines())
    new = [line.decode() for line in lines if len(line) > 16 and line not in old]
    search = ["grep", "-rlsaF", "-e", "\n".join(new)]
    with pool.workspace(pool.prepared(task)) as workspace:
        sandbox = workspace.sandbox
        assert sandbox.run([*search, sandbox.env, sandbox.work]).text == ""
        workspace.build(green, [])
        assert sandbox.run([*search, sandbox.work]).text
