"""`shell`, `checkout`, `grade --task` and `Episode`."""

import os
import pty
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fixbench import Episode, Grader, InputError
from fixbench.loop.agents.session import _ignored
from fixbench.tasks.tree import File
from tests.support import fixbench

FIX = "sed -i s/%d.%d/%d.%02d/ money.go"


def open_shell(go_set, task, sealed, tmp_path):
    ours, theirs = pty.openpty()
    command = ["env", "--default-signal", sys.executable, "-m", "fixbench", "shell", go_set, task.instance_id, *sealed]
    shell = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=tmp_path)

    def type_after(expected, keys):
        seen = b""
        while expected.encode() not in seen:
            assert select.select([ours], [], [], 120)[0], seen
            seen += os.read(ours, 4096)
        os.write(ours, keys.encode())
        return seen.decode()

    return shell, type_after, ours


def test_a_closed_terminal_ends_the_shell_and_keeps_the_work(go_set, task, tmp_path):
    shell, type_after, terminal = open_shell(go_set, task, [], tmp_path)
    type_after("(task)", f"{FIX}; echo done-$?\r")
    type_after("done-0", "")
    os.close(terminal)
    shell.wait(60)
    assert "%02d" in next((tmp_path / "runs/shell").iterdir()).read_text()


def test_a_person_gets_a_terminal_and_then_the_verdict(go_set, task, sealed, tmp_path):
    shell, type_after, _ = open_shell(go_set, task, sealed, tmp_path)
    opening = type_after("(task)", "sh -c 'test -t 0 && echo $((6 * 7)); exec sleep 600'\r")
    assert task.problem_statement in opening and "go test" in opening
    type_after("42", "\x03")
    type_after("(task)", f"{FIX}; exit\r")
    type_after("Grade it", "\n")
    assert "unresolved" not in type_after("resolved", "")
    assert shell.wait(60) == 0


def test_a_commands_patch_is_saved_and_graded_alike_as_a_bare_diff(go_set, task, tmp_path):
    done = fixbench("shell", go_set, task.instance_id, "-c", "echo // >>money.go; cat; ls money.go", cwd=tmp_path)
    assert done.stdout.startswith("money.go\nunresolved (hidden_failed)\n  failed: ")
    (saved,) = (tmp_path / "runs/shell").iterdir()
    assert "--task ID" in fixbench("grade", go_set, saved, cwd=tmp_path).stderr
    for text, score in ((saved.read_text(), 0), (task.patch, 1)):
        (tmp_path / "fix.diff").write_text(text, encoding="utf-16", newline="\r\n")
        graded = fixbench("grade", go_set, "fix.diff", "--task", task.fix_commit[:8], cwd=tmp_path)
        assert f"Resolved {score} of 1 task" in graded.stdout, graded.stderr


def test_checkout_writes_the_statement_beside_the_tree_and_over_nothing(go_set, task, tmp_path):
    (tmp_path / "tree.statement.md").write_text("Mine")
    assert fixbench("checkout", go_set, task.instance_id, tmp_path / "tree").returncode == 0
    assert [path.read_text() for path in sorted(tmp_path.glob("*.md"))] == [f"{task.problem_statement}\n", "Mine"]


def test_episodes_in_many_threads_keep_apart_and_outlive_a_limit(task):
    def play(number):
        with Episode(task, grader) as episode:
            assert episode.run("sleep 600", timeout=0.2).limit == "time"
            assert episode.run(f"echo {number} >>note; cat note; exit 3").output == f"{number}\n"
            assert episode.run(f"{FIX if number % 2 else ':'} # {'x' * 200_000}").exit_code == 0
            verdict = episode.submit()
            assert episode.submit() == verdict and f"+{number}\n" in episode.patch()
            with pytest.raises(InputError, match="has ended"):
                episode.run("true")
            return verdict.resolved

    with Grader(jobs=2) as grader, ThreadPoolExecutor(4) as threads:
        assert list(threads.map(play, range(4))) == [False, True] * 2


def test_new_files_are_ignored_as_git_would():
    start = {".gitignore": File(b"*.log\n!keep.log\n/out/\n"), "a/.gitignore": File(b"local\r\n")}
    kept, ignored = {"keep.log", "local", "a/out/x", ":(top)a"}, {"b/c.log", "out/deep/x", "a/b/local", "x.o"}
    assert _ignored(start, kept | ignored, ["*.o"]) == ignored
