"""What a hosted model costs, by the list that is bundled with genai-prices. Nothing is fetched."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from fixbench.models.base import ModelOptions, ModelSpec, Price
from fixbench.models.request import SERVICES, address_of
from fixbench.tasks.results import Tokens

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider

_RENTS_MACHINES = ("modal",)
"""At such an address, a model of a listed name may be the user's own deployment."""
_CHOOSE_A_RATE = ("service_tier", "speed")
_USUAL_RATE = ("auto", "default", "standard", "standard_only")


@dataclass(frozen=True)
class ListedPrice(Price):
    """The fields hold the rates for a short prompt. `of` also knows those for a long one, so give it one call at a time."""

    rates: "ModelPrice" = field(kw_only=True, repr=False, hash=False)

    def of(self, tokens: Tokens) -> float:
        from genai_prices import Usage

        cached, written = tokens.cache_shares
        usage = Usage(
            input_tokens=tokens.input,
            cache_read_tokens=cached,
            cache_write_tokens=written,
            cache_write_1h_tokens=min(tokens.cache_write_1h, written),
            output_tokens=tokens.output,
            output_reasoning_tokens=min(tokens.reasoning, tokens.output),
        )
        return float(self.rates.calc_price(usage)["total_price"])


def listed_price(spec: ModelSpec) -> Price | None:
    """Today's price of this model at this address. None unless the list names both."""
    kind, _, name = spec.model.partition("/") if isinstance(spec.model, str) else ("", "", "")
    if kind not in SERVICES or not (provider := _provider_at(address_of(kind, spec.options))):
        return None
    # Not through `calc_price`, which follows any update that the calling program has switched on.
    from genai_prices.data import providers

    model = provider.find_model(name.removeprefix("models/"), all_providers=providers)
    rates = _rates(model, spec.options) if model else None
    if rates is None:
        return None
    sent, received, cached, written = (
        _base_rate(rates, kind) for kind in ("input", "output", "cache_read", "cache_write")
    )
    return None if sent is None or received is None else ListedPrice(sent, received, cached, written, rates=rates)


def _provider_at(url: str) -> "Provider | None":
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return None
    if parts.scheme != "https":
        return None
    from genai_prices.data import providers

    origin = f"https://{parts.hostname}"
    for provider in providers:
        found = re.match(provider.api_pattern, origin + parts.path)
        # A pattern matches a prefix, which must not end inside another's host name. One leaves the top domain open.
        if found and (found.end() >= len(origin) or found[0] == origin[: origin.rfind(".") + 1]):
            return None if provider.id in _RENTS_MACHINES else provider
    return None


def _rates(model: "ModelInfo", options: ModelOptions) -> "ModelPrice | None":
    """Of rates that change with the hour, the highest: a saved reply must cost the same whenever it is counted."""
    chosen = {name: str(options.params.get(name, "default")) for name in _CHOOSE_A_RATE}
    chosen = {name: value for name, value in chosen.items() if value not in _USUAL_RATE}
    if chosen and not any(variant.when == chosen for variant in model.price_variants or ()):
        return None
    now = datetime.now(UTC)
    hourly = (model.get_prices(now.replace(hour=hour), chosen) for hour in range(24))
    return max(hourly, key=lambda rates: _base_rate(rates, "output") or 0)


def _base_rate(rates: "ModelPrice", kind: str) -> float | None:
    rate = getattr(rates, f"{kind}_mtok")
    return None if rate is None else float(getattr(rate, "base", rate))
