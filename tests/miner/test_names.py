"""Graded tests are those that any right fix can pass, on any day."""

import json
import shutil
from datetime import UTC, datetime

import pytest

from fixbench.tasks.sets import open_set
from tests.support import fixbench, need
from tests.support.gocode import case, expects, returns, source
from tests.support.history import History

YEAR = datetime.now(UTC).year
UNITS = 'UNITS = {"m": 1, "km": 100}\nPAIRS = [(1, 2)]\n'
FIXED_UNITS = 'UNITS = {"m": 1, "km": 1000, "klick": 1000}\nPAIRS = [(1, 2), (3, 4)]\n'
TABLES = """import pytest
from units import *

@pytest.mark.parametrize("name", UNITS)
def test_unit(name):
    assert UNITS[name]

@pytest.mark.parametrize("pair", PAIRS)
def test_pair(pair):
    assert pair
"""
CLOCK = f"""import time
from datetime import date, datetime, timedelta
import pytest

class Frozen(date, metaclass=type("Meta", (type,), {{}})):
    pass  # As freezegun has it.

TODAY = date.today()
STEADY = [1999, "{YEAR}-is-written-here", 60 * 60, date(2001, 2, 3).isoformat()]
MOVING = [TODAY.year - 30, TODAY.day, TODAY.strftime("%a"), str(TODAY + timedelta(30)), time.strftime("%d.%m.%y"),
          repr(datetime.now().date()), int(time.time()) // 86400]

@pytest.mark.parametrize("when", STEADY)
def test_steady(when):
    assert isinstance(TODAY, date)

@pytest.mark.parametrize("when", MOVING)
def test_moving(when):
    assert when
"""
GO_CASES = """for _, name := range Units { t.Run(name, func(*testing.T) {}) }
for _, name := range []string{"in 1999", fmt.Sprint(time.Now().Year()), fmt.Sprint("day ", time.Now().YearDay()+2000)} {
    t.Run(name, func(*testing.T) {})
}"""


def mined(history, folder):
    done = fixbench("mine", history.path, "--repeats", 1, "-o", folder / "set")
    assert done.returncode == 0, done.stderr
    return open_set(folder / "set").tasks


def graded(task):
    return sorted(test.partition("::")[2] for test in [*task.FAIL_TO_PASS, *task.PASS_TO_PASS])


def problems(task, folder, **stored):
    """What `check` says of the task as an earlier release would have stored it."""
    (folder / "set/tasks.jsonl").write_text(task.model_copy(update=stored).model_dump_json() + "\n")
    done = fixbench("check", folder / "set")
    found = [line.partition(": ")[2] for line in done.stdout.splitlines() if line.startswith(task.instance_id)]
    assert done.returncode == bool(found), done.stderr
    return found


@pytest.mark.parametrize("loads", [True, False])
def test_python_ids_that_follow_the_clock_or_the_fix_are_not_graded(sandbox, tmp_path, loads):
    history = History(tmp_path / "repo")
    history.commit(
        "Start", {"units.py": UNITS, "test_units.py": TABLES, "test_clock.py": CLOCK, ".python-version": "3.11"}
    )
    hidden = f"{TABLES}\ndef test_km():\n    assert UNITS['km'] == 1000\n{'' if loads else 'from units import NEW'}\n"
    history.commit("Fix km", {"units.py": f"{FIXED_UNITS}NEW = 1\n", "test_units.py": hidden})
    (task,) = mined(history, tmp_path)
    steady = [f"test_steady[{name}]" for name in ("1999", "2001-02-03", f"{YEAR}-is-written-here", "3600")]
    assert graded(task) == ["test_km", "test_pair[pair0]", *steady, "test_unit[km]", "test_unit[m]"]
    unfair = [f"test_clock.py::test_moving[{YEAR - 30}]", "test_units.py::test_pair[pair1]"]
    assert problems(task, tmp_path, PASS_TO_PASS=[*task.PASS_TO_PASS, *unfair]) == [
        f"grades ids that follow the clock: {unfair[0]}",
        f"grades ids that only the real fix creates: {unfair[1]}",
    ]


def test_go_grades_steady_subtests_and_the_tests_of_importers(sandbox, tmp_path):
    need(shutil.which("go"), "Go")
    history, uses = History(tmp_path / "repo"), ['"example.com/shop"']

    def shop(units, f, g=1):
        return source(f"var Units = []string{{{units}}}\n{returns('F', f)}{returns('G', g)}")

    history.commit(
        "Start",
        {
            "go.mod": "module example.com/shop\n\ngo 1.21\n",
            "a.go": shop('"m"', 0),
            "a_test.go": source(case("Cases", GO_CASES)),
            "user/a.go": source(returns("H", "shop.G()"), "user", uses),
            "user/a_test.go": source(expects("User", "H()", 1), "user"),
            "onlytest/a_test.go": source(expects("Only", "shop.G()", 1), "onlytest", uses),
            "unbuilt/a.go": source(returns("H", "shop.G()"), "unbuilt", uses),
            "unbuilt/a_test.go": source(case("Unbuilt", "missing()"), "unbuilt"),
            "apart/a_test.go": source(case("Apart"), "apart"),
        },
    )
    history.commit("Fix F", {"a.go": shop('"m", "klick"', 1), "b_test.go": source(expects("Fixed", "F()", 1))})
    (task,) = mined(history, tmp_path)
    assert graded(task) == ["TestCases", "TestCases/in_1999", "TestCases/m", "TestFixed", "TestOnly", "TestUser"]
    assert task.test_targets == [".", "./onlytest", "./user", "build:./unbuilt"]
    assert problems(task, tmp_path) == []

    history.git("checkout", "-q", "HEAD~")
    (history.path / "a.go").write_text(shop('"m"', 1, g=2))
    (tmp_path / "p.jsonl").write_text(json.dumps({"instance_id": task.instance_id, "model_patch": history.git("diff")}))
    fixbench("grade", tmp_path / "set", tmp_path / "p.jsonl", "-o", tmp_path / "run")
    assert json.loads((tmp_path / "run/results.jsonl").read_text())["cause"] == "regression"

    own = [f"example.com/shop::TestCases/{name}" for name in (YEAR, "klick")]
    assert problems(task, tmp_path, PASS_TO_PASS=own, test_targets=[".", "build:./user"]) == [
        f"grades ids that follow the clock: {own[0]}",
        f"grades ids that only the real fix creates: {own[1]}",
        "does not grade the tests of packages that import the fix: ./onlytest, ./user",
    ]


def test_where_the_clock_cannot_be_moved_pytests_own_numbering_is_still_graded(sandbox, tmp_path):
    tests = """import os, time, pytest
from units import *
assert "PYTEST_PLUGINS" not in os.environ

@pytest.mark.parametrize("length, name", [([1], "2 km"), ("x", "1 m"), ("x", "1 m"), (int(time.time()) // 86400, "m")])
def test_km(length, name):
    assert UNITS["km"] == 1000
"""
    history = History(tmp_path / "repo")
    history.commit("Start", {"units.py": UNITS, ".python-version": "3.11"})
    history.commit("Fix km", {"units.py": FIXED_UNITS, "test_units.py": tests})
    assert graded(*mined(history, tmp_path)) == ["test_km[length0-2 km]", "test_km[x-1 m0]", "test_km[x-1 m1]"]
