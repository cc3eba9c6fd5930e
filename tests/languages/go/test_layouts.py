"""Module layouts, mined for real. Dependencies come from a module proxy on loopback."""

import functools
import http.server
import json
import secrets
import shutil
import threading
import zipfile

import pytest

from fixbench.languages.base import Change
from fixbench.languages.go import toolchain
from fixbench.languages.registry import by_name
from fixbench.settings import RepoSettings
from fixbench.tasks.sets import open_set
from fixbench.tasks.tree import File
from tests.support import fixbench, need
from tests.support.gocode import case, expects, returns, source
from tests.support.history import History

MODULE = "module example.com/shop\n\ngo 1.21\n"
BACK = '"example.net/elsewhere/shop/back"'
DEPENDENCY = ['"example.org/dep"']


@pytest.fixture
def mine(sandbox, tmp_path):
    need(shutil.which("go"), "Go")

    def run(start, fix, settings="", env=None, code=0):
        if not (tmp_path / "repo").exists():
            history = History(tmp_path / "repo")
            history.commit("Start", start)
            history.commit("Fix F", fix)
        (tmp_path / "fixbench.toml").write_text(f'[repos."local/repo"]\n{settings}')
        done = fixbench("mine", "repo", "--repeats", 1, "-o", "set", cwd=tmp_path, env=env)
        assert done.returncode == code, done.stderr
        mined = open_set(tmp_path / "set")
        return next(iter(mined.tasks + mined.rejections()), done.stderr)

    return run


@pytest.fixture
def proxy(go_set, tmp_path):
    """example.org/dep, whose own dependency imports the project back, released before the fix and again after it. `go_set` has already fetched the tools."""
    uses_inner = source(returns("One", "inner.One()"), "dep", ['"example.org/inner"'])
    for name, version, time, requires, code in (
        ("inner", "v1.0.0", "2023-01-01", "", source(returns("One", "1 + back.Zero"), "inner", [BACK])),
        ("dep", "v1.0.0", "2024-01-01", "require example.org/inner v1.0.0\n", uses_inner),
        ("dep", "v1.1.0", "2026-01-01", "", source(returns("One", 2), "dep")),
    ):
        folder = tmp_path / f"proxy/example.org/{name}/@v"
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "list").open("a") as listed:
            listed.write(f"{version}\n")
        (folder / f"{version}.info").write_text(json.dumps({"Version": version, "Time": f"{time}T00:00:00Z"}))
        (folder / f"{version}.mod").write_text(f"module example.org/{name}\n{requires}")
        with zipfile.ZipFile(folder / f"{version}.zip", "w") as archive:
            archive.writestr(f"example.org/{name}@{version}/a.go", code)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "proxy")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"GOPROXY": f"http://127.0.0.1:{server.server_port}", "GOSUMDB": "off"}
        server.shutdown()


def test_without_a_go_mod_the_own_imports_give_the_path_and_the_date_gives_the_versions(mine, proxy, tmp_path):
    test = source(expects("F", "shop.F()", 1), "shop_test", ['"example.net/elsewhere/shop"'])
    start, fix = {"a.go": source(returns("F", 0))}, {"a.go": source(returns("F", "dep.One()"), imports=DEPENDENCY)}
    start["back/a.go"] = source("const Zero = 0", "back")
    unseen = f'variables = {{ NOT_IN_ANY_CACHE = "{secrets.token_hex()}" }}'
    failed = mine(
        start, fix | {"a_test.go": test}, unseen, env=proxy | {"GOPROXY": f"{proxy['GOPROXY']}/nothing"}, code=3
    )
    assert "Cannot fetch a dependency" in failed

    task = mine(start, fix, unseen, env=proxy)
    assert task.FAIL_TO_PASS == ["example.net/elsewhere/shop::TestF"]
    assert task.environment.dependencies == ["example.org/dep@v1.0.0", "example.org/inner@v1.0.0"]
    assert "example.org/dep v1.0.0" in task.environment.files["go.mod"]
    assert "127.0.0.1" not in (tmp_path / "set/tasks.jsonl").read_text()


def test_a_workspace_with_a_nested_module_an_embedded_file_and_a_fixture(mine):
    test = 'func TestF(t *testing.T) { if b, _ := os.ReadFile("testdata/want"); string(b) != shop.Text { t.Fail() } }'
    start = {
        "go.work": "go 1.21\n\nuse (\n\t.\n\t./tools\n)\n",
        "go.mod": MODULE,
        "a.go": source("//go:embed text.tmpl\nvar Text string", imports=['_ "embed"']),
        "text.tmpl": "wrong",
        "tools/go.mod": "module example.com/tools/v2\n\ngo 1.21\n",
        "tools/a_test.go": source(test, "tools", ['"example.com/shop"']),
        "tools/testdata/want": "wrong",
    }
    task = mine(
        start,
        {"text.tmpl": "right", "tools/testdata/want": "right", "tools/a_test.go": start["tools/a_test.go"] + "\n"},
    )
    assert (task.FAIL_TO_PASS, task.source_files) == (["example.com/tools/v2::TestF"], ["text.tmpl"])
    assert task.test_targets == ["./tools", "build:."]


VENDORED = {
    "go.mod": MODULE + "require example.org/dep v1.0.0\n",
    "vendor/modules.txt": "# example.org/dep v1.0.0\n## explicit\nexample.org/dep\n",
    "vendor/example.org/dep/dep.go": source(returns("One", 1), "dep"),
}
USES_IT = {"a.go": source(returns("F", "dep.One()"), imports=DEPENDENCY)}
TEST = {"a_test.go": source(expects("F", "F()", 1))}


@pytest.mark.parametrize("vendored", [VENDORED, dict(list(VENDORED.items())[2:])], ids=["modules", "gopath"])
def test_vendored_code_comes_with_the_starting_tree(mine, vendored):
    task = mine({"a.go": source(returns("F", 0))}, vendored | USES_IT | TEST)
    assert (task.failure_kind, task.source_files) == ("assertion", ["a.go"])
    assert "vendor/example.org/dep/dep.go" in task.setup_patch


def test_a_dependency_change_that_breaks_the_start_is_rejected(mine):
    renamed = {"vendor/example.org/dep/dep.go": source(returns("Two", 1), "dep")}
    fix = renamed | TEST | {"a.go": source(returns("F", "dep.Two()"), imports=DEPENDENCY)}
    assert mine(VENDORED | USES_IT, fix).reason == "dependency_change"


def test_tags_from_the_settings_reopen_a_rejection(mine):
    start = {"go.mod": MODULE, "a.go": source(returns("F", 0))}
    fix = {"a.go": source(returns("F", 1)), "a_test.go": "//go:build slow && !windows\n\n" + TEST["a_test.go"]}
    assert mine(start, fix).reason == "no_tests"
    assert mine(start, fix, 'tags = ["slow"]').environment.tags == ["slow"]


def test_the_repositorys_own_flags_count_in_prepare_as_in_a_run(mine):
    start = {"go.mod": MODULE, "a.go": source(returns("F", 0))}
    with_flags = mine(start, TEST | {"a.go": source(returns("F", 1))}, 'variables = { GOFLAGS = "-no-such-flag" }')
    assert with_flags.reason == "environment"


def test_a_test_that_only_an_old_go_would_build_gives_a_task(mine):
    old = case("Old", "var called bool\nfunc() { called = true }()")
    start = {"go.mod": MODULE, "a.go": source(returns("F", 0)), "old_test.go": source(old)}
    task = mine(start, TEST | {"a.go": source(returns("F", 1))})
    assert (task.PASS_TO_PASS, task.muted_targets) == (["example.com/shop::TestOld"], [])


def test_cgo(mine):
    need(shutil.which("gcc"), "a C compiler")
    code = 'package shop\n\n// int f(void);\nimport "C"\n\nfunc F() int { return int(C.f()) }\n'
    start = {"go.mod": MODULE, "a.go": code, "f.c": "int f(void) { return 0; }\n"}
    assert mine(start, TEST | {"f.c": "int f(void) { return 1; }\n"}).source_files == ["f.c"]


@pytest.mark.parametrize(("line", "image"), [("1.12", f"golang:{toolchain.DEFAULT}"), ("1.99.2", "golang:1.99")])
def test_a_newer_go_line_gets_a_newer_image(line, image):

    texts = {
        "go.mod": f"module example.com/shop\ngo {line}\nrequire (\n\tgo.example.org/x/v3 v3.0.0\n)\n",
        "a.go": source(""),
        **TEST,
    }
    tree = {path: File(text.encode()) for path, text in texts.items()}
    change = Change("a/b", "", "2025-01-01", tree, tree, ["a.go"], ["a_test.go"])
    assert by_name("go").builder.plan(change, RepoSettings(), "near").environment.image == image
