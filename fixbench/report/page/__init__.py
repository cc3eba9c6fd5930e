"""A document as one HTML file that needs no network, with every attempt behind a grid of tasks by runs.

The long texts travel as compressed chunks, which the browser opens only when a cell is clicked.
"""

import base64
import gzip
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import count, islice
from pathlib import Path
from typing import Any

import jinja2

from fixbench.errors import InputError
from fixbench.report.document import Document, percent, span
from fixbench.report.figures import Report
from fixbench.report.narration import asides
from fixbench.report.reading import RunFacts, TaskFacts, outcome, saved_text
from fixbench.report.sections.shared import OUTCOMES, outcome_words
from fixbench.tasks.files import write_file
from fixbench.tasks.records import REVIEWED
from fixbench.tasks.results import Result, TaskSummary
from fixbench.text import printable, shortened

_CHUNK = 50
_BUDGET_CHARS, _SHORTEST, _LONGEST = 60_000_000, 3_000, 60_000
_SPLIT = "<!-- data -->"

_Key = tuple[str, str]
"""A task's id and hash: two versions of one task are two rows."""


def write_page(path: Path, document: Document, report: Report, runs: Sequence[RunFacts]) -> None:
    if path.is_dir() or path.suffix.lower() in (".json", ".jsonl"):
        raise InputError(f"--html needs the name of the page to write, not {path}.", "Try --html report.html.")
    try:
        write_file(path, (part.encode() for part in _parts(document, report, runs)))
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.", "Choose another place for --html.") from error


def _parts(document: Document, report: Report, runs: Sequence[RunFacts]) -> Iterator[str]:
    head, tail = _frame(document, report).split(_SPLIT)
    limit = min(max(_BUDGET_CHARS // max(sum(len(run.attempts) for run in runs), 1), _SHORTEST), _LONGEST)
    numbers = count()
    places: dict[Any, list[int]] = {}
    yield head
    for index, run in enumerate(runs):
        statements = (
            ((task.instance_id, task.task_hash), _task(task, limit))
            for task in run.summaries()
            if (task.instance_id, task.task_hash) not in places
        )
        attempts = (((index, row.instance_id, row.attempt), _attempt(run, row, limit)) for row in run.results())
        yield from _chunks(statements, numbers, places)
        yield from _chunks(attempts, numbers, places)
    index_text = json.dumps(_index(report, runs, places), separators=(",", ":")).replace("<", "\\u003c")
    yield f'<script type="application/json" id="index">{index_text}</script>\n'
    yield tail


def _frame(document: Document, report: Report) -> str:
    assets = files(__name__)
    template, style, script = (assets.joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(percent=percent, span=span, kind=lambda block: type(block).__name__)
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.from_string(template).render(
        document=document.full(), report=report, style=style, script=script, script_hash=script_hash
    )


def _chunks(items: Iterable[tuple[Any, Any]], numbers: Iterator[int], places: dict[Any, list[int]]) -> Iterator[str]:
    """The values as script elements. `places` learns the chunk and the position of each key's last value."""
    remaining = iter(items)
    while batch := list(islice(remaining, _CHUNK)):
        number = next(numbers)
        places.update({key: [number, position] for position, (key, _) in enumerate(batch)})
        packed = gzip.compress(json.dumps([value for _, value in batch]).encode(), 6, mtime=0)
        yield f'<script type="text/plain" id="chunk-{number}">{base64.b64encode(packed).decode()}</script>\n'


def _texts(limit: int, **texts: str) -> dict[str, Any]:
    return {name: printable(shortened(text, limit)) for name, text in texts.items()}


def _task(task: TaskSummary, limit: int) -> dict[str, Any]:
    return _texts(limit, statement=task.problem_statement, patch=task.patch) | {"review": task.expected in REVIEWED}


def _attempt(run: RunFacts, result: Result, limit: int) -> dict[str, Any]:
    rounds = [
        _texts(
            limit,
            outcome=outcome_words(outcome(played)),
            leniencies=", ".join(played.leniencies),
            heard=(played.feedback_kind or "").replace("_", " "),
            feedback=played.feedback,
            reply=saved_text(run.path, result, number, "reply.txt"),
        )
        for number, played in enumerate(result.rounds)
    ]
    texts = _texts(
        limit,
        error=result.error or "",
        patch=result.patch,
        failed="\n".join(result.failed_tests),
        dropped="\n".join(result.dropped_paths),
        log=saved_text(run.path, result, result.submitted_round or 0, "test.log"),
    )
    told = [_texts(limit, title=title, text=text) for title, text in asides(run.path, result)]
    return texts | {"asides": told, "rounds": rounds, "submitted": result.submitted_round}


def _index(report: Report, runs: Sequence[RunFacts], places: dict[Any, list[int]]) -> dict[str, Any]:
    """What the grid needs at once. A cell is null where a run lacks the task, else [outcome, place] per attempt."""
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
    return {
        "runs": [{"label": run.label, "name": printable(f"{run.model} · {run.arm}")} for run in report.runs],
        "outcomes": {name: outcome_words(name) for name in [*OUTCOMES, *sorted(seen)] if name in seen},
        "tasks": [
            _texts(_SHORTEST, id=task.instance_id, title=task.title, repo=task.repo, date=task.created_at[:10])
            | {"chars": task.source_chars, "place": places.get(key), "cells": cells[key]}
            for key, task in tasks.items()
        ],
    }
