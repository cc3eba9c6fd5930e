"""What mining saves must change no verdict."""

import pytest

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


def test_bytecode_outlives_a_run_only_in_mining_and_never_hides_a_change(pool, sample):
    test = "import os\nSEEN = os.path.exists('src/shapes/__pycache__')\nimport shapes\n"
    test += "def test_kept(): assert SEEN\ndef test_value(): assert shapes.N == 1\n"

    def passing(value, *more):
        files = {"tests/test_a.py": test, "src/shapes/__init__.py": f"N = {value}\n"}
        tree = with_files(pool, sample, files | dict.fromkeys(more, ""))
        return {name.rpartition("_")[2] for name in workspace.run(tree, ["."]).with_status("pass")}

    with pool.workspace(pool.prepared(sample.area)) as workspace:
        assert [passing(1), passing(1)] == [{"value"}] * 2
        workspace.keeps_caches = True
        assert [passing(value) for value in (2, 1, 2, 1)] == [{"kept"}, {"kept", "value"}] * 2
        assert passing(1, "tests/conftest.py") == {"value"}


def test_an_environment_keeps_its_parents_packages_and_nothing_else_of_it(pool):
    def prepared(*facts):
        texts = {"pyproject.toml": NAMED.format(*facts), "a.py": "", "tests/test_a.py": ""}
        tree = {path: File(text.encode()) for path, text in texts.items()}
        change = Change("sample/family", "", "2026-02-01T00:00:00Z", tree, tree, ["a.py"], ["tests/test_a.py"])
        draft = by_name("python").builder.plan(change, RepoSettings(toolchain="3.11"), "near").environment
        return pool.environments.ensure(draft, change.repo, change.date, lambda: tree)

    def files_of(entry):
        with pool.workspace(entry) as workspace:
            listing = workspace.sandbox.must(["find", workspace.sandbox.env, "-printf", r"%P %T@\n"], cwd="/")
        return dict(line.rsplit(" ", 1) for line in listing.decode().splitlines())

    later, earlier = prepared("2.0", '"six"', "later-command"), prepared("1.0", "", "earlier-command")
    old, new = files_of(later), files_of(earlier)
    for word in ("six.py", "other-2.0", "later-command"):
        assert (any(word in path for path in old), any(word in path for path in new)) == (True, False)
    shared = next(path for path in old if path.endswith("_pytest/main.py"))
    assert (new[shared], earlier.depth) == (old[shared], later.depth + 1)
