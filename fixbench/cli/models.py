"""The models that a command names, from its flags and the settings file's [models.NAME] tables."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import typer

from fixbench.cli.common import is_typed, parse_params, parse_price, price_of
from fixbench.errors import InputError, SetupError

if TYPE_CHECKING:
    from fixbench.models import ModelSpec

_OPTIONS = {"base_url": "base_url", "temperature": "temperature", "max_tokens": "max_tokens", "seed": "seed",
            "model_timeout": "timeout"}  # fmt: skip
_KEY_OWNERS = {"openai": "openai", "responses": "openai", "anthropic": "anthropic", "ollama": "ollama"}


def named_models(context: typer.Context, names: Sequence[str]) -> dict[str, "ModelSpec"]:
    """A typed flag outranks a model's table, which outranks the file's defaults for the flags.

    Among several models, though, --base-url and --price go to those that need them most.
    """
    from fixbench.tasks.runs import CONTROLS

    tables, flagged = context.obj.models if context.obj else {}, _from_flags(context.params)
    if unknown := [name for name in names if tables and "/" not in name and name not in (*tables, *CONTROLS)]:
        raise InputError(f"{unknown[0]!r} does not name a model.", f"The settings file names {', '.join(tables)}.")
    typed = {name for name in context.params if is_typed(context, name)}
    if len(names) == 1:
        return {names[0]: _spec(context, names[0], flagged, typed)}
    bare = replace(flagged, options=replace(flagged.options, base_url=None), price=None)
    served = _served(context, names) if flagged.options.base_url else []
    addressed = replace(flagged, price=None)
    typed -= {"base_url", "price"}
    specs = {name: _spec(context, name, addressed if name in served else bare, typed) for name in names}
    unpriced = _unpriced(specs) if flagged.price else []
    return specs | {name: replace(specs[name], price=flagged.price) for name in unpriced}


def writer_for(context: typer.Context, name: str, fixers: Mapping[str, "ModelSpec"]) -> "ModelSpec":
    """It takes the flags as the fixers at --base-url do, and nothing from a fixer's table."""
    flagged = _from_flags(context.params)
    fixer = min(fixers.values(), key=lambda spec: spec.options.base_url != flagged.options.base_url, default=flagged)
    model = _spec(context, name, flagged, set()).model
    return _spec(context, name, replace(flagged, model=fixer.model).for_another(model), set())


def _from_flags(flags: dict[str, Any]) -> "ModelSpec":
    from fixbench.models import ModelOptions, ModelSpec

    options = ModelOptions(params=parse_params(flags["param"]), **{to: flags[name] for name, to in _OPTIONS.items()})
    return ModelSpec("", options, parse_price(flags["price"]) if flags["price"] else None)


def _spec(context: typer.Context, name: str, flagged: "ModelSpec", typed: set[str]) -> "ModelSpec":
    if not (table := context.obj.models.get(name) if context.obj else None):
        return replace(flagged, model=name)
    if table.key_variable and not os.environ.get(table.key_variable) and not context.params.get("dry_run"):
        # Its name is not shown: it may be a key that was pasted there.
        raise SetupError(
            f"The variable that key_variable names in [models.{name}] is not set.",
            "Set it. key_variable holds a variable's name, and never the key.",
        )
    own: dict[str, Any] = {
        to: value for flag, to in _OPTIONS.items() if flag not in typed and (value := getattr(table, flag)) is not None
    }
    params = dict(flagged.options.params)
    own["params"] = table.param | params if "param" in typed else params | table.param
    # The provider's usual key is set for another contender, and is not meant for this server.
    own_key = f"FIXBENCH_{re.sub('[^A-Z0-9]', '_', name.upper())}_KEY" if table.base_url else None
    options = replace(flagged.options, key_variable=table.key_variable or own_key, **own)
    price = price_of(table.price, f"The price in [models.{name}]") if table.price and "price" not in typed else None
    return replace(flagged, model=table.model, options=options, price=price or flagged.price)


def _served(context: typer.Context, names: Sequence[str]) -> list[str]:
    """Those that --base-url is for: the ones with no table, or else those with no address in theirs."""
    tables = context.obj.models if context.obj else {}
    models = {name: tables[name].model if name in tables else name for name in names}
    owners = {name: owner for name, model in models.items() if (owner := _KEY_OWNERS.get(model.partition("/")[0]))}
    served = [name for name in owners if name not in tables] or [name for name in owners if not tables[name].base_url]
    if len(kinds := sorted({owners[name] for name in served})) > 1:  # One's key would go to the other's server.
        raise InputError(
            f"--base-url names one server, and would serve both {' and '.join(kinds)} models.",
            "Give each model its own base_url, in a [models.NAME] table of fixbench.toml.",
        )
    return served


def _unpriced(specs: Mapping[str, "ModelSpec"]) -> list[str]:
    """Those that --price is for: the ones with no price at all, or else those with only a listed one."""
    from fixbench.models.prices import listed_price
    from fixbench.tasks.runs import CONTROLS

    names = [name for name, spec in specs.items() if not spec.price and spec.model not in CONTROLS]
    return [name for name in names if not listed_price(specs[name])] or names
