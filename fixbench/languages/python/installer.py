"""uv, in a box that has the network."""

import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

from fixbench.errors import FetchError, Rejected, SetupError
from fixbench.languages.python.requirements import parsed
from fixbench.sandbox.box import Box, Completed
from fixbench.tasks.tree import EXECUTABLE, File
from fixbench.text import last_words

_UV = "uv>=0.13"
# With the interpreter's pip or, where it has none, with the wheel that ensurepip keeps.
_GET_UV = """
python3 -m pip --version || export PYTHONPATH="$(python3 -c "$3")"
python3 -m pip install -q --disable-pip-version-check --no-cache-dir --ignore-requires-python --only-binary :all: \
    --target "$1/uv" "$2" && cp "$1/uv/bin/uv" "$0"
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
_ANY_TIME = "2200-01-01"
_MAX_LIFTS = 4


@dataclass(frozen=True)
class Installed:
    pins: list[str]
    date: str
    notice: str = ""


def get_uv(box: Box) -> None:
    target = f"{box.env}/tools/uv"
    box.script('mkdir -p "$1/tools"', box.env)
    done = box.run(["sh", "-c", _GET_UV, target, box.work, _UV, _BUNDLED_PIP])
    if done.code and (own := shutil.which("uv")):
        box.put(f"{box.env}/tools", {"uv": File(Path(own).read_bytes(), EXECUTABLE)})
    if box.run([target, "--version"]).code:
        fault = SetupError if "No module named" in done.text else FetchError
        raise fault(f"Cannot install uv:\n{last_words(done.text, 5)}", f"Python needs pip, or uv on PATH. {_RETRY}")


def uv(box: Box, *arguments: str, date: str = "", lifted: Collection[str] = (), stdin: str = "") -> Completed:
    """Run uv on releases up to `date`, and on any of the `lifted` packages. Only a failed download raises."""
    dated = [f"--exclude-newer={date}", *(f"--exclude-newer-package={n}={_ANY_TIME}" for n in (*_REDATED, *lifted))]
    command = [f"{box.env}/tools/uv", "--no-config", "--color=never", *arguments, *(dated if date else [])]
    variables = {"UV_CACHE_DIR": f"{box.work}/uv-cache", "UV_PYTHON_DOWNLOADS": "never", "UV_NO_WRAP": "1"}
    done = box.run(command, cwd=box.work, variables=variables | {"UV_LINK_MODE": "copy"}, stdin=stdin.encode())
    if done.limit:
        raise FetchError(f"Installing the dependencies met the {done.limit} limit.", "Raise `prepare.timeout`.")
    if done.code and _FETCH_FAULT.search(done.text):
        raise FetchError(f"Cannot fetch a dependency:\n{last_words(done.text)}", _RETRY)
    return done


def _install(box: Box, pins: Sequence[str], date: str) -> Completed:
    """The date is for the tools that build a source release. Where those of its day fail, today's may not."""
    arguments = ["pip", "install", "--no-deps", "-r", "-"]
    names = [pin.name for pin in parsed(pins)]
    done = uv(box, *arguments, date=date, lifted=names, stdin="\n".join(pins))
    return uv(box, *arguments, stdin="\n".join(pins)) if done.code and date else done


def install_recorded(box: Box, pins: Sequence[str], date: str) -> None:
    if (done := _install(box, pins, date)).code:
        raise FetchError(f"Cannot install the task's recorded versions:\n{last_words(done.text)}", _RETRY)


def install_as_of(
    box: Box, requirements: Sequence[Requirement], own: Collection[str], locked: Sequence[str], date: str
) -> Installed:
    """Install what met `requirements` on `date`, but no release of the tree's `own` projects."""
    complaint = ""
    tried = []
    for texts, limit, notice in _attempts(requirements, date):
        pins, output = _resolve(box, texts, own, locked, limit)
        if pins is not None and pins not in tried:
            tried.append(pins)
            if not (done := _install(box, pins, limit)).code:
                undated = "missing an upload date" in complaint
                return Installed(
                    pins,
                    limit,
                    "The index gives no upload times, so today's releases were used." if undated else notice,
                )
            output = done.text
        complaint += output if not complaint or "missing an upload date" in complaint else ""
    raise Rejected("environment", f"The dependencies cannot be installed:\n{last_words(complaint)}", REMEDY)


def _attempts(requirements: Sequence[Requirement], date: str) -> Iterator[tuple[list[str], str, str]]:
    """From the most faithful to the least, each with what the user should know of it."""
    stated = sorted(set(map(str, requirements)))
    yield stated, date, ""
    loose = sorted({re.sub(r"^([^;@<>=!~]+)[<>=!~][^;]*", r"\1", text) for text in stated})
    later = f"{int(date[:4]) + 1}{date[4:7]}-28T00:00:00Z"
    yield stated, later, f"The releases of {date[:10]} do not install, so those up to {later[:10]} were used."
    yield stated, "", f"The releases of {date[:10]} do not install, so today's were used."
    if loose != stated:
        yield loose, date, "The versions that the project asks for do not install, so its bounds were left out."


def _resolve(
    box: Box, texts: list[str], own: Collection[str], locked: Sequence[str], date: str
) -> tuple[list[str] | None, str]:
    """The pins, if there are any, and what uv said."""
    folder = f"{box.work}/resolving"
    lifted: set[str] = set()
    for _ in range(_MAX_LIFTS):
        # uv keeps to the versions in its output file wherever they fit, which is how a lock file is honoured.
        files = {"wanted.in": texts, "own.txt": own, "pins.txt": locked}
        box.put(folder, {name: File("\n".join(lines).encode()) for name, lines in files.items()})
        arguments = [f"{folder}/wanted.in", f"--output-file={folder}/pins.txt"]
        arguments += [f"--excludes={folder}/own.txt"] if own else []
        done = uv(box, "pip", "compile", "--no-header", "--no-annotate", *arguments, date=date, lifted=sorted(lifted))
        if not done.code:
            return sorted(map(str, parsed(box.must(["cat", f"{folder}/pins.txt"], cwd="/").decode().splitlines()))), ""
        # A package may have been uploaded again since, or be asked for ahead of its release.
        hidden = set(re.findall(r"`([\w.-]+)` was filtered by `exclude-newer`", done.text))
        if hidden <= lifted or "missing an upload date" in done.text:
            break
        lifted |= hidden
    return None, done.text
