"""A commit's package, package manager, Node.js and targets, from its trees alone."""

import json
import re
from collections import Counter

from fixbench.errors import Rejected
from fixbench.languages.base import BUILD, Change, Plan, Scope
from fixbench.languages.javascript import paths, toolchain
from fixbench.languages.javascript.commands import OTHER_RUNNERS, command_of
from fixbench.languages.javascript.packages import (
    DEPENDENCY_FIELDS,
    Package,
    around,
    builds_for,
    object_in,
    packages_of,
)
from fixbench.languages.javascript.recipe import Options
from fixbench.languages.options import quarter_of
from fixbench.languages.paths import is_below, join
from fixbench.settings import RepoSettings
from fixbench.tasks.records import Environment, digest
from fixbench.tasks.tree import File, Tree, overlay

_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm", "npm-shrinkwrap.json": "npm"}
_PNPM_BY_LOCK = {"5.3": 6, "5.4": 7, "6.0": 8, "6.1": 8, "9.0": 10}
_INSTALLED_BY = (*DEPENDENCY_FIELDS, "name", "workspaces", "overrides", "resolutions", "pnpm", "peerDependenciesMeta", "dependenciesMeta")  # fmt: skip


def plan(change: Change, settings: RepoSettings, scope: Scope) -> Plan:
    tree = overlay(change.start, change.green, change.tests)
    packages, tests = packages_of(change.start), paths.test_files(tree)
    files = [path for path in change.tests if path in tests]
    homes = Counter(home.folder for path in files or change.tests if (home := home_of(path, packages_of(tree), tests)))
    if not homes or (folder := homes.most_common(1)[0][0]) not in packages:
        raise _no_runner([each for path in files or change.tests for each in around(path, packages)])
    holders = around(join(folder, "package.json"), packages)
    root = next((each for each in holders if _lock_of(each) or _has_workspaces(each)), holders[0])
    files = [path for path in files if is_below(path, folder)]
    checked = {_compiled_by(path, change.green, holders) for path in change.sources if paths.TYPED.search(path)}
    made = builds_for(
        Package(tree, folder), packages_of(tree), [path for path in tests if is_below(path, folder)], files
    )
    builds = [BUILD + path for path in sorted({*filter(None, checked), *(join(f, "package.json") for f, _ in made)})]
    narrower = [*files, *builds] if files and scope == "near" else None
    return Plan(_draft(change, settings, root), [folder, *files, *builds], narrower)


def home_of(path: str, packages: dict[str, Package], tests: list[str]) -> Package | None:
    """The nearest package that runs tests."""
    return next((each for each in around(path, packages) if command_of(each, tests)), None)


def _no_runner(packages: list[Package]) -> Rejected:
    if not packages:
        return Rejected("not_a_candidate", "No package.json holds its tests.")
    other = next((name for each in packages for name in OTHER_RUNNERS if name in each.needs), "another runner")
    return Rejected(
        "environment",
        f"Its tests run with {other}, and fixbench runs jest, vitest, mocha and node --test.",
        "Write a recipe, as docs/recipes.md shows.",
    )


def _compiled_by(path: str, tree: Tree, holders: list[Package]) -> str:
    """The nearest tsconfig.json, in a project that has the compiler."""
    folders = path.split("/")[:-1] if any("typescript" in each.needs for each in holders) else None
    places = (
        ("/".join([*folders[:depth], "tsconfig.json"]) for depth in range(len(folders), -1, -1))
        if folders is not None
        else ()
    )
    return next((place for place in places if place in tree), "")


def _lock_of(package: Package) -> str:
    """Of several lock files, that of the manager which the project names."""
    present = [name for name in _LOCKS if package.text(name)]
    named = str(package.manifest.get("packageManager", "")).partition("@")[0]
    return next((name for name in present if _LOCKS[name] == named), present[0] if present else "")


def _has_workspaces(package: Package) -> bool:
    return "workspaces" in package.manifest or bool(package.text("pnpm-workspace.yaml"))


def _manager(root: Package) -> str:
    """The newest release of a major version installs the lock files of all its others."""
    name, _, version = str(root.manifest.get("packageManager", "")).partition("@")
    lock = _lock_of(root)
    unlocked = name if name in ("pnpm", "yarn") else "pnpm" if root.text("pnpm-workspace.yaml") else "npm"
    kind = _LOCKS.get(lock, unlocked)
    if kind == "npm":
        return kind
    if kind == name and toolchain.major(version):
        return f"{kind}@{toolchain.major(version)}"
    if kind == "yarn":
        newer = re.search(r"^__metadata:\s+version: (\d+)", root.text(lock), re.M)
        return f"yarn@{1 if not newer else 4 if int(newer[1]) > 6 else 3}"
    form = re.search(r"lockfileVersion: '?([\d.]+)", root.text(lock) if lock else "")
    return f"pnpm@{_PNPM_BY_LOCK.get(form[1], 6) if form else 10}"


def manifests_of(tree: Tree, folder: str) -> dict[str, File]:
    """What the package manager gets, with nothing that runs the project's code or changes at each of its releases."""
    packages = packages_of(tree)
    root = packages.get(folder) or Package(tree, folder)
    members = [
        each for each in packages.values() if each is root or (_has_workspaces(root) and is_below(each.folder, folder))
    ]
    found = {}
    for path, file in tree.items():
        inside = path.removeprefix(f"{folder}/")
        if is_below(path, folder) and re.match(r"(\.yarn/|patches/|[^/]+$)", inside) and paths.MANIFEST.search(path):
            found[path] = file
    for member in members:
        kept = {name: member.manifest[name] for name in _INSTALLED_BY if name in member.manifest}
        kept |= {"private": True, "version": member.manifest.get("version", "0.0.0") if len(members) > 1 else "0.0.0"}
        if "patch-package" in member.texts("scripts").get("postinstall", ""):
            kept["scripts"] = {"postinstall": "patch-package"}
        found[join(member.folder, "package.json")] = File(json.dumps(kept, indent=2).encode())
    if lock := object_in(root.text("package-lock.json")):
        for holder in (lock, lock["packages"].get("") if isinstance(lock.get("packages"), dict) else None):
            if isinstance(holder, dict):
                holder.pop("version", None)
        found[join(folder, "package-lock.json")] = File(json.dumps(lock, indent=2).encode())
    return found


def _draft(change: Change, settings: RepoSettings, root: Package) -> Environment:
    version = settings.toolchain or str(toolchain.choose(root, change.date, change.ci_versions.get("node", ())))
    manifests = manifests_of(change.start, root.folder)
    options = Options(
        root=root.folder,
        manager=_manager(root),
        manifests=digest([(path, file.data.hex()) for path, file in sorted(manifests.items())])[:20],
        quarter="" if _lock_of(root) else quarter_of(change.date),
        oldest_node=None if settings.toolchain else toolchain.oldest_allowed(root),
    )
    image = settings.image or f"node:{version}"
    return Environment(
        language="javascript", toolchain=version, image=image, workdir="repo", options=options.model_dump()
    )
