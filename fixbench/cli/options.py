"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Config = Annotated[
    Path | None,
    typer.Option(metavar="FILE", envvar="FIXBENCH_CONFIG", help="The settings file. [default: ./fixbench.toml]"),
]
Set = Annotated[str, typer.Argument(metavar="SET", help="A folder, a .jsonl or .parquet file, or hf:OWNER/NAME.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")]
RepoPaths = Annotated[
    list[str] | None, typer.Option("--repo-path", metavar="NAME=PATH", help="Where a repository is now. Repeatable.")
]
Sandbox = Annotated[
    Literal["auto", "docker", "bubblewrap", "host"],
    typer.Option(envvar="FIXBENCH_SANDBOX", help="Where code runs. `host` isolates nothing."),
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, help="Sandboxes at once. [default: by cores and memory, or all of a cluster]"),
]
Timeout = Annotated[float, typer.Option(min=1, metavar="S", help="Seconds for one test run.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run sandboxes on this Dask scheduler's workers.")]
DEFAULT_TIMEOUT = 300
