"""What Docker and bubblewrap do, and the host does not."""

from pathlib import Path

import pytest

from fixbench.errors import SetupError
from fixbench.sandbox import open_backend
from fixbench.sandbox.backend import Toolchain
from fixbench.sandbox.limits import LimitMet
from fixbench.sandbox.sandbox import Completed
from fixbench.settings import Limits, Settings
from fixbench.tasks.tree import File
from tests.support import need_sandbox

isolating = pytest.mark.parametrize("ready", ["docker", "bubblewrap"], indirect=True, scope="session")


def sh(sandbox, script, *args):
    return sandbox.run(["bash", "-c", script, "bash", *args], timeout=120)


@isolating
def test_the_users_files_and_the_cache_are_out_of_sight(ready, sandbox, tmp_path):
    (tmp_path / "private").write_text("private")
    for path in (tmp_path / "private", ready.cache.parent / "cache", Path(__file__)):
        assert sandbox.run(["test", "-e", str(path)]).code == 1


@isolating
def test_only_scratch_space_can_be_written(sandbox):
    for folder in (sandbox.env, "/", "/usr/bin", "/etc"):
        assert "Read-only file system" in sandbox.run(["touch", f"{folder}/new"]).text
    assert sandbox.run(["touch", f"{sandbox.work}/new", "/tmp/new", "/dev/shm/new"]).code == 0


@isolating
def test_a_run_has_no_privileges_and_sees_only_its_own_processes(sandbox):
    status = sh(sandbox, "cat /proc/self/status").text
    for line in ("Uid:\t65534", "CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1"):
        assert line in status
    assert len(sh(sandbox, "echo /proc/[0-9]*").text.split()) == 3


@isolating
def test_the_agent_survives_every_signal(sandbox):
    assert sh(sandbox, "for number in $(seq 31); do kill -$number 1; done") == Completed(0, b"")
    assert sandbox.run(["echo", "next"]) == Completed(0, b"next\n")


FLOODS = {
    # Each is a few times its limit, and so harmless even if the limit failed.
    "processes": ("processes", "grow() { [ $1 = 0 ] || { grow $(($1 - 1)) & grow $(($1 - 1)) & }; sleep 60; }; grow 6"),
    "memory": ("memory", "{ head -c 400M /dev/zero; sleep 2; } | tail -n 1 >/dev/null"),
    "work": ("disk", "head -c 64M /dev/zero >big"),
    "tmp": ("disk", "head -c 64M /dev/zero >/tmp/big"),
    "every folder": ("disk", "for folder in . /tmp /dev/shm; do head -c 64M /dev/zero >$folder/big; done"),
}


@isolating
@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_is_named_and_the_sandbox_lives_on(start, flood):
    sandbox, (limit, script) = start(), FLOODS[flood]
    # In Docker the kernel refuses the forks, and the shell tries on until its time is up.
    assert sandbox.run(["bash", "-c", script], timeout=2 if limit == "processes" else 120).limit == limit
    sandbox.must(["rm", "-f", "big", "/tmp/big", "/dev/shm/big"])
    assert sh(sandbox, "set -- /proc/[0-9]*; echo $#") == Completed(0, b"3\n")


@pytest.mark.parametrize("ready", ["docker"], indirect=True, scope="session")
def test_docker_bounds_an_endless_fork_bomb_and_empty_files(ready, start):
    assert ready.backend.enforced()["processes"]
    sandbox = start()
    assert sandbox.run(["bash", "-c", "bomb() { bomb | bomb & }; bomb; sleep 60"], timeout=1).limit == "processes"
    assert sh(sandbox, "seq 10000 | xargs touch 2>/dev/null").limit == "disk"


@isolating
def test_files_that_do_not_fit_are_a_limit_and_not_a_dead_sandbox(start):
    sandbox = start()
    with pytest.raises(LimitMet, match="disk"):
        sandbox.put(sandbox.work, {"big": File(bytes(20 * 2**20))})
    assert sandbox.alive


def test_scratch_space_never_takes_all_the_memory(tmp_path):
    need_sandbox("bubblewrap")
    settings = Settings(limits=Limits(memory_mb=100, disk_mb=5000))
    assert open_backend("bubblewrap", tmp_path, settings).enforced()["disk_mb"] == 50


def test_bubblewrap_never_shows_the_home_folder_as_a_toolchain(tmp_path, monkeypatch):
    need_sandbox("bubblewrap")
    monkeypatch.setenv("HOME", str(tmp_path))
    backend = open_backend("bubblewrap", tmp_path / "cache", Settings())
    with pytest.raises(SetupError, match="your own files"):
        backend.start(backend.base(Toolchain("", "", lambda: tmp_path)))
