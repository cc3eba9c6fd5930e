"""Cases whose names a right fix cannot be asked for: those that follow the clock, and those that the real fix makes."""

import calendar
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from fixbench.grading.workspace import Workspace
from fixbench.languages.base import Change, Language, SuiteRun
from fixbench.miner.classify import ancestors
from fixbench.tasks.tree import Tree

_READS_THE_CLOCK = re.compile(rb"(now|today|\btime\.time|time_ns|gmtime|localtime|strftime)\s*\(", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+|\d+")
_CALENDAR = {*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr}
_NEAR_SECONDS = timedelta(days=400).total_seconds()


def following_the_clock(workspace: Workspace, change: Change, green: SuiteRun, *, certain: bool = False) -> set[str]:
    """Where the language can, the tests are listed again with the clock set ahead. Elsewhere the name is judged.

    Mining can afford to leave out a name that is merely doubtful. To condemn a stored task, it must be `certain`.
    """
    language, now = workspace.language, datetime.now(UTC)
    cases = _cases(language, green.tests)
    files = _test_side(language, change.green)
    reading = [path for path, data in files.items() if language.files.owns(path) and _READS_THE_CLOCK.search(data)]
    shared = not all(map(language.files.is_test_code, reading))
    units = set(map(language.runner.target_of, reading))
    current = {test for test, name in cases.items() if any(_is_current(word, now) for word in _WORD.findall(name))}
    suspects = {test for test in cases if shared or test in current or green.tests[test].unit in units}
    if not suspects:
        return set()
    listed = workspace.list_on_another_day(change.green, sorted({green.tests[test].unit for test in suspects}))
    loaded, text = {outcome.unit for outcome in listed.tests.values()}, _spelling(files.values())

    def follows(test: str) -> bool:
        if green.tests[test].unit in loaded:
            return test not in listed.tests
        computed = any(
            any(word.isdigit() or word in _CALENDAR for word in words) and f" {' '.join(words)} " not in text
            for words in map(_WORD.findall, _values(cases[test]))
        )
        return (test in current and computed) if certain else (test in current or computed)

    return set(filter(follows, suspects))


def made_by_the_fix(workspace: Workspace, change: Change, red: SuiteRun, green: SuiteRun) -> set[str]:
    """Cases drawn from the source, such as one for each entry of a table, that the source lacks before the fix."""
    language = workspace.language
    unseen = green.tests.keys() - red.tests.keys()
    if not unseen:
        return set()
    # A parent that fails may have stopped before its later cases, and a unit that does not load has listed none.
    failed, cases = red.with_status("fail"), _cases(language, unseen)
    unloaded = {test for test in cases if green.tests[test].unit in red.broken}
    found = {test for test in cases.keys() - unloaded if not red.limit and failed.isdisjoint(ancestors(test, language))}
    with_new_tests = {**change.start, **language.files.with_tests_of(change.start, change.green, change.sources)}
    before = [with_new_tests[path].data for path in change.sources if path in change.start]
    after = [change.green[path].data for path in change.sources if path in change.green]
    new_words = _words(after) - _words(before) - _words(_test_side(language, change.green).values())
    found |= {test for test in unseen if new_words.intersection(_WORD.findall(test.partition("::")[2]))}
    # Where the commit leaves a test as it was, the base shows which cases it has.
    old = unloaded - found - language.runner.changed_tests(change, green.tests)
    if old:
        base = workspace.run(change.start, sorted({green.tests[test].unit for test in old}))
        found |= {test for test in old - base.tests.keys() if green.tests[test].unit not in base.broken}
    return found


def _cases(language: Language, tests: Iterable[str]) -> dict[str, str]:
    """By id, what a case's name adds to its parent's."""
    return {test: test.removeprefix(parent) for test in tests if (parent := language.runner.parent(test))}


def _values(case: str) -> list[str]:
    """pytest joins a case's values with hyphens, and numbers those that it cannot spell or that repeat."""
    return re.split(r"(?:(?<=[A-Za-z_])\d{1,3})?(?:-(?!\d\d\b-|\d\d]$)|]$)", case) if case.startswith("[") else [case]


def _test_side(language: Language, tree: Tree) -> dict[str, bytes]:
    return {path: file.data for path, file in tree.items() if file.is_text and language.files.role_of(path) == "test"}


def _words(texts: Iterable[bytes]) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text.decode(errors="replace"))}


def _spelling(texts: Iterable[bytes]) -> str:
    """The words in order, since runners respell the spaces and marks in a name."""
    return f" {' '.join(word for text in texts for word in _WORD.findall(text.decode(errors='replace')))} "


def _is_current(word: str, now: datetime) -> bool:
    """This year or its neighbour, alone or leading a date; a recent timestamp; the name of this month or day."""
    if not word.isdecimal():
        return word in now.strftime("%B %b %A %a").split()
    if len(word) in (10, 13, 16, 19) and abs(int(word[:10]) - now.timestamp()) < _NEAR_SECONDS:
        return True
    return len(word) in (4, 6, 8, 12, 14) and abs(int(word[:4]) - now.year) <= 1
