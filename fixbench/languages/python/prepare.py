"""A virtual environment with a tree's dependencies, and with metadata that points at the tree in place of its code."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files as resources

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from fixbench.errors import FetchError, InputError, Rejected, SetupError
from fixbench.languages.base import Resolved
from fixbench.languages.python import distributions, extensions, installer, interpreters, routing
from fixbench.languages.python.distributions import Built
from fixbench.languages.python.locations import NOWHERE
from fixbench.languages.python.manifests import Project
from fixbench.languages.python.recipe import EVERY_NAME, Options, Sources, Wishes, options_of
from fixbench.languages.python.requirements import marker_facts, parsed, without_chores
from fixbench.languages.python.runner import enter, python_of
from fixbench.languages.python.sources import sources_of
from fixbench.sandbox.backend import ENV
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree
from fixbench.text import last_words

# The runner needs pytest 3.6, and no pytest works on a Python much newer than itself.
_EARLIEST = "2018-06-27"
_IDENTIFY = "import platform, sys; print(platform.python_version(), sys.executable)"
# After the installed packages, so that no file of a tree stands in for pytest or the standard library.
PTH = "import os, sys; sys.path += [os.path.normpath(os.path.join(os.environ.get('FIXBENCH_TREE', {!a}), r)) for r in {!a}]\n"
_IMPORT = re.compile(rb"^ *(?:import|from) ([A-Za-z_][\w.]*)", re.M)
_MAX_WARMED = 1000
_WARMING_SECONDS = 300
_VENV = ("venv", "--no-project", "--allow-existing", "--python")
_DISOWN = """
[ "$1" = "$2" ] || rm -rf "$1/venv" "$1/own-files"
[ ! -e "$1/own-files" ] || xargs -0 rm -rf <"$1/own-files"
"""
_STRAYS = """
import importlib.util, os, sys
for name in sys.argv[1:]:
    origin = getattr(importlib.util.find_spec(name), "origin", None) or ""
    if origin.startswith(sys.prefix + os.sep):
        print(name)
"""


def prepare(sandbox: Sandbox, environment: Environment, tree: Tree, date: str) -> Resolved:
    options = options_of(environment)
    version = _make_venv(sandbox, environment)
    sandbox.cwd = f"{sandbox.work}/{environment.workdir}"
    sandbox.put(sandbox.cwd, tree)
    enter(sandbox, environment)
    built: list[Built] = []
    update: dict[str, object] = {"toolchain": version}
    files, notices = dict(environment.files), []
    if options.wishes:
        earliest = max(_EARLIEST, interpreters.RELEASED.get(interpreters.minor(version), ""))
        date = max(date, f"{earliest}T00:00:00Z")
        route = routing.route(sandbox, options.sources, closed=EVERY_NAME in options.sources.closed)
        projects = (Project(tree, folder) for folder in options.wishes.projects)
        built = [distributions.build(sandbox, project, options.wishes.version, date, route) for project in projects]
        options.roots = list(dict.fromkeys(root for each in built for root in each.roots))
        options.roots += [options.folder] * (options.folder not in options.wishes.projects)
        options.distributions = [each.distribution for each in built if each.distribution]
        install = partial(_install, sandbox, built, options.sources, environment.setup, version, date)
        installed = _install_wishes(sandbox, options, options.wishes, install)
        options.resolved_on, options.sources = installed.date, installed.sources
        files |= {path: text for each in built for path, text in each.files.items()}
        update |= {"dependencies": installed.pins, "files": files, "options": options.stored("wishes")}
        notices.append(installed.notice)
    else:
        installer.install_recorded(
            sandbox, pins_of(environment), options.resolved_on, recorded_sources(environment, tree)
        )
    if not version.startswith(f"{interpreters.minor(environment.toolchain)}."):
        notices.append(f"Python {version} stands in for {environment.toolchain}.")
        if environment.image == f"python:{environment.toolchain}":
            update["image"] = f"python:{interpreters.minor(version)}"
    # The build has left its own files in the tree.
    sandbox.script('rm -rf "$1"', sandbox.cwd)
    sandbox.put(sandbox.cwd, {**tree, **{path: File(text.encode()) for path, text in files.items()}})
    _point_at_tree(sandbox, options)
    if options.extensions:
        _build_extensions(sandbox, options)
    _require_usable(sandbox, options, built)
    _warm_up(sandbox, tree, options)
    return Resolved(environment.model_copy(update=update), notice=" ".join(filter(None, notices)))


def family(environment: Environment) -> str | None:
    """Only where a name and a version tell all about a package, and nothing else has written among them."""
    options = options_of(environment)
    elsewhere = options.sources != Sources() or any(pin.url for pin in parsed(environment.dependencies))
    return None if options.extensions or environment.setup or elsewhere else environment.image


def _make_venv(sandbox: Sandbox, environment: Environment) -> str:
    """Returns the interpreter's version. A parent's packages stay, unless their scripts name another folder."""
    sandbox.script(_DISOWN, sandbox.env, ENV)
    for program in (f"python{interpreters.minor(environment.toolchain)}", "python3"):
        if not (done := sandbox.run([program, "-c", _IDENTIFY], stderr=False)).code:
            version, executable = done.text.strip().split(" ", 1)
            if not (done := installer.uv(sandbox, *_VENV, executable, f"{sandbox.env}/venv")).code:
                return version.rstrip("+")
    raise SetupError(f"Python does not work in the sandbox:\n{last_words(done.text)}", "Check `toolchain` and `image`.")


def pins_of(environment: Environment) -> list[str]:
    pins = list(map(str, parsed(environment.dependencies)))
    if len(pins) != len(environment.dependencies) or any("\n" in pin or NOWHERE in pin for pin in pins):
        raise InputError("A task's environment lists a dependency that is no package.", "Mine the task again.")
    return pins


def recorded_sources(environment: Environment, tree: Tree) -> Sources:
    """A recipe that records none may be from a version of fixbench that read none, so the tree is asked."""
    options = options_of(environment)
    if options.sources != Sources():
        return options.sources
    projects = [Project(tree, folder) for folder in (options.folder, *options.roots)]
    sources = sources_of(projects, environment.tags, environment.toolchain)
    by_name = [pin.name for pin in parsed(environment.dependencies) if not pin.url]
    closed = [name for name in by_name if routing.is_closed(sources, name)]
    if sources.indexes:
        sources.pinned = dict.fromkeys(closed, sources.indexes[0]) | sources.pinned
    elsewhere = {*sources.urls, *sources.paths, *(name for name in closed if name not in sources.pinned)}
    if private := sorted(elsewhere.intersection(by_name)):
        raise FetchError(
            f"The task takes {', '.join(private)} from the public index, and the project has its own source for that.",
            "Mine the task again.",
        )
    return sources


def _install_wishes(
    sandbox: Sandbox, options: Options, wishes: Wishes, install: Callable[[Wishes], installer.Installed]
) -> installer.Installed:
    def more(wishes: Wishes, requirements: Sequence[str], extras: Sequence[str] = ()) -> Wishes:
        lists = {"requirements": [*wishes.requirements, *requirements], "extras": [*wishes.extras, *extras]}
        return wishes.model_copy(update=lists)

    fuller = more(wishes, wishes.ci_requirements, wishes.ci_extras)
    try:
        installed, wishes = install(fuller), fuller
    except Rejected:
        if fuller == wishes:
            raise
        notice = "What the project's CI adds to its requirements does not install, and was left out."
        installed = install(wishes)
        installed = replace(installed, notice=f"{installed.notice} {notice}".strip())
    if options.extensions:
        done = sandbox.run([python_of(sandbox), *extensions.arguments(sandbox, options, "requires")])
        if not done.code and (asked := done.text.rpartition("\0")[2].splitlines()):
            return install(more(wishes, asked))
    return installed


def _build_extensions(sandbox: Sandbox, options: Options) -> None:
    """A fix may be what makes it compile, so a failure is left for the runs to report."""
    if (done := sandbox.run([python_of(sandbox), *extensions.arguments(sandbox, options, "prepare")])).limit:
        raise FetchError(f"Compiling the extension met the {done.limit} limit.", "Raise `prepare.timeout`.")


def _install(
    sandbox: Sandbox,
    built: Sequence[Built],
    sources: Sources,
    setup: Sequence[str],
    version: str,
    date: str,
    wishes: Wishes,
) -> installer.Installed:
    own: dict[str, Built] = {canonicalize_name(each.distribution.name): each for each in built if each.distribution}
    waiting = [(each, "") for each in built] + [(built[0], extra) for extra in wishes.extras]
    # Until 3.12 every virtual environment had setuptools, and much of that time imports it without asking.
    given = ["setuptools"] if Version(version) < Version("3.12.0a0") else []
    found = list(parsed([*wishes.requirements, *given]))
    waiting += [(own[r.name], extra) for r in found if r.name in own for extra in sorted(r.extras)]
    for each, extra in waiting:
        asked = _required(each, extra, version)
        found += without_chores(asked) if extra else asked
        further = ((own[r.name], name) for r in asked if r.name in own for name in sorted(r.extras))
        waiting += [pair for pair in further if pair not in waiting]
    # A setup script may compute a requirement's address, which then shows only here.
    sources = sources.model_copy(deep=True)
    for requirement in parsed(text for each in built for text in each.requires):
        if requirement.url and requirement.name not in (*sources.names, *own) and NOWHERE in requirement.url:
            sources.paths[requirement.name] = None
    for requirement in found:
        # Two addresses for one name would conflict, as a branch does with its commit in the lock file.
        requirement.url = None if requirement.name in sources.names else requirement.url
    by_setup = sources.names.intersection(map(canonicalize_name, re.findall(r"\w[\w.-]*", " ".join(setup))))
    left_out = [*own, *sorted(by_setup & sources.paths.keys())]
    wanted = [requirement for requirement in found if requirement.name not in left_out]
    return installer.install_as_of(sandbox, wanted, left_out, wishes.locked, date, sources)


def _required(built: Built, extra: str, version: str) -> list[Requirement]:
    """What the project requires, or else what one of its extras adds."""
    facts = marker_facts(version) | {"extra": extra}
    found = []
    for requirement in parsed(built.requires):
        if "extra ==" not in str(requirement.marker):
            found += [] if extra else [requirement]
            continue
        try:
            if requirement.marker and requirement.marker.evaluate(facts):
                requirement.marker = None
                found.append(requirement)
        except (UndefinedComparison, UndefinedEnvironmentName):
            continue
    return found


def _point_at_tree(sandbox: Sandbox, options: Options) -> None:
    python = python_of(sandbox)
    site = sandbox.must([python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]).decode().strip()
    files = {"fixbench.pth": File(PTH.format(sandbox.cwd, options.roots).encode()), "sitecustomize.py": File(b"")}
    scripts: dict[str, File] = {}
    for distribution in options.distributions:
        files |= distributions.metadata_files(distribution)
        scripts |= distributions.scripts(distribution, python)
    own = set()
    for folder, tree in ((f"{sandbox.env}/venv/bin", scripts), (site, files)):
        sandbox.put(folder, tree)
        own |= {f"{folder}/{path.partition('/')[0]}\0" for path in tree}
    # They tell of this commit, so an environment that is built on this one removes them.
    sandbox.put(sandbox.env, {"own-files": File("".join(sorted(own)).encode())})


def _require_usable(sandbox: Sandbox, options: Options, built: Sequence[Built]) -> None:
    packages = [name for distribution in options.distributions for name in distribution.packages]
    if strays := sandbox.run([python_of(sandbox), "-c", _STRAYS, *packages], cwd="/", stderr=False).text.split():
        raise Rejected(
            "environment",
            f"A dependency installs its own {', '.join(strays)}, which the tests would import in place of the tree's.",
        )
    for each in built:
        if each.extensions and each.distribution and not options.extensions:
            code = "import sys; list(map(__import__, sys.argv[1:]))"
            if (done := sandbox.run([python_of(sandbox), "-c", code, *each.distribution.packages], cwd="/")).code:
                raise Rejected(
                    "compiled_extension",
                    f"It does not import without {each.extensions[0]}, and fixbench cannot build that.\n"
                    + last_words(done.text, 1),
                )


def _warm_up(sandbox: Sandbox, tree: Tree, options: Options) -> None:
    """A run cannot keep bytecode in `sandbox.env`, neither Python's nor what pytest makes of its plugins."""
    code = (file.data for path, file in tree.items() if path.endswith(".py") and path != "setup.py")
    imported = sorted({name.decode() for data in code for name in _IMPORT.findall(data)})
    own = [name for distribution in options.distributions for name in distribution.packages]
    imported = [name for name in imported if name.partition(".")[0] not in own and "__main__" not in name]
    source = resources(__package__).joinpath("inside/warm_up.py").read_bytes()
    sandbox.put(f"{sandbox.work}/warm", {"test_warm_up.py": File(source)})
    variables = {"FIXBENCH_OWN": " ".join(own), "FIXBENCH_IMPORTED": " ".join(imported[:_MAX_WARMED])}
    sandbox.run(
        [python_of(sandbox), "-m", "pytest"], cwd=f"{sandbox.work}/warm", variables=variables, timeout=_WARMING_SECONDS
    )
