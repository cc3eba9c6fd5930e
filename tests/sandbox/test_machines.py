"""Machines that are small, locked down, or not Unix."""

import re
import subprocess
import sys
from contextlib import closing

import pytest

from fixbench.errors import SetupError
from fixbench.grading.pool import PoolOptions
from fixbench.progress import Progress
from fixbench.sandbox import bubblewrap, open_backend
from fixbench.sandbox.memory import machine_memory
from fixbench.settings import Settings
from fixbench.tasks.files import write_file
from fixbench.workers.local import LocalWorkers


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/job/step\n", {"job/step/memory.max": "max\n", "job/memory.max": "5000\n", "other/memory.max": "1\n"}),
        ("0::/\n", {"memory.max": "5000\n"}),
        ("3:cpu,cpuacct:/a\n2:memory:/not/shown\n", {"memory/memory.limit_in_bytes": "5000\n"}),
    ],
)
def test_the_lowest_cgroup_limit_is_the_machines_memory(tmp_path, groups, files):
    assert machine_memory(tmp_path) > 2**28
    write_file(tmp_path / "proc/self/cgroup", groups)
    for name, text in files.items():
        write_file(tmp_path / "sys/fs/cgroup" / name, text)
    assert machine_memory(tmp_path) == 5000


@pytest.mark.parametrize(
    ("gigabytes", "asked", "slots", "is_said"), [(64, 0, 8, False), (7, 0, 3, True), (1, 0, 1, True), (1, 6, 6, False)]
)
def test_memory_lowers_the_default_jobs_and_never_the_users(monkeypatch, gigabytes, asked, slots, is_said):
    said, progress = [], Progress()
    monkeypatch.setattr(progress, "say", said.append)
    monkeypatch.setattr("fixbench.grading.jobs.cores", lambda: 8)
    monkeypatch.setattr("fixbench.sandbox.folders.machine_memory", lambda: gigabytes * 2**30)
    with closing(LocalWorkers(PoolOptions("host", asked), progress)) as workers:
        assert workers.slots == slots
    assert [f"-j is {slots}, not 8" in line for line in said] == [True] * is_said


@pytest.mark.parametrize(
    ("rule", "remedy"), [("1\n", r"(?s)/bwrap flags=.*userns,.*apparmor_parser"), ("0\n", "^Allow")]
)
def test_apparmors_rule_gets_its_remedy(tmp_path, monkeypatch, rule, remedy):
    write_file(tmp_path / "bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    write_file(tmp_path / "rule", rule)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap, "_APPARMOR_RULE", tmp_path / "rule")
    with pytest.raises(SetupError, match="uid map") as caught:
        open_backend("bubblewrap", tmp_path, Settings())
    assert re.search(remedy, caught.value.remedy)


def on_windows(code, *args):
    """Libraries load first, since they would take the disguise at its word."""
    disguise = "import sys, tempfile, typer, zoneinfo; sys.platform = 'win32'; sys.modules['fcntl'] = None"
    return subprocess.run([sys.executable, "-c", f"{disguise}; {code}", *args], capture_output=True, text=True)


def test_windows_is_told_to_use_wsl():
    command = "from fixbench.cli import main; main()"
    for args in (["doctor"], ["mine", "."]):
        done = on_windows(command, *args)
        assert (done.returncode, "error: fixbench does not run on Windows" in done.stderr) == (2, True)
    for args, words in ((["--version"], "fixbench "), (["--help"], "Usage"), (["mine", "--help"], "--repos-file")):
        done = on_windows(command, *args)
        assert (done.returncode, words in done.stdout) == (0, True)
    done = on_windows("import fixbench")
    assert (done.returncode, "Use WSL" in done.stderr) == (0, True)
    assert "SetupError: fixbench does not run on Windows" in on_windows("from fixbench import mine").stderr
