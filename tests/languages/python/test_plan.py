import os
import sys

import pytest

from fixbench.errors import Rejected, SetupError
from fixbench.languages.base import Change
from fixbench.languages.python import index, interpreters
from fixbench.languages.python.manifests import Project
from fixbench.languages.registry import by_name
from fixbench.settings import RepoSettings
from fixbench.tasks.tree import File

PYTHON = by_name("python")


def plan(files, date="2024-03-01", sources=("a.py",), tests=("tests/test_a.py",), scope="near", **settings):
    tree = {path: File(text.encode()) for path, text in (dict.fromkeys([*sources, *tests], "") | files).items()}
    return PYTHON.builder.plan(
        Change("a/b", "", f"{date}T00:00:00Z", tree, tree, sources, tests), RepoSettings(**settings), scope
    )


def wishes(files, **options):
    return plan(files, **options).environment.options["wishes"]


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        ("source", "a.py src/a/testing.py a/test.py a/tests.py a/setup.py a/b.pyi news/views.py a/page.html"),
        ("test", "tests/a.py a/test_b.py a/b_test.py tests.py testing/a.py a/conftest.py tests/x/pyproject.toml"),
        ("setup", "pyproject.toml setup.py a/setup.cfg tox.ini uv.lock requirements/tests.txt dev-requirements.txt"),
        ("docs", "docs/conf.py CHANGES.rst"),
    ],
)
def test_roles(role, paths):
    assert {path: PYTHON.files.role_of(path) for path in paths.split()} == dict.fromkeys(paths.split(), role)


GROUPS = (
    '[dependency-groups]\nbase = ["one"]\ntests = [{include-group = "base"}, {include-group = "tests"}]\ndev = ["x"]'
)
TOX = "[base]\ndeps = one\n[testenv]\ndeps =\n {[base]deps}\n -r{toxinidir}/more.txt\n py27: x\n !pypy: two"
PLACES = {
    "groups": ({"pyproject.toml": GROUPS}, ["one"]),
    "poetry": (
        {"pyproject.toml": '[tool.poetry.group.test.dependencies]\none = "^0.4.1"\ntwo = {version = "~1.2"}'},
        ["one<0.5,>=0.4.1", "two<1.3,>=1.2"],
    ),
    "pdm": ({"pyproject.toml": '[tool.pdm.dev-dependencies]\ntest = ["one"]'}, ["one"]),
    "hatch": ({"pyproject.toml": '[tool.hatch.envs.default]\ndependencies = ["one"]'}, ["one"]),
    "pipenv": ({"Pipfile": '[packages]\none = "*"\n[dev-packages]\ntwo = "==2"'}, ["one", "two==2"]),
    "tox": ({"tox.ini": TOX, "more.txt": "three"}, ["one", "three", "two"]),
    "tox that only installs": (
        {"tox.ini": "[testenv]\ndeps = poetry", "pyproject.toml": '[tool.poetry.dev-dependencies]\none = "*"'},
        ["one", "poetry"],
    ),
    "setup.py": ({"setup.py": "T = ['one']\nsetup(tests_require=T + ['two'])"}, ["one", "two"]),
    "setup.cfg": ({"setup.cfg": "[options]\ntests_require =\n  one"}, ["one"]),
    "files": (
        {
            "requirements/tests.txt": "\ufeff-r base.txt\r\nOne_A==1 \\\r\n --hash=sha256:0\r\n# no\r\n-r tests.txt",
            "requirements/base.txt": "two  # why\n--pre\n-e .\n-e file:.\n-c docs.txt",
            "requirements/docs.txt": "x",
        },
        ["one-a==1", "two"],
    ),
    "developers' less their tools": ({"requirements-dev.txt": "one\nflake8\nsphinx"}, ["one"]),
    "plugins": ({"pytest.ini": "[pytest]\naddopts = -n4 --cov=a"}, ["pytest-cov", "pytest-xdist"]),
    "well-known imports only": ({"tests/test_a.py": "import mock\nimport internal_tool"}, ["mock"]),
    "damaged": ({"pyproject.toml": "[", "setup.py": "print 1", "tox.ini": "?", "Pipfile.lock": "{"}, []),
    "misshapen": ({"pyproject.toml": "project = 1\ndependency-groups = {tests = 1}\ntool = {poetry = []}"}, []),
}


@pytest.mark.parametrize("place", PLACES)
def test_requirements_are_found_where_projects_keep_them(place):
    files, expected = PLACES[place]
    assert wishes(files)["requirements"] == sorted([*expected, "pytest"])


def test_tags_and_tox_name_further_extras_and_groups():
    files = {"tox.ini": "[testenv]\nextras = {env:X:all}", "pyproject.toml": '[dependency-groups]\ndb = ["one"]'}
    found = wishes(files, tags=["db"])
    assert {"all", "db"} <= set(found["extras"])
    assert "one" in found["requirements"]


@pytest.mark.parametrize("name", ["uv.lock", "poetry.lock", "pdm.lock"])
def test_a_lock_file_gives_versions(name):
    assert wishes({name: '[[package]]\nname = "one"\nversion = "1.2"\n[[package]]\nname = "a"'})["locked"] == [
        "one==1.2"
    ]


@pytest.mark.parametrize(
    ("date", "project", "version"),
    [
        ("2016-01-01", "", "3.6"),
        ("2019-02-01", "", "3.7"),
        ("2024-03-01", "", "3.11"),
        ("2024-03-01", 'requires-python = ">=3.12.1"', "3.12"),
        ("2024-03-01", 'requires-python = "<3.10"', "3.9"),
        ("2024-03-01", 'classifiers = ["Programming Language :: Python :: 3.10"]', "3.10"),
        ("2024-03-01", 'classifiers = ["Programming Language :: Python :: 3.6"]', "3.11"),
    ],
)
def test_the_interpreter_follows_from_the_date_and_the_metadata(date, project, version):
    environment = plan({"pyproject.toml": f"[project]\n{project}"}, date).environment
    assert (environment.toolchain, environment.image) == (version, f"python:{version}")


@pytest.mark.parametrize(
    ("in_ci", "version"), [(["3.9", "3.10.4", "3.12"], "3.10"), (["3.12"], "3.12"), (["3.x"], "3.11")]
)
def test_the_interpreter_is_one_that_ci_tests_with(in_ci, version):
    assert interpreters.choose(Project({}, "."), "2024-03-01", in_ci) == version


def test_drafts_differ_by_quarter_and_packaging_and_not_by_other_tools():
    def draft(text, date="2024-03-01"):
        return plan({"pyproject.toml": f'[project]\nname = "a"\n{text}'}, date).environment

    assert draft("") == draft("[tool.ruff]\nfix = true", "2024-01-01")
    assert draft('dependencies = ["one"]') != draft("") != draft("", "2024-04-01")


def test_targets_are_the_suite_the_changed_tests_and_the_changed_sources():
    options = {"sources": ["a.py", "a.html"], "tests": ["tests/test_a.py", "tests/conftest.py", "tests/checks.py"]}
    near, whole = (plan({"tests/checks.py": "def test_a(): ..."}, scope=scope, **options) for scope in ("near", "all"))
    assert near.narrower == ["tests/test_a.py", "tests/checks.py", "build:a.py"]
    assert (whole.targets, whole.narrower) == ([".", *near.narrower], None)


def test_a_project_of_a_monorepo_gets_the_siblings_that_it_requires():
    files = {
        f"libs/{name}/pyproject.toml": f'[project]\nname = "{name}"\ndependencies = [{needs}]'
        for name, needs in (("app", '"Core>=1"'), ("core", ""), ("other", ""))
    }
    found = plan(files, sources=["libs/app/a.py"], tests=["libs/app/tests/test_a.py"])
    assert found.targets[0] == "libs/app"
    assert found.environment.options["wishes"]["projects"] == ["libs/app", "libs/core"]


@pytest.mark.parametrize(
    ("files", "sources", "reason"),
    [
        ({"pyproject.toml": '[build-system]\nbuild-backend = "maturin"'}, ["a.py"], "compiled_extension"),
        ({"setup.cfg": "[options]\npython_requires = <3"}, ["a.py"], "environment"),
    ],
)
def test_what_cannot_run_is_rejected_before_anything_is_built(files, sources, reason):
    with pytest.raises(Rejected) as raised:
        plan(files, sources=sources)
    assert raised.value.reason == reason


def test_an_absent_interpreter_has_a_stand_in_only_for_a_draft_that_allows_one(monkeypatch, tmp_path):
    for name in ("HOME", "PATH", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR", "MAMBA_ROOT_PREFIX", "CONDA_EXE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert interpreters.locate("3.6", ">=3.6").samefile(sys.base_prefix)
    for requires in (None, "<3.7"):
        with pytest.raises(SetupError, match=r"uv python install 3\.6"):
            interpreters.locate("3.6.15", requires)


def test_pips_mirror_reaches_uv_without_its_login(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    (tmp_path / "pip").mkdir()
    (tmp_path / "pip/pip.conf").write_text("[global]\nindex-url = https://me:secret@mirror.invalid/simple\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert index.network_settings()["UV_DEFAULT_INDEX"] == "https://mirror.invalid/simple"
