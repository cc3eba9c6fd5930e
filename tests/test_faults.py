"""After a kill, an interrupt, a full disk or a lost engine, the same command ends with the records of an unbroken run."""

import os
import random
import secrets
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest

from fixbench.sandbox.docker import engine_address
from fixbench.tasks.sets import open_set
from tests.support import fixbench, need, need_sandbox, records
from tests.support.processes import FIXBENCH, running, wait_for

SEED = 7


@pytest.fixture
def mine(go_set):
    return ["mine", go_set.parent / "shop", "--name", "demo/shop", "--repeats", 1, "-o"]


def finish(args, env=None):
    done = fixbench(*args, env=env)
    assert done.returncode == 0, done.stderr


def has_rows(path):
    return path.exists() and path.stat().st_size > 0


def stop(args, log, number, when, delay=0):
    """Signal the command's whole group, as a terminal does. Returns its exit code."""
    with running([*FIXBENCH, *args], log) as process:
        wait_for(lambda: when() or process.poll() is not None, "the moment")
        time.sleep(delay)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, number)
        return process.wait()


def break_again_and_again(args, log, midway):
    assert stop(args, log, signal.SIGINT, midway) == 130
    assert "Traceback" not in log.read_text()
    rng = random.Random(SEED)
    codes = [
        stop(args, log, signal.SIGKILL, lambda: "Sandbox:" in log.read_text(), rng.random() * n / 2) for n in range(3)
    ]
    assert codes[0] == -signal.SIGKILL


def test_mining_survives_an_interrupt_and_kills(go_set, mine, tmp_path):
    output = tmp_path / "set"
    break_again_and_again([*mine, output, "-j", 1], tmp_path / "log", lambda: has_rows(output / "tasks.jsonl"))
    finish([*mine, output])
    assert records.of_set(output) == records.of_set(go_set)


def test_an_evaluation_survives_an_interrupt_and_kills_and_asks_for_no_saved_reply(sample_model, tmp_path):
    run = tmp_path / "run"
    args = sample_model.evaluate(run)
    break_again_and_again(args, tmp_path / "log", lambda: any(run.glob("attempts/*/*/*.reply.json")))
    finish(args)
    assert records.of_run(run) == sample_model.unbroken
    assert sample_model.asked_again == []


@pytest.fixture
def disk(tmp_path):
    """A file system of four megabytes."""
    folder = tmp_path / "disk"
    folder.mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder], capture_output=True)
    need(mounted.returncode == 0, "the right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", folder], check=True)


def fill_up(disk, args, pages_left, env=None):
    facts = os.statvfs(disk)
    (disk / "ballast").write_bytes(bytes((facts.f_bavail - pages_left) * facts.f_frsize))
    done = fixbench(*args, env=env)
    assert (done.returncode, "The disk is full" in done.stderr) == (3, True), done.stderr
    (disk / "ballast").unlink()


def test_mining_survives_a_full_cache_and_a_full_output_folder(go_set, mine, disk, sandbox):
    output = disk / "set"
    if sandbox != "docker":
        fill_up(disk, [*mine, output, "--commit", "HEAD"], 200, {"FIXBENCH_CACHE": str(disk / "cache")})
        assert not has_rows(output / "rejected.jsonl")
        assert not any(disk.glob("cache/environments/*/*.json"))
    fill_up(disk, [*mine, output], 1)
    finish([*mine, output])
    assert records.of_set(output) == records.of_set(go_set)


def test_an_evaluation_survives_a_full_disk(sample_model, disk):
    args = sample_model.evaluate(disk / "run")
    fill_up(disk, args, 16)
    assert any(disk.glob("run/attempts/*/*/*.reply.json"))
    finish(args)
    assert records.of_run(disk / "run") == sample_model.unbroken
    assert sample_model.asked_again == []


class Relay:
    """Stands before the tests' engine. To a client, `cut` is what a restart is: every connection ends."""

    def __init__(self, path, engine):
        self.listener, self.engine, self.sockets = socket.socket(socket.AF_UNIX), engine, []
        self.listener.bind(str(path))
        self.listener.listen()
        self.tests_began = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, engine = self.listener.accept()[0], socket.socket(socket.AF_UNIX)
                engine.connect(self.engine)
                self.sockets += [client, engine]
                for ends in ((client, engine), (engine, client)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                if b"-test.paniconexit0" in data and not self.tests_began.is_set():
                    self.tests_began.set()
                    return self.cut()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def cut(self):
        for one in list(self.sockets):
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)


@contextmanager
def engine_lost_at_the_first_test(tmp_path_factory):
    address = engine_address().get("base_url", "")
    need(address.startswith("unix://"), "DOCKER_HOST, or a context, that names a socket")
    path = tmp_path_factory.mktemp("relay") / "s"
    relay = Relay(path, address.removeprefix("unix://"))
    yield {"DOCKER_HOST": f"unix://{path}", "FIXBENCH_SANDBOX": "docker"}
    relay.listener.shutdown(socket.SHUT_RDWR)
    relay.cut()
    assert relay.tests_began.is_set()


def test_mining_and_an_evaluation_ride_out_a_lost_engine(go_set, mine, sample_model, tmp_path, tmp_path_factory):
    need_sandbox("docker")
    task = open_set(go_set).tasks[0]
    with engine_lost_at_the_first_test(tmp_path_factory) as env:
        finish([*mine, tmp_path / "set", "--commit", task.fix_commit], env)
    (found,) = open_set(tmp_path / "set").tasks
    assert (found.FAIL_TO_PASS, found.PASS_TO_PASS) == (task.FAIL_TO_PASS, task.PASS_TO_PASS)
    calls = sample_model.calls
    with engine_lost_at_the_first_test(tmp_path_factory) as env:
        finish([*sample_model.evaluate(tmp_path / "run"), "--task", task.instance_id], env)
    (result,) = records.of_run(tmp_path / "run")["results"]
    assert result in sample_model.unbroken["results"]
    assert sample_model.calls == calls + len(result["rounds"])


def test_two_processes_share_a_cache_and_a_third_is_refused_their_folder(go_set, tmp_path):
    """The name is new, so both find its mirror and its environment still to be made."""
    commit = open_set(go_set).tasks[0].fix_commit
    args = ["mine", go_set.parent / "shop", "--name", f"new/{secrets.token_hex(6)}", "--commit", commit, "-o"]
    with ExitStack() as stack:
        first, second = (
            stack.enter_context(running([*FIXBENCH, *args, tmp_path / name], tmp_path / f"{name}.log"))
            for name in ("first", "second")
        )
        wait_for(lambda: (tmp_path / "first/manifest.json").exists(), "the first to begin")
        first.send_signal(signal.SIGSTOP)
        third = fixbench("mine", go_set.parent / "shop", "-o", tmp_path / "first")
        first.send_signal(signal.SIGCONT)
        assert (third.returncode, "Another fixbench is writing to" in third.stderr) == (2, True)
        assert (first.wait(), second.wait()) == (0, 0)
    assert has_rows(tmp_path / "first/tasks.jsonl")
    assert records.of_set(tmp_path / "first") == records.of_set(tmp_path / "second")
    assert "".join(path.read_text() for path in tmp_path.glob("*.log")).count("Preparing an environment") == 1
