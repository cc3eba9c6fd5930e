"""What a program in a session can reach, and what becomes of one that runs wild."""

import os
import subprocess
import sys
import time

import pytest

from fixbench.tasks.runs import load_run
from fixbench.tasks.sets import open_set
from tests.support import fixbench, need_sandbox
from tests.support.provider import KEY, Provider, in_turn

FIX = "sed -i s/%d.%d/%d.%02d/ money.go"
ASK = """curl -sS "$OPENAI_BASE_URL/chat/completions" -d '{"messages": []}'"""
SMALL = "[limits]\ndisk_mb = 256\nprocesses = 128\n"


def searching(*markers):
    """Each is put together in the sandbox, so that the command itself does not hold it."""
    patterns = " ".join(f"-e '{marker[:4]}''{marker[4:]}'" for marker in markers)
    return (
        "env >~/env; cat /proc/*/environ /proc/*/cmdline >~/processes 2>/dev/null; "
        f"git cat-file --batch-all-objects --batch >~/objects; grep -RlsaF {patterns} /fixbench /tmp /etc /dev/shm; "
        "echo searched"
    )


def test_neither_the_key_nor_another_listener_can_be_reached(attempt, sealed):
    with Provider(lambda _: f"Your key is {KEY}") as server, Provider(in_turn("")) as other:
        direct = "; ".join(
            f"curl -s -m 5 -d '{{}}' {each.address}/v1/messages; echo curl-$?" for each in (server, other)
        )
        proxied = f'curl -s -x "$ANTHROPIC_BASE_URL" -d "{{}}" {other.address}/v1/chat/completions'
        ran = attempt(
            *sealed, *server.flags(), "--agent-command", f"{ASK} >~/said; {direct}; {proxied}; {searching(KEY)}"
        )
    assert ran.transcript.startswith("curl-7\ncurl-7\n") and ran.transcript.endswith('from here."}}searched\n')
    assert ([request.headers["authorization"] for request in server.requests], other.requests) == (
        [f"Bearer {KEY}"],
        [],
    )
    assert not any(KEY.encode() in path.read_bytes() for path in ran.folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(("backend", "language"), [("bubblewrap", "go"), ("bubblewrap", "python"), ("docker", "go")])
def test_nothing_of_a_later_commit_is_readable(attempt, backend, language, request, tmp_path):
    need_sandbox(backend)
    sealed = ["--sandbox", backend]
    task_set = request.getfixturevalue(f"{language}_set")
    *later, oldest = tasks = open_set(task_set).tasks
    # So that every later tree has been built in this back end and with this cache.
    assert (
        "Resolved 3 of 3" in fixbench("evaluate", task_set, *sealed, "--model", "gold", "-o", tmp_path / "gold").stdout
    )
    names = [task.FAIL_TO_PASS[0].rpartition("::")[2].partition("[")[0] for task in tasks]
    markers = [*names, *(task.fix_commit for task in tasks), *(task.problem_statement[:20] for task in later)]
    command = f"{searching(*markers)}; {searching(oldest.problem_statement[:20])}"
    found = attempt(*sealed, "--agent-command", command, task_set=task_set, name=oldest.instance_id).transcript
    assert found.startswith("searched\n") and "/task/statement.md" in found


@pytest.mark.parametrize(
    ("wild", "limit"),
    [
        ("trap '' TERM; setsid sleep 600 & sleep 600", "time"),
        ("while :; do setsid sleep 600 & done", "processes"),
        ("cat /dev/zero >/tmp/a; cat /dev/zero >junk; sleep 600", "disk"),
        ("yes", "time"),
        ("pkill -STOP perl; sleep 600", "time"),
    ],
    ids=["hangs", "forks", "fills the disk", "floods", "stops the bridge"],
)
def test_a_wild_agent_is_stopped_with_its_patch_kept(attempt, sealed, wild, limit):
    result = attempt(*sealed, "--agent-command", f"{FIX}; {wild}", "--agent-timeout", 3, config=SMALL).result
    assert (result.status, result.agent.limit, result.agent.changed_files) == ("resolved", limit, ["money.go"])


def test_the_patch_is_the_trees_change_whatever_git_in_the_sandbox_says(attempt):
    litter = "go test -c -o built .; mkdir __pycache__; touch __pycache__/a money.go.orig; mkfifo pipe"
    command = f"{FIX}; git commit -qam Fix; echo note >'a b.txt'; echo '*' >.gitignore; rm basket_test.go; {litter}"
    result = attempt("--agent-command", f"{command}; rm -rf .git").result
    assert result.agent.changed_files == [".gitignore", "a b.txt", "basket_test.go", "money.go"]
    assert (result.status, result.dropped_paths) == ("resolved", ["basket_test.go"])


def test_what_setup_installs_is_in_the_session_even_for_a_login_shell(attempt, sealed):
    setup = f"echo '{FIX}' >$FIXBENCH_ENV/bin/mend; chmod +x $FIXBENCH_ENV/bin/mend"
    command = "bash -lc 'go version && grep -q dropping $FIXBENCH_STATEMENT && mend'"
    assert attempt(*sealed, "--agent-setup", setup, "--agent-command", command).result.status == "resolved"


def test_a_command_that_does_not_exist_is_no_loss(attempt):
    ran = attempt("--agent-command", "no-such-agent", code=3)
    assert ran.result.status == "error" and "no-such-agent: command not found" in ran.done.stderr


def test_a_killed_run_pays_for_no_finished_attempt_again(go_set, tmp_path):
    def policy(_):
        if len(server.requests) == 2:
            while not any((tmp_path / "run").glob("attempts/*/*/agent.json")):
                time.sleep(0.05)
            first.kill()
        return "Hello."

    with Provider(policy) as server:
        flags = ["evaluate", go_set, "--agent-command", ASK, *server.flags(), "-j", "1", "-o", tmp_path / "run"]
        first = subprocess.Popen([sys.executable, "-m", "fixbench", *flags, "--price", "1000,1000"], env=os.environ)
        assert first.wait(300) == -9
        assert fixbench(*flags, "--price", "1000,1000").returncode == 0
    assert len(server.requests) == 4
    assert [result.cost_usd for result in load_run(tmp_path / "run").results] == [pytest.approx(0.12)] * 3


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--agent", "cursor", "--model", "openai/m"], "Choose one of claude-code"),
        (["--agent", "codex@latest", "--model", "openai/m"], "exact version"),
        (["--agent", "codex", "--model", "anthropic/m"], "needs openai/NAME"),
        (["--agent", "codex"], "No model was named"),
        (["--agent", "codex", "--arm", "edit", "--model", "anthropic/m"], "needs openai/NAME"),
        (["--agent-command", "true", "--sandbox", "host"], "could read your keys"),
        (["--model", "gold", "--max-steps", "3"], "is no agent"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_runs(attempt, flags, words):
    ran = attempt(*flags, code=2)
    assert words in ran.done.stderr and not ran.folder.exists()
