"""A run on disk."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fixbench.errors import InputError
from fixbench.tasks.files import read_record, read_records
from fixbench.tasks.results import Result, RunInfo, TaskSummary

INFO, TASKS, RESULTS = "run.json", "tasks.jsonl", "results.jsonl"
TRANSCRIPT = "transcript.txt"
"""An agent's, in the folder of its attempt."""
COMPARISON = ".comparison"
"""An empty file. It marks a folder that holds a run for each contender."""
CONTROLS = ("gold", "noop")


@dataclass(frozen=True)
class Run:
    """A run's records. An attempt with no result is unfinished."""

    path: Path
    info: RunInfo
    tasks: list[TaskSummary]
    results: list[Result]


def is_run(path: Path) -> bool:
    return (path / INFO).is_file()


def runs_in(path: Path) -> list[Path]:
    """The runs that a folder holds. A run, or anything else, stands for itself."""
    return [path] if is_run(path) else sorted(found.parent for found in path.glob(f"*/{INFO}")) or [path]


def attempt_folder(run: Path, instance_id: str, attempt: int) -> Path:
    """Holds `round-N.prompt.txt`, `round-N.reply.txt` and `round-N.test.log`; `grade` writes the last alone."""
    return run / "attempts" / instance_id / str(attempt)


def read_info(run: Path) -> RunInfo:
    if not is_run(run):
        raise InputError(f"{run} is not a run: it has no {INFO}.", "Name a folder that `evaluate` or `grade` wrote.")
    return read_record(RunInfo, run / INFO)


def read_results(run: Path) -> Iterator[Result]:
    """Every row in the order written, superseded ones too."""
    if (run / RESULTS).exists():
        yield from read_records(Result, run / RESULTS, torn_end=True)


def load_run(path: str | Path) -> Run:
    """Open a run, finished or not."""
    path = Path(path)
    info = read_info(path)
    latest = {(result.instance_id, result.attempt): result for result in read_results(path)}
    return Run(path, info, list(read_records(TaskSummary, path / TASKS)), [latest[key] for key in sorted(latest)])
