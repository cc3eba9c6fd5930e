from pathlib import Path
from typing import Annotated

import typer


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `evaluate` or `grade` wrote.")],
    known_gaps: Annotated[Path, typer.Option(metavar="FILE", help="[[gap]] tables in TOML: task, reason and tests.")],
) -> None:
    """For CI: exit 1 unless a run fails just where a reviewed list says it does."""
    from fixbench.report.gate import gate, lines, read_gaps
    from fixbench.report.terminal import console
    from fixbench.text import printable

    ruling = gate(run, read_gaps(known_gaps))
    console().print(printable("\n".join(lines(ruling))), soft_wrap=True)
    raise typer.Exit(0 if ruling.passed else 1)
