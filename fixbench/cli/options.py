"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Config = Annotated[
    Path | None,
    typer.Option(metavar="FILE", envvar="FIXBENCH_CONFIG", help="The settings file. [default: ./fixbench.toml]"),
]
Set = Annotated[str, typer.Argument(metavar="SET", help="A folder, a .jsonl or .parquet file, or hf:OWNER/NAME.")]
Task = Annotated[str, typer.Argument(metavar="TASK", help="The task's id.")]
Hints = Annotated[
    Literal["signatures", "none"], typer.Option(help="Whether to show the signatures that hidden tests need.")
]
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
BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="The model's server.")]
Temperature = Annotated[float | None, typer.Option(min=0, help="Sent only when given.")]
MaxTokens = Annotated[int | None, typer.Option(min=1, help="The most tokens in a reply.")]
Seed = Annotated[int | None, typer.Option(help="Sent only when given.")]
Params = Annotated[list[str] | None, typer.Option(metavar="K=V", help="Any other parameter. Repeatable.")]
ModelJobs = Annotated[int, typer.Option(min=1, help="Model calls at once.")]
ModelTimeout = Annotated[float, typer.Option(min=1, metavar="S", help="Seconds that a model may stay silent.")]
Price = Annotated[
    str | None, typer.Option(metavar="IN,OUT[,CACHED]", help="Dollars per million tokens. [default: the listed price]")
]
MaxCost = Annotated[float | None, typer.Option(min=0, metavar="USD", help="Stop once this is spent.")]
RepoName = Annotated[str | None, typer.Option("--name", metavar="OWNER/NAME", help="The repository's name in the set.")]
