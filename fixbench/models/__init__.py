"""Models by name: a file per provider, imported when it is asked for."""

from importlib import import_module

from fixbench.errors import InputError
from fixbench.models.base import Call, Message, Model, ModelOptions, ModelSpec, Price, Provider

__all__ = ["Call", "Message", "Model", "ModelOptions", "ModelSpec", "Price", "Provider", "open_model", "split_spec"]

_PROVIDERS = {
    "openai": "NAME",
    "responses": "NAME",
    "anthropic": "NAME",
    "ollama": "NAME",
    "command": "PROGRAM ARGS",
    "replay": "FILE",
}


def split_spec(spec: str) -> tuple[str, str]:
    """The provider, and what follows it."""
    kind, _, name = spec.partition("/")
    if spec != "noop" and not (kind in _PROVIDERS and name.strip()):
        forms = ", ".join(f"{provider}/{argument}" for provider, argument in _PROVIDERS.items())
        raise InputError(
            f"{spec!r} does not name a model.",
            f"Use {forms}, gold or noop. For any OpenAI-compatible server, use openai/NAME with --base-url.",
        )
    return kind, name


def open_model(spec: str, options: ModelOptions) -> Provider:
    """The model that `spec` names. Nothing is sent anywhere until its first reply."""
    kind, name = split_spec(spec)
    provider: Provider = import_module(f"{__name__}.{kind}").connect(name, options)
    return provider
