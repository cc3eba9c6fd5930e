"""Repositories -> a task set."""

import errno
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from fixbench.errors import FetchError, FixbenchError, InfrastructureError, InputError, InternalError, SetupError
from fixbench.grading.pool import PoolOptions
from fixbench.languages.base import Scope
from fixbench.miner.advice import Cause, cause_of, commonest, explained
from fixbench.miner.describe import Describer
from fixbench.miner.failure import failure_report
from fixbench.miner.history import (
    MAX_SOURCE_FILES,
    MAX_SOURCE_LINES,
    Candidate,
    Filters,
    Scan,
    last_release,
    paths_at,
    scan,
)
from fixbench.miner.ledger import Ledger
from fixbench.miner.origin import Origin, find_origin
from fixbench.miner.signals import flagged
from fixbench.miner.signals.subject import Subject
from fixbench.miner.unsupported import unsupported_language
from fixbench.miner.verify import Job, verify
from fixbench.progress import Progress
from fixbench.settings import Settings, cache_folder
from fixbench.tasks.files import claim, read_record
from fixbench.tasks.git import GitError
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Funnel, Manifest, Rejection, Task
from fixbench.tasks.sets import MANIFEST
from fixbench.text import counted, last_words
from fixbench.workers.local import Needs, Workers, concurrently
from fixbench.workers.opening import open_workers

# Raise it when a release may accept commits that earlier ones rejected, so that their rejections are tried again.
_RULES = 4
PATIENCE = 8
"""A repository with no task is given up after this many candidates that fail in the same way."""


@dataclass(frozen=True)
class MineOptions:
    filters: Filters = field(default_factory=Filters)
    name: str | None = None
    max_per_repo: int | None = None
    repeats: int = 3
    scope: Scope = "near"
    keep_going: bool = False


@dataclass(frozen=True)
class History:
    origin: Origin
    mirror: Mirror
    scan: Scan


@dataclass
class Mined:
    """What a call of `mine` did."""

    funnel: dict[str, Funnel] = field(default_factory=dict)
    faults: list[FixbenchError] = field(default_factory=list)
    """Repositories that could not be mined, and candidates that were left undecided."""
    advice: dict[str, str] = field(default_factory=dict)
    """For each repository that yields little, why."""


def histories(
    repos: Iterable[tuple[str, str]],
    options: MineOptions,
    settings: Settings,
    progress: Progress,
    mined_from: Mapping[str, str] = {},
) -> Iterator[History | FixbenchError]:
    """Each repository's candidates, or why it has none. A repository comes after its place in a list, if any."""
    seen = set()
    for where, repo in repos:
        try:
            origin = find_origin(repo, options.name, mined_from)
            if (origin.name, origin.path) not in seen:
                seen.add((origin.name, origin.path))
                yield _history(origin, options.filters, settings, progress)
        except (InputError, InfrastructureError) as error:
            yield type(error)(where + error.message, error.remedy)


def _history(origin: Origin, filters: Filters, settings: Settings, progress: Progress) -> History:
    progress.say(f"Reading {origin.name}")
    mirror = Mirror(cache_folder(), origin.name)
    try:
        history = _read_history(origin, mirror, filters, settings, progress)
        trees = [tree for one in history.scan.candidates for tree in (one.base_tree, one.fix_tree) if tree]
        if not (mirror.missing(trees) and mirror.mend()):
            return history
    except (InputError, InfrastructureError):
        if not mirror.mend():
            raise
    return _read_history(origin, mirror, filters, settings, progress)


def fetched(origin: Origin, mirror: Mirror) -> str:
    """The prefix of the repository's refs in the mirror."""
    try:
        return mirror.fetch(origin.source)
    except GitError as error:
        if "remote ref HEAD" in error.message:
            raise InputError(f"{origin.source} has no commit at HEAD.", "Commit, or check out a branch.") from None
        if "mismatched algorithms" in error.message or "this repository's object format" in error.message:
            raise InputError(
                f"{origin.source} is a SHA-256 repository, and fixbench reads only SHA-1 ones.",
                "Mine a copy: `git init COPY`, then `git fast-export --all | git -C COPY fast-import`.",
            ) from None
        kind = InputError if origin.path and "No space left" not in error.message else InfrastructureError
        remedy = "Check the address, the network and your git login; `git ls-remote` must work on it."
        raise kind(f"Cannot fetch {origin.source}: {last_words(error.message, 3)}", remedy) from None


def _read_history(origin: Origin, mirror: Mirror, filters: Filters, settings: Settings, progress: Progress) -> History:
    prefix = fetched(origin, mirror)
    if (mirror.path / "shallow").exists():
        progress.say(f"{origin.name} is a shallow clone; `git fetch --unshallow` brings the older fixes")
    found = scan(mirror, prefix, filters, settings.repo(origin.name))
    if found.candidates:
        return History(origin, mirror, found)
    paths = [] if settings.repo(origin.name).language else paths_at(mirror, f"{prefix}/HEAD")
    narrowed = {"--since": filters.since, "--path": filters.path, "--rev": filters.rev != "HEAD"}
    ways = [f"widen {flag}" for flag, given in narrowed.items() if given]
    ways += ["take any message with --message-regex ."] * (filters.message_regex not in (".", ".*", ""))
    raise unsupported_language(origin.name, paths) or InputError(
        f"{origin.name} has no candidates among {counted(found.commits, 'commit')}. A candidate's message may be "
        f"a fix's, and it changes tests and at most {MAX_SOURCE_FILES} source files and {MAX_SOURCE_LINES} lines.",
        f"You can {', '.join([*ways, 'list unusual test files in `test_paths`'])}, or name a fix with --commit.",
    )


def mine(
    repos: Iterable[tuple[str, str]], output: Path, options: MineOptions, pool: PoolOptions, progress: Progress
) -> Mined:
    """One bad repository does not stop the others. Nothing is started or written until one has candidates."""
    mined = Mined()
    mined_from = read_record(Manifest, output / MANIFEST).repo_paths if (output / MANIFEST).is_file() else {}
    with ExitStack() as stack:
        miner = None
        for history in histories(repos, options, pool.settings, progress, mined_from):
            if isinstance(history, FixbenchError):
                mined.faults.append(history)
                continue
            if miner is None:
                workers = stack.enter_context(open_workers(pool, progress))
                stack.enter_context(claim(output))
                ledger = Ledger(output, {"repeats": options.repeats, "scope": options.scope})
                miner = _Miner(workers, ledger, options, pool.settings, progress)
            if not options.name and (fault := _clash(ledger, history)):
                mined.faults.append(fault)
                continue
            mined.funnel[history.origin.name], faults = miner.mine(history)
            mined.faults += faults
            if advice := _advice(ledger, history.origin, faults, pool.settings, named=bool(options.name)):
                mined.advice[history.origin.name] = advice
    return mined


def _advice(ledger: Ledger, origin: Origin, faults: list[FixbenchError], settings: Settings, *, named: bool) -> str:
    """Only where one cause costs more candidates than there are tasks."""
    found = commonest([*ledger.rejections(origin.name), *faults])
    if not found or found[1] <= len(ledger.tasks(origin.name)):
        return ""
    cause, count = found
    doctor = ["fixbench", "doctor", origin.path or origin.url, *(["--name", origin.name] if named else [])]
    return (
        f"The commonest cause, in {counted(count, 'candidate')}: {cause.what}.\n"
        f"{explained(cause, origin.name, settings.repo(origin.name))}\n"
        f"`{shlex.join(doctor)}` shows what was detected, and tries the suite."
    )


def _clash(ledger: Ledger, history: History) -> InputError | None:
    """A folder's name says little: another project in the set may have had it. A clone that has moved is no clash."""
    name, path = history.origin.name, history.origin.path
    earlier = ledger.manifest.repo_paths.get(name, path)
    if history.origin.url or earlier == path or not (decided := ledger.decided(name)):
        return None
    try:
        history.mirror.git("merge-base", min(decided), history.scan.candidates[0].commit.id)
    except GitError:
        return InputError(
            f"In this set, {name} is {earlier}, which shares no history with {path}.",
            "Mine it on its own, with --name OWNER/NAME.",
        )
    return None


@dataclass(frozen=True)
class _Miner:
    workers: Workers
    ledger: Ledger
    options: MineOptions
    settings: Settings
    progress: Progress

    def mine(self, history: History) -> tuple[Funnel, list[FixbenchError]]:
        """Verdicts are stored in the candidates' order, so the records do not depend on timing or on a restart."""
        origin, filters, candidates = history.origin, self.options.filters, history.scan.candidates
        used = {"since": filters.since and filters.since.isoformat(), "message_regex": filters.message_regex}
        used |= {"rev": filters.rev, "path": filters.path}
        settings = [
            self.settings.repo(origin.name).model_dump(exclude_defaults=True),
            self.workers.facts.limits,
            _RULES,
        ]
        decided = self.ledger.begin(origin, settings, {k: v for k, v in used.items() if v})
        waiting = [candidate for candidate in candidates if candidate.commit.id not in decided]
        describer = Describer(history.mirror)
        faults: list[FixbenchError] = []
        causes: Counter[Cause] = Counter()

        def is_hopeless() -> bool:
            may_stop = not (self.options.keep_going or filters.commits or self.ledger.tasks(origin.name))
            return may_stop and max(causes.values(), default=0) >= PATIENCE

        def has_room(_: object = None) -> bool:
            # What a passing fault left undecided keeps its place, so that the next try ends as an unbroken one would.
            taken = len(self.ledger.tasks(origin.name)) + sum(map(_may_pass, faults))
            return not is_hopeless() and (self.options.max_per_repo is None or taken < self.options.max_per_repo)

        def decide(candidate: Candidate) -> tuple[Candidate, Task | Rejection | FixbenchError]:
            try:
                return candidate, self._verdict(history, describer, candidate)
            except FixbenchError as error:
                return candidate, error
            except Exception as error:
                if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise
                return candidate, InternalError.logged(error, f"{origin.name} {candidate.commit.id[:12]}: ")

        with self.progress.counting(origin.name, len(waiting)) as step:
            slots = self.workers.slots
            for candidate, verdict in concurrently(
                decide, takewhile(has_room, waiting), slots, self.workers.close, in_order=True
            ):
                if not has_room():
                    continue
                if isinstance(verdict, FixbenchError):
                    faults.append(verdict)
                    outcome = f"error: {verdict.message.splitlines()[0][:200]}"
                else:
                    verdict = self.ledger.add(verdict)
                    outcome = f"task ({verdict.failure_kind})" if isinstance(verdict, Task) else verdict.reason
                causes.update(filter(None, [cause_of(verdict)]))
                step(f"{candidate.commit.id[:12]} {outcome:<18} {candidate.commit.subject[:72]}")
        ids = {candidate.commit.id for candidate in candidates}
        funnel = self.ledger.end(origin.name, history.scan.commits, ids, len(faults))
        if is_hopeless() and len(ids - self.ledger.decided(origin.name)) > len(faults):
            stopped = f"{origin.name} was stopped early: {PATIENCE} candidates failed alike, and none gave a task."
            faults.append(InfrastructureError(stopped, "Mend the cause, or try the rest with --keep-going."))
        return funnel, faults

    def _verdict(self, history: History, describer: Describer, candidate: Candidate) -> Task | Rejection:
        origin, commit = history.origin, candidate.commit
        if not commit.date:
            detail = "Its committer date is missing, zero, or outside 1970 to 2099. The date chooses the dependencies."
            return Rejection(repo=origin.name, commit=commit.id, reason="bad_date", detail=detail)
        tag = last_release(history.mirror, commit)
        job = Job(origin.name, origin.url, candidate, self.options.repeats, self.options.scope, tag, origin.path)
        verdict = self.workers.call(Needs(origin.name, (candidate.base_tree, candidate.fix_tree)), verify, job)
        if not isinstance(verdict, Task):
            return verdict
        if (task := describer.describe(verdict, commit)).problem_statement:
            return task
        if report := self.workers.call(Needs.of(task), failure_report, task):
            task = task.with_statement(report.text, "failure").with_findings(
                {}, {"statement_from_failure": report.note}
            )
            return flagged(Subject.of(history.mirror, task))
        detail = "Its message says nothing of the bug, and neither does the output of its failing tests."
        return Rejection(repo=origin.name, commit=commit.id, reason="no_statement", detail=detail)


def _may_pass(fault: FixbenchError) -> bool:
    return isinstance(fault, InfrastructureError | SetupError) and not isinstance(fault, FetchError)
