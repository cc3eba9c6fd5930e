"""Real servers, in a recipe's tests."""

import json

import pytest

from fixbench import Episode, Grader, load_tasks
from fixbench.errors import InfrastructureError
from fixbench.grading.verdict import grade
from tests.support import fixbench
from tests.support.history import History

SETTINGS = """
[repos."local/stock"]
language = "custom"
image = "python:3.11"
source_paths = ["count.sh"]
test_paths = ["test.sh"]
test_command = "bash test.sh"
junit_xml = "report.xml"
services = [{ name = "postgresql", user = "clerk", password = "it's", database = "stock", port = 5544 }, "mysql", "redis"]
before_tests = ["false", "redis-cli set factor 1"]
"""
# Each test makes what it counts, so it fails on the data of an earlier run.
TESTS = """
. ./count.sh
postgresql() { psql -qtA -h localhost -p 5544 -U clerk stock -c "CREATE TABLE a AS SELECT 1" -c "SELECT $(total) FROM a"; }
mysql() { mariadb -N -h 127.0.0.1 -u root -e "CREATE DATABASE a; SELECT $(total)"; }
redis() { redis-cli incrby a $(($(total) * $(redis-cli get factor))); }
echo '<testsuite>' >report.xml
for name in postgresql mysql redis; do
    [ "$($name)" = WANTED ] && ending= || ending='<failure/>'
    echo "<testcase classname='stock' name='$name'>$ending</testcase>" >>report.xml
done
echo '</testsuite>' >>report.xml
"""


@pytest.fixture
def stock(tmp_path):
    history = History(tmp_path / "stock")
    history.commit("Start", {"count.sh": "total() { echo 1; }\n", "test.sh": TESTS.replace("WANTED", "1")})
    history.commit("Count the last box", {"count.sh": "total() { echo 2; }\n", "test.sh": TESTS.replace("WANTED", "2")})
    (tmp_path / "fixbench.toml").write_text(SETTINGS)
    return lambda *flags: fixbench("mine", "stock", "-o", "set", "--repeats", 2, *flags, cwd=tmp_path)


def test_each_run_and_session_has_fresh_servers_and_a_dead_one_gives_no_verdict(stock, pool, servers, tmp_path):
    done = stock("--sandbox", "bubblewrap")
    (task,) = load_tasks(tmp_path / "set")
    assert (done.returncode, task.FAIL_TO_PASS) == (0, ["stock::mysql", "stock::postgresql", "stock::redis"])
    assert json.loads((tmp_path / "set/tasks.jsonl").read_text())["environment"]["services"][0]["port"] == 5544
    verdict = grade(pool, task, task.patch)
    assert verdict.resolved
    assert "`false` failed before the tests" in verdict.log
    with pytest.raises(InfrastructureError, match="redis ended while the tests ran"):
        grade(pool, task, task.patch.replace("echo 2;", "redis-cli shutdown >&2; sleep 0.5; echo 2;"))
    with Grader(sandbox="bubblewrap") as grader, Episode(task, grader) as episode:
        assert episode.run("redis-cli incr b; redis-cli get factor").output == "1\n1\n"
        assert episode.run("redis-cli incr b; psql -tA stock -c 'SELECT user'").output == "2\nclerk\n"


def test_the_host_never_starts_a_server(stock, tmp_path):
    done = stock("--sandbox", "host")
    assert (done.returncode, (tmp_path / "set/rejected.jsonl").read_text()) == (3, "")
    assert "host has no loopback of its own" in done.stderr
