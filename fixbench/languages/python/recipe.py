"""A Python environment's `options`. They may come from a stranger's set, so each is checked before use."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, StringConstraints

from fixbench.languages.options import validated
from fixbench.languages.python.locations import ADDRESS
from fixbench.tasks.records import Environment, Name, is_inside


def _folder(path: str) -> str:
    if path != "." and not is_inside(path):
        raise ValueError(f"{path!r} is not a folder of the tree")
    return path


Folder = Annotated[str, AfterValidator(_folder)]
Address = Annotated[str, StringConstraints(pattern=f"^{ADDRESS}$")]
Package = Annotated[str, StringConstraints(pattern=r"^[a-z0-9-]+$")]
EVERY_NAME = "*"


class Sources(BaseModel):
    """Where packages come from, other than the user's index. No address holds a login."""

    indexes: list[Address] = []
    """Asked in this order, before the user's. The first that has a name is the only one asked for it."""
    pages: list[Address] = []
    """Pages of links, which are asked before the indexes."""
    pinned: dict[Package, Address] = {}
    """The one index of each of these."""
    urls: dict[Package, Address] = {}
    unnamed: list[Address] = []
    paths: dict[Package, Folder | None] = {}
    """A project of the tree, or None for a place that cannot be used."""
    closed: list[str] = []
    """Names that, with all that they require, come from the project's own sources alone."""
    unusable_index: bool = False
    """The project has an index that cannot be asked, so nobody knows which names are its own."""

    @property
    def names(self) -> set[str]:
        return {*self.pinned, *self.urls, *self.paths}


class Distribution(BaseModel):
    """What an installed copy of a project would say of itself."""

    name: Name
    version: Annotated[str, StringConstraints(pattern=r"^\d[\w.!+-]*$")]
    headers: list[str] = []
    entry_points: str = ""
    packages: list[str] = []


class Django(BaseModel):
    command: list[str] = []
    """Python's arguments for the project's test script. Empty where pytest-django sets Django up."""
    settings: Annotated[str, StringConstraints(pattern=r"^[\w.]*$")] = ""


class Extension(BaseModel):
    folder: Folder
    backend: str
    sources: str
    """A digest. Prepare keeps a build of them, which only tasks that start from the same sources may see."""


class Wishes(BaseModel):
    """What a draft asks for. Candidates that agree on all of it share an environment."""

    quarter: str
    projects: list[Folder]
    manifests: str
    """A digest of all that the projects' metadata follows from."""
    requirements: list[str]
    extras: list[str]
    locked: list[str]
    version: str
    """For a project that takes its version from git."""
    requires_python: str | None
    """None when the user named the interpreter, and no other will do."""
    ci_requirements: list[str] = []
    ci_extras: list[str] = []
    """What only the project's CI asks for. It is left out if it does not install."""


class Options(BaseModel):
    folder: Folder = "."
    """Where pytest starts."""
    test_paths: list[str] = []
    wishes: Wishes | None = None
    roots: list[Folder] = []
    """The folders that the tree's packages are imported from."""
    distributions: list[Distribution] = []
    resolved_on: Annotated[str, StringConstraints(pattern=r"^(\d{4}-\d\d-\d\dT[\d:]{8}Z)?$")] = ""
    """Releases after this were left out. Empty where that could not be done."""
    sources: Sources = Sources()
    django: Django | None = None
    extensions: list[Extension] = []

    def stored(self, *without: str) -> dict[str, Any]:
        """An environment's key follows from this, so the later fields are there only for a project that uses them."""
        sources = self.sources.model_dump(exclude_defaults=True)
        unused = [name for name in ("django", "extensions") if not getattr(self, name)]
        return self.model_dump(exclude={"sources", *unused, *without}) | ({"sources": sources} if sources else {})


def options_of(environment: Environment) -> Options:
    return validated(Options, environment)
