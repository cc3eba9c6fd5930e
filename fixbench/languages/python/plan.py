"""A commit's project, interpreter, requirements and targets, from its trees alone."""

import posixpath
import re
from collections import Counter

from fixbench.languages.base import BUILD, Change, Plan, Scope
from fixbench.languages.options import quarter_of
from fixbench.languages.paths import is_below
from fixbench.languages.python import ci, django, interpreters, paths
from fixbench.languages.python.extensions import build_requirements, extensions_of
from fixbench.languages.python.locks import locked
from fixbench.languages.python.manifests import Project, dig, lines
from fixbench.languages.python.recipe import Options, Sources, Wishes
from fixbench.languages.python.requirements import Needs, needs_of, parsed
from fixbench.languages.python.sources import sources_of
from fixbench.settings import RepoSettings
from fixbench.tasks.records import Environment, digest
from fixbench.tasks.tree import Tree, overlay

_REQUIREMENTS = re.compile(r"(.+)/(requirements\.txt|requirements/[^/]+\.txt|Pipfile)")
_HAS_TESTS = re.compile(rb"^\s*(async )?def test|^class .*TestCase", re.M)
_NOT_COLLECTED = re.compile(r"(^|/)(conftest\.py$|(fixtures?|[^/]*data|examples?|samples?)/)")
_PKG_RESOURCES = re.compile(rb"^(import|from) pkg_resources\b", re.M)
_UNTAGGED = "0.1.0"


def plan(change: Change, settings: RepoSettings, scope: Scope) -> Plan:
    tree = overlay(change.start, change.green, change.tests)
    files = [path for path in change.tests if path in tree and _holds_tests(path, tree[path].data)]
    declared = _declared(tree)
    homes = Counter(_home(path, declared) for path in files or change.tests)
    project = Project(tree, homes.most_common(1)[0][0])
    folder = django.folder_of(project, files or change.tests)
    builds = [BUILD + path for path in change.sources if paths.is_code(path) and path in change.green]
    narrower = [*files, *builds] if files and scope == "near" else None
    return Plan(_draft(change, settings, project, declared, folder), [folder, *files, *builds], narrower)


def _holds_tests(path: str, source: bytes) -> bool:
    if paths.is_test_module(path):
        return True
    return path.endswith(".py") and not _NOT_COLLECTED.search(path) and bool(_HAS_TESTS.search(source))


def _declared(tree: Tree) -> dict[str, Project]:
    """The tree's projects, by folder. Those among the tests are fixtures."""
    manifests = (path for path in tree if posixpath.basename(path) in ("pyproject.toml", "setup.py"))
    folders = {posixpath.dirname(path) or "." for path in manifests if paths.FILES.own_role(path) != "test"}
    found = {folder: project for folder in sorted(folders) if (project := Project(tree, folder)).is_declared}
    # An application in a folder, such as a back end beside its front end, may have nothing but its requirements.
    listing = {match[1] for match in map(_REQUIREMENTS.fullmatch, tree) if match}
    for folder in sorted(listing) if "." not in found and "requirements.txt" not in tree else ():
        if paths.FILES.role_of(f"{folder}/a.py") == "source" and not any(is_below(folder, f) for f in found):
            found[folder] = Project(tree, folder)
    return found


def _home(path: str, declared: dict[str, Project]) -> str:
    return max((folder for folder in declared if folder != "." and is_below(path, folder)), key=len, default=".")


def _involved(
    project: Project, needs: Needs, change: Change, declared: dict[str, Project], version: str
) -> list[Project]:
    """The project, those that the fix changes, and those of the tree that they require."""
    by_name = {other.name: folder for folder, other in declared.items()}
    changed = sorted({_home(path, declared) for path in change.sources if paths.is_code(path)})
    folders = [project.folder, *changed, *needs.folders]
    found: dict[str, Project] = {}
    for folder in folders:
        if folder not in found:
            found[folder] = member = declared.get(folder) or Project(project.tree, folder)
            sources = sources_of([member], needs.extras, version)
            by_name |= {name: path for name, path in sources.paths.items() if path}
            extras = (text for extra in member.extras.values() for text in extra)
            required = parsed([*needs.requirements, *member.dependencies, *extras])
            folders += [by_name[r.name] for r in required if r.name in by_name]
    return list(found.values())


def _sources(involved: list[Project], needs: Needs, version: str) -> Sources:
    sources = sources_of(involved, needs.extras, version)
    # What is imported from the tree is never installed, unless it is a tool that builds another project.
    tools = {r.name for m in involved for r in parsed(lines(dig(m.pyproject, "build-system", "requires")))}
    names = {member.name for member in involved}
    sources.paths = {
        name: path
        for name, path in sources.paths.items()
        if name in tools or not (name in names or path == involved[0].folder)
    }
    sources.unnamed = needs.unnamed
    return sources


def _draft(
    change: Change, settings: RepoSettings, project: Project, declared: dict[str, Project], folder: str
) -> Environment:
    needs = needs_of(project, settings.tags)
    version = settings.toolchain or interpreters.choose(project, change.date, change.ci_versions.get("python", ()))
    involved = _involved(project, needs, change, declared, version)
    sources = _sources(involved, needs, version)
    extensions = extensions_of(involved, change.sources)
    tools = (text for each in extensions for text in build_requirements(Project(project.tree, each.folder)))
    in_ci, extras_in_ci = ci.installed_by(change.ci_commands, project)
    known = {*(r.name for r in parsed([*needs.requirements, *project.dependencies])), project.name}
    added = [str(requirement) for requirement in parsed(in_ci) if requirement.name not in known]
    if any(_PKG_RESOURCES.search(file.data) for path, file in project.tree.items() if path.endswith(".py")):
        added.append("setuptools<81")  # Later ones warn of pkg_resources, and then lack it.
    tagged = re.search(r"\d+(\.\d+)+", change.tag)
    # A setup script may read its requirements from these.
    listed = [member.text("requirements.txt") for member in involved]
    wishes = Wishes(
        quarter=quarter_of(change.date),
        projects=[member.folder for member in involved],
        manifests=digest([listed, [member.packaging for member in involved]])[:20],
        requirements=sorted({*needs.requirements, *tools}),
        extras=needs.extras,
        locked=locked(project),
        version=tagged[0] if tagged else _UNTAGGED,
        requires_python=None if settings.toolchain else project.requires_python,
        ci_requirements=added,
        ci_extras=[name for name in extras_in_ci if name not in needs.extras],
    )
    required = [
        *needs.requirements,
        *in_ci,
        *(t for n in (*needs.extras, *extras_in_ci) for t in project.extras.get(n, [])),
    ]
    options = Options(
        folder=folder,
        test_paths=settings.test_paths,
        wishes=wishes,
        sources=sources,
        django=django.django_of(project, folder, required, change.ci_commands),
        extensions=extensions,
    )
    return Environment(
        language="python",
        toolchain=version,
        image=settings.image or f"python:{version}",
        workdir="repo",
        options=options.stored(),
    )
