"""What a pom.xml says of its tests, and the same file without what judges style."""

import re
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fixbench.tasks.tree import Tree, folders_of

# A right fix must not fail on these, and they need the network or the history.
_NOT_FOR_TESTS = re.compile(
    r"enforcer|spotless|checkstyle|pmd|spotbugs|findbugs|\brat\b|licen[cs]e|format|\bfmt\b|impsort|sortpom|sniffer|jacoco|cobertura"
    r"|japicmp|revapi|clirr|forbiddenapis|modernizer|git-commit-id|buildnumber|javadoc|gpg|publishing|nexus|cyclonedx|spdx"
    r"|githook|git-build-hook|frontend|maven-artifact-plugin|toolchains|editorconfig|prettier|sonar|coveralls"
)
_STRICT = re.compile(r"-Werror|-Xplugin:(ErrorProne|NullAway)|-Xep|-Xdoclint")
_CHECKERS = ("error_prone_core", "nullaway", "plexus-compiler-javac-errorprone")
_USUAL = ["**/Test*.java", "**/*Test.java", "**/*Tests.java", "**/*TestCase.java"]
_MAX_BYTES = 2**21


def parsed(data: bytes) -> Element:
    """Without namespaces. A file that does not parse, or that declares entities, is empty."""
    try:
        root = ElementTree.fromstring(data if len(data) < _MAX_BYTES and b"<!ENTITY" not in data else b"")
    except (ElementTree.ParseError, ValueError, LookupError):
        return Element("project")
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name: value for name, value in element.attrib.items() if "}" not in name}
    return root


def without_checks(data: bytes) -> bytes:
    if not len(root := parsed(data)):
        return data
    for holder in list(root.iter()):
        for child in list(holder):
            name, said = child.findtext("artifactId", ""), (child.text or "").strip()
            if (
                (child.tag == "plugin" and _NOT_FOR_TESTS.search(name))
                or name in _CHECKERS
                or _STRICT.match(said)
                or child.tag in ("Werror", "failOnWarning", "maven.compiler.failOnWarning", "jdkToolchain")
                or (child.tag == "compilerId" and "errorprone" in said)
            ):
                holder.remove(child)
            elif "-Werror" in said:
                child.text = said.replace("-Werror", "").strip()
    return bytes(ElementTree.tostring(root, encoding="utf-8"))


@dataclass(frozen=True)
class Surefire:
    includes: list[str] = field(default_factory=lambda: _USUAL)
    excludes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    """For the tests' JVM."""


def surefire_of(tree: Tree, module: str) -> Surefire:
    """From the module's file and those above it. Profiles, and parents from a registry, are not read."""
    paths = ["pom.xml", *(f"{folder}/pom.xml" for folder in folders_of(f"{module}/pom.xml") if folder != ".")]
    poms = [parsed(tree[path].data) for path in paths if path in tree]
    values = {each.tag: (each.text or "").strip() for pom in poms for each in pom.iterfind("properties/*")}
    plugins = (
        p for pom in poms for place in ("pluginManagement/", "") for p in pom.iterfind(f"build/{place}plugins/plugin")
    )
    ours = (plugin for plugin in plugins if plugin.findtext("artifactId") == "maven-surefire-plugin")
    settings = {each.tag: each for plugin in ours for each in plugin.iterfind("configuration/*")}

    def filled(text: str | None) -> str:
        return re.sub(r"[$@]\{([^}]*)\}", lambda name: values.get(name[1], name[0]), (text or "").strip())

    def patterns(name: str) -> list[str]:
        given = (part.strip() for each in settings.get(name, ()) for part in filled(each.text).split(","))
        return [part for part in given if part and not re.search(r"[$@]\{|^%regex", part)]

    line = filled(settings["argLine"].text if "argLine" in settings else values.get("argLine"))
    words = re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", re.sub(r"(--add-\w+|--patch-module)\s+", r"\1=", line))
    flags = [re.sub(r"[\"']", "", word) for word in words]
    flags += [f"-D{each.tag}={filled(each.text)}" for each in settings.get("systemPropertyVariables", ())]
    flags += [f"-Dfixbench.excluded={filled(settings['excludedGroups'].text)}"] if "excludedGroups" in settings else []
    usable = [flag for flag in flags if not re.search(r"[$@]\{|^-javaagent|\n", flag)]
    return Surefire(patterns("includes") or _USUAL, patterns("excludes"), usable)
