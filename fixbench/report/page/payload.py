"""The tasks and attempts, as script elements that hold data.

The index has what the grid needs at once. Long texts travel in compressed chunks, which the browser opens on demand.
"""

import base64
import gzip
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from fixbench.report.document import percent
from fixbench.report.figures import Pair, Report
from fixbench.report.logs import readable_log
from fixbench.report.narration import asides
from fixbench.report.page.names import run_names
from fixbench.report.reading import RunFacts, TaskFacts, saved_text
from fixbench.report.rounds import first_prompt, told_rounds
from fixbench.report.sections.comparison import pair_verdict
from fixbench.report.sections.shared import OUTCOMES, outcome_words
from fixbench.tasks.records import REVIEWED
from fixbench.tasks.results import Result, TaskSummary
from fixbench.text import printable, shortened

_CHUNK = 50
_BUDGET_CHARS, _SHORTEST, _LONGEST = 60_000_000, 3_000, 60_000

_Key = tuple[str, str]
"""A task's id and hash: two versions of one task are two rows."""
_Place = tuple[int, int]
"""A chunk's number, and a position in it."""


class _Chunks:
    def __init__(self) -> None:
        self.places: dict[Any, _Place] = {}
        """Of the last value added under each key."""
        self._number = 0
        self._waiting: list[Any] = []

    def add(self, key: Any, value: Any) -> None:
        self.places[key] = (self._number, len(self._waiting))
        self._waiting.append(value)

    def packed(self, at_least: int = _CHUNK) -> Iterator[str]:
        """The waiting values as an element, once there are enough of them."""
        if len(self._waiting) >= at_least:
            data = base64.b64encode(gzip.compress(json.dumps(self._waiting).encode(), 6, mtime=0)).decode()
            yield f'<script type="text/plain" id="chunk-{self._number}">{data}</script>\n'
            self._number, self._waiting = self._number + 1, []


def payload(report: Report, runs: Sequence[RunFacts]) -> Iterator[str]:
    limit = min(max(_BUDGET_CHARS // max(sum(len(run.attempts) for run in runs), 1), _SHORTEST), _LONGEST)
    chunks = _Chunks()
    for index, run in enumerate(runs):
        for task in run.summaries():
            if (key := (task.instance_id, task.task_hash)) not in chunks.places:
                chunks.add(key, _task(task, limit))
                yield from chunks.packed()
        for result in run.results():
            prompt = _shared_text(chunks, first_prompt(run.path, result), limit)
            chunks.add((index, result.instance_id, result.attempt), _attempt(run, result, limit) | {"prompt": prompt})
            yield from chunks.packed()
    yield from chunks.packed(at_least=1)
    text = json.dumps(_index(report, runs, chunks.places), separators=(",", ":")).replace("<", "\\u003c")
    yield f'<script type="application/json" id="index">{text}</script>\n'


def _shared_text(chunks: _Chunks, text: str, limit: int) -> _Place | None:
    """Kept once, however many attempts have it: a first prompt holds whole source files."""
    if not text:
        return None
    if (key := hashlib.sha256(text.encode()).digest()) not in chunks.places:
        chunks.add(key, printable(shortened(text, limit)))
    return chunks.places[key]


def _texts(limit: int, **texts: str) -> dict[str, Any]:
    return {name: printable(shortened(text, limit)) for name, text in texts.items()}


def _task(task: TaskSummary, limit: int) -> dict[str, Any]:
    return _texts(limit, statement=task.problem_statement, patch=task.patch) | {"review": task.expected in REVIEWED}


def _attempt(run: RunFacts, result: Result, limit: int) -> dict[str, Any]:
    log = saved_text(run.path, result, result.submitted_round or 0, "test.log")
    texts = _texts(
        limit,
        error=result.error or "",
        patch=result.patch,
        failed="\n".join(result.failed_tests),
        dropped="\n".join(result.dropped_paths),
        log=readable_log(log, run.tasks[result.instance_id].language, result),
    )
    return texts | {
        "asides": [_texts(limit, title=title, text=text) for title, text in asides(run.path, result)],
        "rounds": [_texts(limit, **asdict(told)) for told in told_rounds(run.path, result)],
        "agent": result.agent is not None,
    }


def _index(report: Report, runs: Sequence[RunFacts], places: dict[Any, _Place]) -> dict[str, Any]:
    """A cell is null where a run lacks the task, else [outcome, place] per attempt."""
    tasks: dict[_Key, TaskFacts] = {(t.instance_id, t.task_hash): t for run in runs for t in run.tasks.values()}
    cells: dict[_Key, list[Any]] = {key: [None] * len(runs) for key in tasks}
    seen = {"unfinished"} if any(run.unfinished for run in report.runs) else set()
    for index, run in enumerate(runs):
        for name, task in run.tasks.items():
            cells[name, task.task_hash][index] = [["unfinished", None]] * run.info.attempts
        for each in run.attempts:
            cell = cells[each.instance_id, run.tasks[each.instance_id].task_hash][index]
            cell[each.attempt] = [each.outcome, places.get((index, each.instance_id, each.attempt))]
            seen.add(each.outcome)
    names = run_names(report)
    return {
        "runs": [{"label": run.label, "name": printable(names[run.label])} for run in report.runs],
        "leaders": [row.label for row in report.standings[:2]] or [run.label for run in report.runs[:2]],
        "pairs": list(map(_pair, report.pairs)),
        "outcomes": {name: outcome_words(name) for name in [*OUTCOMES, *sorted(seen)] if name in seen},
        "tasks": [
            _texts(_SHORTEST, id=task.instance_id, title=task.title, repo=task.repo, date=task.created_at[:10])
            | {"chars": task.source_chars, "place": places.get(key), "cells": cells[key]}
            for key, task in tasks.items()
        ],
    }


def _pair(pair: Pair) -> dict[str, Any]:
    scores = ""
    if pair.interval:
        low, high = (f"{end * 100:+.1f}" for end in pair.interval)
        scores = (
            f"On those tasks {pair.a} scores {percent(pair.pass_at_1_a or 0)} and {pair.b} scores "
            f"{percent(pair.pass_at_1_b or 0)}. The true gap, {pair.a} minus {pair.b}, is likely between {low} and "
            f"{high} points."
        )
    warnings = list(map(printable, pair.warnings))
    return {"labels": [pair.a, pair.b], "verdict": pair_verdict(pair), "scores": scores, "warnings": warnings}
