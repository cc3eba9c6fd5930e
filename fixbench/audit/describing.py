"""A set and a source of statements -> the set with new statements, and their flags."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fixbench.audit.revising import revise_set
from fixbench.errors import FixbenchError
from fixbench.miner.messages import commits_in, statement
from fixbench.miner.signals import flagged
from fixbench.miner.signals.subject import Subject
from fixbench.progress import Progress
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Task
from fixbench.tasks.sets import TaskSet
from fixbench.tasks.sources import Sources

_CODE = re.compile(
    r"^ {0,3}(`{3,}|~{3,})[^`\n]*\n(?s:.*?)(?:^ {0,3}\1|\Z)|(?<=\n\n)(?:(?: {4}|\t).*\n?)+|`[^`\n]+`", re.M
)
_PLACEHOLDER = re.compile("\ue000(\\d+)\ue001")
_CHANGE_LINK = re.compile(r"https?://\S+/(?:pull|commits?|merge_requests)/[0-9a-f]+\b[\w/.#-]*")
_MERGE_REQUEST = re.compile(r"(?<![^\s(])(?:[\w.-]+/[\w./-]+)?![1-9]\d*\b")


@dataclass(frozen=True)
class Found:
    """What a source has for one task: a text, or the reason why it has none."""

    text: str = ""
    reason: str = ""
    """The summary counts tasks by it, so it names none."""
    note: str = ""
    """Where the text is from, or what was tried. It is stored under `note_name(source)`."""
    warning: str = ""
    """A doubt about the text, by which the summary counts too."""


@dataclass(frozen=True)
class Source:
    find: Callable[[Task, Mirror], Found]
    width: int = 1
    """How many tasks it works on at once."""
    stop: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Described:
    tasks: list[Task]
    given: list[Task]
    """Those whose statement is the source's, from this command or an earlier one."""
    warnings: dict[str, list[str]]
    kept: dict[str, list[str]]
    """The ids of the others, by reason."""
    faults: list[FixbenchError]


def note_name(source: str) -> str:
    return f"statement_from_{source}"


def describe_set(
    task_set: TaskSet, output: Path, name: str, source: Source, sources: Sources, progress: Progress
) -> Described:
    """It builds on what `output` holds of each task, so that several sources can fill one set."""
    sources.mirror_for(task_set, (task for task in task_set.tasks if task.expected == "patch"))
    reasons: dict[str, str] = {}
    warnings: dict[str, list[str]] = {}

    def revise(_: Task, task: Task) -> tuple[Task, str]:
        mirror = sources.mirror(task.repo)
        found = source.find(task, mirror)
        if found.note:
            task = task.with_findings({}, {note_name(name): found.note})
        if found.text:
            if (found.text, name) != (task.problem_statement, task.statement_source):
                task = task.with_statement(found.text, name)
            task = flagged(Subject.of(mirror, task))
        reasons[task.instance_id] = found.reason
        if found.warning:
            warnings.setdefault(found.warning, []).append(task.instance_id)
        return task, "described" if found.text else f"kept: {found.reason}"

    revised = revise_set(task_set, output, revise, progress, source.width, source.stop)
    kept: dict[str, list[str]] = {}
    for task in task_set.tasks:
        reason = reasons.get(task.instance_id, "met an error") if task.expected == "patch" else "derived, not mined"
        kept.setdefault(reason, []).append(task.instance_id)
    ids = set(kept.pop("", ()))
    given = [task for task in revised.tasks if task.instance_id in ids]
    return Described(revised.tasks, given, warnings, kept, revised.faults)


def from_commit(task: Task, mirror: Mirror) -> Found:
    """The statement as it was mined, where that is stored, since the task's hash and so its runs depend on it."""
    stored = (task.earlier_statements | {task.statement_source: task.problem_statement}).get("commit", "")
    text = stored if stored.strip() else without_leads(task.commit_message, task, mirror)
    return Found(text) if text else Found(reason="the commit's message says nothing")


def without_leads(text: str, task: Task, mirror: Mirror) -> str:
    """A downloaded set has no commits to look hashes up in, so the task's own two are known by name."""

    def commits_among(words: set[str]) -> set[str]:
        own = {word for word in words if task.fix_commit.startswith(word) or task.base_commit.startswith(word)}
        return own | commits_in(mirror, words)

    return statement(text, task.repo_url, commits_among)


def report_without_leads(text: str, task: Task, mirror: Mirror) -> str:
    """In a report's code, `#123456` or a URL is the bug's own data. Only a link to a change, or the fix's id, goes."""
    blocks: list[str] = []

    def set_aside(code: re.Match[str]) -> str:
        blocks.append(re.sub(rf"\b{task.fix_commit[:7]}[0-9a-f]*\b", "", _CHANGE_LINK.sub("", code[0])))
        return f"\ue000{len(blocks) - 1}\ue001"

    prose = _CODE.sub(set_aside, re.sub("[\0\r\ue000\ue001]", "", text))
    prose = without_leads(_MERGE_REQUEST.sub("", prose), task, mirror)
    return _PLACEHOLDER.sub(lambda place: blocks[int(place[1])], prose).strip()
