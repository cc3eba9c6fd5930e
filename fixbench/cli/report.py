import sys
from pathlib import Path
from typing import Annotated

import typer

from fixbench.errors import InputError


def command(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Runs, or a folder that holds several.")],
    json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the full report as Markdown.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one page that works offline.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Print every table, not one screen.")] = False,
) -> None:
    """Score runs, say where the losses went, and whether a difference is real."""
    from fixbench.report.build import as_json, build_report
    from fixbench.report.markdown import as_markdown
    from fixbench.report.reading import read_runs
    from fixbench.report.sections import compose
    from fixbench.report.terminal import print_document

    if json and markdown:
        raise InputError("--json and --markdown both print to stdout.", "Choose one.")
    facts = read_runs(runs)
    report = build_report(facts)
    if html:
        from fixbench.report.page import write_page

        write_page(html, report, facts)
    if json:
        print(as_json(report))
    elif markdown:
        typer.echo(as_markdown(compose(report)).encode(), nl=False)
    else:
        print_document(compose(report), full=full)
    if html:
        print(f"Wrote {html}", file=sys.stderr)
