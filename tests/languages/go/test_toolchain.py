"""Which Go is used outside Docker, and what an old one is asked."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from fixbench.errors import SetupError
from fixbench.languages.base import Change
from fixbench.languages.go import toolchain
from fixbench.languages.go.command import GoModule, set_up
from fixbench.languages.registry import by_name
from fixbench.settings import RepoSettings
from fixbench.tasks.tree import File

# Go 1.26.8, which can download 1.22.0 and 1.27.1 alone.
GO = """#!/bin/sh
case $GOTOOLCHAIN in
local) echo '{"GOVERSION": "go1.26.8", "GOROOT": "/own"}' ;;
go1.22.0 | go1.27.1) printf '%s\\n' $GOTOOLCHAIN /$GOTOOLCHAIN ;;
*) exit 1 ;;
esac
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    (tmp_path / "go").write_text(GO)
    (tmp_path / "go").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for cached in ("_machine", "locate"):
        monkeypatch.setattr(toolchain, cached, getattr(toolchain, cached).__wrapped__)


def environment(setting):
    start = {"go.mod": File(b"module example.com/a\n\ngo 1.16\n"), "a.go": File(b"package a\n")}
    green = start | {"a_test.go": File(b"package a\n")}
    change = Change("a/a", "", "2025-01-01T00:00:00Z", start, green, ["a.go"], ["a_test.go"])
    return by_name("go").builder.plan(change, RepoSettings(toolchain=setting), "near").environment


@pytest.mark.parametrize(
    ("setting", "folder"), [(None, "/own"), ("1.26", "/own"), ("1.22", "/go1.22.0"), ("1.27.1", "/go1.27.1")]
)
def test_the_toolchain_setting_chooses_the_go(stand_in, tmp_path, setting, folder):
    assert by_name("go").builder.locate(environment(setting)) == Path(folder)


def test_a_toolchain_that_cannot_be_had_is_refused_by_name(stand_in, tmp_path):
    with pytest.raises(SetupError, match=r"(?s)`toolchain` asks for Go 1\.17, .*first on PATH"):
        by_name("go").builder.locate(environment("1.17"))


@pytest.mark.parametrize(("version", "knows_it"), [("1.9", False), ("1.17.13", False), ("1.18", True)])
def test_only_a_go_that_knows_buildvcs_is_given_it(version, knows_it):
    sandbox = SimpleNamespace(env="/env", work="/work", variables={})
    set_up(sandbox, "/cache")
    flags = sandbox.variables["GOFLAGS"] + GoModule(sandbox, environment(version), ".").variables()["GOFLAGS"]
    assert ("-buildvcs" in flags) == knows_it
