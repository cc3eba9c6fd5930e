"""`clean` and `doctor`, on a cache of their own and with no Docker engine."""

import shutil
from contextlib import closing

import pytest

from fixbench.environments.store import Prepared
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.sandbox import open_backend
from fixbench.sandbox.backend import Toolchain
from fixbench.settings import Settings
from fixbench.tasks.files import write_file, write_record
from fixbench.tasks.mirror import Mirror
from tests.support import fixbench, need_sandbox
from tests.support.sets import make_task


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FIXBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    return tmp_path / "cache"


@pytest.fixture
def filled(cache, tmp_path):
    write_file(tmp_path / "outside/file", "the user's")
    backend = open_backend("host", cache, Settings())
    with backend.prepare(backend.base(Toolchain("", "", lambda: tmp_path))) as (sandbox, snapshot):
        script = 'cd "$1"; mkdir ro; head -c 2500000 /dev/zero >ro/big; chmod a-w ro; ln -s "$2" link'
        sandbox.script(script, sandbox.env, str(tmp_path / "outside"))
    entry = Prepared(snapshot=snapshot, environment=make_task(0).environment, repo="sample/shop")
    write_record(cache / "environments/host/entry.json", entry)
    for name in ("layers/host/left-by-a-crash/file", "uses/0abc", "notes.txt", "layers/notes.txt"):
        write_file(cache / name, "x")
    Mirror(cache, "sample/shop")
    return cache


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_a_dry_run_shows_each_environments_size_and_removes_nothing(filled):
    before = files(filled)
    done = fixbench("clean", "--dry-run")
    assert "2.5 MB  host        sample/shop" in done.stdout
    assert "Would remove 1 environment" in done.stdout
    assert files(filled) == before


def test_clean_removes_what_fixbench_made_and_mirrors_only_when_asked(filled, tmp_path):
    kept = {"uses/0abc", "notes.txt", "layers/notes.txt"}
    assert "--mirrors" in fixbench("clean").stderr
    assert files(filled) == kept | {"mirrors/sample__shop.git/HEAD", "mirrors/sample__shop.git/config"}
    assert fixbench("clean", "--mirrors").returncode == 0
    assert files(filled) == kept
    assert files(tmp_path / "outside") == {"file"}


def test_clean_refuses_while_another_fixbench_runs(filled):
    before = files(filled)
    with closing(SandboxPool(PoolOptions("host"))):
        done = fixbench("clean")
    assert (done.returncode, "Another fixbench is using" in done.stderr) == (2, True)
    assert files(filled) == before


def test_clean_keeps_the_entries_of_an_engine_that_it_cannot_reach(filled):
    write_file(filled / "environments/docker/entry.json", "{}")
    done = fixbench("clean")
    assert (done.returncode, "No Docker engine answers" in done.stderr) == (2, True)
    assert [name for name in files(filled) if name.startswith("environments")] == ["environments/docker/entry.json"]


def test_doctor_gives_the_remedy_for_what_is_missing_and_names_what_will_run(cache):
    need_sandbox("bubblewrap")
    done = fixbench("doctor")
    assert done.returncode == 0
    for words in ("no  docker", "Start Docker", "yes bubblewrap", "no limit on memory", "can run in bubblewrap"):
        assert words in done.stdout


def test_doctor_exits_2_when_nothing_can_run(cache, tmp_path):
    cache.write_text("a file")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/env").symlink_to(shutil.which("env"))
    done = fixbench("doctor", env={"PATH": str(tmp_path / "bin")})
    assert done.returncode == 2
    for words in ("git is not installed", "Set FIXBENCH_CACHE", "bubblewrap is not installed", "Go is not installed"):
        assert words in done.stdout
