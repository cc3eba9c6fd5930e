"""Lists that a person writes and reviews: TOML tables, or the same as JSON."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from fixbench.errors import InputError
from fixbench.tasks.files import parse_json, read_text


class Entry(BaseModel):
    """A misspelt key is refused: ignoring it would loosen a check without a word."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, str_strip_whitespace=True, allow_inf_nan=False)


E = TypeVar("E", bound=Entry)


def read_entries(path: Path, table: str, kind: type[E]) -> list[E]:
    """The `[[table]]` entries of a TOML file. A `.json` file holds them as a list, bare or under that name."""
    remedy = f"Each entry is a [[{table}]] table with the keys {', '.join(kind.model_fields)}."
    content = _parsed(path, remedy)
    if isinstance(content, dict):
        if unknown := sorted(set(content) - {table}):
            raise InputError(f"{path}: unknown key {unknown[0]!r}.", remedy)
        content = content.get(table, [])
    if not isinstance(content, list):
        raise InputError(f"{path} does not hold a list of entries.", remedy)
    entries = []
    for number, row in enumerate(content, 1):
        try:
            entries.append(kind.model_validate(row))
        except ValidationError as error:
            faults = [": ".join([*map(str, e["loc"]), e["msg"].removeprefix("Value error, ")]) for e in error.errors()]
            raise InputError(f"{path}, {table} {number}: {'; '.join(faults[:3])}.", remedy) from None
    return entries


def _parsed(path: Path, remedy: str) -> Any:
    text = read_text(path)
    if path.suffix.lower() == ".json":
        return parse_json(text, path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML: {error}.", remedy) from None
