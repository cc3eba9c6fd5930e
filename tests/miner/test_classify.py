from datetime import UTC, datetime

from fixbench.languages.base import Change, Diagnostic, Outcome, SuiteRun
from fixbench.languages.registry import by_name
from fixbench.miner.classify import classify

UNIT = "tests/test_a.py"
NOTHING = Change("a/b", "", "2025-01-01", {}, {}, [], [])


def run(*passing, broken=False):
    return SuiteRun({f"{UNIT}::{name}": Outcome("pass", UNIT) for name in passing}, [Diagnostic(UNIT, "no")] * broken)


def test_what_passes_in_a_file_that_loads_in_part_is_not_red():
    both = run("test_a", broken=True)
    assert classify(NOTHING, by_name("python"), [both], [both]).fail_to_pass == []


def test_a_name_with_todays_date_is_not_expected():
    both = run("test_a[2020-01-01]", f"test_a[{datetime.now(UTC).date()}]")
    assert classify(NOTHING, by_name("python"), [both], [both]).pass_to_pass == [f"{UNIT}::test_a[2020-01-01]"]
