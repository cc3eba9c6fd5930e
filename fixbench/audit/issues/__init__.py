"""Statements from the issue that a fix links, as it was written before the fix."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from urllib.parse import urlsplit

import httpx2

from fixbench.audit.describing import Found, Source, report_without_leads
from fixbench.audit.issues.client import Client
from fixbench.audit.issues.links import Link, links_in
from fixbench.audit.issues.trackers import GitHub, GitLab, Tracker, Wording
from fixbench.errors import InputError
from fixbench.models.request import key_from
from fixbench.progress import Progress
from fixbench.settings import cache_folder
from fixbench.tasks.git import GitError
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Task
from fixbench.text import shortened

_PUBLIC = {"github.com": "https://api.github.com", "gitlab.com": "https://gitlab.com/api/v4"}
_MOST_ISSUES = 5
_MOST_CHARS = 20_000
_UNCHECKED = "could not be checked for edits made after the fix, which takes a token (--token-variable)"


@contextmanager
def issue_source(
    tasks: Sequence[Task], api_url: str | None, token_variable: str | None, progress: Progress
) -> Iterator[Source]:
    apis = apis_by_host({_home(task)[0] for task in tasks}, api_url)
    if token_variable and len({*apis.values()}) > 1:
        raise InputError(
            "The set has tasks from GitHub and from GitLab, and a token is for one of them.",
            f"Run the command for each, with --api-url {' or '.join(_PUBLIC.values())}.",
        )
    token = key_from(token_variable) if token_variable else ""
    if token_variable and not token:
        # Not quoted, since it may be the token itself.
        raise InputError("The variable that --token-variable names is not set.", "Give its name, not its value.")
    with ExitStack() as stack:
        trackers: dict[str, Tracker] = {}
        for host, url in apis.items():
            client = stack.enter_context(closing(Client(url, token, cache_folder(), progress)))
            trackers[host] = GitLab(client) if url.endswith("/api/v4") or host == "gitlab.com" else GitHub(client)

        def find(task: Task, mirror: Mirror) -> Found:
            if not (tracker := trackers.get(host := _home(task)[0])):
                return Found(reason=f"no API is known for {host or 'a repository with no URL'} (see --api-url)")
            try:
                return _find(tracker, task, mirror)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise tracker.client.not_an_api(type(error).__name__) from error

        def stop() -> None:
            for tracker in trackers.values():
                tracker.client.stop()

        yield Source(find, stop=stop)


def apis_by_host(hosts: set[str], api_url: str | None) -> dict[str, str]:
    """A set may be a stranger's, so a task's URL never becomes an address to call."""
    if api_url is None:
        return {host: url for host, url in _PUBLIC.items() if host in hosts}
    url, name = api_url.strip().rstrip("/"), ""
    with suppress(httpx2.InvalidURL):
        name = httpx2.URL(url).host if re.fullmatch(r"https?://[^\s@?#]+", url) else ""
    if not name:
        raise InputError("--api-url is not a plain URL.", "Write it like https://HOST/api/v3, with no user or query.")
    # Another host may have a repository of the same name, whose issues are about other bugs.
    if not (served := hosts & {name, name.removeprefix("api.")}) and len(named := hosts - {""}) > 1:
        raise InputError(
            f"--api-url is on none of the set's hosts: {', '.join(sorted(named))}.",
            "Keep one host's tasks with `fixbench select --repo`, and describe those.",
        )
    return dict.fromkeys(served or hosts, url)


def _home(task: Task) -> tuple[str, str]:
    """The repository's host, and its path there. GitLab's paths may be longer than a task's `repo`."""
    with suppress(ValueError):
        if host := (url := urlsplit(task.repo_url)).hostname:
            return host.removeprefix("www."), url.path.strip("/").removesuffix(".git")
    return "", task.repo


def _find(tracker: Tracker, task: Task, mirror: Mirror) -> Found:
    host, path = _home(task)
    message, written = _commit(tracker, task, mirror)
    fixed = min(written, datetime.fromisoformat(task.created_at))
    reasons: list[str] = []
    for links in _candidates(tracker, links_in(message, host, path), host):
        read = {link: _read(tracker, link, fixed) for link in links[:_MOST_ISSUES]}
        reasons += [each for each in read.values() if isinstance(each, str)]
        if usable := {link: each for link, each in read.items() if isinstance(each, Wording)}:
            parts = dict.fromkeys(f"{each.title}\n\n{each.body}".strip() for each in usable.values())
            text = report_without_leads(shortened("\n\n".join(parts), _MOST_CHARS), task, mirror)
            if not text:
                return Found(reason="the issue holds only links")
            warning = "" if all(each.checked for each in usable.values()) else _UNCHECKED
            names = ", ".join(f"{link.path}#{link.number}" for link in usable)
            note = f"From {names}. It {warning}." if warning else f"From {names}, as written before the fix."
            return Found(text, note=note, warning=warning)
    return Found(reason=reasons[0] if reasons else "the commit links no issue")


def _commit(tracker: Tracker, task: Task, mirror: Mirror) -> tuple[str, datetime]:
    """The whole message, and when the fix was written. A downloaded set has no commits, so the API is asked."""
    with suppress(GitError):
        shown = mirror.git("show", "-s", "--encoding=UTF-8", "--format=%at%n%B", f"{task.fix_commit}^{{commit}}")
        seconds, _, message = shown.decode(errors="replace").partition("\n")
        return message, datetime.fromtimestamp(int(seconds or 0), UTC)
    message, date = tracker.commit(_home(task)[1], task.fix_commit) or (task.commit_message, task.created_at)
    return message, datetime.fromisoformat(date)


def _candidates(tracker: Tracker, links: list[Link], host: str) -> Iterator[list[Link]]:
    """The surest first. Only the commit's own pull request is followed: another one closed another bug."""
    closes = [link for link in links if link.role == "closes"]
    yield closes
    merges = [link for link in links if link.role == "merges"][:_MOST_ISSUES]
    closed = [each for link in merges for each in tracker.closed_by(link, host)]
    yield closed
    mentions = [link for link in links if link.role == "mentions" and not link.is_request]
    if len(mentions) == 1 and not (closes or closed):
        yield mentions


def _read(tracker: Tracker, link: Link, fixed: datetime) -> Wording | str:
    """The issue as it read at the time of the fix, or why it cannot be used."""
    issue = None if link.is_request else tracker.issue(link)
    if link.is_request or (issue and issue.pull_request is not None):
        return "the link is to a pull request"
    if issue is None:
        return "the issue is missing or private" + " (see --token-variable)" * (not tracker.client.has_token)
    if issue.confidential:
        return "the issue is confidential"
    if issue.created_at > fixed:
        return "the issue was opened after the fix was written"
    if link.role == "mentions" and issue.closed_at and issue.closed_at < fixed:
        return "the commit only mentions an issue that was closed before"
    if issue.updated_at and issue.updated_at <= fixed:
        return Wording(issue.title, issue.body or "")
    return tracker.wording(link, issue, fixed) or "the issue was edited after the fix, and its old text is lost"
