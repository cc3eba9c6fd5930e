import json
import os
import select
import subprocess
import sys

import pytest

from fixbench.errors import InfrastructureError, SetupError
from fixbench.models import command


@pytest.fixture
def witness(tmp_path):
    """A pipe that a program's child holds open, so that its end of file shows the child's death."""
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)

    def read():
        assert select.select([reader], [], [], 60)[0]
        return os.read(reader, 100)

    yield f"exec 3>{tmp_path}/pipe; sleep 300 & echo born >&3", read
    os.close(reader)


def test_the_program_reads_the_conversation_and_nothing_of_the_task(ask):
    messages = [{"role": "user", "content": "é" * 200_000}]
    assert json.loads(ask("command/cat", None, messages, seed=4).text) == {"messages": messages, "seed": 4}


def test_arguments_are_split_as_a_shell_would_but_not_expanded(ask):
    assert ask("command/printf '%s|' 'a b' $HOME").text == "a b|$HOME|"


def test_a_failure_is_no_reply_and_quotes_the_program_without_its_keys(ask, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up-key")
    with pytest.raises(InfrastructureError, match=r"exited with 3.\nrefused \[hidden\]"):
        ask("command/sh -c 'echo half; echo refused $SOME_API_KEY >&2; exit 3'")


def test_a_script_that_cannot_start_stops_the_run(ask, tmp_path):
    (tmp_path / "script").write_text("#!/no/such/interpreter\n")
    (tmp_path / "script").chmod(0o755)
    with pytest.raises(SetupError, match="#! line"):
        ask(f"command/{tmp_path}/script")


def test_the_deadline_kills_the_children_too(ask, witness):
    spawn, read = witness
    with pytest.raises(InfrastructureError, match="was stopped"):
        ask(f"command/sh -c '{spawn}; wait'", timeout=1)
    assert (read(), read()) == (b"born\n", b"")


def test_the_children_die_with_fixbench(witness):
    spawn, read = witness
    code = "import sys; from fixbench.models import *; open_model(sys.argv[1], ModelOptions()).reply([], Call('t'))"
    with subprocess.Popen([sys.executable, "-c", code, f"command/sh -c '{spawn}; wait'"]) as process:
        assert read() == b"born\n"
        process.kill()
    assert read() == b""


def test_endless_output_is_a_cut_reply(ask, monkeypatch):
    monkeypatch.setattr(command, "MAX_OUTPUT_BYTES", 10)
    reply = ask("command/sh -c 'while echo y; do :; done'")
    assert (reply.text, reply.finish_reason) == ("y\n" * 5, "length")
