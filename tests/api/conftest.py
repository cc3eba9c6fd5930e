import tomllib
from importlib.resources import files

import pytest

import fixbench


@pytest.fixture(scope="session")
def tasks(go_set):
    return fixbench.load_tasks(go_set)


@pytest.fixture(scope="session")
def generate():
    """The demo's first scripted reply to a prompt. Only that for Format is right."""
    commits = tomllib.loads(files("fixbench.demo").joinpath("go.toml").read_text())["commit"]
    return lambda messages: next(c["replies"][0] for c in commits[1:] if c["message"] in messages[-1]["content"])
