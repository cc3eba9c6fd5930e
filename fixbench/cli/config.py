"""`fixbench.toml` as the defaults of the commands' flags."""

from datetime import date
from pathlib import Path
from typing import Any

import typer

from fixbench.errors import InputError


def load_config(context: typer.Context, path: Path | None) -> None:
    """A key at the top serves every command that has the flag; one in a command's table serves that command."""
    if path is None and not Path("fixbench.toml").exists():
        return
    from fixbench.settings import FILE, load_settings

    context.obj = load_settings(path)
    group: Any = context.command
    flags = {name: _flags(command) for name, command in group.commands.items()}
    defaults: dict[str, dict[str, Any]] = {name: {} for name in flags}
    tables = {key: value for key, value in context.obj.flags.items() if key in flags and isinstance(value, dict)}
    entries = [(list(flags), key, value) for key, value in context.obj.flags.items() if key not in tables]
    entries += [([name], key, value) for name, table in tables.items() for key, value in table.items()]
    for names, key, value in entries:
        takers = {name: flags[name][key.replace("_", "-")] for name in names if key.replace("_", "-") in flags[name]}
        if not takers:
            place = f"{names[0]}." if len(names) == 1 else ""
            raise InputError(f"{path or FILE}: {place}{key}: there is no such setting.", "See docs/settings.md.")
        for name, flag in takers.items():
            defaults[name][flag.name] = _as_typed(value, flag.multiple)
    context.default_map = defaults


def _flags(command: Any) -> dict[str, Any]:
    return {option[2:]: flag for flag in command.params for option in flag.opts if option.startswith("--")}


def _as_typed(value: Any, repeatable: bool) -> Any:
    """As the command line would carry it, so that the same checks apply."""
    if isinstance(value, dict):
        import json

        value = [
            f"{key}={item if isinstance(item, str) else json.dumps(item, default=str)}" for key, item in value.items()
        ]
    items = [
        item.isoformat() if isinstance(item, date) else str(item)
        for item in (value if isinstance(value, list) else [value])
    ]
    return items if repeatable else ",".join(items)
