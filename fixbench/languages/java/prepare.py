"""Fetching a project's dependencies and plug-ins, by building its starting tree once. Only the downloads are kept."""

import re
from collections.abc import Sequence
from importlib.resources import files

from fixbench.errors import FetchError, Rejected
from fixbench.languages.base import Resolved
from fixbench.languages.java import maven, toolchain
from fixbench.languages.java.recipe import options_of
from fixbench.languages.paths import join
from fixbench.sandbox.sandbox import Completed, Sandbox
from fixbench.sandbox.script import Script
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree
from fixbench.text import last_words

_INSIDE = (
    "build.sh",
    "fetch.sh",
    "judge.sh",
    "run.sh",
    "by_hand.sh",
    "init.gradle",
    "Trust.java",
    "Results.java",
    "Four.java",
    "Five.java",
)
_UNREACHED = re.compile(
    r"Could not (transfer|resolve|find|GET|download)|Failed to (read artifact|collect dep)|could not be resolved"
    r"|Non-resolvable|was not found in any of the following|No space left"
)


def put_tools(sandbox: Sandbox) -> None:
    inside = files(__package__).joinpath("inside")
    sandbox.put(f"{sandbox.work}/runner", {name: File(inside.joinpath(name).read_bytes()) for name in _INSIDE})


def set_variables(sandbox: Sandbox, environment: Environment) -> None:
    sandbox.path = [f"{sandbox.env}/bin"]
    sandbox.variables |= {
        "FIXBENCH_ENV": sandbox.env,
        # Without the optimising compiler, javac needs more stack for a long chain of `+`.
        "MAVEN_OPTS": f"-Xss16m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dmaven.repo.local={sandbox.env}/m2 -Duser.home={sandbox.home}",
        "GRADLE_USER_HOME": f"{sandbox.env}/gradle",
    }


def relaxed_poms(tree: Tree) -> dict[str, File]:
    poms = (
        path
        for path in tree
        if path.rpartition("/")[2] == "pom.xml" and "/src/" not in f"/{path}" and tree[path].is_regular
    )
    return {path: File(maven.without_checks(tree[path].data)) for path in poms}


def build_words(folder: str, environment: Environment, tested: Sequence[str], built: Sequence[str]) -> list[str]:
    """What build.sh and fetch.sh are given, for a tree in `folder`."""
    options = options_of(environment)
    lists = ("\n".join(join(folder, module) for module in modules) for modules in (tested, built))
    return [options.tool, join(folder, options.root), *lists, ",".join(environment.tags)]


def prepare(sandbox: Sandbox, environment: Environment, tree: Tree, date: str) -> Resolved:
    options, done = options_of(environment), _fetch(sandbox, environment, tree)
    if done.code:
        said = f"{options.tool} cannot build the project:\n{done.limit or last_words(done.text)}"
        if done.limit or _UNREACHED.search(done.text):
            raise FetchError(said, "Check the network, mirrors and logins.")
        raise Rejected("environment", said, "`toolchain` or `tags` in fixbench.toml may help.")
    version, *jars = sandbox.must(["cat", f"{sandbox.work}/fetched"], cwd="/").decode().splitlines()
    poms = (maven.parsed(file.data) for path, file in tree.items() if path.endswith("pom.xml"))
    own = {pom.findtext("artifactId"): pom.findtext("version") or pom.findtext("parent/version", "") for pom in poms}
    stored = sandbox.script('find "$1" -name "*.jar" -printf "%f\\n"', sandbox.env).decode().split()
    released = {jar: own[name] for jar in stored if (name := re.sub(r"-\d.*", "", jar)) in own}
    update = {
        "toolchain": version,
        "dependencies": sorted({jar.rpartition("/")[2].removesuffix(".jar") for jar in jars if jar.endswith(".jar")}),
        "options": options.model_copy(update={"oldest_jdk": None, "has_a_release": bool(released)}).model_dump(),
    }
    notice = ""
    if (used := toolchain.major(version)) != toolchain.major(environment.toolchain):
        update["image"] = re.sub(
            r"^(maven:3.9-eclipse-temurin-|gradle:[\d.]+-jdk)\d+$", rf"\g<1>{used}", environment.image
        )
        notice = f"JDK {environment.toolchain} is not at hand, so {used} is used."
    if later := [jar for jar, ours in released.items() if _numbers(jar) >= _numbers(f"-{ours}") > []]:
        notice = f"warning: the build brings {later[0]}, which may hold the fix, and which an agent can read."
    return Resolved(environment.model_copy(update=update), notice=notice)


def _numbers(name: str) -> list[int]:
    return [int(part) for version in re.findall(r"-(\d+(?:\.\d+)*)", name)[:1] for part in version.split(".")]


def family(environment: Environment) -> str | None:
    """An earlier commit must not inherit a released copy of the project. Only Maven's files tell its name."""
    options = options_of(environment)
    return environment.image if options.tool == "maven" and not options.has_a_release else None


def export(sandbox: Script, environment: Environment, tree: Tree) -> None:
    _fetch(sandbox, environment, tree)


def _fetch(sandbox: Sandbox, environment: Environment, tree: Tree) -> Completed:
    set_variables(sandbox, environment)
    put_tools(sandbox)
    sandbox.put(folder := f"{sandbox.work}/{environment.workdir}", {**tree, **relaxed_poms(tree)})
    words = build_words(folder, environment, options_of(environment).modules, [])
    return sandbox.run(["bash", f"{sandbox.work}/runner/fetch.sh", *words], cwd="/")
