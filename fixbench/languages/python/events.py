"""What one pytest process reported."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

Status = Literal["pass", "fail", "skip"]
# A test has a report for its setup, its call, its teardown and each subtest. The worst stands.
_WORST_FIRST: tuple[Status, ...] = ("fail", "skip", "pass")


@dataclass
class Process:
    statuses: dict[str, Status] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    """By the file or folder that could not be collected."""
    collected: set[str] = field(default_factory=set)
    collecting: str = ""
    running: str = ""
    """The file or the test that the process ended in."""


def read(data: bytes) -> Process:
    process = Process()
    reports: set[str] = set()
    for line in data.splitlines():
        event = None
        with suppress(ValueError, RecursionError):
            event = json.loads(line)
        match event:
            case {"event": "collecting", "unit": str(unit)}:
                process.collecting = unit
            case {"event": "collected", "unit": str(unit), "error": str(error)}:
                process.collecting = ""
                process.collected.add(unit)
                process.errors |= {unit: error} if error else {}
            case {"event": "start", "test": str(test)}:
                process.running, reports = test, set()
            case {"event": "end"} if process.running:
                process.statuses[process.running] = next((s for s in _WORST_FIRST if s in reports), "skip")
                process.running = ""
            case {"event": "fail", "text": str(text)}:
                reports.add("fail")
                process.failures[process.running] = f"{process.failures.get(process.running, '')}{text}\n"
            case {"event": "pass" | "skip" as status}:
                reports.add(status)
    return process
