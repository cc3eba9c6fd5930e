import pytest

from fixbench.models import Call, ModelOptions, endpoint, open_model

CONVERSATION = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Fix it."}]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between tries, recorded instead of taken."""
    taken = []
    monkeypatch.setattr(endpoint, "pause", taken.append)
    return taken


@pytest.fixture
def ask():
    """Open a model and get one reply."""

    def ask(spec, url=None, messages=CONVERSATION, call=None, **options):
        return open_model(spec, ModelOptions(base_url=url, **options)).reply(messages, call or Call("task"))

    return ask
