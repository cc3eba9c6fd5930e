"""A commit's packages, features and targets, from its trees alone."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from fixbench.errors import Rejected
from fixbench.languages.base import BUILD, Change, Plan, Scope
from fixbench.languages.options import quarter_of
from fixbench.languages.paths import is_below, join
from fixbench.languages.rust import paths, toolchain
from fixbench.languages.rust.crates import DOC, Crate, crate_of, crates_of, table, tables, toml_at, workspace_of
from fixbench.languages.rust.recipe import Options
from fixbench.settings import RepoSettings
from fixbench.tasks.records import Environment, digest
from fixbench.tasks.tree import Tree

_FEATURE = re.compile(rb'(?<!not\()\bfeature *= *"([\w+.-]+)"')
# These need another compiler or another platform, or take something away.
_NOT_FOR_TESTS = re.compile(r"(.*[-_])?(default|nightly|unstable|bench\w*|simd|no[-_]\w+|wasm\w*|js|doc\w*|rustc.*|core|compiler_builtins|clippy|loom|fuzz\w*|specialization|const[-_]\w+)([-_].*)?")  # fmt: skip
_UNLOCKS_NIGHTLY = re.compile(rb"#!\[cfg_attr\(([^\]]*?),\s*feature\(")
_DECIDING = re.compile(r".*dependencies|features|target|patch|replace|profile|resolver|edition|name|members|exclude")


def plan(change: Change, settings: RepoSettings, scope: Scope) -> Plan:
    crates = crates_of(change.green)
    changed = [crate for path in (*change.tests, *change.sources) if (crate := crate_of(path, crates))]
    if not changed:
        raise Rejected("not_a_candidate", "No Cargo.toml holds its changes.")
    root = workspace_of(changed[0], crates)
    members = (each for each in (crates.values() if scope == "all" else changed) if each.name)
    tested = {each.folder: each for each in members if workspace_of(each, crates) is root}
    own = [unit for crate in tested.values() for unit in _changed_units(change, crate, crates)]
    builds = [BUILD + folder for folder in sorted(tested) if any(is_below(path, folder) for path in change.sources)]
    narrower = [*own, *builds] if own and scope == "near" else None
    draft = _draft(change, settings, root, tested)
    plainer = draft.model_copy(update={"options": draft.options | {"packages": {each: [] for each in sorted(tested)}}})
    is_a_guess = not settings.tags and plainer != draft
    targets, unread = [*sorted(tested), *own, *builds], _own_harnesses(change, crates)
    return Plan(draft, targets, narrower, plainer=plainer if is_a_guess else None, unread=unread)


def _own_harnesses(change: Change, crates: dict[str, Crate]) -> str:
    """Of the packages whose test files or fixtures change."""
    holders = (crate_of(path, crates) for path in change.tests if not paths.FILES.may_hold_tests(path))
    programs = (each for crate in holders if crate for each in tables(crate.manifest, "test"))
    names = sorted({str(each.get("name")) for each in programs if not each.get("harness", True)})
    return f"Tests with `harness = false` are not run: {', '.join(names)}." * bool(names)


def _changed_units(change: Change, crate: Crate, crates: dict[str, Crate]) -> Iterator[str]:
    units = [unit for unit in crate.units() if not unit.startswith(DOC)]
    tests = [path for path in change.tests if paths.FILES.owns(path) and crate_of(path, crates) is crate]
    modules = [path for path in tests if path not in units]
    # A module may belong to any program whose root is in a folder above it.
    yield from (u for u in units if u in tests or any(is_below(path, posixpath.dirname(u) or ".") for path in modules))


def _features(change: Change, crate: Crate, asked: list[str]) -> list[str]:
    """Those that CI tests with, and those that the changed files depend on."""
    if asked:
        return sorted(crate.features.intersection(asked))
    lines = [line for line in change.ci_commands if re.search(r"\b(test|nextest|hack)\b", line)]
    found = {
        word
        for line in lines
        for given in re.findall(r"""--features[= ]+(["'].*?["']|\S+)""", line)
        for word in re.findall(r"[\w+.-]+", given)
    }
    found |= crate.features if any("--all-features" in line for line in lines) else set()
    for path in (*change.tests, *change.sources):
        if path in change.green and paths.FILES.owns(path) and is_below(path, crate.folder):
            found |= {name.decode() for name in _FEATURE.findall(change.green[path].data)}
            # A module that is only built with a feature is mostly named for it.
            found.add(posixpath.basename(path).removesuffix(".rs").removeprefix("test_"))
    for each in tables(crate.manifest, "test"):
        found |= set(map(str, needed)) if isinstance(needed := each.get("required-features"), list) else set()
    roots = (change.green[unit].data for unit in crate.units() if unit in change.green)
    conditions = (condition for root in roots for condition in _UNLOCKS_NIGHTLY.findall(root))
    found -= {name.decode() for condition in conditions for name in _FEATURE.findall(condition)}
    return sorted(name for name in found & crate.features if not _NOT_FOR_TESTS.fullmatch(name))


def locked(tree: Tree, root: str) -> list[str]:
    """The dependencies in a workspace's lock file."""
    packages = tables(toml_at(tree, join(root, "Cargo.lock")), "package")
    return sorted(f"{each.get('name')}@{each.get('version')}" for each in packages if "source" in each)


def _deciding(holder: dict[str, Any]) -> dict[str, Any]:
    inner = {name: _deciding(table(holder, name)) for name in ("package", "workspace") if name in holder}
    return {name: str(value) for name, value in holder.items() if _DECIDING.fullmatch(name)} | inner


def _draft(change: Change, settings: RepoSettings, root: Crate, tested: dict[str, Crate]) -> Environment:
    start, holders = (
        change.start,
        (root.manifest, table(root.manifest, "workspace"), *(c.manifest for c in tested.values())),
    )
    pins = (join(root.folder, name) for name in ("rust-toolchain", "rust-toolchain.toml"))
    pinned = "".join(start[path].data.decode(errors="replace") for path in pins if path in start)
    asked = [pinned, *(str(table(each, "package").get("rust-version")) for each in holders)]
    oldest = max(toolchain.OLDEST, *map(toolchain.minor, [settings.toolchain] if settings.toolchain else asked))
    version = settings.toolchain or f"1.{max(oldest, toolchain.DEFAULT)}"
    settings_files = [(path, file.data.hex()) for path, file in sorted(start.items()) if ".cargo/config" in path]
    manifests = [(folder, _deciding(crate.manifest)) for folder, crate in crates_of(start).items()]
    options = Options(
        root=root.folder,
        packages={folder: _features(change, crate, settings.tags) for folder, crate in sorted(tested.items())},
        manifests=digest([manifests, settings_files, locked(start, root.folder)])[:20],
        quarter="" if join(root.folder, "Cargo.lock") in start else quarter_of(change.date),
        oldest_rust=f"1.{oldest}",
        nightly="nightly" in pinned,
    )
    image = settings.image or f"rust:{version}"
    return Environment(language="rust", toolchain=version, image=image, workdir="repo", options=options.model_dump())
