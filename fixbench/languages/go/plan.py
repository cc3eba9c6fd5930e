"""A commit's modules, toolchain and targets, from its trees alone."""

import re
from collections.abc import Iterable

from fixbench.errors import Rejected
from fixbench.languages.base import BUILD, Change, Plan, Scope
from fixbench.languages.go import toolchain
from fixbench.languages.go.layout import (
    Module,
    Modules,
    Package,
    directives,
    folder_of,
    guess_import_paths,
    is_below,
    is_listed,
    is_standard,
    join,
    packages,
    upwards,
)
from fixbench.settings import RepoSettings
from fixbench.tasks.records import Environment, digest, is_inside
from fixbench.tasks.tree import File, Tree

# Beyond this, a module's dependencies are all fetched, but only those of the targets are compiled beforehand.
_MANY_IMPORTS = 24
MANIFEST = re.compile(r"(^|/)(go\.(mod|sum|work|work\.sum)$|vendor/)")


def is_manifest(path: str) -> bool:
    return bool(MANIFEST.search(path))


def target(folder: str) -> str:
    return folder if folder == "." else f"./{folder}"


def plan(change: Change, settings: RepoSettings, scope: Scope) -> Plan:
    found = packages(change.green, settings.tags)
    go_mod = "" if "go.mod" in change.green else _go_mod(*guess_import_paths(found, change.repo, change.url))
    modules = Modules({"go.mod": File(go_mod.encode()), **change.green})
    listed = {folder: package for folder, package in found.items() if is_listed(folder)}
    near = _touched([*change.sources, *change.tests], listed)
    if not any(listed[folder].tests for folder in _touched(change.tests, listed)):
        # A fixture or helper that lives apart from the tests that use it.
        near |= _importers(near, listed, modules, tests=True)
    if not any(listed[folder].tests for folder in near):
        raise Rejected("no_tests", "No changed package has tests that build on Linux.", "Perhaps they need `tags`.")
    tested = set(listed) if scope == "all" else near
    importers = _importers(_touched(change.sources, listed), listed, modules, tests=False)
    targets = [target(folder) for folder in sorted(tested) if listed[folder].tests]
    targets += [BUILD + target(folder) for folder in sorted(tested | importers) if target(folder) not in targets]
    involved = sorted({modules.owner(folder) for folder in tested}, key=lambda module: module.folder)
    before = packages(change.start, settings.tags)
    recipes = {m.folder: _module_recipe(change.green, modules, m, found, before, tested | importers) for m in involved}
    users = _importers(_touched(change.sources, listed), listed, modules, tests=True) - tested
    further = [target(folder) for folder in sorted(users) if listed[folder].tests]
    return Plan(_environment(change, settings, modules, recipes, go_mod), targets, importers=further)


def _go_mod(path: str, *older_paths: str) -> str:
    """1.21 is the last version in which a loop's variable is shared, as code from before modules expects."""
    aliases = (f"\nrequire {old} v{_major(old)}.0.0\n\nreplace {old} => ./\n" for old in older_paths)
    return f"module {path}\n\ngo 1.21\n{''.join(aliases)}"


def _major(path: str) -> str:
    return suffix[1] if (suffix := re.search(r"[./]v(\d+)$", path)) else "0"


def _touched(paths: Iterable[str], listed: dict[str, Package]) -> set[str]:
    """Fixtures and embedded files belong to the nearest package above them."""
    nearest = (next((f for f in upwards(folder_of(path)) if f in listed), None) for path in paths)
    return {folder for folder in nearest if folder}


def _importers(folders: set[str], listed: dict[str, Package], modules: Modules, *, tests: bool) -> set[str]:
    paths = {modules.import_path(folder) for folder in folders}
    owners = {modules.owner(folder) for folder in folders}
    return {f for f, package in listed.items() if paths & package.imports(tests=tests) and modules.owner(f) in owners}


def _environment(
    change: Change,
    settings: RepoSettings,
    modules: Modules,
    recipes: dict[str, dict[str, object]],
    go_mod: str,
) -> Environment:
    tree, involved = change.green, [modules.by_folder[folder] for folder in recipes]
    generated = bool(go_mod) and involved[0].folder == "."
    options: dict[str, object] = {"modules": recipes, "manifests": _manifests_digest(tree, modules, involved)}
    files = {}
    if generated and any(path.startswith("vendor/") and path.endswith(".go") for path in tree):
        # Only GOPATH mode reads a vendor folder that no go.mod describes.
        recipes["."] = {"mode": "gopath", "imports": []}
    elif generated:
        files["go.mod"] = go_mod
        if recipes["."]["imports"]:
            options["quarter"] = f"{change.date[:4]}-{(int(change.date[5:7]) + 2) // 3}"
    holders = [*involved, *filter(None, map(modules.workspace, involved))]
    holders = [holder for holder in holders if holder.text != go_mod]
    needed = max((w[0] for m in holders for w in directives(m.text, "go")), key=toolchain.numbers, default="1.16")
    version = settings.toolchain or toolchain.minor(max(needed, toolchain.DEFAULT, key=toolchain.numbers))
    top = modules.by_folder["."].path
    options |= {"pinned": True} if settings.toolchain else {}
    return Environment(
        language="go",
        toolchain=version,
        image=settings.image or f"golang:{version}",
        # Where GOPATH would have it: some tests look at the names of their folders.
        workdir=f"go/src/{top if is_inside(top) else change.repo}",
        dependencies=sorted({f"{path}@{version}" for m in involved for path, version in m.requires.items()}),
        files=files,
        options=options | {"root": top, "needs": settings.toolchain or needed},
    )


def _module_recipe(
    tree: Tree, modules: Modules, module: Module, found: dict[str, Package], before: dict[str, Package], built: set[str]
) -> dict[str, object]:
    work = modules.workspace(module)
    imports = modules.outside_imports(module, found)
    # What the fix stops importing is still needed to start from, unless the fix's go.mod no longer offers it.
    declared = join(module.folder, "go.mod") in tree
    for name in modules.outside_imports(module, before):
        if not declared or any(is_below(name, path) for path in module.requires):
            imports.add(name)
    vendored = join((work or module).folder, "vendor/modules.txt") in tree
    recipe: dict[str, object] = {
        "mode": "vendor" if vendored else "readonly",
        "workspace": work is not None,
        "imports": sorted(name for name in imports if not is_standard(name)),
    }
    if sum(not is_standard(name) for name in imports) > _MANY_IMPORTS:
        used = modules.outside_imports(module, found, built)
        recipe["compiled"] = sorted(name for name in used if not is_standard(name))
    return recipe


def _manifests_digest(tree: Tree, modules: Modules, involved: list[Module]) -> str:
    folders = {folder for module in involved for folder in modules.local(module).values()}
    folders |= {work.folder for work in map(modules.workspace, involved) if work}
    names = ("go.mod", "go.sum", "go.work", "go.work.sum", "vendor/modules.txt")
    paths = sorted(path for folder in folders for name in names if (path := join(folder, name)) in tree)
    return digest([[path, tree[path].data.decode(errors="replace")] for path in paths])[:20]
