"""What every back end does alike."""

import os
import random
import secrets
import sys
import threading
from contextlib import closing
from dataclasses import astuple

import pytest

from fixbench.errors import InfrastructureError
from fixbench.sandbox.sandbox import Completed
from fixbench.tasks.tree import EXECUTABLE, LINK, File
from tests.support import need
from tests.support.processes import processes_with, running, wait_for
from tests.support.server import Response, Server

ODD = [
    "",
    "two words",
    "it's",
    '"',
    "$HOME `id` $(id)",
    "line\nbreak",
    "back\\slash",
    "-n",
    "*",
    "ü☃",
    "\udcff",
    "\t;&|",
]


def sh(sandbox, script, *args, **options):
    return sandbox.run(["bash", "-c", script, "bash", *args], **options)


def unique_seconds():
    """An argument for `sleep` by which its process can be found."""
    return f"600.{secrets.randbelow(10**12)}"


def test_a_failed_command_is_a_result_with_both_streams(sandbox):
    assert sh(sandbox, "echo out; echo err >&2; printf end; exit 7") == Completed(7, b"out\nerr\nend")
    assert sh(sandbox, "echo out; echo err >&2", stderr=False) == Completed(0, b"out\n")
    assert sandbox.run(["no-such-program"]).code == 127
    assert sandbox.run(["true"], cwd="/no/such/folder").code == 1


def test_a_failed_command_of_our_own_raises(sandbox):
    with pytest.raises(InfrastructureError, match="why"):
        sandbox.script("echo why; false")


def test_arguments_and_variables_arrive_unchanged(sandbox):
    assert sandbox.must(["printf", r"%s\0", *ODD]) == b"".join(os.fsencode(word) + b"\0" for word in ODD)
    assert sandbox.run(["printenv", "ODD"], variables={"ODD": "".join(ODD)}).output == os.fsencode("".join(ODD) + "\n")
    assert sandbox.run(["printenv", "ODD"]).code == 1


def test_any_bytes_go_in_and_out(sandbox):
    data = random.Random(0).randbytes(900_000)
    assert sandbox.must(["cat"], stdin=data) == data
    assert sandbox.must(["true"], stdin=data) == b""
    assert sandbox.must(["cat"]) == b""


def test_files_keep_their_names_modes_and_links(sandbox):
    folder = f"{sandbox.work}/odd names"
    tree = {f"{name}/{name}": File(os.fsencode(name)) for name in ODD[1:]} | {"x" * 255: File(b"long")}
    sandbox.put(folder, tree | {"run": File(b"#!/bin/sh\necho ran", EXECUTABLE), "link": File(b"run", LINK)})
    assert {path: sandbox.read(f"{folder}/{path}") for path in tree} == {path: file.data for path, file in tree.items()}
    assert sandbox.must(["./link"], cwd=folder) == b"ran\n"
    assert sandbox.read(f"{folder}/missing") is None


def test_an_endless_loop_ends_at_the_time_limit_with_its_output(sandbox):
    done = sh(sandbox, "trap '' TERM INT; echo began; while :; do :; done", timeout=0.5)
    assert (done.code, done.limit, done.output) == (137, "time", b"began\n")
    assert sandbox.run(["echo", "next"]) == Completed(0, b"next\n")


@pytest.mark.parametrize("flood", ["yes", "head -c 1048577 /dev/zero"])
def test_output_is_cut_at_its_limit(sandbox, flood):
    done = sh(sandbox, flood)
    assert (done.limit, len(done.output)) == ("output", 2**20)
    assert sandbox.run(["echo", "next"]) == Completed(0, b"next\n")


def test_a_command_that_signals_its_own_group_still_has_an_end(sandbox):
    assert sh(sandbox, "kill -TERM 0", timeout=60) == Completed(143, b"")


def test_nothing_outlives_its_command(ready, sandbox):
    seconds = unique_seconds()
    leave = "" if ready.name == "host" else "setsid"
    script = f'({leave} sleep "$1" & echo $! >pid); until [ "$(cat /proc/$(cat pid)/comm)" = sleep ]; do :; done'
    need(sys.platform == "linux", "/proc")
    assert sh(sandbox, script, seconds, timeout=60) == Completed(0, b"")
    wait_for(lambda: not processes_with(seconds), "its end", 30)


def test_closing_from_another_thread_stops_a_command_and_gives_no_result(start):
    need(sys.platform == "linux", "/proc")
    sandbox, seconds = start(), unique_seconds()
    closer = threading.Thread(target=lambda: (wait_for(lambda: processes_with(seconds), "its start"), sandbox.close()))
    closer.start()
    with pytest.raises(InfrastructureError, match="ended while in use"):
        sandbox.run(["sleep", seconds])
    closer.join()
    assert not processes_with(seconds)
    assert not sandbox.alive
    with pytest.raises(InfrastructureError):
        sandbox.run(["true"])


_DRIVER = """
import sys
from ast import literal_eval
from pathlib import Path
from fixbench.sandbox import open_backend
from fixbench.sandbox.backend import Snapshot
from fixbench.settings import Settings
name, cache, layer, seconds = sys.argv[1].split("|")
sandbox = open_backend(name, Path(cache), Settings()).start(Snapshot(*literal_eval(layer)))
print(sandbox.work, flush=True)
sandbox.start(["sleep", seconds])
sandbox.run(["sleep", seconds])
"""


def test_a_sandbox_ends_by_itself_when_its_driver_is_killed(ready, tmp_path):
    need(sys.platform == "linux", "/proc")
    seconds = unique_seconds()
    told = f"{ready.name}|{ready.cache}|{astuple(ready.snapshot)}|{seconds}"
    with running([sys.executable, "-c", _DRIVER, told], tmp_path / "log"):
        wait_for(lambda: len(processes_with(seconds)) == 2, "the commands")
    wait_for(lambda: not processes_with(seconds), "its end", 60)
    wait_for(lambda: not os.path.lexists((tmp_path / "log").read_text().strip()), "its scratch folder to go", 60)


def test_none_of_the_users_variables_arrive(start, monkeypatch):
    monkeypatch.setenv("A_SECRET", "made-up-secret")
    sandbox = start()
    seen = sh(sandbox, "env").text
    assert "made-up-secret" not in seen
    assert f"HOME={sandbox.work}/home\n" in seen


def test_sandboxes_share_their_layer_and_no_scratch_space(start):
    first, second = start(), start()
    first.script('echo x >"$1/mine"; echo x >"$2/mine"', first.work, first.tmp)
    assert first.read(f"{first.env}/made") == second.read(f"{second.env}/made") == b"in prepare"
    assert second.read(f"{second.work}/mine") is second.read(f"{second.tmp}/mine") is None


def test_a_layer_builds_on_its_parent_and_leaves_it_alone(ready, sandbox):
    with ready.backend.prepare(ready.snapshot) as (preparing, child):
        preparing.script('cd "$1"; echo " and later" >>made; head -c 50000 /dev/zero >new', preparing.env)
        preparing.script('echo x >"$1/scratch"', preparing.work)
    with closing(ready.backend.start(child)) as later:
        assert later.read(f"{later.env}/made") == b"in prepare and later\n"
        assert later.read(f"{later.work}/scratch") is None
    assert sandbox.read(f"{sandbox.env}/made") == b"in prepare"
    assert 50_000 <= ready.backend.size(child) < 200_000


def test_a_prepare_that_fails_leaves_no_layer(ready):
    with pytest.raises(KeyboardInterrupt), ready.backend.prepare(ready.base) as (sandbox, snapshot):
        raise KeyboardInterrupt
    assert not ready.backend.exists(snapshot)
    assert not sandbox.alive


class Listener(Server):
    def answer(self, request):
        return Response("heard")


def test_prepare_has_the_network_and_only_on_the_host_has_a_run(ready, sandbox):
    ask = r'exec 3<>"/dev/tcp/127.0.0.1/$1" && printf "GET / HTTP/1.0\r\n\r\n" >&3 && cat <&3'
    with Listener() as listener, ready.backend.prepare(ready.base) as (preparing, _):
        port = listener.address.rpartition(":")[2]
        assert "heard" in sh(preparing, ask, port).text
        assert ("heard" if ready.name == "host" else "Connection refused") in sh(sandbox, ask, port).text


def test_the_record_says_which_limits_hold(ready):
    bounded = {"memory_mb": 96, "disk_mb": 16, "processes": 48}
    assert ready.backend.enforced() == (dict.fromkeys(bounded) if ready.name == "host" else bounded) | {"output_mb": 1}
