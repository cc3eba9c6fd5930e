"""Reports, from a run's records alone: `reading` -> `summary` and `pairs` -> `sections` -> a renderer."""

from collections.abc import Sequence
from pathlib import Path


def print_report(runs: Sequence[Path]) -> None:
    """Print the terminal report on `runs` to stdout."""
    from fixbench.report.build import build_report
    from fixbench.report.reading import read_runs
    from fixbench.report.sections import compose
    from fixbench.report.terminal import print_document

    print_document(compose(build_report(read_runs(runs))))
