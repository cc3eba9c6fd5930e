"""The models that a command names, from its flags and the settings file's [models.NAME] tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import typer

from fixbench.cli.common import parse_params, parse_price
from fixbench.errors import InputError

if TYPE_CHECKING:
    from fixbench.models import ModelSpec
    from fixbench.settings import ModelSettings

_OPTIONS = {"base_url": "base_url", "temperature": "temperature", "max_tokens": "max_tokens", "seed": "seed",
            "model_timeout": "timeout"}  # fmt: skip
_OF_ONE_MODEL = ("base_url", "price")
_KEY_OWNERS = {"openai": "openai", "responses": "openai", "anthropic": "anthropic", "ollama": "ollama"}


def named_models(context: typer.Context, names: Sequence[str]) -> dict[str, "ModelSpec"]:
    """A typed flag outranks a model's table, which outranks the file's defaults for the flags.

    Among several models, though, each keeps its own address and price, and a control takes neither.
    """
    from fixbench.tasks.runs import CONTROLS

    tables = context.obj.models if context.obj else {}
    if unknown := [name for name in names if tables and "/" not in name and name not in (*tables, *CONTROLS)]:
        raise InputError(f"{unknown[0]!r} does not name a model.", f"The settings file names {', '.join(tables)}.")
    flagged = _from_flags(context.params)
    typed = {
        name for name in context.params if getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE"
    }
    typed -= set(_OF_ONE_MODEL) if len(names) > 1 else set()
    specs = {
        name: _from_table(tables[name], flagged, typed) if name in tables else replace(flagged, model=name)
        for name in names
    }
    if len(names) > 1:
        specs |= {name: replace(spec, price=None) for name, spec in specs.items() if spec.model in CONTROLS}
        _require_one_protocol([spec for name, spec in specs.items() if name not in tables or not tables[name].base_url])
    return specs


def writer_for(context: typer.Context, name: str, fixer: "ModelSpec | None") -> "ModelSpec":
    """It takes the flags as the fixer does, and nothing from the fixer's table."""
    flagged = replace(_from_flags(context.params), model=fixer.model if fixer else "")
    table = context.obj.models.get(name) if context.obj else None
    return _from_table(table, flagged.for_another(table.model), set()) if table else flagged.for_another(name)


def _from_flags(flags: dict[str, Any]) -> "ModelSpec":
    from fixbench.models import ModelOptions, ModelSpec

    options = ModelOptions(params=parse_params(flags["param"]), **{to: flags[name] for name, to in _OPTIONS.items()})
    return ModelSpec("", options, parse_price(flags["price"]) if flags["price"] else None)


def _from_table(table: "ModelSettings", flagged: "ModelSpec", typed: set[str]) -> "ModelSpec":
    from fixbench.models import ModelSpec, Price

    own: dict[str, Any] = {
        to: value for name, to in _OPTIONS.items() if name not in typed and (value := getattr(table, name)) is not None
    }
    params = dict(flagged.options.params)
    own |= {"params": table.param | params if "param" in typed else params | table.param}
    options = replace(flagged.options, key_variable=table.key_variable, **own)
    return ModelSpec(
        table.model, options, Price(*table.price) if table.price and "price" not in typed else flagged.price
    )


def _require_one_protocol(specs: Sequence["ModelSpec"]) -> None:
    """Else one provider's key would go to another's server."""
    kinds = {str(spec.model).partition("/")[0] for spec in specs if spec.options.base_url}
    served = {_KEY_OWNERS[kind] for kind in kinds if kind in _KEY_OWNERS}
    if len(served) > 1:
        raise InputError(
            f"--base-url names one server, and would serve both {' and '.join(sorted(served))} models.",
            "Give each model its own base_url, in a [models.NAME] table of fixbench.toml.",
        )
