from datetime import UTC, datetime
from decimal import Decimal

import pytest
from genai_prices import data, data_snapshot, types

from fixbench.models import ModelOptions, ModelSpec, Price, prices
from fixbench.models.prices import listed_price
from fixbench.tasks.results import Tokens

USED = Tokens(input=100_000, cached=60_000, cache_write=30_000, cache_write_1h=10_000, output=2000, reasoning=500)


def listed(model, url=None, **params):
    return listed_price(ModelSpec(model, ModelOptions(url, params=params)))


@pytest.fixture(autouse=True)
def one_day(monkeypatch):
    """The list keeps each model's past prices, so those of a past day hold in later releases of it."""

    class Day(datetime):
        at = datetime(2026, 11, 2, 20, tzinfo=UTC)
        now = classmethod(lambda cls, zone: cls.at)

    monkeypatch.setattr(prices, "datetime", Day)
    return Day


@pytest.mark.parametrize(
    ("price", "millionths"),
    [
        (Price(3, 15), 100_000 * 3 + 2000 * 15),
        (Price(3, 15, 0), 40_000 * 3 + 2000 * 15),
        (Price(3, 15, 0.3), 40_000 * 3 + 60_000 * 0.3 + 2000 * 15),
        (Price(3, 15, 0.3, 3.75), 10_000 * 3 + 60_000 * 0.3 + 30_000 * 3.75 + 2000 * 15),
    ],
)
def test_a_given_price_charges_each_kind_of_input_at_its_rate(price, millionths):
    assert price.of(USED) == pytest.approx(millionths / 1e6)


def test_anthropics_cache_is_read_and_written_at_its_own_rates():
    price = listed("anthropic/claude-sonnet-4-5")
    assert (price.input, price.output, price.cached, price.cache_write) == (3, 15, 0.3, 3.75)
    assert price.of(USED) == pytest.approx((10_000 * 3 + 60_000 * 0.3 + 20_000 * 3.75 + 10_000 * 6 + 2000 * 15) / 1e6)


def test_a_long_prompt_puts_the_whole_call_in_a_higher_tier():
    price = listed("openai/gemini-2.5-pro", "https://generativelanguage.googleapis.com/v1beta/openai/")
    assert price.of(Tokens(input=200_000, output=1000)) == pytest.approx(0.25 + 0.01)
    assert price.of(Tokens(input=300_000, output=1000)) == pytest.approx(0.75 + 0.015)


@pytest.mark.parametrize("model", ["openai/gpt-5", "responses/gpt-5"])
def test_a_service_tier_has_its_own_rates(model):
    assert [listed(model, service_tier=tier).output for tier in ("auto", "flex", "priority")] == [10, 5, 20]
    assert listed(model, service_tier="unheard-of") is None


def test_a_rate_does_not_change_with_the_hour(one_day):
    at_night = listed("openai/deepseek-chat", "https://api.deepseek.com/v1")
    one_day.at = one_day.at.replace(hour=10)
    assert at_night == listed("openai/deepseek-chat", "https://api.deepseek.com/v1")
    assert at_night.output == 1.1


@pytest.mark.parametrize("price", [lambda: Price(1.25, 10, 0.125), lambda: listed("openai/gpt-5")])
def test_counts_that_do_not_add_up_never_give_a_negative_cost(price):
    assert price().of(Tokens(input=8, cached=50, cache_write=50, reasoning=5)) == pytest.approx(1e-6)


@pytest.mark.parametrize(
    ("model", "url"),
    [
        ("openai/no-such-model", None),
        ("openai/gpt-5", "http://localhost:8000/v1"),
        ("openai/gpt-5", "https://models.example/v1"),
        ("openai/gpt-5", "https://api.openai.com.example/v1"),
        ("openai/gpt-5", "https://[::1"),
        ("openai/openai/gpt-oss-120b", "https://me--vllm.modal.run/v1"),
        ("openai/gemma-3", "https://generativelanguage.googleapis.com/v1beta/openai/"),
        *((model, None) for model in ("ollama/gpt-5", "command/gpt-5", "replay/gpt-5", "gold", "noop", object())),
    ],
)
def test_no_price_is_guessed(model, url):
    assert listed(model, url) is None


def test_an_address_from_the_environment_counts(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://localhost:8000/v1")
    assert listed("openai/gpt-5") is None


def test_only_the_bundled_list_is_read(monkeypatch):
    rates = types.ModelPrice(input_mtok=Decimal(99), output_mtok=Decimal(99))
    model = types.ModelInfo("gpt-5", types.ClauseEquals("gpt-5"), prices=rates)
    pattern = next(each.api_pattern for each in data.providers if each.id == "openai")
    updated = data_snapshot.DataSnapshot([types.Provider("openai", "OpenAI", pattern, models=[model])], True)
    monkeypatch.setattr(data_snapshot, "_custom_snapshot", updated)
    assert listed("openai/gpt-5").of(Tokens(input=10**5)) == pytest.approx(0.125)
