"""What the commands of a project's CI install for its tests."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from fixbench.languages.python.locations import located
from fixbench.languages.python.manifests import Project
from fixbench.languages.python.requirements import INSTALLERS, file_lines, groups_of, parsed, without_chores

_INSTALLS = re.compile(r"\bpip3? install (.*)|\b(?:uv (?:sync|run)|poetry install|pdm (?:install|sync)) (.*)")
_GROUPS = ("--extra", "--extras", "-E", "--group", "-G", "--with", "--only")
_NOT_FOR_TESTS = re.compile(r"docs?|lint\w*|typ(e|es|ing)|mypy|release|build|format|style|bench\w*")
_TOOLS = {*INSTALLERS, "virtualenv", "build", "coverage", "tox-uv", "pipx"}


def installed_by(commands: Sequence[str], project: Project) -> tuple[list[str], list[str]]:
    """Requirements, and the names of the project's extras."""
    texts, names = [], []
    # Where CI has an index of its own, a bare name may be a stranger's package on the public one.
    public = not any(re.search(r"(?i)index|find[-_]links|pip3? install.* -[if] ", line) for line in commands)
    groups = groups_of(project, files=False)
    for match in filter(None, map(_INSTALLS.search, commands)):
        words: list[str] = []
        with suppress(ValueError):
            words = shlex.split(re.sub(r"(?<!\S)(--[\w-]+)=|(?<!\S)(-r)(?=\S)", r"\1\2 ", match[1] or match[2] or ""))
        for before, word in pairwise(["", *words]):
            if word in ("|", "||", ";", ">"):
                break
            if before in _GROUPS:
                names += re.split(r"[ ,]", word)
            elif word == "--all-extras":
                names += project.extras
            elif extras := re.fullmatch(r"\.[\w./-]*\[(.*)\]", word):
                names += extras[1].replace(" ", "").split(",")
            elif before in ("-r", "--requirement") and public:
                texts += file_lines(project, word.removeprefix(f"{project.folder}/"))
            elif match[1] and public and before in ("-U", "--upgrade", "-q", "--pre", *[before] * (before[:1] != "-")):
                # Without its version, which is that of one entry in a matrix.
                texts += re.findall(r"^[A-Za-z][\w-]*(?:\[[\w,-]*\])?(?=$|[<>=~!])", word)
    names = [name for name in names if name and not _NOT_FOR_TESTS.fullmatch(name)]
    texts += [text for name in names for text in groups.get(name, [])]
    found = without_chores(parsed(text for text in texts if not located(text)))
    return sorted({str(each) for each in found if each.name not in _TOOLS}), sorted({*names} & {*project.extras})
