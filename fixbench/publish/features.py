"""A dataset's columns. Their types are declared: inferred ones would turn an empty list into a list of nulls."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import Features, List, Value

from fixbench.tasks.parquet import OTHER_FIELDS
from fixbench.tasks.records import Task

TEXT, NUMBER, TEXTS = Value("string"), Value("int64"), List(Value("string"))
COLUMNS: dict[str, tuple[Any, str]] = {
    "instance_id": (TEXT, "The task's name, made of the repository's and the start of the fix's hash."),
    "repo": (TEXT, "`owner/name`."),
    "repo_url": (TEXT, "Where the repository can be cloned; may be empty if the dataset carries the sources."),
    "license": (TEXT, "The repository's licence as an SPDX id; empty if none was recognised."),
    "language": (TEXT, "The language of the tests."),
    "base_commit": (TEXT, "The commit before the fix."),
    "base_tree": (TEXT, "The git tree of `base_commit`."),
    "fix_commit": (TEXT, "The real fix."),
    "created_at": (TEXT, "When the fix was committed, in UTC."),
    "problem_statement": (TEXT, "What the model is told of the bug."),
    "statement_source": (TEXT, "Where that comes from: `commit`, `failure`, `issue`, `file` or `model`."),
    "commit_message": (TEXT, "The fix's message, without trailers and addresses."),
    "earlier_statements": (TEXT, "Statements that it had before, by their source, as JSON."),
    "patch": (TEXT, "The fix's changes to the source: the right answer. In a review task, the change under review."),
    "test_patch": (TEXT, "Its changes to tests and fixtures, hidden from the model."),
    "setup_patch": (TEXT, "Its changes to dependencies, applied before the model starts."),
    "FAIL_TO_PASS": (TEXTS, "Tests that fail without the fix and must pass."),
    "PASS_TO_PASS": (TEXTS, "Other tests that must pass."),
    "expected": (TEXT, "The kind of right answer: `patch`, `no_change`, `approve` or `block`."),
    "derived_from": (TEXT, "The task that this one was made from, if any."),
    "derived_as": (TEXT, "How it was made: `already-fixed`, `as-intended`, `review` or `rules`; empty if mined."),
    "pinning_tests": (TEXTS, "In a `no_change` task, the passing tests that hold today's behaviour in place."),
    "overruled_tests": (TEXTS, "In an as-intended task, the old tests that the report is made from."),
    "reproduction_file": (TEXT, "In a `no_change` task, a test file that reproduces the report."),
    "planted_lines": (TEXTS, "In a review task, where the bug is: `PATH:LINE`, after `patch`."),
    "rule_id": (TEXT, "In a review task, the rule that the change breaks."),
    "failure_kind": (TEXT, "`assertion`, or `compile` if the tests do not build without the fix."),
    "source_files": (TEXTS, "The files that the model is shown."),
    "source_chars": (NUMBER, "Their size in characters."),
    "patch_id": (TEXT, "git's patch-id of the change to those files, the same wherever the fix was committed."),
    "changed_methods": (TEXTS, "The functions that the fix changes."),
    "new_symbols": (TEXTS, "Signatures that the hidden tests need and the base lacks."),
    "flags": (TEXTS, "Warnings about the task, such as `statement_leaks_fix`."),
    "audit": (TEXT, "Which checks of its fairness ran, and the evidence for each flag, as JSON."),
    "test_targets": (TEXTS, "The packages or paths whose tests run."),
    "test_paths": (TEXTS, "Patterns of further paths that count as tests."),
    "unstable_tests": (TEXTS, "Tests left out because their result varied."),
    "muted_tests": (TEXTS, "Old tests that the real fix breaks, which a repair loop does not hear."),
    "muted_targets": (TEXTS, "Targets whose old tests do not build under the real fix."),
    "environment": (TEXT, "The recipe for the toolchain and the dependencies, as JSON."),
    "format_version": (NUMBER, "The version of this format."),
    OTHER_FIELDS: (TEXT, "As JSON, any values that a typed column could not hold exactly; otherwise empty."),
}
_ROWS_PER_GROUP = 200
_SURROGATE = re.compile("[\ud800-\udfff]")


def features_for(tasks: Sequence[Task], taken: Mapping[str, Any]) -> Features:
    """The declared columns, and one for each further field of a single plain type. `taken` is other splits' columns."""
    columns = {name: kind for name, (kind, _) in COLUMNS.items()}
    undeclared = {name for task in tasks for name in {*Task.model_fields, *(task.model_extra or ())}} - columns.keys()
    rows = [task.model_dump(include=undeclared) for task in tasks]
    for name in sorted(name for name in undeclared if re.fullmatch(r"\w+", name)):
        kind, *others = [_kind(row[name]) for row in rows if name in row]
        if kind is not None and all(other == kind for other in others) and taken.get(name, kind) == kind:
            columns[name] = kind
    return Features(columns)


def write_parquet(path: Path, tasks: Sequence[Task], features: Features) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    schema = features.arrow_schema
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for start in range(0, len(tasks), _ROWS_PER_GROUP):
            rows = [_row(task, features) for task in tasks[start : start + _ROWS_PER_GROUP]]
            writer.write_table(pa.Table.from_pylist(rows, schema))


def _row(task: Task, features: Features) -> dict[str, Any]:
    fields = task.model_dump()
    fields |= {name: json.dumps(fields[name]) for name in ("environment", "audit", "earlier_statements")}
    row, others = {}, {}
    for name, value in fields.items():
        if name == OTHER_FIELDS or name not in features or _kind(value) != features[name]:
            others[name] = value
        elif _SURROGATE.search("".join(value) if isinstance(value, list) else str(value)):
            # Parquet holds only UTF-8. The column gets what a person can read, and the exact value goes beside it.
            row[name] = json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
            others[name] = value
        else:
            row[name] = value
    return row | {OTHER_FIELDS: json.dumps(others) if others else ""}


def _kind(value: object) -> Any:
    """The type of column that gives `value` back unchanged, if there is one."""
    match value:
        case str():
            return TEXT
        case bool():
            return Value("bool")
        case int() if abs(value) < 2**63:
            return NUMBER
        case float():
            return Value("float64")
        case list() if all(isinstance(item, str) for item in value):
            return TEXTS
    return None
