"""Statements that the user wrote: JSON Lines, a JSON list or object, or CSV."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fixbench.audit.describing import Found, Source
from fixbench.errors import InputError
from fixbench.tasks.files import MAX_ROW_CHARS, parse_json, read_rows, read_text
from fixbench.tasks.sets import TaskSet

_COLUMNS = ("instance_id", "problem_statement")
_SHAPE = "Give each row an instance_id and a problem_statement, as JSON Lines, a JSON list, or CSV with a header."
_MOST_NAMED = 10

_Row = tuple[str, Any, Any]
"""Its place, its id and its text."""


def file_source(path: Path, task_set: TaskSet) -> Source:
    texts = read_statements(path, task_set)
    missing = Found(reason=f"not in {path}")
    return Source(lambda task, _: Found(texts[task.instance_id]) if task.instance_id in texts else missing)


def read_statements(path: Path, task_set: TaskSet) -> dict[str, str]:
    """By id. One bad row refuses the file, before anything is written."""
    expected = {task.instance_id: task.expected for task in task_set.tasks}
    texts: dict[str, str] = {}
    faults = []
    for where, name, text in _rows(path):
        name = name.strip() if isinstance(name, str) else ""
        text = text.replace("\r\n", "\n").strip() if isinstance(text, str) else ""
        if not name:
            faults.append(f"{where}: the row has no instance_id.")
        elif name not in expected:
            faults.append(f"{where}: {task_set.location} has no task {name[:200]}.")
        elif expected[name] != "patch":
            faults.append(f"{where}: {name} is a derived task. Describe the mined one, and derive it again.")
        elif not text:
            faults.append(f"{where}: the problem_statement of {name} is empty, or is not text.")
        elif texts.setdefault(name, text) != text:
            faults.append(f"{where}: {name} is given twice, with different texts.")
    if faults:
        more = [f"... and {len(faults) - _MOST_NAMED:,} more"] * (len(faults) > _MOST_NAMED)
        raise InputError(
            "\n".join(faults[:_MOST_NAMED] + more),
            f"Mend or remove those rows. `fixbench show {task_set.location}` lists the ids.",
        )
    if not texts:
        raise InputError(f"{path} has no rows.", _SHAPE)
    return texts


def _rows(path: Path) -> Iterator[_Row]:
    text = read_text(path)
    if not text.lstrip().startswith(("{", "[")):
        yield from _csv_rows(text, path)
        return
    # Objects are read as tuples of pairs, since a dict would hide an id that is given twice.
    if re.match(r"\s*\{.*\}[ \t]*\n\s*\S", text):
        values = list(read_rows(path, object_pairs_hook=tuple))
    else:
        values = [(str(path), parse_json(text, path, object_pairs_hook=tuple))]
    for where, value in values:
        yield from _json_rows(where, value)


def _json_rows(where: str, value: Any) -> Iterator[_Row]:
    if isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _json_rows(f"{where}, item {number}", item)
    elif not isinstance(value, tuple):
        raise InputError(f"{where}: this is not a row.", _SHAPE)
    elif (row := {_column(key): item for key, item in value}).keys() & _COLUMNS:
        yield where, row.get("instance_id"), row.get("problem_statement")
    else:
        for name, item in value:
            yield where, name, dict(item).get("problem_statement") if isinstance(item, tuple) else item


def _csv_rows(text: str, path: Path) -> Iterator[_Row]:
    start, delimiter, header = _header(text, path)
    places = [header.index(column) for column in _COLUMNS]
    csv.field_size_limit(MAX_ROW_CHARS)
    lines = io.StringIO(text).readlines()[start:]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    where, quote_it = f"{path}, line {start + 1}", 'Put each text in double quotes, and write a quote within it as "".'
    try:
        for cells in reader:
            if "".join(cells[len(header) :]).strip():
                raise InputError(f"{where}: the row has more cells than the header.", quote_it)
            if "".join(cells).strip() and [*map(_column, cells[: len(header)])] != header:
                cells += [""] * len(header)
                yield where, cells[places[0]], cells[places[1]]
            where = f"{path}, line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(f"{where}: not CSV ({error}).", quote_it) from None


def _header(text: str, path: Path) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its columns. A spreadsheet may have a title above it."""
    for number, line in enumerate(text.split("\n"), 1):
        for delimiter in ",;\t|":
            header = [_column(cell) for cell in line.rstrip(f"{delimiter} ").split(delimiter)]
            if all(header.count(column) == 1 for column in _COLUMNS):
                return number, delimiter, header
    raise InputError(f"{path} is not JSON, and has no header with the two columns, once each.", _SHAPE)


def _column(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name.lower()))
