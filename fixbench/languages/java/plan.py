"""A commit's build tool, modules, JDK and targets, from its trees alone."""

import re
from collections.abc import Iterator
from typing import Literal

from fixbench.errors import Rejected
from fixbench.languages.base import BUILD, Change, Plan, Scope
from fixbench.languages.java import maven, paths, toolchain
from fixbench.languages.java.recipe import Options
from fixbench.languages.paths import is_below, join
from fixbench.settings import RepoSettings
from fixbench.tasks.records import Environment, digest
from fixbench.tasks.tree import Tree, folders_of

_GRADLE = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_MANY_TEST_CLASSES = 200
"""With fewer, compiling takes longer than the tests, and trying a part of them first would only add a build."""


def plan(change: Change, settings: RepoSettings, scope: Scope) -> Plan:
    tests = [path for path in change.tests if path in change.green]
    tool, root = _build_of(change.start, (*tests, *change.sources)[0])

    def modules(of: Iterator[str]) -> list[str]:
        return sorted(
            {module for path in of if is_below(path, root) and is_below(module := paths.module_of(path), root)}
        )

    with_tests = modules(filter(paths.FILES.is_test_code, change.green))
    changed = modules(path for path in change.sources if "src/" in path)
    tested = with_tests if scope == "all" else [m for m in with_tests if m in changed or m in modules(iter(tests))]
    builds = [BUILD + module for module in changed]
    own = [path for path in tests if paths.FILES.is_test_code(path) and paths.module_of(path) in tested]
    is_large = (
        sum(paths.FILES.is_test_code(p) and paths.module_of(p) in tested for p in change.green) > _MANY_TEST_CLASSES
    )
    narrower = [*own, *builds] if own and is_large and scope == "near" else None
    return Plan(_draft(change, settings, tool, root, sorted({*tested, *changed})), [*tested, *builds], narrower)


def _build_of(tree: Tree, path: str) -> tuple[Literal["maven", "gradle"], str]:
    """The outermost build that holds the path."""
    for folder in (".", *folders_of(path)):
        if join(folder, "pom.xml") in tree:
            return "maven", folder
        if any(join(folder, name) in tree for name in _GRADLE):
            return "gradle", folder
    raise Rejected(
        "environment", "It is built with neither Maven nor Gradle.", "Write a recipe, as docs/recipes.md shows."
    )


def _deciding(path: str, data: bytes) -> str:
    """A release changes the project's own version and date, and a check's version decides nothing."""
    if not path.endswith("pom.xml"):
        return data.hex()
    root = maven.parsed(maven.without_checks(data))
    idle = {
        each
        for place in ("version", "scm", "developers", "contributors")
        for top in root.iterfind(place)
        for each in top.iter()
    }
    said = ((each.tag, (each.text or "").strip()) for each in root.iter() if each not in idle)
    return str([pair for pair in said if not (pair[1].endswith("-SNAPSHOT") or pair[0].endswith("outputTimestamp"))])


def _draft(
    change: Change, settings: RepoSettings, tool: Literal["maven", "gradle"], root: str, modules: list[str]
) -> Environment:
    files = {
        p: file.data
        for p, file in sorted(change.start.items())
        if is_below(p, root) and paths.FILES.role_of(p) == "setup"
    }
    own = {join(folder, name) for folder in (root, *modules) for name in ("pom.xml", *_GRADLE)}
    # A profile may name a release that only some JDKs build.
    text = re.sub(
        r"(?s)<profiles>.*?</profiles>",
        "",
        "".join(files[path].decode(errors="replace") for path in own & files.keys()),
    )
    wrapper = re.search(rb"gradle-(\d+)\.(\d+)", files.get(join(root, "gradle/wrapper/gradle-wrapper.properties"), b""))
    gradle = () if tool == "maven" else (int(wrapper[1]), int(wrapper[2])) if wrapper else (8, 14)
    jdk, oldest = toolchain.choose(text, change.date, change.ci_versions.get("java", ()), gradle)
    version = settings.toolchain or str(jdk)
    options = Options(
        tool=tool,
        root=root,
        modules=modules,
        manifests=digest([(path, _deciding(path, data)) for path, data in files.items()])[:20],
        oldest_jdk=None if settings.toolchain else oldest,
    )
    usual = f"gradle:{gradle[0]}.{gradle[1]}-jdk{version}" if gradle else f"maven:3.9-eclipse-temurin-{version}"
    return Environment(
        language="java", toolchain=version, image=settings.image or usual, workdir="repo", options=options.model_dump()
    )
