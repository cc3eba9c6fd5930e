"""`doctor REPO`: what was detected, how the suite does at the newest commit, and the settings that follow."""

import tomllib
from contextlib import closing
from pathlib import Path
from typing import Any

import typer

from fixbench.errors import InputError
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.miner.advice import YOURS, Cause, explained, table
from fixbench.miner.origin import find_origin
from fixbench.miner.trial import Trial, trial_of
from fixbench.progress import on_stderr
from fixbench.settings import FILE
from fixbench.tasks.files import read_text, write_file
from fixbench.text import counted, printable

_FAILING = 1


def examine(repo: str, name: str | None, options: PoolOptions, config: Path | None, write: bool) -> None:
    origin = find_origin(repo, name)
    settings = options.settings.repo(origin.name)
    with closing(SandboxPool(options, on_stderr().say)) as pool:
        trial = trial_of(pool, origin)
        print(printable(f"{origin.name} at {trial.commit.id[:12]}, {trial.commit.date[:10]}"))
        for label, text in _findings(trial).items():
            print(printable(f"  {label:<12}{text or 'none'}"), flush=True)
        run, cause = trial.run()
    passed, failed, skipped = (len(run.with_status(status)) for status in ("pass", "fail", "skip"))
    broken = [f"{counted(len(run.broken), 'part')} did not build"] * bool(run.broken)
    limit = [f"stopped at the {run.limit} limit"] * bool(run.limit)
    print(
        f"\nTests: {', '.join([f'{passed:,} passed', f'{failed:,} failed', f'{skipped:,} skipped', *broken, *limit])}."
    )
    if cause:
        print(printable(f"The commonest cause: {cause.what}.\n{explained(cause, origin.name, settings)}"))
    if write:
        services = [service.model_dump(exclude_defaults=True) for service in trial.draft.plan.environment.services]
        values = _merged({"services": services}, cause)
        _save(
            Path(config or FILE),
            origin.name,
            values,
            has_table=origin.name.lower() in map(str.lower, options.settings.repos),
        )
    if passed <= failed + len(run.broken):
        print("\nNot ready: mining would give few tasks or none.")
        raise typer.Exit(_FAILING)
    print(f"\nReady to mine.{' Tests that fail with the fix too are left out of a task.' * bool(cause)}")


def _findings(trial: Trial) -> dict[str, str]:
    environment = trial.draft.plan.environment
    missing = [f"{path} (missing: {why})" for path, why in trial.draft.missing.items()]
    services = (each.model_dump(exclude_defaults=True) for each in environment.services)
    return {
        "language": f"{environment.language} {environment.toolchain}",
        "image": environment.image,
        "CI job": trial.draft.detected.source,
        "services": "; ".join(" ".join([s.pop("name"), *(f"{k}={v}" for k, v in s.items())]) for s in services),
        "packages": " ".join([*environment.detected_packages, *environment.system_packages]),
        "variables": " ".join([*(f"{k}={v}" for k, v in environment.test_variables.items()), *environment.variables]),
        "before tests": "; ".join(environment.before_tests),
        "submodules": " ".join([*environment.submodules, *missing]),
    }


def _merged(values: dict[str, Any], cause: Cause | None) -> dict[str, Any]:
    """Packages and variables are left to be detected, since they differ from one commit to the next."""
    for name, value in cause.setting.items() if cause else ():
        if name != "services":
            values[name] = value
        elif all(service["name"] not in value for service in values[name]):
            values[name] += value
    return {name: value for name, value in values.items() if value}


def _save(path: Path, repo: str, values: dict[str, Any], has_table: bool) -> None:
    if has_table:
        print(printable(f"\n{path} has settings for {repo} already, and was not changed."))
        return
    before = read_text(path).rstrip() if path.exists() else ""
    text = "\n\n".join(filter(None, [before, table(repo, values)]))
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise InputError(
            f"{path} cannot take another table of `repos`.", f"Add by hand:\n{table(repo, values)}"
        ) from None
    write_file(path.resolve(), text)
    print(printable(f"\nWrote {path}.{f' Put your own value in place of {YOURS}.' * (YOURS in text)}"))
