"""Which Python a commit gets, and where it is on this machine."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from fixbench.errors import Rejected, SetupError
from fixbench.languages.python.manifests import Project, lines

RELEASED = {
    "3.6": "2016-12-23",
    "3.7": "2018-06-27",
    "3.8": "2019-10-14",
    "3.9": "2020-10-05",
    "3.10": "2021-10-04",
    "3.11": "2022-10-24",
    "3.12": "2023-10-02",
    "3.13": "2024-10-07",
    "3.14": "2025-10-07",
}
_MAX_BEHIND = 2
_ASK = "import sys; print(sys.implementation.name, '%d.%d' % sys.version_info[:2], sys.base_prefix)"


def minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def allows(requires: str, version: str) -> bool:
    """Whether some release of `version` fits. A specifier that does not parse allows all."""
    try:
        return any(SpecifierSet(requires).contains(f"{version}.{patch}") for patch in range(30))
    except InvalidSpecifier:
        return True


def choose(project: Project, date: str, in_ci: Sequence[str] = ()) -> str:
    """The project's own pin; else the newest that it allows, tests or lists, and that had a year to gather wheels."""
    allowed = [version for version in RELEASED if allows(project.requires_python, version)]
    if not allowed:
        raise Rejected(
            "environment",
            f"It needs Python {project.requires_python}, and fixbench chooses among 3.6 to {list(RELEASED)[-1]}.",
            "Set `toolchain` for the repository, if a Python 3 can run it.",
        )
    if (pinned := minor(project.text(".python-version").strip())) in allowed:
        return pinned
    year_before = f"{int(date[:4]) - 1}{date[4:10]}"
    # 3.7 is the first that every tool here supports in full, so it does not wait out its year.
    ripe = [v for v in allowed if RELEASED[v] <= year_before or (v == "3.7" and date >= "2019")] or allowed[:1]
    if tested := [version for version in allowed if version in map(minor, in_ci)]:
        return next((version for version in reversed(tested) if version in ripe), tested[0])
    listed = {classifier.rpartition(" :: ")[2] for classifier in lines(project.field("classifiers"))}
    return next((version for version in reversed(ripe[-1 - _MAX_BEHIND :]) if version in listed), ripe[-1])


def locate(version: str, requires: str | None) -> Path:
    """That Python's prefix. Given what the project `requires`, the nearest that fits will do."""
    wanted, others = minor(version), {}
    for program in sorted(dict.fromkeys(_programs()), key=lambda program: program.name != f"python{wanted}"):
        if program.name in (f"python{wanted}", "python3") and (found := _identify(program)):
            if found[0] == wanted:
                return found[1]
            if found[0] in RELEASED and _identify(found[1] / "bin/python3") == found:
                others[found[0]] = found[1]
    if requires is not None and wanted in RELEASED and (fitting := [v for v in others if allows(requires, v)]):
        place = list(RELEASED).index
        return others[min(fitting, key=lambda other: (abs(place(other) - place(wanted)), place(other)))]
    raise SetupError(
        f"Python {wanted} is needed, and is not on PATH or among those of pyenv, uv and conda.",
        f"Install it, for example with `uv python install {wanted}`, or use --sandbox docker.",
    )


def installed() -> str:
    found = {identity[0] for identity in map(_identify, {program.resolve() for program in _programs()}) if identity}
    if not (versions := [version for version in RELEASED if version in found]):
        raise SetupError("No CPython is installed.", "Install one, or use --sandbox docker.")
    return ", ".join(versions)


def _programs() -> Iterator[Path]:
    def folder(variable: str, default: str) -> Path:
        return Path(os.environ.get(variable) or default).expanduser()

    holders = [
        folder("PYENV_ROOT", "~/.pyenv") / "versions",
        folder("UV_PYTHON_INSTALL_DIR", str(folder("XDG_DATA_HOME", "~/.local/share") / "uv/python")),
        folder("MAMBA_ROOT_PREFIX", "~/micromamba") / "envs",
        folder("CONDA_EXE", "~/miniforge3/bin/conda").parent.parent / "envs",
        Path("~/.conda/envs").expanduser(),
    ]
    # A shim answers for whichever version its manager has selected, and is slow to ask.
    folders = [Path(name) for name in os.get_exec_path() if Path(name).is_absolute() and Path(name).name != "shims"]
    folders += [Path(sys.base_prefix, "bin"), *(path for holder in holders for path in sorted(holder.glob("*/bin")))]
    for path in folders:
        with suppress(OSError):
            yield from (p for p in sorted(path.glob("python3*")) if re.fullmatch(r"python3(\.\d+)?", p.name))


@cache
def _identify(program: Path) -> tuple[str, Path] | None:
    """A CPython's version and prefix."""
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        answer = subprocess.run([program, "-Ic", _ASK], capture_output=True, text=True, check=True, timeout=60).stdout
        name, version, prefix = answer.strip().split(" ", 2)
        # A sandbox is shown the whole prefix, and so it cannot be one that holds the user's files.
        if name == "cpython" and Path(prefix) not in (Path.home(), Path.home() / ".local"):
            return version, Path(prefix)
    return None
