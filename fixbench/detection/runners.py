"""The commands and variables behind `make`, `tox` and `nox`."""

import configparser
import re
import shlex
from contextlib import suppress
from dataclasses import replace

from fixbench.detection.reading import Job, text_at
from fixbench.detection.shell import commands_in, words_of
from fixbench.tasks.tree import Tree

_MAX_COMMANDS = 2000


def expanded(tree: Tree, job: Job) -> Job:
    commands, seen = list(job.commands[:_MAX_COMMANDS]), set()
    for index, line in enumerate(commands):
        words = words_of(line)
        if line in seen or ("install" in words and "make" not in words):
            continue
        seen.add(line)
        if "make" in words:
            more = [text for target in words[words.index("make") + 1 :] for text in _make(tree, target)]
        else:
            more = _tox(tree) if "tox" in words else _nox(tree) if "nox" in words else []
        commands[index + 1 : index + 1] = more[: _MAX_COMMANDS - len(commands)]
    return replace(job, commands=commands)


def _make(tree: Tree, target: str) -> list[str]:
    text = text_at(tree, "Makefile")
    if not (rule := re.search(rf"^{re.escape(target)} *:(?!=)([^#\n]*).*\n((?:\t.*\n?)*)", text, re.M)):
        return []
    values = dict(re.findall(r"^(?:export +)?(\w+) *[:?]?= *(.*)", text, re.M)) | {"MAKE": "make"}
    recipe = re.sub(r"\$[({](\w+)[)}]", lambda name: values.get(name[1], name[0])[:200], rule[2])
    return [*(f"make {name}" for name in rule[1].split()), *commands_in(re.sub(r"(?m)^\t[@ -]*", "", recipe))]


def _tox(tree: Tree) -> list[str]:
    """Of the default environment, and without the lines that are for some environments only."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        parser.read_string(text_at(tree, "tox.ini"))

    def lines(*names: str) -> list[str]:
        text = "\n".join(parser.get("testenv", name, fallback="") for name in names).replace("\\\n", " ")
        text = re.sub(r"\{(?:env:\w+|posargs):([^{}]*)\}|\{posargs\}|\{toxinidir\}/", r"\1", text)
        text = text.replace("{envpython}", "python")
        return [line.strip() for line in text.splitlines() if not re.match(r"\s*[\w{}!,.-]+:\s", line)]

    pairs = (re.sub(r"\s*=\s*", "=", line, count=1) for line in lines("setenv", "set_env") if "{" not in line)
    return [*(f"export {shlex.quote(pair)}" for pair in pairs if pair), *commands_in("\n".join(lines("commands")))]


def _nox(tree: Tree) -> list[str]:
    """The literal words that its test session installs and runs."""
    session = re.search(r"^def (unit_?)?tests?\(.*\n((?:[ )].*\n|\n)*)", text_at(tree, "noxfile.py"), re.M)
    calls = re.findall(r"session\.(install|run)\(([^()]*)", session[2]) if session else []
    literal = r"""(?:^|,)\s*["']([^"'\n]*)["']"""
    return [
        shlex.join([*["pip", "install"] * (verb == "install"), *re.findall(literal, given)]) for verb, given in calls
    ]
