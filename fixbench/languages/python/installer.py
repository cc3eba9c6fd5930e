"""uv, in a sandbox that has the network."""

import re
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fixbench.errors import FetchError, Rejected, SetupError
from fixbench.languages.options import quarter_start
from fixbench.languages.python import routing
from fixbench.languages.python.recipe import Sources
from fixbench.languages.python.requirements import parsed
from fixbench.languages.python.runner import python_of
from fixbench.sandbox.sandbox import Completed, Sandbox
from fixbench.tasks.tree import EXECUTABLE, File
from fixbench.text import last_words

_UV = "uv>=0.13"
_WHOLE = """
import csv, glob, os, sysconfig
os.chdir(sysconfig.get_path("purelib"))
rows = (row for name in glob.glob("*.dist-info/RECORD") for row in csv.reader(open(name)))
assert all(os.path.lexists(row[0]) for row in rows if row and not row[0].endswith(".pyc"))
"""
# With the interpreter's pip or, where it has none, with the wheel that ensurepip keeps. One before 21 knows no wheel of uv.
_GET_UV = """
python3 -m pip --version || export PYTHONPATH="$(python3 -c "$3")"
install="python3 -m pip install -q --disable-pip-version-check --no-cache-dir --only-binary :all: --target"
case "$(python3 -m pip --version)" in "pip 9."* | "pip 1"?.* | "pip 20."*)
    $install "$1/pip" pip && export PYTHONPATH="$1/pip"
esac
$install "$1/uv" --ignore-requires-python "$2" && cp "$1/uv/bin/uv" "$0"
"""
_BUNDLED_PIP = """
import glob, os
places = os.path.dirname(os.__file__) + "/ensurepip/_bundled", "/usr/share/python-wheels"
print(next((wheel for place in places for wheel in glob.glob(place + "/pip-*.whl")), ""))
"""
_FETCH_FAULT = re.compile(
    r"error sending request|Failed to fetch|Request failed after|HTTP status (server error|client error \(4(0[137]|29))"
    r"|40[13] (Unauthorized|Forbidden)|lack of valid authentication|No space left|dns error|network timeout"
    r"|Git operation failed|Failed to download `|Received some unexpected|Failed to extract"
)
_RETRY = "Check the network, the package index and its login (see docs/python.md), and run the same command again."
REMEDY = (
    "In fixbench.toml, set `toolchain` for another Python, `system_packages` for what a build lacks, "
    "or `variables` for what a setup script reads."
)
# Its releases were deleted and uploaded again in 2022. Hidden by their dates, they take pytest 3.6 to 5.2 with them.
_REDATED = ("atomicwrites",)
_MAX_LIFTS = 4
_UNDATED = re.compile(r"`([\w.-]+?)-\d[^`]*` is missing an upload date")


@dataclass(frozen=True)
class Installed:
    pins: list[str]
    date: str
    sources: Sources
    """With the index of each pin that came from one of the project's."""
    notice: str = ""


def get_uv(sandbox: Sandbox) -> None:
    target = f"{sandbox.env}/tools/uv"
    sandbox.script('mkdir -p "$1/tools"', sandbox.env)
    done = sandbox.run(["sh", "-c", _GET_UV, target, sandbox.work, _UV, _BUNDLED_PIP])
    if done.code and (own := shutil.which("uv")):
        sandbox.put(f"{sandbox.env}/tools", {"uv": File(Path(own).read_bytes(), EXECUTABLE)})
    if sandbox.run([target, "--version"]).code:
        fault = SetupError if "No module named" in done.text else FetchError
        raise fault(f"Cannot install uv:\n{last_words(done.text, 5)}", f"Python needs pip, or uv on PATH. {_RETRY}")


def uv(
    sandbox: Sandbox,
    *arguments: str,
    date: str = "",
    lifted: Collection[str] = (),
    stdin: str = "",
    route: routing.Route = routing.USERS_INDEX,
) -> Completed:
    """Run uv on releases up to `date`, and on any of the `lifted` packages. Only a failed download raises."""
    dated = [f"--exclude-newer={date}", *(f"--exclude-newer-package={n}=false" for n in (*_REDATED, *lifted))]
    command = [f"{sandbox.env}/tools/uv", "--no-config", "--color=never", *arguments, *(dated if date else [])]
    variables = {"UV_CACHE_DIR": f"{sandbox.work}/uv-cache", "UV_PYTHON_DOWNLOADS": "never", "UV_NO_WRAP": "1"}
    done = sandbox.run(
        command, cwd=sandbox.work, variables=variables | {"UV_LINK_MODE": "copy"} | route, stdin=stdin.encode()
    )
    if done.limit:
        raise FetchError(f"Installing the dependencies met the {done.limit} limit.", "Raise `prepare.timeout`.")
    if done.code and _FETCH_FAULT.search(done.text):
        raise FetchError(f"Cannot fetch a dependency:\n{last_words(done.text)}", _RETRY)
    return done


def installation(sandbox: Sandbox, pins: Sequence[str], sources: Sources, *flags: str) -> Callable[[str], Completed]:
    """One command that installs `pins`, and removes all else. Its date is for the tools that build a source release."""
    names = [pin.name for pin in parsed(pins)]
    route = routing.route(sandbox, sources)
    arguments = ["pip", "install", "--exact", "--no-deps", *flags, "-r", "-"]
    arguments += [f"--requirements={path}" for path in routing.pin_to_indexes(sandbox, sources, names)]
    return lambda date: uv(sandbox, *arguments, date=date, lifted=names, stdin="\n".join(pins), route=route)


def _install(sandbox: Sandbox, pins: Sequence[str], date: str, sources: Sources) -> Completed:
    """Where the build tools of the date fail, today's may not."""
    install = installation(sandbox, pins, sources)
    if (done := install(date)).code and date:
        done = install(date := "")
    # Two packages may own one file, and the removal of a parent environment's package takes it from the other.
    if not done.code and re.search(r"^ - ", done.text, re.M) and sandbox.run([python_of(sandbox), "-Ic", _WHOLE]).code:
        return installation(sandbox, pins, sources, "--reinstall")(date)
    return done


def install_recorded(sandbox: Sandbox, pins: Sequence[str], date: str, sources: Sources) -> None:
    if (done := _install(sandbox, pins, date, sources)).code:
        raise FetchError(f"Cannot install the task's recorded versions:\n{last_words(done.text)}", _RETRY)


def install_as_of(
    sandbox: Sandbox,
    requirements: Sequence[Requirement],
    own: Collection[str],
    locked: Sequence[str],
    date: str,
    sources: Sources,
) -> Installed:
    """Install what met `requirements` on `date`, but no release of the `own` packages, which get there otherwise."""
    complaint = ""
    tried = []
    for texts, limit, notice in _attempts(requirements, date, locked=bool(locked)):
        resolver = _Resolver(sandbox, own, locked, limit, sources.model_copy(deep=True), may_lift=not "" < limit < date)
        pins, output = resolver.resolve(texts)
        if pins is not None and pins not in tried:
            tried.append(pins)
            if not (done := _install(sandbox, pins, limit, resolver.sources)).code:
                names = {pin.name for pin in parsed(pins) if not pin.url}
                if undated := sorted(names & resolver.undated):
                    listed = "" if len(undated) == len(names) else f" for {', '.join(undated)}"
                    notice += f" The index gives no upload times{listed}, so today's releases were used."
                    limit = limit if listed else ""
                return Installed(pins, limit, resolver.sources, notice.strip())
            output = done.text
        complaint = complaint or output
    routing.refuse(routing.without_source(complaint))
    remedy = f"{routing.remedy(sources)} {REMEDY}".strip()
    raise Rejected("environment", f"The dependencies cannot be installed:\n{last_words(complaint)}", remedy)


def _attempts(requirements: Sequence[Requirement], date: str, *, locked: bool) -> Iterator[tuple[list[str], str, str]]:
    """From the most faithful to the least, each with what the user should know of it."""
    stated = sorted(set(map(str, requirements)))
    if not locked:
        yield stated, quarter_start(date), ""
    yield stated, date, ""
    loose = sorted({re.sub(r"^([^;@<>=!~]+)[<>=!~][^;]*", r"\1", text) for text in stated})
    later = f"{int(date[:4]) + 1}{date[4:7]}-28T00:00:00Z"
    yield stated, later, f"The releases of {date[:10]} do not install, so those up to {later[:10]} were used."
    yield stated, "", f"The releases of {date[:10]} do not install, so today's were used."
    if loose != stated:
        yield loose, date, "The versions that the project asks for do not install, so its bounds were left out."


@dataclass
class _Resolver:
    sandbox: Sandbox
    own: Collection[str]
    locked: Sequence[str]
    date: str
    sources: Sources
    may_lift: bool
    """Whether a package that has no fitting release by the date may have today's."""
    undated: set[str] = field(default_factory=set)
    """The packages whose index gives no upload times."""

    def resolve(self, texts: list[str]) -> tuple[list[str] | None, str]:
        """The pins, if there are any, and what uv said."""
        # First without the user's index, to learn all that may not come from it.
        if closed := [str(r) for r in parsed(texts) if routing.is_closed(self.sources, r.name)]:
            pins, output = self._compile(closed, closed=True)
            if pins is None:
                return None, output
        return self._compile([*texts, *self.sources.unnamed], closed=False)

    def _compile(self, texts: list[str], *, closed: bool) -> tuple[list[str] | None, str]:
        sandbox, folder = self.sandbox, f"{self.sandbox.work}/resolving"
        route = routing.route(sandbox, self.sources, closed=closed)
        needed = {r.name for r in parsed(texts) if not r.marker} & self.sources.pinned.keys()
        lifted: set[str] = set()
        lifts = 1
        while True:
            # uv keeps to the versions in its output file wherever they fit, which is how a lock file is honoured.
            files = {"wanted.in": texts, "own.txt": self.own, "pins.txt": self.locked}
            files["places.txt"] = routing.constraints(self.sources, but=needed)
            sandbox.put(folder, {name: File("\n".join(lines).encode()) for name, lines in files.items()})
            arguments = [f"{folder}/wanted.in", *routing.pin_to_indexes(sandbox, self.sources, needed)]
            arguments += [f"--output-file={folder}/pins.txt", "--no-header", "--no-annotate", "--emit-index-annotation"]
            arguments += [f"--excludes={folder}/own.txt"] if self.own else []
            arguments += [f"--constraints={folder}/places.txt"] if files["places.txt"] else []
            exempt = sorted(lifted | self.undated)
            done = uv(sandbox, "pip", "compile", *arguments, date=self.date, lifted=exempt, route=route)
            undated = set(map(canonicalize_name, _UNDATED.findall(done.text))) - self.undated
            # uv pins only a direct requirement to an index. Any other is held nowhere until uv asks for it.
            asked = set(routing.without_source(done.text)) & self.sources.pinned.keys() - needed
            # A package may have been uploaded again since, or be asked for ahead of its release.
            hidden = set(re.findall(r"`([\w.-]+)` was filtered by `exclude-newer`", done.text)) - lifted
            if undated or asked:
                self.undated |= undated
                needed |= asked
            elif not done.code:
                text = sandbox.must(["cat", f"{folder}/pins.txt"], cwd="/").decode()
                self.sources.pinned |= routing.own_indexes(self.sources, text, closed=closed)
                return sorted(map(str, parsed(text.splitlines()))), ""
            elif hidden and self.may_lift and lifts < _MAX_LIFTS:
                lifted, lifts = lifted | hidden, lifts + 1
            else:
                return None, done.text
