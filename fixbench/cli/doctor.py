import typer

from fixbench.errors import SetupError
from fixbench.text import printable


def command(context: typer.Context) -> None:
    """Say what is usable here, what is not, and the remedy."""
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
