"""A loss or a rejection is stored only where the machine is shown to be sound."""

import json
import os
import secrets
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from fixbench.errors import InfrastructureError
from fixbench.grading import verdict
from fixbench.grading.control import ControlFailed
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.grading.verdict import grade
from fixbench.loop.feedback import check_patch
from fixbench.progress import Progress
from fixbench.sandbox import docker
from fixbench.settings import RepoSettings, Settings, cache_folder
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.sets import open_set
from fixbench.workers.local import LocalWorkers, Needs
from tests.support import fixbench, need, need_sandbox, records
from tests.support.adder import add
from tests.support.history import History

# Its own tests pass only where prepare has left this file, as with any dependency.
NEEDS_A_FILE = """import os, sys, calc

def test_ready():
    assert os.path.exists(sys.prefix + "/../ready")
"""
HIDDEN = "\ndef test_half():\n    test_ready()\n    assert calc.half(3) == 1.5\n"
WRONG = "def half(n):\n    return n // 2\n"


def with_setup(task, *setup):
    """An environment that no other test uses."""
    own = {"setup": list(setup), "variables": {"ONCE": secrets.token_hex(8)}}
    return task.model_copy(update={"environment": task.environment.model_copy(update=own)})


def folder_of(prepared):
    return cache_folder() / "layers/bubblewrap" / prepared.snapshot.id


def overwrite(path):
    size = path.stat().st_size
    path.unlink()  # It may be a hard link into another environment.
    path.write_bytes(bytes(size))


DAMAGE = {
    "deleted": lambda env: (env / "bin/goimports").unlink(),
    "overwritten": lambda env: overwrite(env / "bin/goimports"),
    "no folder": lambda env: shutil.rmtree(env / "cache"),
    "gone": shutil.rmtree,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_environment_is_built_again(adder, damage):
    need_sandbox("bubblewrap")
    task = with_setup(adder.task)
    with closing(LocalWorkers(PoolOptions("bubblewrap"), Progress())) as workers:
        first = workers.pool.prepared(task)
        DAMAGE[damage](folder_of(first))
        untidy = adder.patch({"add.go": add("return a + int(math.Trunc(float64(b)))")})
        patch, heard = workers.call(Needs.of(task), check_patch, task, untidy, ["add.go"], "owner", True)
        assert ('"math"' in patch, heard.kind) == (True, None)
        assert workers.pool.prepared(task).snapshot != first.snapshot


@pytest.fixture
def runs(monkeypatch):
    """Counts the runs of the graded tests."""
    counted, real = [], verdict.judge
    monkeypatch.setattr(verdict, "judge", lambda *args: counted.append(args) or real(*args))
    return counted


def test_nearby_losses_share_one_control_and_a_pass_needs_none(adder, sandbox, runs):
    with closing(SandboxPool(PoolOptions(sandbox))) as pool:
        assert grade(pool, adder.task, adder.task.patch).resolved
        assert len(runs) == 1
        causes = [adder.grade(pool, {"add.go": add(body)}).cause for body in ("return 3", "return x")]
    assert (causes, len(runs)) == (["hidden_failed", "compile_error"], 4)


def test_where_the_real_fix_cannot_pass_no_loss_is_charged(adder, pool, tmp_path):
    task = adder.task.model_copy(update={"PASS_TO_PASS": ["example.com/adder::TestOfAnotherDay"]})
    with pytest.raises(ControlFailed, match="even in a rebuilt environment: regression"):
        grade(pool, task, adder.patch({"add.go": add("return b + a")}))
    shutil.copytree(adder.folder, tmp_path / "set")
    (tmp_path / "set/tasks.jsonl").write_text(task.model_dump_json() + "\n")
    (tmp_path / "p.jsonl").write_text(json.dumps({"instance_id": task.instance_id, "model_patch": task.patch}))
    assert fixbench("grade", tmp_path / "set", tmp_path / "p.jsonl", "-o", tmp_path / "run").returncode == 3
    assert json.loads((tmp_path / "run/results.jsonl").read_text())["status"] == "error"
    checked = fixbench("check", tmp_path / "set")
    assert (checked.returncode, "gold fails: regression" in checked.stdout) == (1, True)


def test_an_environment_that_was_built_wrong_costs_no_task_and_no_point(tmp_path):
    """On the host, a setup command can count its runs. Every other build leaves the file out."""
    history = History(tmp_path / "repo")
    history.commit("Start", {"calc.py": WRONG, "test_calc.py": NEEDS_A_FILE, ".python-version": "3.11\n"})
    history.commit("Fix half", {"calc.py": WRONG.replace("//", "/"), "test_calc.py": NEEDS_A_FILE + HIDDEN})
    flip = tmp_path / "flip"
    setup = f'if rm {flip}; then touch "$FIXBENCH_ENV/ready"; else touch {flip}; fi'
    (tmp_path / "own.toml").write_text(f"[repos.'local/repo']\nsetup = [{json.dumps(setup)}]\n")
    done = fixbench(
        "--config",
        tmp_path / "own.toml",
        "mine",
        history.path,
        "--sandbox",
        "host",
        "--repeats",
        1,
        "-o",
        tmp_path / "set",
    )
    (task,) = open_set(tmp_path / "set").tasks
    assert (done.returncode, done.stderr.count("again, to rule out")) == (0, 1)
    settings = Settings(repos={task.repo: RepoSettings(setup=[setup])})
    with closing(SandboxPool(PoolOptions("host", settings=settings))) as pool:
        assert (cache_folder() / "layers/host" / pool.prepared(task).snapshot.id / "ready").exists()
        pool.environments.forget(pool.prepared(task))
        assert grade(pool, task, task.patch.replace("n / 2", "0.5 * n")).resolved
        assert not flip.exists()


def lose(pattern):
    return lambda mirror: [path.unlink() for path in sorted(mirror.glob(pattern))[::2]]


def spoil(mirror):
    for path in mirror.glob("objects/*/*"):
        overwrite(path)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("damage", [lose("objects/*/*"), lose("objects/*/*[0-7k]"), lose("[Hc]*"), spoil])
def test_a_damaged_mirror_is_fetched_again(adder, tmp_path, packed, damage):
    source = shutil.copytree(adder.folder.parent / "adder", tmp_path / "adder")
    if packed:
        History(source).git("gc", "-q")
    cache = {"FIXBENCH_CACHE": str(tmp_path / "cache")}
    listing = ["mine", source, "--name", adder.task.repo, "--dry-run"]
    clean, mirror = fixbench(*listing, env=cache).stdout, Mirror(tmp_path / "cache", adder.task.repo)
    tree = mirror.starting_tree(adder.task)
    for command in (listing, ["checkout", adder.folder, adder.task.instance_id, tmp_path / "work"]):
        damage(mirror.path)
        done = fixbench(*command, env=cache)
        assert (done.returncode, done.stdout == clean or command is not listing) == (0, True), done.stderr
        assert Mirror(tmp_path / "cache", adder.task.repo).starting_tree(adder.task) == tree


def test_rejections_of_an_earlier_release_are_tried_again(adder, tmp_path):
    folder = shutil.copytree(adder.folder, tmp_path / "set")
    (folder / "tasks.jsonl").write_text("")
    row = {"repo": adder.task.repo, "commit": adder.task.fix_commit, "reason": "not_red"}
    (folder / "rejected.jsonl").write_text(json.dumps(row) + "\n")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["settings"]["repos"][adder.task.repo]["settings_hash"] = "earlier"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    fixbench("mine", adder.folder.parent / "adder", "--name", adder.task.repo, "--repeats", 1, "-o", folder)
    assert records.of_set(folder) == records.of_set(adder.folder)


@pytest.fixture
def small_machine():
    """A cgroup of 64 MB stands for an engine's virtual machine that has less memory than a sandbox may use."""
    name, root = f"fixbench-test-{secrets.token_hex(4)}", Path("/sys/fs/cgroup")
    old = (root / "memory").is_dir()
    folder = root / "memory" / name if old else root / name
    need(os.access(folder.parent, os.W_OK), "the right to make a cgroup")
    folder.mkdir()
    (folder / ("memory.limit_in_bytes" if old else "memory.max")).write_text(str(64 * 2**20))
    yield f"/{name}"
    subprocess.run(["find", *root.glob(f"*/{name}"), *root.glob(name), "-depth", "-type", "d", "-delete"], check=False)


def test_an_engine_that_runs_out_of_memory_is_no_limit_of_the_sandbox(adder, small_machine, monkeypatch):
    need_sandbox("docker")
    with closing(SandboxPool(PoolOptions("docker"))) as pool:
        prepared, bounds = pool.prepared(adder.task), docker._bounds
        monkeypatch.setattr(
            docker, "_bounds", lambda *args, **more: bounds(*args, **more) | {"cgroup_parent": small_machine}
        )
        with (
            closing(pool.backend.start(prepared.snapshot)) as sandbox,
            pytest.raises(InfrastructureError, match="of memory"),
        ):
            sandbox.run(["sh", "-c", "head -c 400M /dev/zero | tail -n 1 >/dev/null"])
