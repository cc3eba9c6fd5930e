import logging
import re

import pytest

from fixbench import log
from fixbench.scrubbing import scrubber
from tests.support import fixbench


@pytest.mark.parametrize("words", [["--verbose", "show", "none"], ["show", "none", "--verbose"], ["show", "none"]])
def test_the_traceback_is_shown_only_when_asked_for(words, tmp_path):
    done = fixbench(*words, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("Traceback") == words.count("--verbose")


def test_the_log_tells_each_kind_of_step(python_set, tmp_path):
    flags = ["--model", "gold", "--arm", "edit", "--limit", 1, "-o", tmp_path / "run", "--verbose"]
    done = fixbench("evaluate", python_set, *flags)
    assert done.returncode == 0, done.stderr
    for ending, step in [("exit 0", "git .*ls-tree"), ("exit 0", "sandbox: "), ("stop, .*", "model gold")]:
        assert re.search(rf"\] {ending} after \d+\.\d\d s: {step}", done.stderr)
    assert "start: " not in done.stdout


def test_the_log_holds_no_secret_and_cannot_steer_a_terminal(caplog, monkeypatch):
    monkeypatch.setenv("MADE_UP_TOKEN", "s3cret-in-variable")
    scrubber(["s3cret-that-was-lent"])
    text = "\x1b[2J s3cret-in-variable s3cret-that-was-lent https://me:s3cret@example.com/x MY_KEY=s3cret"
    with caplog.at_level(logging.DEBUG, "fixbench"):
        log.note(text, ValueError(text))
        log.note("x" * 290 + " s3cret-that-was-lent " + "x" * 1000)  # where the middle is cut out
    assert "s3cret" not in caplog.text
    assert caplog.messages[0].count(r"\x1b[2J [hidden] [hidden] https://example.com/x MY_KEY=[hidden]") == 2
