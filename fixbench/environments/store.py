"""Recipes -> snapshots, each built once per cache: a base per toolchain, and an environment per dependency set."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from fixbench import log
from fixbench.environments import services
from fixbench.environments.credentials import BuildCredentials
from fixbench.environments.integrity import Damaged, fingerprint, is_damaged
from fixbench.environments.packages import install_packages, install_shared, shared_packages
from fixbench.errors import FetchError, FixbenchError, InfrastructureError, InputError, Rejected
from fixbench.languages.base import Language
from fixbench.languages.registry import language_of
from fixbench.sandbox.backend import Backend, Snapshot, Toolchain
from fixbench.sandbox.sandbox import Sandbox
from fixbench.settings import COPIED_TO_ENVIRONMENT, RepoSettings, Settings
from fixbench.tasks.files import read_record, write_record
from fixbench.tasks.records import Environment, digest
from fixbench.tasks.submodules import laid_over
from fixbench.tasks.tree import Tree, overlay
from fixbench.text import last_words
from fixbench.version import __version__

_MAX_DEPTH = 24
_KEPT_COPIES = 16


class Prepared(BaseModel):
    """A built snapshot, and its entry in the cache."""

    snapshot: Snapshot
    environment: Environment
    """As built here: a draft resolved, and the toolchain and architecture that were really used."""
    fingerprint: str = ""
    """Of its files. An entry without one counts as damaged."""
    repo: str = ""
    """Empty for a toolchain's base."""
    family: str = ""
    depth: int = 0
    helpers_missing: list[str] = []
    unavailable: list[str] = []
    complaint: str = ""
    layer: str = ""
    """For an agent's program. `snapshot` is then only what it was installed with, and `repo` its name."""
    layer_bytes: int = 0


class Environments:
    def __init__(self, backend: Backend, cache: Path, settings: Settings, announce: Callable[[str], None]) -> None:
        self.backend, self._settings, self.announce = backend, settings, announce
        self._cache, self._folder = cache, cache / "environments" / backend.name
        self._known: dict[str, Prepared | FixbenchError] = {}
        self._copies: dict[Snapshot, Prepared] = {}
        self._sandboxes: set[Sandbox] = set()
        self._closed = threading.Event()

    def ensure(self, environment: Environment, repo: str, date: str, tree: Callable[[], Tree]) -> Prepared:
        """Look, lock, look again, build, and register on success."""
        key = key_of(repo, environment)
        if (found := self._find(key)) is None:
            for why in filter(None, (services.why_not(self.backend, each) for each in environment.services)):
                raise FetchError(f"The tests of {repo} need a service: {why}.", "Or use --sandbox docker.")
            with self._lock(self._family(self._base(environment), environment, repo) or key):
                found = self._known[key] = self._find(key) or self._first_build(environment, repo, date, tree())
        if isinstance(found, FixbenchError):
            raise found
        return found

    def once(self, repo: str, name: str, build: Callable[[], Prepared]) -> Prepared:
        """As `ensure`, for what has no recipe. A download that fails is not tried again for each task."""
        key = f"{_prefix(repo)}-{name[:20]}"
        with self._lock(key):
            if (found := self._find(key)) is None:
                try:
                    write_record(self._folder / f"{key}.json", found := build())
                except FetchError as error:
                    found = error
                self._known[key] = found
        if isinstance(found, FixbenchError):
            raise found
        return found

    def rebuilt(self, prepared: Prepared, date: str, tree: Callable[[], Tree]) -> Prepared:
        """A second build of the same recipe, on no other environment. It is this process's own, unless it is adopted."""
        with self._lock(f"rebuild-{key_of(prepared.repo, prepared.environment)}"):
            if (copy := self._copies.get(prepared.snapshot)) is None:
                self.announce(f"Building an environment of {prepared.repo} again, to rule out a fault of the first")
                copy = self._build(prepared.environment, prepared.repo, date, tree(), afresh=True)
                self._copies[prepared.snapshot] = copy
        self._drop_copies(_KEPT_COPIES)
        return copy

    def adopt(self, faulty: Prepared, copy: Prepared) -> None:
        """The rebuilt `copy` takes the place of the first build, for every later command too."""
        self._copies.pop(faulty.snapshot, None)
        for key in self.forget(faulty):
            write_record(self._folder / f"{key}.json", copy)

    def forget(self, faulty: Prepared) -> list[str]:
        """Have it built again. Its snapshot stays until `clean`, since other sandboxes may be using it. Returns its keys."""
        self._known = {key: entry for key, entry in self._known.copy().items() if entry != faulty}
        self._copies = {snapshot: copy for snapshot, copy in self._copies.copy().items() if copy != faulty}
        paths = self._folder.glob(f"{_prefix(faulty.repo) if faulty.repo else 'base'}-*.json")
        keys = [path.stem for path in paths if self._entry(path.stem) == faulty]
        for key in keys:
            (self._folder / f"{key}.json").unlink(missing_ok=True)
        return keys

    def entries(self, prefix: str = "") -> list[Prepared]:
        stored = (self._stored(path.stem) for path in sorted(self._folder.glob(f"{prefix}*.json")))
        return list({(entry.snapshot, entry.layer): entry for entry in stored if entry}.values())

    def keys(self) -> set[str]:
        return {path.stem for path in self._folder.glob("*.json")}

    def close(self) -> None:
        """Stop the builds that are under way."""
        self._closed.set()
        for sandbox in list(self._sandboxes):
            sandbox.close()
        self._drop_copies(0)

    def _drop_copies(self, kept: int) -> None:
        for snapshot in list(self._copies)[: max(0, len(self._copies) - kept)]:
            if copy := self._copies.pop(snapshot, None):
                self.backend.remove(copy.snapshot)

    def _find(self, key: str) -> Prepared | FixbenchError | None:
        if key not in self._known and (stored := self._stored(key)):
            self._known[key] = stored
        return self._known.get(key)

    def _entry(self, key: str) -> Prepared | None:
        with suppress(InputError):  # A missing or damaged entry is built again.
            return read_record(Prepared, self._folder / f"{key}.json")
        return None

    def _stored(self, key: str) -> Prepared | None:
        entry = self._entry(key)
        return entry if entry and self.backend.exists(entry.snapshot) else None

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        """Another process may hold it for minutes, so the wait ends when we are closed."""
        self._folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._folder / f"{name}.lock")
        while not lock.is_locked:
            if self._closed.is_set():
                raise InfrastructureError("Stopped.")
            with suppress(Timeout):
                lock.acquire(timeout=0.5)
        try:
            yield
        finally:
            lock.release()

    def _base(self, environment: Environment) -> Prepared:
        """The toolchain's, with the servers and detected packages, which take long to install and seldom change."""
        tools, lists = self._tools(environment), shared_packages(environment)
        if not (lists and self.backend.installs_packages):
            return tools
        key = f"base-{digest([tools.snapshot.id, lists])[:20]}"
        with self._lock(key):
            if stored := self._stored(key):
                return stored
            self.announce(f"Installing {' '.join(lists).strip()}, once for this machine")
            credentials = BuildCredentials(language_of(environment), RepoSettings())
            with self._preparing(tools.snapshot, credentials) as (sandbox, snapshot):
                if is_damaged(sandbox, tools.fingerprint):
                    self.forget(tools)
                    raise Damaged
                install_shared(sandbox, environment)
            write_record(self._folder / f"{key}.json", entry := tools.model_copy(update={"snapshot": snapshot}))
            return entry

    def _tools(self, environment: Environment) -> Prepared:
        language = language_of(environment)
        toolchain = Toolchain(
            environment.image, language.builder.dockerfile, lambda: language.builder.locate(environment)
        )
        with self._lock(f"toolchain-{digest(environment.image)[:20]}"):
            bare = self.backend.base(toolchain)
        key = f"base-{digest([language.name, asdict(bare), __version__ + language.builder.tools_source])[:20]}"
        with self._lock(key):
            if stored := self._stored(key):
                return stored
            self.announce(f"Preparing {language.name}'s tools in {self.backend.name}, once for this machine")
            with self._preparing(bare, BuildCredentials(language, RepoSettings())) as (sandbox, snapshot):
                missing = language.builder.prepare_tools(sandbox)
                entry = Prepared(
                    snapshot=snapshot,
                    environment=environment,
                    fingerprint=fingerprint(sandbox),
                    helpers_missing=list(missing),
                )
            write_record(self._folder / f"{key}.json", entry)
            return entry

    def _family(self, base: Prepared, environment: Environment, repo: str) -> str:
        """Snapshots are shared only where all that could run a stranger's code, or change a build, is the same."""
        name = language_of(environment).builder.family(environment)
        shared = environment.model_dump(include={*COPIED_TO_ENVIRONMENT, *["services"] * bool(environment.services)})
        return digest([repo, name, base.snapshot.id, shared])[:20] if name else ""

    def _first_build(self, recipe: Environment, repo: str, date: str, tree: Tree) -> Prepared | Rejected:
        try:
            entry = self._build(recipe, repo, date, tree)
        except Rejected:
            try:  # A rejection is stored for good, so a second build must agree.
                entry = self._build(recipe, repo, date, tree, afresh=True)
            except Rejected as error:
                return error
        # What could not be fetched is asked for again by the next process.
        for named in [entry.environment] if entry.unavailable else [entry.environment, recipe]:
            write_record(self._folder / f"{key_of(repo, named)}.json", entry)
        return entry

    def _build(self, recipe: Environment, repo: str, date: str, tree: Tree, *, afresh: bool = False) -> Prepared:
        """On the nearest environment of its family, or else on the base. A parent that is damaged is passed over."""
        base, wanted = self._base(recipe), set(recipe.dependencies)
        family = "" if afresh else self._family(base, recipe, repo)
        kin = [e for e in self.entries(_prefix(repo)) if family and e.family == family and e.depth < _MAX_DEPTH]
        nearest = sorted(kin, key=lambda e: (-len(wanted.intersection(e.environment.dependencies)), -e.depth))[:1]
        for parent in [*nearest, base]:
            with suppress(Damaged):
                return self._build_on(parent, base, recipe, repo, date, tree)
        base = self._base(recipe)
        return self._build_on(base, base, recipe, repo, date, tree)

    def _build_on(
        self, parent: Prepared, base: Prepared, recipe: Environment, repo: str, date: str, tree: Tree
    ) -> Prepared:
        language = language_of(recipe)
        credentials = BuildCredentials(language, self._credentials_for(repo, recipe))
        self.announce(f"Preparing an environment for {repo} as of {date[:10]}")
        if recipe.system_packages and not self.backend.installs_packages:
            names = ", ".join(recipe.system_packages)
            self.announce(f"warning: {self.backend.name} installs no packages, so this machine must have {names}")
        with self._preparing(parent.snapshot, credentials) as (sandbox, snapshot):
            if is_damaged(sandbox, parent.fingerprint):
                self.forget(parent)
                raise Damaged
            if recipe.system_packages and self.backend.installs_packages and parent is base:
                install_packages(sandbox, recipe.system_packages)
            sandbox.variables |= recipe.variables
            added = laid_over(self._cache, recipe.model_copy(update={"files": {}}))
            resolved = language.builder.prepare(sandbox, recipe, overlay(tree, added, added), date)
            if resolved.notice:
                self.announce(resolved.notice)
            if parent is base:
                services.initialise(sandbox, recipe.services)
                run_setup(sandbox, language, recipe, tree)
            architecture = sandbox.must(["uname", "-m"], cwd="/").decode().strip().replace("arm64", "aarch64")
            return Prepared(
                snapshot=snapshot,
                environment=resolved.environment.model_copy(update={"architecture": architecture}),
                fingerprint=fingerprint(sandbox),
                repo=repo,
                family=self._family(base, recipe, repo) if language.builder.family(resolved.environment) else "",
                depth=parent.depth + 1,
                helpers_missing=base.helpers_missing,
                unavailable=list(resolved.unavailable),
                complaint=credentials.scrub(resolved.complaint),
            )

    def _credentials_for(self, repo: str, recipe: Environment) -> RepoSettings:
        """A downloaded set can claim any name, so credentials go only where the commands are the user's own."""
        own = self._settings.repo(repo)
        same = all(getattr(recipe, name) == getattr(own, name) for name in COPIED_TO_ENVIRONMENT)
        return own if same and (recipe.image == own.image or "/" not in recipe.image) else RepoSettings()

    @contextmanager
    def _preparing(self, parent: Snapshot, credentials: BuildCredentials) -> Iterator[tuple[Sandbox, Snapshot]]:
        with self.backend.prepare(parent) as (sandbox, snapshot), self._with(sandbox, credentials):
            ended = log.started(f"environment {snapshot.id}, on {parent.id}")
            yield sandbox, snapshot
            ended("built")

    def online(self, sandbox: Sandbox, language: Language) -> AbstractContextManager[None]:
        """Give a sandbox that prepares the user's mirror and proxy settings, and no credentials."""
        return self._with(sandbox, BuildCredentials(language, RepoSettings()))

    @contextmanager
    def _with(self, sandbox: Sandbox, credentials: BuildCredentials) -> Iterator[None]:
        self._sandboxes.add(sandbox)
        try:
            if self._closed.is_set():
                raise InfrastructureError("Stopped.")
            sandbox.timeout = self._settings.prepare.timeout
            credentials.lend(sandbox)
            yield
        except FixbenchError as error:
            error.message = credentials.scrub(error.message)
            error.args = tuple(map(credentials.scrub, error.args))
            raise
        finally:
            self._sandboxes.discard(sandbox)


def _prefix(repo: str) -> str:
    return digest(repo)[:8]


def key_of(repo: str, environment: Environment) -> str:
    version = __version__ + language_of(environment).builder.tools_source
    return f"{_prefix(repo)}-{digest([environment.key, version])[:20]}"


def run_setup(sandbox: Sandbox, language: Language, recipe: Environment, tree: Tree) -> None:
    """The commands see the manifests alone, so that they cannot copy one commit's code into what others share."""
    if not recipe.setup:
        return
    folder = f"{sandbox.work}/{recipe.workdir}"
    sandbox.script('rm -rf "$1"', folder)
    sandbox.put(folder, {path: file for path, file in tree.items() if language.files.role_of(path) == "setup"})
    for command in recipe.setup:
        done = sandbox.run(["bash", "-ec", command], cwd=folder, variables={"FIXBENCH_ENV": sandbox.env})
        if done.code:
            raise FetchError(
                f"The setup command `{command}` failed:\n{done.limit or last_words(done.text)}",
                "Check `setup` in fixbench.toml, and the network.",
            )
