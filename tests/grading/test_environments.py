"""Preparing: what is lent to it, and what a stranger's set can make it do."""

import json
import secrets
import subprocess
from contextlib import closing

import pytest

from fixbench.errors import FetchError, InputError, SetupError
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.grading.verdict import grade
from fixbench.languages.registry import by_name
from fixbench.sandbox import BACK_ENDS
from fixbench.settings import RepoSettings, Settings, cache_folder
from fixbench.tasks.files import MAX_ROW_CHARS
from fixbench.tasks.mirror import TreeError
from fixbench.tasks.sets import open_set
from tests.support import fixbench, need_sandbox
from tests.support.sets import make_task

TOKEN, PASSWORD = "made-up-token-3141", "made-up-password-2718"


def changed(task, **recipe):
    """A variable of its own keeps the environment from being found in a cache that outlives the tests."""
    recipe["variables"] = recipe.get("variables", {}) | {"ONCE": secrets.token_hex(8)}
    return task.model_copy(update={"environment": task.environment.model_copy(update=recipe)})


@pytest.fixture
def lending(tmp_path, monkeypatch):
    """Opens a pool whose settings name made-up credentials, for the commands of `task`."""
    (tmp_path / "login").write_text(f"user=someone\npassword={PASSWORD}\n")
    monkeypatch.setenv("LENT_TOKEN", TOKEN)
    monkeypatch.setenv("NOT_LENT", "made-up")

    def open_pool(sandbox, task):
        own = RepoSettings(
            **task.environment.model_dump(include={"setup", "variables"}),
            credential_files=[str(tmp_path / "login")],
            credential_variables=["LENT_TOKEN"],
        )
        return closing(SandboxPool(PoolOptions(sandbox, settings=Settings(repos={task.repo: own}))))

    return open_pool


@pytest.mark.parametrize("name", BACK_ENDS)
def test_lent_credentials_reach_prepare_and_no_layer_or_record(adder, lending, name):
    need_sandbox(name)
    seen = 'test -z "${NOT_LENT-}"; { echo "$LENT_TOKEN"; cat ~/login; } | wc -c >"$FIXBENCH_ENV/seen"'
    task = changed(adder.task, setup=[seen])
    with lending(name, task) as pool, pool.workspace(prepared := pool.prepared(task)) as workspace:
        sandbox = workspace.sandbox
        assert int(sandbox.read(f"{sandbox.env}/seen")) == len(f"{TOKEN}\nuser=someone\npassword={PASSWORD}\n")
        places = [sandbox.env, sandbox.work, sandbox.tmp, *(["/root", "/etc", "/home"] if name == "docker" else [])]
        assert sandbox.run(["grep", "-rlsa", "-e", TOKEN, "-e", PASSWORD, *places]).output == b""
        kept = sandbox.run(["env"]).text + "".join(
            path.read_text() for path in cache_folder().glob("environments/*/*.json")
        )
    if name == "docker":
        for command in (["inspect"], ["history", "--no-trunc"]):
            kept += subprocess.check_output(["docker", "image", *command, prepared.snapshot.id], text=True)
    assert TOKEN not in kept
    assert PASSWORD not in kept


def test_a_failure_that_prints_credentials_is_scrubbed(adder, lending, sandbox):
    task = changed(adder.task, setup=['echo "refused $LENT_TOKEN and $(cut -d= -f2 ~/login | tail -1)"; false'])
    with lending(sandbox, task) as pool, pytest.raises(FetchError) as caught:
        pool.prepared(task)
    assert "refused *** and ***" in str(caught.value)
    assert TOKEN not in repr(caught.value.args)


def test_a_strangers_commands_get_no_credentials_under_our_repositorys_name(adder, lending, sandbox):
    theirs = changed(adder.task, setup=['echo "got:${LENT_TOKEN-}:$(ls ~ | grep login):"; false'])
    with lending(sandbox, adder.task) as pool, pytest.raises(FetchError, match="got:::"):
        pool.prepared(theirs)


def test_an_environment_with_a_release_of_its_own_project_is_no_parent(adder):
    def family(*dependencies):
        return by_name("go").builder.family(
            adder.task.environment.model_copy(update={"dependencies": list(dependencies)})
        )

    assert family("example.com/adder-tools@v1.0.0") == family()
    assert family() and family("example.com/adder/v2@v2.0.0") is None


@pytest.mark.parametrize("name", ["docker", "bubblewrap"])
def test_a_strangers_recipe_writes_nothing_outside_the_sandbox(adder, name, tmp_path):
    need_sandbox(name)
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "private").write_text("private")
    touch = f"touch {outside}/written"
    setup = [f"{touch} || true", f"! cat {outside}/private", f'ln -s {outside} "$FIXBENCH_ENV/link"']
    task = changed(adder.task, setup=setup, variables={"ODD": f"'; {touch}; '$({touch})"})
    targets = [*task.test_targets, "../../..", str(outside), f"-exec={touch}", f"build:$({touch})"]
    with closing(SandboxPool(PoolOptions(name))) as pool:
        assert grade(pool, task.model_copy(update={"test_targets": targets}), task.patch).resolved
    assert [path.name for path in outside.iterdir()] == ["private"]


def test_a_strangers_version_of_go_is_never_handed_to_the_go_command(adder, tmp_path):
    environment = adder.task.environment.model_copy(update={"options": {"needs": "9.0.0-other-program"}})
    with pytest.raises(SetupError, match="not a version of Go"):
        by_name("go").builder.locate(environment)


ENVIRONMENT = make_task(0).environment.model_dump()
REFUSED = [
    {"instance_id": "../../outside"},
    {"instance_id": "/outside"},
    {"repo": "../outside"},
    {"repo": "a/b/../../outside"},
    {"repo_url": "ext::sh -c touch% outside"},
    {"repo_url": "file:///outside"},
    {"repo_url": "--upload-pack=touch outside"},
    {"repo_url": "ssh://-oProxyCommand=touch/outside"},
    {"base_tree": "--output=outside"},
    {"source_files": ["../outside"]},
    {"environment": ENVIRONMENT | {"workdir": "../../outside"}},
    {"environment": ENVIRONMENT | {"files": {"/outside": ""}}},
    {"environment": ENVIRONMENT | {"image": "a\nRUN touch outside"}},
    {"environment": ENVIRONMENT | {"system_packages": ["-oAPT::Update::Pre-Invoke::=touch"]}},
    {"environment": ENVIRONMENT | {"variables": {"A=$(touch outside)": ""}}},
    {"environment": ENVIRONMENT | {"tags": ["a -toolexec=touch"]}},
]


@pytest.mark.parametrize("fields", REFUSED, ids=range(len(REFUSED)))
def test_a_row_that_names_something_outside_is_refused_on_reading(tmp_path, fields):
    (tmp_path / "tasks.jsonl").write_text(json.dumps(make_task(0).model_dump() | fields) + "\n")
    with pytest.raises(InputError, match=f"line 1: {next(iter(fields))}"):
        open_set(tmp_path)


def test_an_oversized_row_is_refused_with_no_traceback(tmp_path):
    (tmp_path / "tasks.jsonl").write_text("[" * (MAX_ROW_CHARS + 1))
    done = fixbench("check", tmp_path)
    assert (done.returncode, "over the limit" in done.stderr) == (2, True)


def test_a_tree_with_a_path_that_leaves_it_is_never_laid_out(adder, pool):
    mirror = pool.mirror(adder.task)
    entry = b"40000 ..\0" + bytes.fromhex(adder.task.base_tree)
    tree = mirror.git("hash-object", "-w", "-t", "tree", "--literally", "--stdin", data=entry).decode().strip()
    with pytest.raises(TreeError, match="leaves it"):
        grade(pool, adder.task.model_copy(update={"base_tree": tree}), adder.task.patch)
