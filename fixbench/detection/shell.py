"""What the commands of a CI job set and install."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import takewhile

from fixbench.detection.reading import text_at
from fixbench.tasks.tree import Tree, folders_of

_TESTING = re.compile(
    r"\b(py\.?test|unittest|tox|nox|gotestsum|ginkgo|runtests(\.py)?|coverage run|ctest)\b"
    r"|\b(go|cargo|npm|manage\.py|setup\.py|django(-admin)?|make|just|hatch|pdm|poe|inv(oke)?)\b.*[ :-]tests?\b"
    r"|\btests?\.sh\b|scripts?/test"
)
_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)", re.S)
# These steer the runner, the toolchain or CI itself, and would undo how fixbench runs tests.
_NOT_THE_PROJECTS = re.compile(
    r"(CGO_|PY(THON|TEST|ENV|_)|PIP(ENV|X)?_|UV_|POETRY_|PDM_|HATCH_|TOX|NOX|COV|CODECOV|CIBW_|SETUPTOOLS_"
    r"|LD_|LC_|GIT(HUB)?_|GH_|ACTIONS_|RUNNER_|DOCKER_|FIXBENCH_|BASH_|HYPOTHESIS_)\w*"
    r"|CI|PATH|HOME|ENV|IFS|SHELL\w*|E?UID|PPID|LANG|TZ|TMPDIR|TERM|OS|CC|CXX|\w*FLAGS|\w*COLORS?|\w*_PROXY|VIRTUAL_ENV"
    r"|GO[A-Z0-9]*|DEBIAN_FRONTEND|\w*_VERSION|[a-z]\w*"
)
# Not Django's, whose tests make a database of their own.
_MIGRATION = re.compile(
    r"(?<![\w/-])(alembic( -c \S+)? upgrade|flask( --app \S+)? db upgrade|aerich upgrade|prisma (migrate deploy|db push)"
    r"|knex migrate:latest|sequelize db:migrate)[\w =/.-]*$"
)
_UNUSABLE = re.compile(r"[$`\x00-\x1f]|^/home/|^~")
_NOT_NEEDED = re.compile(
    r"(python|pypy|golang|nodejs|npm|gcc-|g\+\+-|clang|llvm|texlive|pandoc|chrom|google-|firefox|docker|valgrind|gdb"
    r"|libpython|linux-|qemu|wine|openjdk|default-j|redis|valkey|mysql-(server|client)|mariadb-server).*|postgresql(-\d+)?"
)


def commands_in(script: str) -> list[str]:
    lines = re.split(r"\n|&&", re.sub(r"\\\n\s*", " ", script))
    return [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")]


def words_of(command: str) -> list[str]:
    try:
        return shlex.split(command[:10_000], comments=True)
    except ValueError:
        return []


def runs_tests(command: str) -> bool:
    return bool(_TESTING.search(command)) and "install " not in command


def may_run_tests(command: str) -> bool:
    """What is set for any other command or step does not reach the tests."""
    return runs_tests(command) or "make" in words_of(command)


def variables(tree: Tree, commands: Sequence[str]) -> dict[str, str]:
    """Those with a plain value. Of two values for one name, the later."""
    pairs = (match.groups() for text in _assignments(tree, commands) if (match := _ASSIGNMENT.fullmatch(text)))
    return {
        name: value
        for name, value in sorted({pair[0]: pair[1] for pair in pairs}.items())
        if not (_NOT_THE_PROJECTS.fullmatch(name) or _UNUSABLE.search(value) or len(value) > 1000)
    }


def _assignments(tree: Tree, commands: Sequence[str]) -> Iterator[str]:
    for command in commands:
        match words := words_of(command):
            case ["export", *rest]:
                yield from rest
            case ["echo", text, ">>", "$GITHUB_ENV"]:
                yield text
            case ["cp" | "mv", source, target] if target.rpartition("/")[2] == ".env":
                for line in text_at(tree, source.removeprefix("./")).splitlines():
                    yield from words_of(line.removeprefix("export "))[:1]
            case _ if may_run_tests(command):
                settings = list(takewhile(_ASSIGNMENT.fullmatch, words))
                yield from settings if len(settings) < len(words) else ()


def folders(tree: Tree, commands: Sequence[str]) -> list[str]:
    """Those that are made before the tests, since git keeps no empty one."""
    before = takewhile(lambda line: not (runs_tests(line) or line.startswith("cd ")), commands)
    made = (word.removeprefix("./").rstrip("/") for w in map(words_of, before) if w[:1] == ["mkdir"] for word in w[1:])
    plain = {name for name in made if re.fullmatch(r"[A-Za-z]\w*(/[A-Za-z]\w*)*", name)}
    return sorted(name for name in plain if tree.keys().isdisjoint(folders_of(f"{name}/file")))


def migrations_in(tree: Tree, folder: str, commands: Sequence[str]) -> list[str]:
    """The commands that make the database's tables, among these and in the shell scripts that they start."""
    folder = posixpath.normpath(folder)
    scripts = (word for line in commands for word in words_of(line) if word.endswith(".sh"))
    inner = (line for name in scripts for line in commands_in(text_at(tree, posixpath.normpath(f"{folder}/{name}"))))
    found = (match[0].strip() for line in (*commands, *inner) if (match := _MIGRATION.search(line[:1000])))
    return [f"cd {shlex.quote(folder)} && " * (folder != ".") + command for command in found]


def packages(commands: Sequence[str]) -> Iterator[str]:
    for words in map(words_of, commands):
        if "install" in words and {"apt", "apt-get"}.intersection(words):
            names = takewhile(lambda word: word[:1] not in "|;>", words[words.index("install") + 1 :])
            yield from (n for n in names if re.fullmatch(r"[a-z][a-z0-9+.-]+", n) and not _NOT_NEEDED.fullmatch(n))
