"""Choosing tasks: filters, then the newest of each repository, then a sample."""

import difflib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import partial

from fixbench.errors import InputError
from fixbench.tasks.records import FLAGS, INVALIDATING, Task, digest
from fixbench.tasks.validity import validity

UNAUDITED = "--valid (not audited)"
UNPROVEN_PARENT = "--valid (derived from no valid task)"


@dataclass(frozen=True)
class Selection:
    """What to keep. A task passes a filter with several values if it has any of them."""

    max_chars: int | None = None
    since: str | None = None
    until: str | None = None
    repos: Sequence[str] = ()
    licenses: Sequence[str] = ()
    failure_kind: str | None = None
    without: Sequence[str] = ()
    valid: bool = False
    exclude: Sequence[Task] = ()
    spoilers: Callable[[Sequence[Task]], Collection[str]] | None = None
    """Finds the ids of the tasks that show a held-out fix. It reads trees, so it is given only what the filters leave."""
    max_per_repo: int | None = None
    sample: int | None = None
    seed: int = 0


def select(tasks: Sequence[Task], wanted: Selection) -> tuple[list[Task], dict[str, int]]:
    """The chosen tasks in their old order, and how many each step removed, by its flag."""
    _require_known("--repo", wanted.repos, {task.repo for task in tasks})
    _require_known("--without", wanted.without, {*FLAGS, *(flag for task in tasks for flag in task.flags)})
    kept, removed = list(tasks), {}

    def narrow(flag: str, passes: Callable[[Task], bool]) -> None:
        before = len(kept)
        kept[:] = filter(passes, kept)
        removed[flag] = before - len(kept)

    for flag, passes in _filters(wanted):
        narrow(flag, passes)
    if wanted.valid:
        for flag, passes in _validity_filters(tasks):
            if not all(map(passes, kept)):
                narrow(flag, passes)
    if wanted.spoilers:
        spoilers = wanted.spoilers(kept)
        narrow("--held-out", lambda task: task.instance_id not in spoilers)
    if wanted.max_per_repo is not None:
        newest = _newest(kept, wanted.max_per_repo)
        narrow("--max-per-repo", lambda task: task.instance_id in newest)
    if wanted.sample is not None:
        # By hash, so that neither the order of the tasks nor the version of Python changes the sample.
        ranked = sorted((task.instance_id for task in kept), key=lambda name: digest([wanted.seed, name]))
        drawn = set(ranked[: wanted.sample])
        narrow("--sample", lambda task: task.instance_id in drawn)
    return kept, removed


def find_task(wanted: str, ids: Collection[str], location: str) -> str:
    """The one id that equals `wanted`, starts with it or holds it. A commit's full id finds its task too."""
    if wanted in ids:
        return wanted
    part = wanted.strip().lower().replace("/", "__")
    matches = (
        [name for name in ids if name.lower().startswith(part)]
        or [name for name in ids if part in name.lower()]
        or [name for name in ids if len(part) == 40 and part[:12] in name]
    )
    if len(matches) == 1:
        return matches[0]
    if matches:
        listed = "\n".join(f"  {name}" for name in sorted(matches)[:10])
        raise InputError(f"{wanted!r} matches {len(matches):,} tasks in {location}:\n{listed}", "Give more of the id.")
    close = difflib.get_close_matches(wanted, ids, 1, 0.8)
    remedy = f"Did you mean {close[0]}?" if close else f"`fixbench show {location}` lists them."
    raise InputError(f"{location} has no task {wanted!r}.", remedy)


def _filters(wanted: Selection) -> Iterator[tuple[str, Callable[[Task], bool]]]:
    if (max_chars := wanted.max_chars) is not None:
        yield "--max-chars", lambda task: task.source_chars <= max_chars
    if wanted.since is not None:
        since = parse_moment("--since", wanted.since, time.min)
        yield "--since", lambda task: datetime.fromisoformat(task.created_at) >= since
    if wanted.until is not None:
        until = parse_moment("--until", wanted.until, time.max)
        yield "--until", lambda task: datetime.fromisoformat(task.created_at) <= until
    if repos := _folded(wanted.repos):
        yield "--repo", lambda task: task.repo.lower() in repos
    if licenses := _folded(wanted.licenses):
        yield "--license", lambda task: task.license.lower() in licenses
    if wanted.failure_kind:
        yield "--failure-kind", lambda task: task.failure_kind == wanted.failure_kind
    if flags := _folded(wanted.without):
        yield "--without", lambda task: not flags & _folded(task.flags)
    if wanted.exclude:
        yield "--exclude", lacks_fixes_of(wanted.exclude)


def lacks_fixes_of(others: Sequence[Task]) -> Callable[[Task], bool]:
    """Not by name, so that a fork's copy of a fix, a backport of it, and the tasks derived from it all go."""
    marks = {mark for task in others for mark in (task.fix_commit, task.patch_id) if mark}
    return lambda task: marks.isdisjoint((task.fix_commit, task.patch_id))


def _validity_filters(tasks: Sequence[Task]) -> Iterator[tuple[str, Callable[[Task], bool]]]:
    """A derived task is not audited, so it stays or goes with its parent."""
    for flag in INVALIDATING:
        yield f"--valid ({flag})", partial(_lacks, flag)
    yield UNAUDITED, lambda task: validity(task) != "unaudited"
    parents = {task.instance_id for task in tasks if validity(task) == "valid"}
    yield UNPROVEN_PARENT, lambda task: not task.derived_as or task.derived_from in parents


def _lacks(flag: str, task: Task) -> bool:
    return flag not in task.flags


def _newest(tasks: list[Task], per_repo: int) -> set[str]:
    seen: Counter[str] = Counter()
    chosen = set()
    for task in sorted(tasks, key=lambda task: (task.created_at, task.instance_id), reverse=True):
        seen[task.repo] += 1
        if seen[task.repo] <= per_repo:
            chosen.add(task.instance_id)
    return chosen


def parse_moment(flag: str, text: str, time_of_day: time = time.min) -> datetime:
    try:
        return datetime.combine(date.fromisoformat(text), time_of_day, UTC)
    except ValueError:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise InputError(f"{flag} {text!r} is not a date.", "Write it like 2025-03-31.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _folded(names: Sequence[str]) -> set[str]:
    return {name.lower() for name in names}


def _require_known(flag: str, names: Sequence[str], known: set[str]) -> None:
    """A misspelt name would otherwise change the set in silence."""
    if unknown := _folded(names) - _folded(list(known)):
        choices = ", ".join(sorted(known)[:20]) + (", ..." if len(known) > 20 else "")
        raise InputError(f"{flag} {min(unknown)} matches nothing.", f"Choose from: {choices}")
