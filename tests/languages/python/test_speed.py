"""What mining saves must change no verdict."""

from contextlib import closing

import pytest

from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.languages.base import Change
from fixbench.languages.registry import by_name
from fixbench.miner.classify import classify
from fixbench.miner.repeats import Runs, red_repeats
from fixbench.settings import RepoSettings
from fixbench.tasks.tree import File, edited

# Nothing empties the folder above the tree.
COUNTING = """import os
def test_{name}():
    with open(os.environ["FIXBENCH_TREE"] + "/../{name}", "a") as file:
        file.write("x")
        turn = file.tell()
    assert {passes}
"""
NEAR, WHOLE = ["tests/test_near.py"], [".", "tests/test_near.py"]
NAMED = '[project]\nname = "other"\nversion = "{}"\ndependencies = [{}]\nscripts = {{ {} = "a:main" }}\n'


def with_files(pool, sample, files):
    start = pool.mirror(sample.area).starting_tree(sample.area)
    return edited(start, {"tests/test_shapes.py": None} | {path: text.encode() for path, text in files.items()})


@pytest.mark.parametrize(
    ("near", "far", "runs_of_far", "failing", "unstable"),
    [
        ("False", "True", 1, ["near"], []),
        ("False", "False", 3, ["far", "near"], []),
        ("False", "turn == 3", 3, ["near"], ["far"]),
        ("turn == 3", "True", 3, [], ["near"]),
    ],
)
def test_the_rest_of_red_is_repeated_only_if_it_fails_or_the_changed_tests_waver(
    pool, sample, near, far, runs_of_far, failing, unstable
):
    def tree(**passes):
        files = {f"tests/test_{name}.py": COUNTING.format(name=name, passes=passes[name]) for name in passes}
        return with_files(pool, sample, files)

    red, green = tree(near=near, far=far), tree(near="True", far="True")
    with pool.workspace(pool.prepared(sample.area)) as workspace:
        passed = workspace.run(green, WHOLE)
        workspace.sandbox.must(["rm", "../near", "../far"])
        reds = red_repeats(Runs(workspace, red, NEAR), Runs(workspace, red, WHOLE), passed, 3, 0)
        assert len(workspace.sandbox.read("../far")) == runs_of_far
    classes = classify(Change("a/b", "", "", red, green, [], NEAR), workspace.language, reds, [passed])
    assert [test.rpartition("_")[2] for test in classes.fail_to_pass] == failing
    assert [test.rpartition("_")[2] for test in classes.unstable] == unstable


def test_only_compiled_tests_outlive_a_run_and_only_in_mining(pool, sample):
    test = "import glob\nassert not glob.glob('src/shapes/__pycache__')\nimport shapes\n"
    test += "SEEN = glob.glob('tests/__pycache__/test_b.*')\n"
    test += "def test_kept(): assert SEEN\ndef test_value(): assert shapes.N == 1\n"

    def passing(value, *more):
        files = {"tests/test_a.py": test, "tests/test_b.py": "", "src/shapes/__init__.py": f"N = {value}\n"}
        tree = with_files(pool, sample, files | dict.fromkeys(more, ""))
        return {name.rpartition("_")[2] for name in workspace.run(tree, ["."]).with_status("pass")}

    with pool.workspace(pool.prepared(sample.area)) as workspace:
        assert [passing(1), passing(1)] == [{"value"}] * 2
        workspace.keeps_caches = True
        assert [passing(value) for value in (2, 1, 2, 1)] == [{"kept"}, {"kept", "value"}] * 2
        assert passing(1, "tests/conftest.py") == {"value"}


def prepared(pool, repo, *facts):
    texts = {"pyproject.toml": NAMED.format(*facts), "a.py": "", "tests/test_a.py": ""}
    tree = {path: File(text.encode()) for path, text in texts.items()}
    change = Change(repo, "", "2026-02-01T00:00:00Z", tree, tree, ["a.py"], ["tests/test_a.py"])
    draft = by_name("python").builder.plan(change, RepoSettings(toolchain="3.11"), "near").environment
    return pool.environments.ensure(draft, change.repo, change.date, lambda: tree)


def files_of(pool, entry):
    with pool.workspace(entry) as workspace:
        listing = workspace.sandbox.must(["find", workspace.sandbox.env, "-printf", r"%P %T@\n"], cwd="/")
    return dict(line.rsplit(" ", 1) for line in listing.decode().splitlines())


def test_a_package_stays_whole_when_one_that_shares_its_files_is_dropped(pool):
    prepared(pool, "sample/twins", "2.0", '"fpdf==1.7.2", "fpdf2==2.0.6"', "command")
    child = prepared(pool, "sample/twins", "1.0", '"fpdf==1.7.2"', "command")
    assert any(path.endswith("fpdf/fpdf.py") for path in files_of(pool, child))


def test_a_later_environment_leaves_its_parent_whole_on_the_host():
    with closing(SandboxPool(PoolOptions("host", 1))) as pool:
        parent = prepared(pool, "sample/hosted", "2.0", "", "later-command")
        prepared(pool, "sample/hosted", "1.0", "", "earlier-command")
        assert "venv/bin/later-command" in files_of(pool, parent)


def test_an_environment_keeps_its_parents_packages_and_nothing_else_of_it(pool):
    later = prepared(pool, "sample/family", "2.0", '"six"', "later-command")
    earlier = prepared(pool, "sample/family", "1.0", "", "earlier-command")
    old, new = files_of(pool, later), files_of(pool, earlier)
    for word in ("six.py", "other-2.0", "later-command"):
        assert (any(word in path for path in old), any(word in path for path in new)) == (True, False)
    shared = next(path for path in old if path.endswith("_pytest/main.py"))
    assert (new[shared], earlier.depth) == (old[shared], later.depth + 1)
