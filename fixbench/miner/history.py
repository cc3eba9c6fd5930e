"""A history -> its candidates. git does the filtering, and diffs only the commits whose message passes."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from itertools import chain, islice

from fixbench import log
from fixbench.errors import InputError
from fixbench.languages.registry import LANGUAGES, PAIR, by_name
from fixbench.miner.generated import generated_at
from fixbench.miner.messages import may_be_fix, own_message
from fixbench.settings import RepoSettings
from fixbench.tasks.git import GitError, start
from fixbench.tasks.mirror import Mirror

MAX_SOURCE_FILES = 15
MAX_SOURCE_LINES = 800
_FORMAT = ["-z", "--encoding=UTF-8", "--format=%H %T %ct %P%n%B"]
_BATCH = 2000
_DIFFERS = 2
# `git commit` takes no later date, so one is the slip of an import script.
_YEAR_2100 = datetime(2100, 1, 1, tzinfo=UTC).timestamp()


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    tree: str
    time: int | None
    """The committer's. None where it is missing, zero, or outside 1970 to 2099."""
    parents: tuple[str, ...]
    message: str

    @property
    def date(self) -> str:
        return "" if self.time is None else datetime.fromtimestamp(self.time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def may_be_after(self, moment: float) -> bool:
        return self.time is None or self.time >= moment

    @property
    def subject(self) -> str:
        return own_message(self.message).partition("\n")[0]


@dataclass(frozen=True)
class Candidate:
    commit: Commit
    language: str
    """Empty for a commit that the user named, and that does not change both source and tests."""
    base_tree: str = ""
    fix_tree: str = ""


@dataclass(frozen=True)
class Filters:
    rev: str = "HEAD"
    path: str = ""
    since: datetime | None = None
    message_regex: str | None = None
    commits: Sequence[str] = ()


@dataclass(frozen=True)
class Scan:
    commits: int
    candidates: list[Candidate]
    """Newest first."""


def scan(mirror: Mirror, prefix: str, filters: Filters, settings: RepoSettings | None = None) -> Scan:
    tip = _resolve(mirror, prefix, filters.rev.split("..", 1)[-1] or "HEAD")
    sides = _Sides(filters.path, settings or RepoSettings(), paths_at(mirror, tip))
    if filters.commits:
        ids = {_resolve(mirror, prefix, name) for name in filters.commits}
        named = list(_log(mirror, "--no-walk", *ids))
        paths = _changes(mirror, named, "--name-only")
        return Scan(len(named), _with_trees(mirror, [(c, sides.language(paths.get(c.id, []))) for c in named], {}))

    matches = _message_filter(filters.message_regex)
    since = filters.since.timestamp() if filters.since else 0
    parents: dict[str, tuple[str, ...]] = {}
    trees: dict[str, str] = {}
    merges: list[Commit] = []
    count = 0
    revisions = [_resolve(mirror, prefix, name or "HEAD") for name in filters.rev.split("..", 1)]

    def fixes() -> Iterator[Commit]:
        nonlocal count
        for commit in _log(mirror, "..".join(revisions)):
            parents[commit.id], trees[commit.id] = commit.parents, commit.tree
            count += commit.may_be_after(since)
            if commit.parents and matches(commit.message):
                if len(commit.parents) == 1:
                    yield commit
                else:
                    merges.append(commit)

    # git diffs one batch while the messages of the next are read.
    found = fixes()
    fitting = partial(_fitting, mirror, sides, cache(lambda: generated_at(mirror, tip)))
    with ThreadPoolExecutor(_DIFFERS) as pool:
        batches = pool.map(fitting, iter(lambda: list(islice(found, _BATCH)), []))
        both = list(chain.from_iterable(batches))
    landed_by = _landed_by(tip, parents) if merges else {}
    covered = {landed_by.get(commit.id) for commit, _ in both}
    both += fitting([c for c in merges if landed_by[c.id] == c.id and c.id not in covered])
    if merges:
        place = {commit: index for index, commit in enumerate(parents)}
        both.sort(key=lambda pair: place[pair[0].id])
    return Scan(count, _with_trees(mirror, [(c, language) for c, language in both if c.may_be_after(since)], trees))


def _fitting(
    mirror: Mirror, sides: "_Sides", generated: Callable[[], Callable[[str], bool]], commits: list[Commit]
) -> list[tuple[Commit, str]]:
    """Those that change source and tests within the limits, each with its language."""

    def within(limit: int, sizes: dict[str, int]) -> bool:
        return sum(sizes.values()) <= limit or sum(n for path, n in sizes.items() if not generated()(path)) <= limit

    paths = _changes(mirror, commits, "--name-only")
    both = [(commit, language) for commit in commits if (language := sides.language(paths.get(commit.id, [])))]
    both = [
        (c, name) for c, name in both if within(MAX_SOURCE_FILES, dict.fromkeys(sides.sources(paths[c.id], name), 1))
    ]
    both = [(c, name) for c, name in both if _changes_both(mirror, c, sides, paths[c.id], name)]
    counts = _line_counts(mirror, [commit for commit, _ in both])
    return [(c, name) for c, name in both if within(MAX_SOURCE_LINES, sides.lines(counts.get(c.id, []), name))]


def newest(mirror: Mirror, prefix: str) -> Commit:
    (commit,) = _log(mirror, "--no-walk", _resolve(mirror, prefix, "HEAD"))
    return commit


def paths_at(mirror: Mirror, commit: str) -> list[str]:
    return os.fsdecode(mirror.git("ls-tree", "-r", "-z", "--name-only", commit)).split("\0")[:-1]


def last_release(mirror: Mirror, commit: Commit) -> str:
    """The newest tag with a version in it that the commit's parent descends from."""
    if not commit.parents:
        return ""
    options = [f"--merged={commit.parents[0]}", "--sort=-creatordate", "--count=1", "--format=%(refname:lstrip=4)"]
    return os.fsdecode(mirror.git("for-each-ref", *options, "refs/sources/*/tags/*[0-9].[0-9]*")).strip()


class _Sides:
    """The roles of paths, each worked out once."""

    def __init__(self, folder: str, settings: RepoSettings, newest_paths: Sequence[str] = ()) -> None:
        folder = os.path.normpath(folder or ".").strip("/")
        self._prefix = "" if folder == "." else f"{folder}/"
        names = [settings.language] if settings.language else LANGUAGES
        self._files = {name: by_name(name, settings.language_options).files for name in names}
        patterns = {name: by_name(name).settings_for(newest_paths, settings).test_paths for name in names}
        self._role = cache(lambda path, name: self._files[name].role_of(path, patterns[name]))

    def sources(self, paths: list[str], language: str) -> list[str]:
        return [path for path in paths if self._role(path, language) == "source"]

    def tests(self, paths: list[str], language: str) -> list[str]:
        return [path for path in paths if self._role(path, language) == "test"]

    def language(self, paths: list[str]) -> str:
        """The language with both source and tests among `paths`; of several, that with its own tests and most source.

        Go and Python come first, so that no later language takes a commit that was theirs.
        """
        scores = {}
        for name, files in self._files.items():
            tests = self.tests(paths, name)
            if not (tests or any(map(files.may_hold_tests, paths))):
                continue
            sources = [path for path in self.sources(paths, name) if f"{path}/".startswith(self._prefix)]
            code = sum(map(files.owns, sources))
            has_test_code = any(map(files.is_test_code, tests))
            if sources and (code or has_test_code):
                scores[name] = (any(name == each.name for each in PAIR), bool(code), has_test_code, code)
        return max(scores, key=scores.__getitem__, default="")

    def lines(self, numstat: list[str], language: str) -> dict[str, int]:
        rows = (row.split("\t", 2) for row in numstat)
        return {path: int(a) + int(b) for a, b, path in rows if a != "-" and self._role(path, language) == "source"}


def _message_filter(pattern: str | None) -> Callable[[str], object]:
    if pattern is None:
        return may_be_fix
    try:
        regex = re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    except re.error as error:
        raise InputError(f"--message-regex is not valid: {error}.", "Write a Python regular expression.") from None
    return lambda message: regex.search(own_message(message))


def _resolve(mirror: Mirror, prefix: str, name: str) -> str:
    """The commit that `name` is in the user's repository, whose refs are below `prefix` here."""
    spellings = [f"{prefix}/{kind}{name.removeprefix('refs/')}" for kind in ("", "tags/", "heads/", "remotes/")]
    for spelling in [*spellings, *([name] if re.match(r"[0-9a-fA-F]{4}", name) else [])]:
        try:
            return mirror.git("rev-parse", "--verify", "--quiet", f"{spelling}^{{commit}}").decode().strip()
        except GitError:
            continue
    raise InputError(
        f"{mirror.name} has no commit named {name!r}.", "Name a branch, a tag, or a commit on one of them."
    )


def _log(mirror: Mirror, *revisions: str) -> Iterator[Commit]:
    """Streamed, since a long history's messages are most of its size."""
    ended = log.started(f"git log (in {mirror.path})")
    running = start(mirror.path, "--git-dir=.", "log", *_FORMAT, *revisions, "--")
    rest = b""
    while chunk := running.proc.stdout.read(2**20):
        *records, rest = (rest + chunk).split(b"\0")
        for record in records:
            facts, _, message = record.decode(errors="replace").partition("\n")
            commit, tree, time, parents = facts.split(" ", 3)
            if not (time or message):
                time, message = _as_stored(mirror, commit)
            is_date = re.fullmatch(r"[0-9]{1,10}", time) and 0 < int(time) < _YEAR_2100
            yield Commit(commit, tree, int(time) if is_date else None, tuple(parents.split()), message)
    complaint = running.proc.communicate()[1]
    ended(f"exit {running.proc.returncode}")
    if running.proc.returncode:
        raise GitError(complaint.decode(errors="replace"))


def _as_stored(mirror: Mirror, commit: str) -> tuple[str, str]:
    """A commit's time and message. `git log` loses both under a wrong `encoding` header such as UTF-16."""
    headers, _, message = mirror.git("cat-file", "commit", commit).decode(errors="replace").partition("\n\n")
    time = re.search(r"^committer .*> (\d+) ", headers, re.MULTILINE)
    return time[1] if time else "", message


def _landed_by(tip: str, parents: dict[str, tuple[str, ...]]) -> dict[str, str]:
    """For each commit, the one on the first-parent chain that brought it in."""
    mainline = []
    while tip in parents:
        mainline.append(tip)
        tip = next(iter(parents[tip]), "")
    landed: dict[str, str] = {}
    for link in reversed(mainline):
        waiting = [link]
        while waiting:
            if (commit := waiting.pop()) in parents and commit not in landed:
                landed[commit] = link
                waiting += parents[commit]
    return landed


def _changes(mirror: Mirror, commits: Sequence[Commit], style: str) -> dict[str, list[str]]:
    """Each commit's lines of `git diff-tree`, against its first parent."""
    asked = "".join(f"{commit.id} {commit.parents[0]}\n" for commit in commits if commit.parents)
    command = ["diff-tree", "--stdin", "-r", "-z", "--no-renames", style]
    output = mirror.git(*command, data=asked.encode(), env={"GIT_FLUSH": "0"}) if asked else b""
    ids = {commit.id for commit in commits}
    changes: dict[str, list[str]] = {}
    current: list[str] = []
    for word in os.fsdecode(output).split("\0")[:-1]:
        if word in ids and word not in changes:
            current = changes[word] = []
        else:
            current.append(word)
    return changes


def _changes_both(mirror: Mirror, commit: Commit, sides: _Sides, paths: list[str], language: str) -> bool:
    """Where source files hold tests, their paths do not tell whether the commit changes the one, the other or both."""

    def data(revision: str, path: str) -> bytes:
        with suppress(GitError):
            return mirror.git("cat-file", "blob", f"{revision}:{path}")
        return b""

    files, sources, tests = by_name(language).files, sides.sources(paths, language), sides.tests(paths, language)
    mixed = list(filter(files.may_hold_tests, sources))
    if not (mixed and files.with_tests) or (tests and mixed != sources):
        return True
    versions = [(data(commit.parents[0], path), data(commit.id, path)) for path in mixed]
    fixes = [(old, files.with_tests(new, old), new) for old, new in versions]
    # What a partial clone lacks looks unchanged. Such a commit gets its error when it is verified.
    has_source = any(fix != old or not new for old, fix, new in fixes)
    return has_source and (bool(tests) or any(fix != new for _, fix, new in fixes))


def _line_counts(mirror: Mirror, commits: Sequence[Commit]) -> dict[str, list[str]]:
    """A commit whose files a partial clone lacks gets no count here, and its error when it is verified."""
    try:
        return _changes(mirror, commits, "--numstat")
    except GitError:
        half = len(commits) // 2
        return _line_counts(mirror, commits[:half]) | _line_counts(mirror, commits[half:]) if half else {}


def _with_trees(mirror: Mirror, found: list[tuple[Commit, str]], trees: dict[str, str]) -> list[Candidate]:
    """`trees` has those of the commits that were listed. A parent may be outside the range."""
    found.sort(key=lambda pair: -(pair[0].time or 0))
    bases = [(*commit.parents, commit.id)[0] for commit, _ in found]
    if unknown := [base for base in bases if base not in trees]:
        asked = "".join(f"{base}^{{tree}}\n" for base in unknown).encode()
        answers = mirror.git("cat-file", "--batch-check=%(objectname)", data=asked).decode().splitlines()
        trees = trees | dict(zip(unknown, answers, strict=True))
    return [Candidate(c, language, trees[base], c.tree) for (c, language), base in zip(found, bases, strict=True)]
