"""uv against an index on loopback, whose packages are empty."""

import io
import json
import threading
import zipfile
from base64 import b64encode
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from uuid import uuid4

import pytest

from fixbench.environments.store import Environments
from fixbench.errors import FetchError, Rejected
from fixbench.languages.base import Change
from fixbench.languages.registry import by_name
from fixbench.settings import RepoSettings, Settings, cache_folder
from fixbench.tasks.tree import File
from tests.support.history import History

RELEASES = {"1": "2023-01-01T00:00:00Z", "2": "2023-12-01T00:00:00Z", "3": "2025-06-01T00:00:00Z"}
OWN = ("acme-lib", "acme-top", "acme-broken")
REQUIRES = {"acme_top": "Acme.Lib", "wrapper": "Acme.Lib", "acme_broken": "acme-gone"}
LOGIN = "me:hunter22"


class Index(SimpleHTTPRequestHandler):
    """`/dated` stands in for the public index, and has every name. `/own` and `/links` have only a company's."""

    def do_GET(self):
        self.server.asked.append(self.path)
        kind, _, name = self.path.partition("?")[0].strip("/").partition("/")
        if kind == "git":
            return super().do_GET()
        if kind == "locked" and self.headers["Authorization"] != f"Basic {b64encode(LOGIN.encode()).decode()}":
            return self.send_error(401)
        if name == "absent" or (kind in ("own", "locked") and name not in OWN):
            return self.send_error(404)
        form = "text/html" if kind == "links" else "application/vnd.pypi.simple.v1+json"
        body = wheel(*name.split("-")[:2]) if kind == "files" else listing(name, dated=kind == "dated")
        body = b'<a href="/files/acme_lib-3-py3-none-any.whl">acme_lib</a>' if kind == "links" else body
        self.send_response(200)
        self.send_header("Content-Type", form)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def listing(name, dated):
    names = {f"{name.replace('-', '_')}-{version}-py3-none-any.whl": time for version, time in RELEASES.items()}
    files = [
        {"filename": file, "url": f"/files/{file}", "hashes": {}} | ({"upload-time": time} if dated else {})
        for file, time in names.items()
    ]
    return json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": files}).encode()


def wheel(name, version):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        folder = f"{name}-{version}.dist-info"
        requires = f"Requires-Dist: {REQUIRES[name]}\n" if name in REQUIRES else ""
        archive.writestr(f"{folder}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}")
        archive.writestr(f"{folder}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{folder}/RECORD", "")
    return buffer.getvalue()


@pytest.fixture
def site(pool, monkeypatch, tmp_path):
    """Builds the environment of a commit of March 2024. In its files, URL stands for the server's address."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Index, directory=tmp_path))
    server.asked, said, url = [], [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{url}/dated")

    def build(files, recipe=None, date="2024-03-01T00:00:00Z", **settings):
        texts = files | {"tests/test_a.py": ""}
        tree = {path: File(text.replace("URL", url).encode()) for path, text in texts.items()}
        repo = f"index/{uuid4().hex}"
        change = Change(repo, "", date, tree, tree, [], ["tests/test_a.py"])
        recipe = recipe or by_name("python").builder.plan(change, RepoSettings(), "near").environment
        environments = Environments(pool.backend, cache_folder(), Settings(repos={repo: settings}), said.append)
        recipe = recipe.model_copy(update={"setup": settings.get("setup", [])})
        return environments.ensure(recipe, repo, change.date, lambda: tree).environment

    def leaked():
        return [path for path in server.asked if path.startswith("/dated/acme")]

    yield SimpleNamespace(url=url, build=build, said=said, asked=server.asked, leaked=leaked)
    server.shutdown()
    server.server_close()


@pytest.fixture
def install(site, monkeypatch):
    """Returns the versions, and what the user was told."""

    def install(index, files):
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{site.url}/{index}")
        return dict(pin.split("==") for pin in site.build(files).dependencies), " ".join(site.said)

    return install


def test_versions_follow_the_lock_or_else_the_date_and_only_what_needs_it_is_newer(install):
    lock = '[[package]]\nname = "held"\nversion = "1"'
    versions, _ = install("dated", {"requirements.txt": "plain\nheld\nearly>=3", "uv.lock": lock})
    assert (versions["plain"], versions["held"], versions["early"]) == ("2", "1", "3")


@pytest.mark.parametrize(("asked", "version"), [("plain", "2"), ("plain>=3", "3")])
def test_with_no_lock_the_releases_are_those_of_the_quarters_first_day_if_they_fit(site, asked, version):
    # The sample's Python has its uv already. Another would ask the stand-in index for one.
    files = {"requirements.txt": asked, ".python-version": "3.11"}
    assert f"plain=={version}" in site.build(files, date="2025-06-15T00:00:00Z").dependencies


def test_an_index_without_upload_times_gets_todays_releases_and_says_so(install):
    versions, said = install("undated", {})
    assert versions["pytest"] == "3"
    assert "no upload times" in said


def test_a_pin_that_is_gone_is_loosened_and_the_user_is_told(install):
    versions, said = install("dated", {"requirements.txt": "plain==0.5"})
    assert versions["plain"] == "2"
    assert "bounds were left out" in said


def test_a_package_that_is_nowhere_rejects_the_commit(install):
    with pytest.raises(Rejected, match="absent was not found"):
        install("dated", {"requirements.txt": "absent"})


def test_a_refused_login_is_a_fault_to_try_again(install):
    with pytest.raises(FetchError, match="401"):
        install("locked", {})


def uv_project(requires, source, more=""):
    return {"requirements.txt": requires, "pyproject.toml": f"[tool.uv.sources]\nACME_lib = {source}\n{more}"}


EXPLICIT = '[[tool.uv.index]]\nname = "own"\nurl = "URL/own"\nexplicit = true'
OWN_INDEXES = {
    "pinned, and required only by another": uv_project("wrapper\nplain", '{index = "own"}', EXPLICIT),
    "in place of the public one": {"requirements.txt": "-i URL/own\nacme-top", "requirements-test.txt": "plain"},
    "beside the public one": {"requirements.txt": "--extra-index-url URL/own/\nacme.lib\nplain"},
    "a page of links": {"requirements.txt": "-f URL/links\nacme.lib\nplain"},
}


@pytest.mark.parametrize("kind", OWN_INDEXES)
def test_an_own_index_is_the_only_one_asked_for_its_names_and_the_others_keep_their_date(site, monkeypatch, kind):
    monkeypatch.setenv("UV_EXTRA_INDEX_URL", f"{site.url}/dated/")
    monkeypatch.setenv("UV_INDEX_STRATEGY", "unsafe-best-match")
    recipe = site.build(OWN_INDEXES[kind])
    assert {"acme-lib==3", "plain==2"} <= set(recipe.dependencies)
    assert recipe.options["sources"]["pinned"]["acme-lib"] in (f"{site.url}/own", f"{site.url}/links")
    assert not site.leaked()
    site.asked.clear()
    site.build({}, recipe)
    assert "/files/acme_lib-3-py3-none-any.whl" in site.asked
    assert not site.leaked()


def test_an_extra_index_of_the_users_without_upload_times_leaves_the_others_their_date(site, monkeypatch):
    monkeypatch.setenv("UV_EXTRA_INDEX_URL", f"{site.url}/own")
    recipe = site.build({"requirements.txt": "acme-top\nplain"})
    assert {"acme-top==3", "acme-lib==3", "plain==2"} <= set(recipe.dependencies)
    assert "no upload times for acme-lib, acme-top" in site.said[-1]
    assert "sources" not in recipe.options


REFUSED = {
    "outside the tree": (uv_project("acme-lib", '{path = "../lib"}'), "takes acme-lib from"),
    "required only by another": (uv_project("wrapper", '{path = "/srv/lib"}'), "takes acme-lib from"),
    "absent from its index": ({"requirements.txt": "-i URL/own\nacme-broken"}, "acme-gone was not found"),
    "an index in a variable": ({"requirements.txt": "--extra-index-url ${OWN}\nacme-lib"}, "(?s)acme-lib.*UV_INDEX"),
    "a build's tool": (
        uv_project("", '{path = "../lib"}', '[build-system]\nrequires = ["acme-lib"]\nbuild-backend = "acme"')
        | {"setup.py": "import setuptools"},
        "takes acme-lib from",
    ),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_source_that_cannot_be_used_is_refused_by_name(site, kind):
    files, words = REFUSED[kind]
    with pytest.raises(Rejected, match=words):
        site.build(files)
    assert not site.leaked()


def test_a_setup_command_may_install_what_would_be_refused(site):
    setup = [f"uv pip install 'acme_lib @ {site.url}/files/acme_lib-1-py3-none-any.whl'"]
    assert "wrapper==2" in site.build({"requirements.txt": "wrapper\n-e ../acme-lib"}, setup=setup).dependencies
    assert not site.leaked()


def test_a_project_at_a_path_in_the_tree_is_imported_from_there(site):
    files = {"requirements.txt": "wrapper\n-e ./tests/lib", "tests/lib/acme_lib.py": ""}
    files["tests/lib/pyproject.toml"] = '[project]\nname = "acme-lib"\nversion = "1"\ndependencies = ["plain"]'
    recipe = site.build(files)
    assert "tests/lib" in recipe.options["roots"]
    assert "plain==2" in recipe.dependencies
    assert not site.leaked()


BACKEND = """
import shutil
def build_wheel(folder, *_, **__):
    return shutil.copy("acme_lib-7-py3-none-any.whl", folder).rpartition("/")[2]
"""


@pytest.mark.parametrize("named", [True, False])
def test_a_git_source_is_stored_with_its_commit(site, tmp_path, named):
    (tmp_path / "git").mkdir()
    history = History(tmp_path / "git/other-name")
    (history.path / "acme_lib-7-py3-none-any.whl").write_bytes(wheel("acme_lib", "7"))
    backend = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    commit = history.commit("Start", {"pyproject.toml": backend, "backend.py": BACKEND})
    history.git("update-server-info")
    place = "URL/git/other-name/.git"
    files = uv_project("wrapper", f'{{git = "{place}"}}') if named else {"requirements.txt": f"wrapper\ngit+{place}"}
    recipe = site.build(files)
    assert f"acme-lib @ git+{site.url}/git/other-name/.git@{commit}" in recipe.dependencies
    site.build({}, recipe)
    assert not site.leaked()


def test_a_login_comes_from_the_user_and_is_never_stored(site, tmp_path):
    files = {"requirements.txt": f"-i {site.url.replace('//', f'//{LOGIN}@')}/locked\nacme-lib"}
    with pytest.raises(FetchError, match="401"):
        site.build(files)
    (tmp_path / ".netrc").write_text("machine 127.0.0.1 login me password hunter22\n")
    recipe = site.build(files, credential_files=[str(tmp_path / ".netrc")])
    assert "acme-lib==3" in recipe.dependencies
    assert "hunter22" not in recipe.model_dump_json()
    assert not site.leaked()


def test_a_recipe_that_records_no_sources_follows_those_of_its_tree(site):
    recipe = site.build({})
    recipe = recipe.model_copy(update={"dependencies": ["acme-lib==2", *recipe.dependencies]})
    site.build(uv_project("acme-lib", '{index = "own"}', EXPLICIT), recipe)
    assert "/own/acme-lib/" in site.asked
    with pytest.raises(FetchError, match="takes acme-lib from the public index"):
        site.build(uv_project("acme-lib", '{git = "URL/git/lib"}'), recipe)
    assert not site.leaked()
