import pytest

from fixbench.errors import InputError, SetupError
from fixbench.models import ModelOptions, open_model


@pytest.mark.parametrize(
    ("spec", "kind", "complaint"),
    [
        ("gpt", InputError, "openai/NAME"),
        ("openai/", InputError, "does not name a model"),
        ("base/x", InputError, "does not name a model"),
        ("openai/m", SetupError, "OPENAI_API_KEY is not set"),
        ("anthropic/m", SetupError, "ANTHROPIC_API_KEY is not set"),
        ("command/no-such-program", SetupError, "not a program"),
        ("command/echo 'open", InputError, "quotation"),
        ("replay/no-such-file", InputError, "Cannot read"),
        (f"replay{__file__}", InputError, "replay//"),
    ],
)
def test_a_model_that_cannot_work_is_refused_before_any_call(spec, kind, complaint):
    with pytest.raises(kind, match=complaint):
        open_model(spec, ModelOptions())


def test_a_parameter_cannot_replace_the_conversation():
    with pytest.raises(InputError, match="cannot set messages"):
        open_model("command/cat", ModelOptions(params={"messages": []}))


def test_noop_says_nothing(ask):
    assert ask("noop").text == ""
