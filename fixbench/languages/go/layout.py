"""A Go tree's modules and packages. A folder is named from the tree's top, which is `.`."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

from fixbench.languages.go.headers import Header, is_built, read_header
from fixbench.tasks.tree import Tree, folders_of

_CERTAIN = 10


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def join(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def upwards(folder: str) -> list[str]:
    """The folder, then each that holds it."""
    return ["."] if folder == "." else [folder, *reversed(folders_of(folder)), "."]


def is_below(path: str, root: str) -> bool:
    return path == root or path.startswith(f"{root}/")


def is_standard(path: str) -> bool:
    return "." not in path.partition("/")[0]


def is_listed(folder: str) -> bool:
    """Whether `./...` reaches the folder."""
    return folder == "." or not any(p in ("testdata", "vendor") or p[0] in "_." for p in folder.split("/"))


def directives(text: str, verb: str) -> list[list[str]]:
    """The words of each `verb` line of a go.mod or go.work, whether alone or in a block."""
    text = re.sub(r"//.*", "", text).replace('"', "")
    found = re.findall(rf"^[ \t]*{verb}(?=[ \t(])[ \t]*(?:\(([^)]*)\)|(.+))", text, re.M)
    return [line.split() for block, single in found for line in (block or single).splitlines() if line.strip()]


@dataclass(frozen=True)
class Module:
    folder: str
    text: str

    @property
    def path(self) -> str:
        return next((words[0] for words in directives(self.text, "module")), "")

    @property
    def requires(self) -> dict[str, str]:
        return {words[0]: words[-1] for words in directives(self.text, "require")}


@dataclass
class Package:
    """The files of a folder that are built."""

    sources: list[Header] = field(default_factory=list)
    tests: list[Header] = field(default_factory=list)

    def imports(self, *, tests: bool) -> set[str]:
        return {name for header in self.sources + (self.tests if tests else []) for name in header.imports}


def packages(tree: Tree, tags: Collection[str], only: Collection[str] | None = None) -> dict[str, Package]:
    found: dict[str, Package] = {}
    for path, file in tree.items():
        if path.endswith(".go") and file.is_regular and (only is None or folder_of(path) in only):
            header = read_header(file.data)
            if is_built(path, header, tags):
                package = found.setdefault(folder_of(path), Package())
                (package.tests if path.endswith("_test.go") else package.sources).append(header)
    return found


class Modules:
    """The modules of a tree. `root_path` stands in where its top has no go.mod."""

    def __init__(self, tree: Tree, root_path: str = "") -> None:
        self._tree = tree
        self.by_folder = {".": Module(".", f"module {root_path}\n")}
        for path, file in tree.items():
            if posixpath.basename(path) == "go.mod" and file.is_regular:
                self.by_folder[folder_of(path)] = Module(folder_of(path), file.data.decode(errors="replace"))

    def owner(self, folder: str) -> Module:
        return next(self.by_folder[name] for name in upwards(folder) if name in self.by_folder)

    def import_path(self, folder: str) -> str:
        module = self.owner(folder)
        return join(module.path, posixpath.relpath(f"/{folder}", f"/{module.folder}"))

    def workspace(self, module: Module) -> Module | None:
        """The nearest go.work, if it uses this module."""
        for folder in upwards(module.folder):
            if file := self._tree.get(join(folder, "go.work")):
                work = Module(folder, file.data.decode(errors="replace"))
                return work if module.folder in _used(work) else None
        return None

    def local(self, module: Module) -> dict[str, str]:
        """Module path -> folder, for the modules that `module` takes from this tree, itself included."""
        found = {}
        work = self.workspace(module)
        for holder in [module, work] if work else [module]:
            for words in directives(holder.text, "replace"):
                if words[-1].startswith("."):
                    found[words[0]] = join(holder.folder, words[-1])
        for folder in [*(_used(work) if work else []), module.folder]:
            if folder in self.by_folder:
                found[self.by_folder[folder].path] = folder
        return found

    def folder_finder(self, module: Module) -> Callable[[str], str | None]:
        """Gives the folder in this tree from which `module` takes an import, or None if it comes from outside."""
        providers: dict[str, str | None] = {**dict.fromkeys(module.requires), **self.local(module)}

        def find(name: str) -> str | None:
            provider = max((path for path in providers if is_below(name, path)), key=len, default="")
            folder = providers.get(provider)
            return folder and join(folder, name[len(provider) + 1 :])

        return find

    def outside_imports(self, module: Module, found: dict[str, Package], only: Collection[str] = ()) -> set[str]:
        """What the module's packages (or `only` those) and their tests import from outside the tree, at any remove."""
        find = self.folder_finder(module)
        own = [found[folder] for folder in only or found if is_listed(folder) and self.owner(folder) == module]
        waiting = [name for package in own for name in package.imports(tests=True)]
        seen: set[str] = {"C"}
        outside = set()
        while waiting:
            if (name := waiting.pop()) in seen or name.startswith((".", "-")):
                continue
            seen.add(name)
            if (folder := find(name)) is None:
                outside.add(name)
            elif package := found.get(folder):
                waiting += package.imports(tests=False)
        return outside


def _used(work: Module) -> list[str]:
    return [join(work.folder, words[0]) for words in directives(work.text, "use")]


def guess_import_paths(found: dict[str, Package], repo: str, url: str) -> list[str]:
    """The paths by which a tree with no go.mod imports itself, the main one first.

    Projects move and are forked, so it need not be the repository's, and some files may still use an older one.
    """
    votes: Counter[str] = Counter()
    for root, weight in _evidence(found, repo.partition("/")[2]):
        votes[root] += weight
    # A package cannot import itself: what looks so is someone else's, however alike the name.
    foreign = {root for folder, package in found.items() for root in _roots(package.imports(tests=False), folder)}
    host = re.match(r"\w+://(?:[^@/]*@)?([\w.-]+\.\w+)", url)
    likely = [root for root, weight in votes.items() if weight > 1 and root not in foreign]
    likely.sort(key=lambda root: (-votes[root], not root.endswith(f"/{repo}"), root))
    first = likely[0] if likely else f"{host[1] if host else 'example.com'}/{repo}"
    return [first, *(root for root in likely[1:] if votes[root] >= _CERTAIN)]


def _evidence(found: dict[str, Package], name: str) -> Iterator[tuple[str, int]]:
    listed = {folder: package for folder, package in found.items() if is_listed(folder)}
    names = {name.lower(), *(header.package for header in listed.get(".", Package()).sources)} - {"main"}
    for folder, package in listed.items():
        for header in package.sources + package.tests:
            yield from ((root, 3) for root in _roots([header.import_comment], folder))
            if header.package.endswith("_test"):
                own = [path for path in header.imports if _is_named(path, {header.package.removesuffix("_test")})]
                yield from ((root, _CERTAIN) for root in _roots(own, folder))
    imports = sorted({path for package in listed.values() for path in package.imports(tests=True)})
    for folder in listed:
        for root in _roots(imports, folder):
            if _is_named(root, names) or "internal" in folder.split("/"):
                yield root, 5
            elif folder != ".":
                yield root, 1


def _roots(paths: Iterable[str], folder: str) -> list[str]:
    """The tree's import path, if one of `paths` were this folder's."""
    suffix = "" if folder == "." else f"/{folder}"
    roots = (path.removesuffix(suffix) for path in paths if path.endswith(suffix) and not is_standard(path))
    return [root for root in roots if not re.fullmatch(r"(github|gitlab)\.com(/[^/]+)?", root)]


def _is_named(path: str, names: Collection[str]) -> bool:
    last = re.sub(r"[./]v\d+$", "", path).rpartition("/")[2].lower()
    return last in names or re.sub(r"^go[-.]|[-.]go$", "", last) in names
