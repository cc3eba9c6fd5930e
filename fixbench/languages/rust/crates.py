"""A tree's Cargo.toml files: its packages, their workspace, and the programs that test each."""

import posixpath
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fixbench.languages.paths import is_below, join
from fixbench.tasks.tree import Tree, folders_of

DOC = "doc:"
"""Before a library's root file, it names the tests in that library's documentation."""


def toml_at(tree: Tree, path: str) -> dict[str, Any]:
    with suppress(KeyError, ValueError, RecursionError):
        return tomllib.loads(tree[path].data.decode("utf-8-sig"))
    return {}


def table(holder: dict[str, Any], name: str) -> dict[str, Any]:
    return found if isinstance(found := holder.get(name), dict) else {}


def tables(holder: dict[str, Any], name: str) -> list[dict[str, Any]]:
    found = holder.get(name)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


@dataclass(frozen=True)
class Crate:
    tree: Tree
    folder: str

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return toml_at(self.tree, join(self.folder, "Cargo.toml"))

    @property
    def name(self) -> str:
        """Empty for a workspace that is no package itself."""
        return str(table(self.manifest, "package").get("name", ""))

    @property
    def features(self) -> set[str]:
        """With the optional dependencies that are features too."""
        named = table(self.manifest, "features")
        needed = table(self.manifest, "dependencies")
        optional = {name for name in needed if table(needed, name).get("optional") and f"dep:{name}'" not in str(named)}
        return {*named, *optional}

    def units(self) -> dict[str, list[str]]:
        """By its root file, cargo's flags for each program with tests. One with a harness of its own reports no test."""
        library = table(self.manifest, "lib")
        found: dict[str, list[str]] = {}
        if (root := join(self.folder, str(library.get("path", "src/lib.rs")))) in self.tree:
            found |= {root: ["--lib"]} if library.get("test", True) and library.get("harness", True) else {}
        for kind, folder in (("bin", "src/bin"), ("test", "tests")):
            usual = re.compile(rf"{re.escape(join(self.folder, folder))}/([^/]+?)(/main)?\.rs")
            roots = {match[1]: match[0] for match in map(usual.fullmatch, sorted(self.tree)) if match}
            roots |= (
                {self.name: main} if kind == "bin" and (main := join(self.folder, "src/main.rs")) in self.tree else {}
            )
            named = dict(roots) if table(self.manifest, "package").get(f"auto{kind}s", True) else {}
            for each in tables(self.manifest, kind):
                name = str(each.get("name"))
                path = join(self.folder, str(each["path"])) if "path" in each else roots.get(name, "")
                named = {other: its for other, its in named.items() if other != name and its != path}
                named |= (
                    {name: path} if path in self.tree and each.get("test", True) and each.get("harness", True) else {}
                )
            found |= {path: [f"--{kind}={name}"] for name, path in named.items()}
        is_for_rust = re.search(r"\b(r?lib|proc-macro)\b", str(library.get("crate-type", "lib")))
        if root in self.tree and library.get("doctest", True) and is_for_rust:
            found[DOC + root] = ["--doc"]
        return found


def crates_of(tree: Tree) -> dict[str, Crate]:
    manifests = (path for path in sorted(tree) if posixpath.basename(path) == "Cargo.toml")
    return {folder: Crate(tree, folder) for folder in (posixpath.dirname(path) or "." for path in manifests)}


def crate_of(path: str, crates: dict[str, Crate]) -> Crate | None:
    nearest_first = (crates[folder] for folder in (*reversed(folders_of(path)), ".") if folder in crates)
    return next((crate for crate in nearest_first if crate.name), None)


def workspace_of(crate: Crate, crates: dict[str, Crate]) -> Crate:
    for folder in (*reversed(folders_of(f"{crate.folder}/Cargo.toml")), "."):
        if folder in crates and "workspace" in crates[folder].manifest:
            listed = table(crates[folder].manifest, "workspace").get("exclude")
            left_out = [join(folder, str(each)) for each in listed] if isinstance(listed, list) else []
            if not any(is_below(crate.folder, each) for each in left_out):
                return crates[folder]
    return crate
