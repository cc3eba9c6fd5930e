from typing import Annotated

import typer

from fixbench.cli import options
from fixbench.cli.common import pool_options
from fixbench.errors import InputError, SetupError
from fixbench.text import printable


def command(
    context: typer.Context,
    repo: Annotated[str | None, typer.Argument(metavar="[REPO]", help="Try this repository's tests.")] = None,
    write: Annotated[bool, typer.Option("--write", help="Save REPO's settings in fixbench.toml.")] = False,
    name: options.RepoName = None,
    sandbox: options.Sandbox = "auto",
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
) -> None:
    """Say what is usable here, what is not, and the remedy."""
    if repo is not None:
        from fixbench.cli.doctor_repo import examine

        return examine(
            repo, name, pool_options(context, sandbox, 1, timeout), context.find_root().params["config"], write
        )
    if write:
        raise InputError("--write needs a repository.", "Try `fixbench doctor . --write` in a clone.")
    from importlib.util import find_spec

    from fixbench.grading.diagnosis import Finding, diagnose
    from fixbench.settings import Settings, cache_folder

    diagnosis = diagnose(cache_folder(), context.obj or Settings())
    cluster = Finding("cluster", True, "Dask is installed")
    if not find_spec("distributed"):
        cluster = Finding("cluster", False, "Dask is not installed.", "For --cluster, install fixbench[cluster].")
    for finding in [*diagnosis.findings, cluster]:
        lines = [*finding.detail.splitlines(), *finding.remedy.splitlines()]
        answer = "?" if not finding.tried else "yes" if finding.usable else "no"
        print(printable(f"{answer:<4}{finding.name:<12}" + f"\n{'':16}".join(lines)))
    if diagnosis.backend is None:
        raise SetupError("Nothing can run on this machine.", "Follow the remedies above.")
    if not diagnosis.backend.tried:
        print(f"\nNot tried: code would run in {diagnosis.backend.name}, but no sandbox could be started to prove it.")
    elif diagnosis.backend.name == "host":
        print("\nNo sandbox is usable. Code that you trust can run with --sandbox host.")
    else:
        print(f"\nReady: code can run in {diagnosis.backend.name}.")
