"""A tree's package.json files: its packages, what their scripts run, and which must be built for the tests."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fixbench.languages.javascript import paths
from fixbench.languages.paths import is_below, join
from fixbench.tasks.tree import Tree, folders_of

DEPENDENCY_FIELDS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_CALLS_SCRIPT = re.compile(r"(.*?)\b(?:npm|pnpm|yarn|node --run)(?: (?:-s|--silent))?(?: run(?:-script)?)?(?: (?:-s|--silent))? ([\w:.-]+)(?: --)?( .*)?")  # fmt: skip
_CALLS_SCRIPTS = re.compile(r"(?:npm-run-all|run-[sp]) (.*)")
_IMPORTED = re.compile(r"""(?:\bfrom|\bimport|\brequire)\s*\(?\s*["']([^"'\n]+)["']""")
_BUILD_SCRIPT = re.compile(r"(build|compile|transpile)(:.*)?")
_MAX_DEPTH = 6


def text_of(tree: Tree, path: str) -> str:
    return tree[path].data.decode("utf-8-sig", errors="replace") if path in tree else ""


def object_in(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(text), dict):
            return found
    return {}


@dataclass(frozen=True)
class Package:
    tree: Tree
    folder: str

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return object_in(self.text("package.json"))

    @property
    def name(self) -> str:
        return str(self.manifest.get("name", ""))

    @property
    def needs(self) -> set[str]:
        return {name for field in DEPENDENCY_FIELDS for name in self.texts(field)}

    def text(self, path: str) -> str:
        return text_of(self.tree, join(self.folder, path))

    def texts(self, field: str) -> dict[str, str]:
        found = self.manifest.get(field)
        return {key: text for key, text in found.items() if isinstance(text, str)} if isinstance(found, dict) else {}

    def commands(self, script: str, depth: int = 0) -> Iterator[tuple[str, list[str]]]:
        """The commands that a script ends in, as words, each with the script that holds it."""
        scripts = self.texts("scripts")
        for name in (f"pre{script}", script) if depth < _MAX_DEPTH and script in scripts else ():
            for line in map(str.strip, re.split(r"&&|\|\||;| \| ", scripts.get(name, ""))[:20]):
                if (call := _CALLS_SCRIPT.fullmatch(line)) and call[2] in scripts:
                    for holder, words in self.commands(call[2], depth + 1):
                        yield holder, [*_words(call[1]), *words, *_words(call[3] or "")]
                elif several := _CALLS_SCRIPTS.fullmatch(line):
                    called = (each for word in _words(several[1]) for each in scripts if _names(word, each))
                    yield from (found for each in called for found in self.commands(each, depth + 1))
                else:
                    yield name, _words(line)

    def is_output(self, path: str) -> bool:
        """Whether git is told to ignore that path of the tree, as it is for what a build writes."""
        for folder in {".", self.folder}:
            inside = posixpath.relpath(path, folder)
            for line in text_of(self.tree, join(folder, ".gitignore")).split():
                name, starts = line.strip("/"), [*folders_of(inside), inside, f"{inside}.js"]
                if name in (starts if "/" in line.rstrip("/") else map(posixpath.basename, starts)):
                    return name != "node_modules"
        return False

    @property
    def entry_is_built(self) -> bool:
        entries = re.findall(r'"([^"]+\.[cm]?js)"', json.dumps([self.manifest.get(n) for n in ("main", "exports")]))
        return any(self.is_output(join(self.folder, entry)) for entry in entries or ["index.js"])


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return []


def _names(pattern: str, script: str) -> bool:
    return script == pattern or (pattern.endswith("*") and script.startswith(pattern.rstrip("*")))


def packages_of(tree: Tree) -> dict[str, Package]:
    """By folder. Those among the tests are fixtures."""
    manifests = (p for p in tree if posixpath.basename(p) == "package.json" and "node_modules/" not in p)
    folders = (posixpath.dirname(path) or "." for path in manifests if paths.FILES.role_of(path) == "setup")
    return {folder: Package(tree, folder) for folder in sorted(folders)}


def around(path: str, packages: dict[str, Package]) -> list[Package]:
    """The packages that hold a path, the nearest first."""
    return [packages[folder] for folder in (*reversed(folders_of(path)), ".") if folder in packages]


def builds_for(
    package: Package, packages: dict[str, Package], tests: list[str], named: list[str]
) -> list[tuple[str, str]]:
    """The folders and the scripts that make what the tests import, in the order in which they must run."""
    by_name, seen, order = {each.name: each for each in packages.values()}, set[str](), []

    def visit(each: Package, wanted: bool) -> None:
        if each.folder not in seen:
            seen.add(each.folder)
            for name in sorted(each.needs & by_name.keys()):
                visit(by_name[name], by_name[name].entry_is_built)
            scripts = each.texts("scripts")
            if wanted and (script := next((n for n in ("build", "compile", "prepare") if n in scripts), "")):
                order.append((each.folder, script))

    own = [name for name, _ in package.commands("test") if _BUILD_SCRIPT.fullmatch(name)]
    if any(
        name == "pretest" and words[:1] in (["tsc"], ["babel"]) and "--noEmit" not in words
        for name, words in package.commands("test")
    ):
        own = ["pretest"]
    visit(package, not own and _is_built_for(package, tests, named))
    return [*order, *((package.folder, script) for script in dict.fromkeys(own))]


def _is_built_for(package: Package, tests: list[str], named: list[str]) -> bool:
    """A build can take minutes, so a few tests of the bundle do not start one unless they are asked for by name."""
    side = (
        p
        for p in package.tree
        if is_below(p, package.folder) and paths.FILES.owns(p) and paths.FILES.role_of(p) == "test"
    )
    helpers = {path for path in side if "fixture" not in path}.difference(tests)
    importing = {path for path in (*tests, *helpers) if _imports_output(package, path)}
    return not importing.isdisjoint([*named, *helpers]) or 5 * len(importing) > len(tests)


def _imports_output(package: Package, path: str) -> bool:
    for name in _IMPORTED.findall(text_of(package.tree, path)):
        target = join(posixpath.dirname(path) or ".", name) if name.startswith(".") else ""
        if (
            package.entry_is_built
            if name == package.name or target == package.folder
            else target and package.is_output(target)
        ):
            return True
    return False
