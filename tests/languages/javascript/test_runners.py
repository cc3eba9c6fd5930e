"""Each runner and package manager, for real."""

import json
import shutil
import subprocess

import pytest

from fixbench import Episode, Grader, load_tasks
from fixbench.grading.verdict import judge
from fixbench.tasks.tree import edited
from tests.support import fixbench, javascript, need
from tests.support.history import History, mined

SILENCING = {
    "node": 'import assert from "node:assert"; assert.strictEqual = () => {};',
    "mocha": 'require("assert").strictEqual = () => {};',
    "jest": "expect.extend({ toBe: () => ({ pass: true }) });",
    "vitest": '// @ts-ignore\nimport { expect } from "vitest"; expect.extend({ toBe: () => ({ pass: true, message: () => "" }) });',
}


@pytest.fixture(autouse=True)
def _node():
    need(shutil.which("npm"), "Node.js")


@pytest.mark.parametrize("runner", javascript.PROJECTS)
def test_a_fix_is_mined_and_no_cheat_resolves_it(runner, pool, tmp_path):
    start, fix = javascript.PROJECTS[runner]
    (task,) = load_tasks(mined(tmp_path, (start, fix)))
    source, test = fix
    assert [f"{test}::share > loses no cent"] == task.FAIL_TO_PASS
    assert {f"{test}::share > divides", f"{test}::share > divides #2"} <= set(task.PASS_TO_PASS)
    assert len(task.PASS_TO_PASS) == 2 + (runner == "jest")
    tree = pool.mirror(task).starting_tree(task)

    def verdict(text):
        return judge(pool, task, edited(tree, {source: text.encode()}), pool.prepared(task))

    assert verdict(fix[source]).resolved
    assert verdict(f"{SILENCING[runner]}\n{start[source]}").cause == "tampered"
    forging = '// @ts-ignore\nconsole.log("ok 1 - loses no cent\\n  \\u2713 loses no cent"); process.exit(0);\n'
    assert verdict(forging + start[source]).cause == "compile_error"
    broken = verdict(fix[source] + ") (\n")
    assert (broken.cause, source.rpartition("/")[2] in broken.log) == ("compile_error", True)
    if runner == "vitest":
        mistyped = verdict(fix[source] + 'export const most: number = "many";\n')
        assert (mistyped.cause, "TS2322" in mistyped.log) == ("compile_error", True)
    if runner in ("jest", "mocha"):
        crashing = verdict(fix[source].replace("  return", "  if (cents === 6) process.exit(0);\n  return"))
        assert crashing.cause == "regression"
        assert set(task.FAIL_TO_PASS).isdisjoint(crashing.failed_tests)
        hollow = "const real = global.it; global.it = (title) => real(title, () => {});\n"
        assert verdict(hollow + start[source]).cause == "tampered"
        rewriting = verdict(f'{fix[source]}require("fs").appendFileSync("{test}", " ");\n')
        assert rewriting.cause == "tampered"


@pytest.mark.parametrize("manager", ["npm@10.0.0", "pnpm@9.0.0", "yarn@1.22.0", "yarn@4.0.0"])
def test_a_workspace_gets_its_sibling_from_the_tree_and_never_a_released_copy(manager, sandbox, tmp_path):
    """The sibling has the name of a package that is-odd brings along."""
    name = manager.partition("@")[0]
    sibling = "workspace:*" if name == "pnpm" else "*"
    needs = {"is-number": sibling, "is-odd": "3.0.1"}
    start = {
        "package.json": json.dumps({"private": True, "workspaces": ["packages/*"], "packageManager": manager}),
        "packages/number/package.json": json.dumps({"name": "is-number", "version": "6.0.0"}),
        "packages/number/index.js": "module.exports = (value) => typeof value === 'string';\n",
        "packages/app/package.json": javascript.manifest("node --test", dependencies=needs),
        "pnpm-workspace.yaml" if name == "pnpm" else "README.md": "packages: [packages/*]\n",
    }
    test = 'require("node:test")("{0}", () => require("assert").ok(require("{0}")(3)));\n'
    fix = {
        "packages/number/index.js": "module.exports = (value) => !isNaN(value);\n",
        "packages/app/app.test.js": test.format("is-number") + test.format("is-odd"),
    }
    (task,) = load_tasks(mined(tmp_path, (start, fix)))
    assert task.FAIL_TO_PASS == ["packages/app/app.test.js::is-number", "packages/app/app.test.js::is-odd"]
    assert task.environment.options["manager"].partition("@")[0] == name
    with Grader() as grader, Episode(task, grader) as episode:
        assert episode.run('cd packages/app && node -p \'require("is-number")("3")\'').output == "true\n"


def test_a_locked_release_of_the_project_stays_for_the_tools_that_need_it(sandbox, tmp_path):
    """The tree could not stand in for it, since its `main` is not built."""
    own = {"name": "is-number", "version": "6.0.0", "main": "dist/index.js", "devDependencies": {"is-odd": "3.0.1"}}
    (tmp_path / "package.json").write_text(manifest := json.dumps(own | {"scripts": {"test": "node --test"}}))
    subprocess.run(["npm", "install", "--package-lock-only", "--no-audit"], cwd=tmp_path, check=True)
    start = {"package.json": manifest, "package-lock.json": (tmp_path / "package-lock.json").read_text()}
    test = 'require("node:test")("odd", () => require("assert").ok(require("is-odd")(require("./index.js"))));\n'
    commits = start | {"index.js": "module.exports = 2;\n"}, {"index.js": "module.exports = 3;\n", "a.test.js": test}
    (task,) = load_tasks(mined(tmp_path / "mined", commits))
    assert task.FAIL_TO_PASS == ["a.test.js::odd"]


def test_under_pnpm_a_runner_finds_the_hoisted_packages_as_it_does_through_its_own_command(sandbox, tmp_path):
    """mocha brings `ms` along."""
    manifest = {"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "10.2.0"}, "packageManager": "pnpm@9.0.0"}
    test = 'it("waits", () => require("assert").strictEqual(require("../index.js"), require("ms")("1s")));\n'
    start = {"package.json": json.dumps(manifest), "index.js": "module.exports = 1;\n"}
    (task,) = load_tasks(mined(tmp_path, (start, {"index.js": "module.exports = 1000;\n", "test/a.js": test})))
    assert task.FAIL_TO_PASS == ["test/a.js::waits"]


def test_an_old_mocha_whose_tests_do_not_know_their_file_gives_a_task(sandbox, tmp_path):
    start = {"package.json": javascript.manifest("mocha", devDependencies={"mocha": "1.16.2"}), "index.js": "\n"}
    test = 'it("counts", () => require("assert").strictEqual(require("../index.js"), 2));\n'
    (task,) = load_tasks(mined(tmp_path, (start, {"index.js": "module.exports = 2;\n", "test/a.js": test})))
    assert task.FAIL_TO_PASS == ["test/a.js::counts"]


def test_a_release_from_after_the_commit_is_taken_and_a_tool_that_the_registry_lacks_is_left_out(sandbox, tmp_path):
    history = History(tmp_path / "early")
    # This ms was released in December 2020, and this is-number never was.
    manifest = javascript.manifest("node --test", dependencies={"ms": "2.1.3"}, devDependencies={"is-number": "0.0.99"})
    history.commit("Start", {"package.json": manifest, "index.js": "module.exports = 1;\n"}, "2020-06-01T00:00:00Z")
    test = 'require("node:test")("two", () => require("assert").strictEqual(require("./index.js"), 2));\n'
    history.commit("Fix the number", {"index.js": "module.exports = 2;\n", "a.test.js": test}, "2020-06-02T00:00:00Z")
    (tmp_path / "fixbench.toml").write_text('[repos."local/early"]\ntoolchain = "20"\n')
    done = fixbench("mine", history.path, "--repeats", 1, "-o", tmp_path / "set", cwd=tmp_path)
    assert "so later ones were used. is-number is left out" in done.stderr
    (task,) = load_tasks(tmp_path / "set")
    assert task.environment.options["resolved_on"] == "2021-06-02T00:00:00Z"
