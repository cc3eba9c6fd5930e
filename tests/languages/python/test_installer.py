"""uv against an index on loopback, whose packages are empty."""

import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fixbench.errors import FetchError, Rejected
from fixbench.grading.environments import Environments
from fixbench.languages import by_name
from fixbench.languages.base import Change
from fixbench.settings import RepoSettings, Settings, cache_folder
from fixbench.tasks.tree import File

RELEASES = {"1": "2023-01-01T00:00:00Z", "2": "2024-01-01T00:00:00Z", "3": "2025-06-01T00:00:00Z"}


class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        kind, name = self.path.strip("/").split("/")
        if kind == "locked" or name == "absent":
            return self.send_error(401 if kind == "locked" else 404)
        body = wheel(*name.split("-")[:2]) if kind == "files" else listing(name, dated=kind == "dated")
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def listing(name, dated):
    names = {f"{name}-{version}-py3-none-any.whl": time for version, time in RELEASES.items()}
    files = [
        {"filename": file, "url": f"/files/{file}", "hashes": {}} | ({"upload-time": time} if dated else {})
        for file, time in names.items()
    ]
    return json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": files}).encode()


def wheel(name, version):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        folder = f"{name}-{version}.dist-info"
        archive.writestr(f"{folder}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        archive.writestr(f"{folder}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{folder}/RECORD", "")
    return buffer.getvalue()


@pytest.fixture
def install(bench, monkeypatch):
    """Returns the versions that a commit of March 2024 gets, and what the user was told."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Index)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def install(index, files):
        address = f"http://127.0.0.1:{server.server_port}/{index}"
        monkeypatch.setenv("UV_DEFAULT_INDEX", address)
        tree = {path: File(text.encode()) for path, text in (files | {"tests/test_a.py": ""}).items()}
        change = Change(f"index/{server.server_port}", "", "2024-03-01T00:00:00Z", tree, tree, [], ["tests/test_a.py"])
        draft = by_name("python").plan(change, RepoSettings(), "near").environment
        said = []
        environments = Environments(bench.sandbox, cache_folder(), Settings(), said.append)
        built = environments.ensure(draft, change.repo, change.date, lambda: tree).environment
        return dict(pin.split("==") for pin in built.dependencies), " ".join(said)

    yield install
    server.shutdown()
    server.server_close()


def test_versions_follow_the_lock_or_else_the_date_and_only_what_needs_it_is_newer(install):
    lock = '[[package]]\nname = "held"\nversion = "1"'
    versions, _ = install("dated", {"requirements.txt": "plain\nheld\nearly>=3", "uv.lock": lock})
    assert (versions["plain"], versions["held"], versions["early"]) == ("2", "1", "3")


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
