"""A stand-in for the Hugging Face Hub: datasets, commits, and large files by Git LFS.

with HubServer().used_by(monkeypatch, tmp_path) as hub:  # by this process, and by those it starts
    fixbench("upload", ...)
    hub.files("owner/name")
"""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field

from tests.support.server import Response, Server

TOKEN = "hf_madeUpForTheStandIn"
_ID = r"([^/]+/[^/]+)"


def _sha(content, kind=hashlib.sha1):
    return kind(content).hexdigest()


def _refusal(status, message, code=""):
    return Response({"error": message}, status, {"X-Error-Message": message, "X-Error-Code": code})


@dataclass
class Dataset:
    private: bool
    commits: dict = field(default_factory=dict)
    """The files of each commit, oldest first."""

    @property
    def head(self):
        return list(self.commits)[-1]

    def commit(self, changes):
        """`changes` maps a name to its bytes, or to None to delete it."""
        files = (self.commits[self.head] if self.commits else {}) | changes
        sha = _sha(repr((len(self.commits), files)).encode())
        self.commits[sha] = {name: content for name, content in files.items() if content is not None}
        return sha


class HubServer(Server):
    def __init__(self):
        self.datasets = {}
        self.requests = []
        self.intercept = lambda request: None
        """May give another answer to a request, or change it."""
        self._large = {}
        self._user = None

    def used_by(self, monkeypatch, home):
        self._user = monkeypatch, home
        return self

    def __enter__(self):
        super().__enter__()
        if self._user:
            self._redirect_client(*self._user)
        return self

    def _redirect_client(self, monkeypatch, home):
        from huggingface_hub import constants

        # The client reads its variables once, on import.
        settings = {
            "ENDPOINT": self.address,
            "HUGGINGFACE_CO_URL_TEMPLATE": self.address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_TOKEN_PATH": str(home / "token"),
            "HF_HUB_DISABLE_XET": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_OFFLINE": False,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        variables = {"HF_ENDPOINT": self.address, "HF_HOME": str(home), "HF_TOKEN": TOKEN}
        for name, value in (variables | {"HF_HUB_DISABLE_XET": "1", "HF_HUB_OFFLINE": "0"}).items():
            monkeypatch.setenv(name, value)

    def files(self, hub_id):
        return self.datasets[hub_id].commits[self.datasets[hub_id].head]

    def clone(self, hub_id, folder):
        for name, content in self.files(hub_id).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder

    def answer(self, request):
        self.requests.append(request)
        if answer := self.intercept(request):
            return answer
        authorization = request.headers.get("Authorization")
        if authorization not in (None, f"Bearer {TOKEN}") or (request.method == "POST" and not authorization):
            return _refusal(401, "Invalid credentials in Authorization header")
        routes = {
            "POST /api/repos/create": self._create,
            "POST /api/validate-yaml": lambda request: Response({"errors": [], "warnings": []}),
            f"POST /api/datasets/{_ID}/preupload/main": self._preupload,
            f"POST /datasets/{_ID}.git/info/lfs/objects/batch": self._batch,
            r"PUT /lfs/(\w+)": self._store,
            f"POST /api/datasets/{_ID}/commit/main": self._commit,
            f"PUT /api/datasets/{_ID}/settings": self._settings,
            f"GET /api/datasets/{_ID}(?:/revision/(.+))?": self._read,
            f"(?:GET|HEAD) /datasets/{_ID}/resolve/([^/]+)/(.+)": self._read,
        }
        for pattern, route in routes.items():
            if match := re.fullmatch(pattern, f"{request.method} {request.path}"):
                return route(request, *match.groups())
        return _refusal(404, "No such path")

    def _create(self, request):
        hub_id = f"{request.json['organization']}/{request.json['name']}"
        url = {"url": f"{self.address}/datasets/{hub_id}"}
        if hub_id in self.datasets:
            return Response(url | {"error": "You already created this dataset repo"}, 409)
        self.datasets[hub_id] = Dataset(request.json.get("visibility") == "private")
        self.datasets[hub_id].commit({".gitattributes": b"*.parquet filter=lfs\n"})
        return Response(url)

    def _settings(self, request, hub_id):
        self.datasets[hub_id].private = request.json["visibility"] == "private"
        return Response({})

    def _preupload(self, request, hub_id):
        def plan(name):
            large, old = name.endswith((".parquet", ".pack")), self.files(hub_id).get(name)
            oid = old and (_sha(old, hashlib.sha256) if large else _sha(b"blob %d\0%b" % (len(old), old)))
            return {"path": name, "uploadMode": "lfs" if large else "regular", "shouldIgnore": False, "oid": oid}

        return Response({"files": [plan(file["path"]) for file in request.json["files"]]})

    def _batch(self, request, hub_id):
        objects = request.json["objects"]
        for wanted in objects:
            if wanted["oid"] not in self._large:
                wanted["actions"] = {"upload": {"href": f"{self.address}/lfs/{wanted['oid']}"}}
        return Response({"transfer": "basic", "objects": objects})

    def _store(self, request, oid):
        if _sha(request.body, hashlib.sha256) != oid:
            return _refusal(400, "The content does not match its hash")
        self._large[oid] = request.body
        return Response()

    def _commit(self, request, hub_id):
        dataset, changes = self.datasets[hub_id], {}
        header, *operations = map(json.loads, request.body.splitlines())
        if header["value"].get("parentCommit", dataset.head) != dataset.head:
            return _refusal(412, "A commit has happened since. Please refresh and try again.")
        for operation in operations:
            value = operation["value"]
            if operation["key"] == "file":
                changes[value["path"]] = base64.b64decode(value["content"])
            else:
                changes[value["path"]] = self._large[value["oid"]] if operation["key"] == "lfsFile" else None
        sha = dataset.commit(changes)
        return Response({"commitOid": sha, "commitUrl": f"{self.address}/datasets/{hub_id}/commit/{sha}"})

    def _read(self, request, hub_id, revision, name=None):
        dataset = self.datasets.get(hub_id)
        if not dataset or (dataset.private and "Authorization" not in request.headers):
            return _refusal(404, "Repository not found", "RepoNotFound")
        sha = dataset.head if revision in (None, "main") else revision
        if (files := dataset.commits.get(sha)) is None:
            return _refusal(404, "Invalid rev id", "RevisionNotFound")
        if name is None:
            siblings = [{"rfilename": name, "size": len(content)} for name, content in files.items()]
            return Response({"id": hub_id, "sha": sha, "private": dataset.private, "siblings": siblings})
        if name not in files:
            return _refusal(404, "Entry not found", "EntryNotFound")
        headers = {"X-Repo-Commit": sha, "ETag": f'"{_sha(files[name])}"', "Content-Type": "application/octet-stream"}
        return Response(files[name], headers=headers)
