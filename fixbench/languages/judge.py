"""Running tests through a language's judge: the one program that decides statuses, in the grader and in exports.

A judge runs in the sandbox and starts no test itself, so that each test process has the sandbox's limits to itself.
It is called as `JUDGE start` with its plan as input, and as `JUDGE CODE LIMIT` with the output of each command that it
asks for. It prints a report: rows of five fields, each ended by NUL. A later row about a test replaces an earlier one.

    pass, fail or skip   test, unit, why the process cannot be believed (if so), output
    broken               -, unit, -, message
    log                  -, -, -, text
    ended                the test or file that ended the process
    next or retry        -, -, -, the shell command to run next; `retry` takes back this report's statuses

judge.sh is the same loop for a machine that has no fixbench.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files

from fixbench.errors import InfrastructureError
from fixbench.languages.base import Decisive, Diagnostic, Judge, Outcome, SuiteRun
from fixbench.sandbox.limits import LimitMet
from fixbench.sandbox.sandbox import Sandbox
from fixbench.sandbox.script import Script
from fixbench.text import last_words


@dataclass(frozen=True)
class Judged:
    """A suite that is nothing but its judge."""

    sandbox: Sandbox
    judge: Judge

    def __call__(self, timeout: float, decisive: Decisive) -> SuiteRun:
        result = SuiteRun()
        run_tests(self.sandbox, self.judge, result, timeout, decisive, str)
        return result


def script_tests(sandbox: Script, judge: Judge, timeout: int) -> None:
    """`run_tests`, for an export."""
    loop = sandbox.carry("judge.sh", files(__package__).joinpath("judge.sh").read_bytes())
    sandbox.run(["bash", loop, str(timeout), *judge.command], stdin=json.dumps(judge.plan).encode())


def script_failure(sandbox: Sandbox, target: str) -> None:
    """The last command built `target`. A script sees no exit code, so it is told to say when that one fails."""
    if isinstance(sandbox, Script):
        sandbox.otherwise()
        sandbox.run(["printf", "broken %s\\n", target])


def run_tests(
    sandbox: Sandbox, judge: Judge, result: SuiteRun, timeout: float, decisive: Decisive, clean: Callable[[str], str]
) -> None:
    """Add the judge's findings to `result`, with their texts put through `clean`."""
    rows = _report(sandbox, [*judge.command, "start"], json.dumps(judge.plan).encode())
    while True:
        taken_back = any(kind == "retry" for kind, *_ in rows)
        for kind, name, unit, doubt, text in rows:
            match kind:
                case "pass" | "fail" | "skip" if not taken_back:
                    result.tests[name] = Outcome(kind, unit, doubt if kind == "pass" else clean(text), not doubt)
                case "broken":
                    result.diagnostics.append(Diagnostic(unit, clean(text)))
                case "log":
                    result.log += text
        if not (command := next((text for kind, *_, text in rows if kind in ("next", "retry")), "")):
            return
        done = sandbox.run(["sh", "-c", command], timeout=timeout)
        result.limit = result.limit or done.limit
        rows = _report(sandbox, [*judge.command, str(done.code), done.limit or ""], done.output)
        if done.limit and any(kind == "ended" and decisive(name) for kind, name, *_ in rows):
            rows = [row for row in rows if row[0] not in ("next", "retry")]


def summary(result: SuiteRun) -> str:
    """A log, for a runner whose own output is not kept."""
    errors: dict[str, list[str]] = {}
    for diagnostic in result.diagnostics:
        errors.setdefault(diagnostic.message, []).append(diagnostic.unit)
    parts = [f"ERROR {', '.join(units)}\n{message}\n" for message, units in errors.items()]
    parts += [f"FAILED {test}\n{outcome.output}" for test, outcome in result.tests.items() if outcome.status == "fail"]
    doubts = (o.output for o in result.tests.values() if o.status == "pass" and not o.canary_failed)
    parts += [f"{doubt}\n" for doubt in dict.fromkeys(doubts)]
    passed, failed, skipped = (len(result.with_status(status)) for status in ("pass", "fail", "skip"))
    return "\n".join([*parts, f"{passed} passed, {failed} failed, {skipped} skipped\n"])


def _report(sandbox: Sandbox, command: list[str], given: bytes) -> list[list[str]]:
    done = sandbox.run(command, stdin=given)
    if done.limit == "output" or (done.limit and done.code):
        raise LimitMet(done.limit)
    if done.code:
        raise InfrastructureError(f"The test runner failed: {last_words(done.text)}", "Run the same command again.")
    fields = done.text.split("\0")
    return [fields[start : start + 5] for start in range(0, len(fields) - 5, 5)]
