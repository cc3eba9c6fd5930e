"""A project of the tree, built once to learn what it would install. Its metadata is kept, and none of its code."""

import configparser
import io
import posixpath
import re
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from email.parser import HeaderParser

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from fixbench.errors import Rejected
from fixbench.languages.paths import is_below, join
from fixbench.languages.python import paths
from fixbench.languages.python.installer import REMEDY, uv
from fixbench.languages.python.locations import located
from fixbench.languages.python.manifests import Project, dig, table
from fixbench.languages.python.recipe import Distribution
from fixbench.languages.python.requirements import parsed
from fixbench.languages.python.routing import Route, refuse, without_source
from fixbench.sandbox.sandbox import Sandbox
from fixbench.scrubbing import scrubbed
from fixbench.tasks.tree import EXECUTABLE, File
from fixbench.text import last_words

# Not the description, which often holds the changelog, and so tells of later fixes.
_HEADERS = re.compile(r"summary|home-page|project-url|(author|maintainer)(-email)?|requires-.*|provides-extra", re.I)
_PRETENDERS = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "PDM_PEP517_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
    "PBR_VERSION",
)
_SCRIPT = "#!{python}\nimport sys\nfrom {module} import {head}\nsys.exit({function}())\n"
_MAX_VERSION_FILE = 4000


@dataclass(frozen=True)
class Built:
    distribution: Distribution | None
    roots: list[str]
    requires: list[str]
    """With markers for the extras, as metadata has them."""
    files: dict[str, str] = field(default_factory=dict)
    extensions: list[str] = field(default_factory=list)


def build(sandbox: Sandbox, project: Project, version: str, date: str, route: Route) -> Built:
    """The tree is at `sandbox.cwd`, and has no history for a version to come from."""
    if not project.is_declared:
        return _as_stated(project, version)
    output, before = f"{sandbox.work}/wheel", dict(sandbox.variables)
    arguments = [
        "build",
        "--wheel",
        "--no-sources",
        "--clear",
        f"--out-dir={output}",
        f"{sandbox.cwd}/{project.folder}",
    ]
    sandbox.variables = dict.fromkeys(_PRETENDERS, version) | before
    done = uv(sandbox, *arguments, date=date, route=route)
    done = uv(sandbox, *arguments, route=route) if done.code else done
    sandbox.variables = before
    if not done.code:
        with suppress(zipfile.BadZipFile):  # One over the output limit arrives cut short.
            return _from_wheel(
                project, zipfile.ZipFile(io.BytesIO(sandbox.run(["sh", "-c", 'cat "$0"/*.whl', output]).output))
            )
    # Many applications have a pyproject.toml that was never meant to build, and an extension may not compile yet.
    requires_nothing = project.name and not re.search(r"install_requires|\*\*|pbr", project.text("setup.py"))
    if project.has_setup_script and not project.dependencies and not requires_nothing:
        refuse(without_source(done.text))
        raise Rejected("environment", f"The project's metadata cannot be built:\n{last_words(done.text)}", REMEDY)
    return _as_stated(project, version)


def _usual_roots(project: Project) -> list[str]:
    holders = (join(project.folder, name) for name in ("src", "lib"))
    code = [path for path in project.tree if path.endswith(".py")]
    found = [h for h in holders if f"{h}/__init__.py" not in code and any(is_below(path, h) for path in code)]
    return [*found, project.folder]


def _as_stated(project: Project, version: str) -> Built:
    requires = list(project.dependencies)
    for extra, texts in project.extras.items():
        for requirement in parsed(texts):
            marker, requirement.marker = requirement.marker, None
            requires.append(f"{requirement} ; extra == '{extra}'" + (f" and ({marker})" if marker else ""))
    if not re.fullmatch(r"\w[\w.-]*", project.name, re.ASCII):
        return Built(None, _usual_roots(project), requires)
    with suppress(InvalidVersion):
        version = str(Version(str(project.field("version"))))
    groups = table(project.pyproject, "project", "entry-points") | {"console_scripts": project.field("scripts")}
    sections = (f"[{g}]\n" + "".join(f"{n} = {dig(groups, g, n)}\n" for n in table(groups, g)) for g in groups)
    distribution = Distribution(name=project.name, version=version, entry_points="".join(sections))
    return Built(distribution, _usual_roots(project), requires)


def _from_wheel(project: Project, wheel: zipfile.ZipFile) -> Built:
    def about(name: str) -> str:
        found = (path for path in wheel.namelist() if re.fullmatch(rf"[^/]+\.dist-info/{name}", path))
        return "".join(wheel.read(path).decode(errors="replace") for path in found)

    metadata = HeaderParser().parsestr(about("METADATA"))
    modules = [path for path in wheel.namelist() if path.endswith(".py") and ".data/" not in path]
    homes = _homes(project, modules)
    packages = [path for path in modules if path.partition("/")[0] in homes and _is_outermost(path, modules)]
    distribution = Distribution(
        name=metadata["Name"],
        version=metadata["Version"],
        headers=[_header(name, value) for name, value in metadata.items() if _HEADERS.fullmatch(name)],
        entry_points=about("entry_points.txt"),
        packages=sorted(
            filter(None, (paths.module_name(p, ["."]) for p in packages if paths.FILES.own_role(p) == "source"))
        ),
    )
    roots = list(dict.fromkeys([*sorted(homes.values()), *([project.folder] if homes else _usual_roots(project))]))
    generated = {}
    for path in modules:
        # Anything else that a build generates may follow from the code, which differs from commit to commit.
        place, data = join(homes.get(path.partition("/")[0], roots[0]), path), wheel.read(path)
        states_version = distribution.version.encode() in data and len(data) < _MAX_VERSION_FILE
        if place not in project.tree and states_version and re.search(r"(version|about|meta)[^/]*$", path):
            generated[place] = data.decode(errors="replace")
    extensions = [path for path in wheel.namelist() if path.endswith((".so", ".pyd"))]
    return Built(distribution, roots, metadata.get_all("Requires-Dist", []), generated, extensions)


def _header(name: str, value: str) -> str:
    """A requirement's address may hold a login or a token, and its path is one of this sandbox."""
    line = located(value) if name.lower() == "requires-dist" else None
    return f"{name}: {line.name}{line.extras}{line.marker}" if line else scrubbed(f"{name}: {value}")


def _is_outermost(path: str, modules: list[str]) -> bool:
    """A top-level module, or a package with at most namespaces above it."""
    above = posixpath.dirname(posixpath.dirname(path))
    return "/" not in path or (
        path.endswith("/__init__.py") and f"{above}/__init__.py" not in modules and "/" not in above
    )


def _homes(project: Project, modules: list[str]) -> dict[str, str]:
    """For each top-level name of a wheel, the folder of the tree that most of its files came from."""
    wanted = set(modules)
    votes: dict[str, Counter[str]] = {}
    for path in sorted(project.tree, key=len):
        parts = path.split("/") if path.endswith(".py") and is_below(path, project.folder) else []
        for index in range(len(parts)):
            if "/".join(parts[index:]) in wanted:
                votes.setdefault(parts[index], Counter())["/".join(parts[:index]) or "."] += 1
    return {top: folders.most_common(1)[0][0] for top, folders in votes.items()}


def metadata_files(distribution: Distribution) -> dict[str, File]:
    """For site-packages."""
    folder = f"{canonicalize_name(distribution.name).replace('-', '_')}-{distribution.version}.dist-info"
    headers = ["Metadata-Version: 2.1", f"Name: {distribution.name}", f"Version: {distribution.version}"]
    texts = {
        "METADATA": "\n".join([*headers, *distribution.headers, ""]),
        "entry_points.txt": distribution.entry_points,
        "top_level.txt": "".join(f"{name.partition('.')[0]}\n" for name in distribution.packages),
        "RECORD": "",
    }
    return {f"{folder}/{name}": File(text.encode()) for name, text in texts.items()}


def scripts(distribution: Distribution, python: str) -> dict[str, File]:
    """The project's commands, for bin/."""
    parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters="=")
    parser.optionxform = str  # type: ignore[method-assign, assignment]
    with suppress(configparser.Error):
        parser.read_string(distribution.entry_points)
    found = {}
    for group in filter(parser.has_section, ("console_scripts", "gui_scripts")):
        for name, target in parser[group].items():
            if re.fullmatch(r"\w[\w.+-]*", name) and (match := re.match(r"([\w.]+) *: *((\w+)[\w.]*)", target)):
                text = _SCRIPT.format(python=python, module=match[1], head=match[3], function=match[2])
                found[name] = File(text.encode(), EXECUTABLE)
    return found
