"""A stored test log, made fit for a reader who does not know how fixbench runs tests."""

import re
from collections.abc import Callable, Iterator

from fixbench.tasks.results import Result

_GO_MUST_FAIL = re.compile(r"\s*--- FAIL: (Test[0-9A-F]{16})(/\1)? \(")
_LEFT_OUT = re.compile(r"\[\.\.\. [\d,]+ \w+ left out \.\.\.\]")
_FAILURE = re.compile(r"^\s*(--- FAIL|FAILED |ERROR )", re.MULTILINE)


def readable_log(log: str, language: str, result: Result) -> str:
    """`log` without the test that must fail, after a line that says how to read it where it could mislead."""
    tidy = _TIDIERS.get(language)
    log = "".join(tidy(log)) if tidy else log
    return "\n\n".join(part for part in (_heading(log, result), log) if part) if log.strip() else ""


def _heading(log: str, result: Result) -> str:
    if result.cause == "tampered":
        return (
            "These passes do not count. fixbench adds a test that must fail, to catch code that fakes a pass. "
            "Here that test did not fail, or the test framework was interfered with."
        )
    # A log may also be the applier's words on a reply that rightly changed nothing.
    if result.status != "resolved" or not result.patch:
        return ""
    others = " What fails below is not graded: it fails with the real fix too, is unstable, or is no part of the task."
    return "Every graded test passed." + others * bool(_FAILURE.search(log))


def _go(log: str) -> Iterator[str]:
    """The test that must fail makes each process end with FAIL. That stays only where another test may have failed."""
    failed = False
    for line in log.splitlines(keepends=True):
        if line.rstrip("\n") == "FAIL":
            yield line if failed else "PASS\n"
            failed = False
        elif not _GO_MUST_FAIL.match(line):
            failed = failed or "--- FAIL: " in line or "race detected" in line or bool(_LEFT_OUT.match(line))
            yield line


_TIDIERS: dict[str, Callable[[str], Iterator[str]]] = {"go": _go}
"""Other languages store a summary, which leaves that test out. Go stores what the process printed."""
