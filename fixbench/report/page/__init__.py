"""A report as one HTML file that needs no network: the answer, then the figures, then every attempt.

`frame` renders what a reader sees at once, from templates/ and styles/. `payload` packs the tasks and attempts,
and scripts/ draws them.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fixbench.errors import InputError
from fixbench.report.figures import Report
from fixbench.report.page.frame import frame
from fixbench.report.page.names import without_local_paths
from fixbench.report.page.payload import payload
from fixbench.report.reading import RunFacts
from fixbench.tasks.files import write_file


def write_page(path: Path, report: Report, runs: Sequence[RunFacts]) -> None:
    if path.is_dir() or path.suffix.lower() in (".json", ".jsonl"):
        raise InputError(f"--html needs the name of the page to write, not {path}.", "Try --html report.html.")
    try:
        write_file(path, (part.encode() for part in _parts(without_local_paths(report), runs)))
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.", "Choose another place for --html.") from error


def _parts(report: Report, runs: Sequence[RunFacts]) -> Iterator[str]:
    head, tail = frame(report, runs)
    yield head
    yield from payload(report, runs)
    yield tail
