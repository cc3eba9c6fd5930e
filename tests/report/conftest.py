import json

import pytest
from typer.testing import CliRunner

from fixbench.cli import app


@pytest.fixture
def cli(monkeypatch):
    """Run a command in this process. An expected fault is raised, not printed."""
    monkeypatch.delenv("COLUMNS", raising=False)
    return lambda *args: CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)


@pytest.fixture
def figures(cli):
    return lambda *runs: json.loads(cli("report", "--json", *runs).stdout)


@pytest.fixture
def words(cli):
    """The terminal report on one line."""
    return lambda *args: " ".join(cli("report", *args).stdout.split())
