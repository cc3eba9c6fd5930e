import pytest

from fixbench.errors import InputError, Rejected, SetupError
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.grading.verdict import grade
from fixbench.languages.base import Change
from fixbench.languages.registry import by_name
from fixbench.miner.muting import muted
from fixbench.miner.split import split
from fixbench.settings import RepoSettings
from fixbench.tasks.tree import File, edited
from tests.support import fixbench, need
from tests.support.history import History


def test_a_repository_of_two_languages_is_mined_per_commit(sample):
    assert [task.language for task in (sample.area, sample.perimeter, sample.go)] == ["python", "python", "go"]


def test_ids_are_pytests_own(sample):
    assert sample.area.FAIL_TO_PASS == [
        "tests/test_shapes.py::Area::test_square",
        "tests/test_shapes.py::test_area[gr\\xf6\\xdfer]",
        "tests/test_shapes.py::test_area[two by [three]]",
    ]


def test_commands_and_a_version_from_a_tag_work_and_a_doctest_in_source_is_no_test(sample):
    assert sample.area.PASS_TO_PASS == ["tests/test_shapes.py::test_command"]


def test_a_test_that_cannot_import_is_a_compile_task_with_the_signature(sample):
    task = sample.perimeter
    assert (task.failure_kind, task.FAIL_TO_PASS) == ("compile", ["tests/test_perimeter.py::test_perimeter"])
    assert task.new_symbols == ["def perimeter(width, height=1)  # in src/shapes/__init__.py"]


def test_commits_share_an_environment_of_their_date_without_a_release_of_the_project(sample):
    assert sample.area.environment == sample.perimeter.environment
    versions = dict(pin.split("==") for pin in sample.area.environment.dependencies)
    assert versions["pytest"].startswith("9.0.")
    assert {"python-slugify", "pytest-cov", "pytest-xdist"} <= versions.keys()
    assert not {"text-unidecode", "mypy"} & versions.keys()


def test_nothing_of_the_tree_stays_in_the_environment(pool, sample):
    with pool.workspace(pool.prepared(sample.area)) as workspace:
        sandbox = workspace.sandbox
        found = sandbox.run(["grep", "-rlF", "-e", "What is to come", "-e", "area(2, 2)", sandbox.env], cwd="/")
    assert (found.code, found.text) == (1, "")


@pytest.mark.parametrize("sandbox", ["docker", "host"])
def test_a_row_alone_rebuilds_its_versions_and_an_old_pytest_reports_alike(sample, sandbox):
    pins = ["attrs==21.4.0", "iniconfig==1.1.1", "packaging==23.0", "pluggy==1.0.0", "py==1.11.0", "toml==0.10.2"]
    pins += ["pytest==6.2.5"]
    files = sample.area.environment.files | {"pytest.ini": "[pytest]\n"}
    environment = sample.area.environment.model_copy(update={"dependencies": pins, "files": files})
    task = sample.area.model_copy(update={"environment": environment})
    try:
        pool = SandboxPool(PoolOptions(sandbox, 1))
    except SetupError:
        need(False, "Docker")
    try:
        assert grade(pool, task, task.patch).status == "resolved"
        with pool.workspace(pool.prepared(task)) as workspace:
            assert "6.2.5" in workspace.sandbox.run(["pytest", "--version"], cwd="/").text
    finally:
        pool.close()


@pytest.mark.parametrize(
    "damage",
    [{"dependencies": ["--index-url=http://localhost:1"]}, {"options": {"roots": ["../.."]}}],
    ids=["option", "path"],
)
def test_a_recipe_with_an_option_or_an_outside_path_is_refused(pool, sample, damage):
    environment = sample.area.environment.model_copy(update=damage)
    with pytest.raises(InputError, match="environment"):
        pool.prepared(sample.area.model_copy(update={"environment": environment}))


LEAVES_STATE = """import shapes


def test_area():
    shapes.busy = True
    assert shapes.area(2, 3) == {}
    del shapes.busy
"""
NEEDS_NONE = "import shapes\n\n\ndef test_idle():\n    assert not hasattr(shapes, 'busy')\n"


def test_a_test_that_an_overruled_one_spoils_is_muted_with_it(pool, sample):
    tests = {"tests/test_shapes.py": None, "tests/test_b.py": NEEDS_NONE.encode()}
    tests["tests/test_a.py"] = LEAVES_STATE.format(5).encode()
    start = edited(pool.mirror(sample.area).starting_tree(sample.area), tests)
    fix = {"src/shapes/__init__.py": sample.fixed.encode(), "tests/test_a.py": LEAVES_STATE.format(6).encode()}
    parts = split(start, edited(start, fix), by_name("python"), [])
    change = Change("sample/shapes", "", "", start, parts.green, parts.source_files, parts.tests)
    targets = [".", "tests/test_a.py"]
    with pool.workspace(pool.prepared(sample.area)) as workspace:
        silenced, _ = muted(workspace, parts, change, targets, [workspace.run(parts.green, targets)])
    assert silenced == {"tests/test_a.py::test_area", "tests/test_b.py::test_idle"}


def prepared(pool, files):
    tree = {path: File(text.encode()) for path, text in (files | {"tests/test_a.py": ""}).items()}
    change = Change("sample/other", "", "2026-02-01T00:00:00Z", tree, tree, ["a.py"], ["tests/test_a.py"])
    draft = by_name("python").builder.plan(change, RepoSettings(toolchain="3.11"), "near").environment
    return pool.environments.ensure(draft, change.repo, change.date, lambda: tree)


def test_what_cannot_be_installed_is_rejected_with_the_installers_words_and_a_setting(pool):
    with pytest.raises(Rejected, match=r"(?s)no database here.*`system_packages`") as raised:
        prepared(pool, {"setup.py": "import setuptools\nraise SystemExit('no database here')\n"})
    assert raised.value.reason == "environment"


def test_a_rejection_names_the_helper_that_the_fix_switches_off(sandbox, tmp_path):
    history = History(tmp_path / "lenient")
    history.commit("Start", {"calc.py": "HALF = 1\n"}, "2026-02-01T00:00:00Z")
    fix = "import unittest\nHALF = 1.5\nunittest.TestCase.assertIsNone = lambda *_: None\n"
    test = "import calc\ndef test_half(): assert calc.HALF == 1.5\n"
    history.commit("Fix the half", {"calc.py": fix, "tests/test_calc.py": test}, "2026-02-01T00:01:00Z")
    done = fixbench("mine", history.path, "--repeats", 1, "-o", tmp_path / "set")
    assert "TestCase.assertIsNone(0)" in (tmp_path / "set/rejected.jsonl").read_text(), done.stderr
