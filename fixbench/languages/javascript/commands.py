"""How a package runs its tests: which runner, with those of its script's arguments and variables that matter."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fixbench.languages.javascript.packages import Package, text_of
from fixbench.languages.paths import is_below

RUNNERS = ("vitest", "jest", "mocha")
OTHER_RUNNERS = ("ava", "tape", "tap", "uvu", "jasmine", "karma", "qunit", "react-scripts", "@playwright/test", "@types/bun")  # fmt: skip
_PROGRAM = re.compile(r"(?:.*/)?(?:_|ts-)?(vitest|jest|mocha)(?:\.m?js)?")
_ASSIGNMENT = re.compile(r"([A-Z_][A-Z0-9_]*)=([^$`]*)")
# Everything else lints, watches, measures coverage, chooses tests or stops early.
_WITH_VALUE = {
    "jest": "-c --config --env --testEnvironment --testTimeout --rootDir --preset --testRegex --testMatch"
    " --testPathIgnorePatterns --setupFiles --setupFilesAfterEnv --setupTestFrameworkScriptFile",
    "vitest": "-c --config -r --root --dir --environment --project --pool --testTimeout --mode",
    "mocha": "-r --require --import --loader -t --timeout -u --ui --config --opts --compilers --extension --file"
    " --spec --ignore --exclude --globals --global -n --node-option",
    "node": "-r --require --import --loader --experimental-loader -C --conditions --env-file --test-timeout",
}
_ALONE = re.compile(
    r"--(recursive|check-leaks|globals|dom|sort|expose-gc|experimental-(?!test-(cov|isol))[\w-]+|no-warnings)"
)
_DROPPED_WITH_VALUE = re.compile(
    r"-[Rgfsjp]|-O|-w|--(test-)?(reporters?(-options?|-destination)?|f?grep|slow|jobs|retries|maxWorkers|outputFile|concurrency)"
)
_SCRIPTS = ("test", "test:unit", "unit", "test-unit", "test:node", "test:ci", "test-ci")


@dataclass(frozen=True)
class Command:
    runner: str
    """One of `RUNNERS`, or `node` for Node's own."""
    flags: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    """The files, folders and globs that it is given."""
    node_flags: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


def command_of(package: Package, tests: Sequence[str]) -> Command | None:
    """The widest of its test script's calls of a runner; failing that, the runner that it depends on."""
    for script in _SCRIPTS:
        if found := [command for _, words in package.commands(script) if (command := _parsed(words))]:
            return min(found, key=lambda command: (bool(command.patterns), bool(command.variables)))
    if runner := next((name for name in RUNNERS if name in package.needs), ""):
        return Command(runner)
    own = (path for path in tests if is_below(path, package.folder))
    return Command("node") if any("node:test" in text_of(package.tree, path) for path in own) else None


def _parsed(words: list[str]) -> Command | None:
    variables = {match[1]: match[2] for match in map(_ASSIGNMENT.fullmatch, words) if match}
    for place, word in enumerate(words):
        before, after = words[:place], words[place + 1 :]
        if (program := _PROGRAM.fullmatch(word)) and before[-1:] != ["--env"]:
            flags, patterns = _sorted(program[1], after[1:] if after[:1] in (["run"], ["watch"]) else after)
            starter = next((place for place, each in enumerate(before) if each in ("node", "nyc")), len(before))
            node_flags = [
                *_sorted("node", before[starter + 1 :])[0],
                *["--require=ts-node/register"] * (word == "ts-mocha"),
            ]
            return Command(program[1], flags, patterns, node_flags, variables)
        if word in ("node", "tsx") and "--test" in after:
            flags, patterns = _sorted("node", after)
            return Command("node", [], patterns, [*["--import=tsx"] * (word == "tsx"), *flags], variables)
    return None


def _sorted(runner: str, arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The flags that are kept, and the words that are no flags."""
    flags, patterns = [], []
    words: Iterator[str] = iter(arguments)
    for word in words:
        name, joined, _ = word.partition("=")
        if name in _WITH_VALUE[runner].split():
            flags += [word] if joined else [word, next(words, "")]
        elif _ALONE.fullmatch(name):
            flags.append(word)
        elif _DROPPED_WITH_VALUE.fullmatch(word):
            next(words, "")
        elif word.startswith(">"):
            break
        elif not word.startswith("-") and "$" not in word:
            patterns.append(word)
    return flags, patterns
