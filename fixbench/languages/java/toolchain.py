"""Which JDK a commit gets, where it and its build tool are on this machine, and the user's mirror."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from fixbench.errors import SetupError
from fixbench.languages.java import maven
from fixbench.languages.java.recipe import options_of
from fixbench.scrubbing import scrubbed
from fixbench.settings import cache_folder
from fixbench.tasks.records import Environment, digest

LONG_TERM = {8: "2014", 11: "2019", 17: "2022", 21: "2024", 25: "2026"}
"""With the year from which projects can be expected to build on each."""
MIRROR = "FIXBENCH_MAVEN_MIRROR"
_RELEASE = re.compile(
    r"(?:<(?:[\w.]*[.])?(?:[tT]est)?(?:[rR]elease|[sS]ource|[tT]arget)>|<(?:java|jdk)[.]?[vV]ersion>|Compatibility\W+(?:JavaVersion\W+\w*?)?"
    r"|release(?:\.set)?\W+)(?:1[._])?(\d\d?)(?![\w.])"
)
_EXACTLY = re.compile(r"(?:JavaLanguageVersion\.of|jvmToolchain)\W+(\d+)")
_OLDEST_RELEASE = {8: 0, 11: 6, 17: 7, 21: 8, 25: 8}
_PROGRAMS = {"maven": "mvn", "gradle": "gradle"}


def major(version: str) -> int:
    return int(found[1]) if (found := re.match(r"(?:1\.)?(\d{1,2})", version)) else 0


def choose(build_files: str, date: str, in_ci: Sequence[str], gradle: tuple[int, ...]) -> tuple[int, int]:
    """The JDK, and the oldest that would do. It is the one nearest to 17 that compiles the project's release."""
    if exactly := list(map(int, _EXACTLY.findall(build_files))):
        return max(exactly), max(exactly)
    releases = [number for number in map(int, _RELEASE.findall(build_files)) if number >= 5] or [8]
    newest = (
        25
        if not gradle or gradle >= (9, 1)
        else 21
        if gradle >= (8, 5)
        else 17
        if gradle >= (7, 3)
        else 11
        if gradle >= (5,)
        else 8
    )
    oldest = max(*releases, 17 if gradle >= (9,) else 8)
    fitting = [jdk for jdk in LONG_TERM if oldest <= jdk <= newest] or [oldest]
    fitting = [jdk for jdk in fitting if _OLDEST_RELEASE.get(jdk, 8) <= min(releases)] or fitting[:1]
    tested = [jdk for jdk in fitting if jdk in map(major, in_ci)]
    ripe = [jdk for jdk in fitting if LONG_TERM.get(jdk, "") <= date]
    return min(tested or ripe or fitting[:1], key=lambda jdk: abs(jdk - 17)), oldest


def _jdks() -> dict[int, Path]:
    homes = [Path(os.environ["JAVA_HOME"])] if os.environ.get("JAVA_HOME") else []
    homes += [Path(found).resolve().parent.parent for found in [shutil.which("javac")] if found]
    homes += [*sorted(Path("/usr/lib/jvm").glob("*")), *sorted(Path.home().glob(".sdkman/candidates/java/*"))]
    found: dict[int, Path] = {}
    for home in homes:
        with suppress(OSError):
            if (home / "bin/javac").exists() and (
                said := re.search(r'JAVA_VERSION="(.*)"', (home / "release").read_text())
            ):
                found.setdefault(major(said[1]), home.resolve())
    return found


def installed() -> str:
    tools = [name for name, program in _PROGRAMS.items() if shutil.which(program)]
    if not (_jdks() and tools):
        raise SetupError("No JDK with Maven or Gradle is installed.", "Install them, or use --sandbox docker.")
    return f"{', '.join(map(str, sorted(_jdks())))}, with {' and '.join(tools)}"


def locate(environment: Environment) -> Path:
    """A copy of the JDK and the build tool in one folder, since a system's own are spread over several."""
    options, wanted, jdks = options_of(environment), major(environment.toolchain), _jdks()
    fitting = [jdk for jdk in jdks if jdk == wanted or jdk >= (options.oldest_jdk or 99)]
    if not (fitting and (program := shutil.which(name := _PROGRAMS[options.tool]))):
        missing = _PROGRAMS[options.tool] if fitting else f"JDK {wanted}"
        raise SetupError(f"{missing} is needed, and was not found.", "Install it, or use --sandbox docker.")
    jdk, tool = jdks[min(fitting, key=lambda jdk: abs(jdk - wanted))], Path(program).resolve().parent.parent
    folder = cache_folder() / "toolchains" / digest([(str(each), each.stat().st_mtime) for each in (jdk, tool)])[:20]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "bin" / name).exists():
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(jdk, folder, ignore=_left_out)
            for part in filter(Path.is_dir, (tool / part for part in ("bin", "boot", "conf", "lib"))):
                shutil.copytree(part, folder / "tool" / part.name, ignore=_left_out)
            (folder / "bin" / name).symlink_to(f"../tool/bin/{name}")
    return folder


def _left_out(folder: str, names: list[str]) -> list[str]:
    """Maven's settings may hold logins."""
    return [n for n in names if n in ("settings.xml", "src.zip", "docs", "man") or not Path(folder, n).exists()]


def network_settings() -> dict[str, str]:
    with suppress(OSError):
        for mirror in maven.parsed((Path.home() / ".m2/settings.xml").read_bytes()).iterfind("mirrors/mirror"):
            if {"*", "central", "external:*"}.intersection(mirror.findtext("mirrorOf", "").split(",")):
                return {MIRROR: scrubbed(mirror.findtext("url", "").strip())}
    return {}
