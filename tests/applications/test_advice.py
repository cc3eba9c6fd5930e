"""What a user is told when a repository yields little."""

import tomllib

import pytest

from fixbench import load_tasks
from fixbench.miner.advice import cause_in, table
from fixbench.miner.mining import PATIENCE
from fixbench.settings import RepoSettings
from tests.support import fixbench
from tests.support.history import History


@pytest.mark.parametrize(
    ("line", "setting"),
    [
        ('E   OperationalError: connection to server at "localhost" (::1), port 5432 failed', {"services": ["postgresql"]}),
        ("db_test.go:9: dial tcp 127.0.0.1:3306: connect: connection refused", {"services": ["mysql"]}),
        ("E   Error 111 connecting to localhost:6379. Connection refused.", {"services": ["redis"]}),
        ("E   ModuleNotFoundError: No module named 'yaml'", {"setup": ["uv pip install pyyaml"]}),
        ("Error: pg_config executable not found.", {"system_packages": ["libpq-dev"]}),
        ("a.c:1:10: fatal error: vips/vips.h: No such file or directory", {"system_packages": ["libvips-dev"]}),
        ('a_test.go:3: exec: "ffmpeg": executable file not found in $PATH', {"system_packages": ["ffmpeg"]}),
        ("ImproperlyConfigured: Set the SECRET_KEY environment variable", {"variables": {"SECRET_KEY": "CHANGE-ME"}}),
        ("E   assert 5432 == 6379", {}),
    ],
)  # fmt: skip
def test_a_line_of_the_log_gives_a_setting_that_loads(line, setting):
    cause = cause_in(f"test_a also fail with the fix.\n{line}\n1 failed", "not_green")
    assert (cause.line, cause.setting) == (line, setting)
    assert tomllib.loads(table('a/b"', setting)) == {"repos": {'a/b"': setting}}
    RepoSettings(**setting)


def test_the_advice_keeps_what_is_set_and_does_not_repeat_it():
    cause = cause_in("pg_config not found", "")
    assert cause.added_to(RepoSettings(system_packages=["jq"])) == {"system_packages": ["jq", "libpq-dev"]}
    assert cause.added_to(RepoSettings(system_packages=["libpq-dev"])) == {}


def test_mining_stops_early_and_the_printed_setting_mends_it(sandbox, tmp_path):
    history = History(tmp_path / "till")
    for number in range(PATIENCE + 3):
        test = f"import os, till\n\n\ndef test_total():\n    assert os.environ['TILL_KEY'] and till.TOTAL == {number}\n"
        files = {"till.py": f"TOTAL = {number}\n", "tests/test_till.py": test, ".python-version": "3.11"}
        history.commit(f"Fix total {number}", files)
    mine = ["mine", "till", "-o", "set", "--repeats", 1]
    done = fixbench(*mine, cwd=tmp_path)
    assert (done.returncode, "2 not tried" in done.stdout, "--keep-going" in done.stderr) == (3, True, True), (
        done.stderr
    )
    assert f"in {PATIENCE} candidates: TILL_KEY is not set.\n    E   KeyError: 'TILL_KEY'\n" in done.stderr
    (tmp_path / "fixbench.toml").write_text(done.stderr.partition("fixbench.toml:\n")[2].partition("`")[0])
    assert fixbench(*mine, "--max-per-repo", 1, cwd=tmp_path).returncode == 0
    assert len(load_tasks(tmp_path / "set")) == 1


@pytest.mark.parametrize("command", [["mine", "--message-regex", "."], ["doctor"]])
def test_an_unsupported_language_is_named_with_the_way_to_a_recipe(sandbox, tmp_path, command):
    history = History(tmp_path / "links")
    history.commit("Start", {"lib/a.rb": "", "spec/a_spec.rb": "", "release.py": ""})
    done = fixbench(*command, "links", cwd=tmp_path)
    assert (done.returncode, "mostly Ruby" in done.stderr, "--message-regex" in done.stderr) == (2, True, False)
    assert 'language = "custom"' in done.stderr
