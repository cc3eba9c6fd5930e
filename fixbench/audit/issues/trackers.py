"""What GitHub and GitLab each say of an issue, and of how it read at an earlier time."""

import html
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol
from urllib.parse import quote

from pydantic import AliasChoices, AwareDatetime, BaseModel, Field

from fixbench.audit.issues.client import MOST_PAGES, Client
from fixbench.audit.issues.links import Link, links_in

_EDITS = """query($id: ID!, $after: String) { node(id: $id) { ... on Issue { body
  userContentEdits(first: 100, after: $after) { nodes { editedAt deletedAt diff } pageInfo { hasNextPage endCursor } }
} } }"""
# GitLab tells of a new title in Markdown or, of late, in HTML, and marks the words that went.
_RETITLED = re.compile(r"changed title(?: from|:) (?:\*\*(.*?)\*\*|<code[^>]*>(.*?)</code>) (?:to|→) ", re.I | re.S)
_REWRITTEN = re.compile(r"(<p>)?changed (the description|title)", re.I)


class Issue(BaseModel):
    title: str
    body: str | None = Field(None, validation_alias=AliasChoices("body", "description"))
    created_at: AwareDatetime
    updated_at: AwareDatetime | None = None
    closed_at: AwareDatetime | None = None
    confidential: bool = False
    node_id: str = ""
    pull_request: Any = None


@dataclass(frozen=True)
class Wording:
    title: str
    body: str
    checked: bool = True
    """Whether the tracker gave the history that shows it to be the wording of that time."""


class Tracker(Protocol):
    @property
    def client(self) -> Client: ...

    def commit(self, path: str, commit: str) -> tuple[str, str] | None:
        """Its message and its author's date."""
        ...

    def issue(self, link: Link) -> Issue | None: ...

    def closed_by(self, link: Link, host: str) -> list[Link]:
        """The issues that a pull request closes."""
        ...

    def wording(self, link: Link, issue: Issue, then: datetime) -> Wording | None:
        """None if it was changed since, and the old wording is lost."""
        ...


@dataclass(frozen=True)
class GitHub:
    client: Client

    def commit(self, path: str, commit: str) -> tuple[str, str] | None:
        found = self.client.get(f"repos/{quote(path)}/git/commits/{commit}")
        return (found["message"], found["author"]["date"]) if found else None

    def issue(self, link: Link) -> Issue | None:
        found = self.client.get(self._place(link))
        return None if found is None else Issue.model_validate(found)

    def closed_by(self, link: Link, host: str) -> list[Link]:
        request = self.issue(link)
        if not request or request.pull_request is None:
            return [link] * (not link.is_request)
        named = links_in(f"{request.title}\n\n{request.body or ''}", host, link.path)
        return [each for each in named if each.role == "closes"]

    def wording(self, link: Link, issue: Issue, then: datetime) -> Wording | None:
        events = self.client.get_all(f"{self._place(link)}/events")
        renames = [event for event in _later(events or [], "created_at", then) if event["event"] == "renamed"]
        title = renames[0]["rename"]["from"] if renames else issue.title
        # Only the GraphQL API has a body's edits, and it takes no request without a token.
        history = self._edits(issue) if self.client.has_token else None
        body, edits = history or (issue.body or "", [])
        if later := _later(edits, "editedAt", then):
            # Each `diff` is the whole text after that edit, and the oldest is the text as it was opened.
            last = max((edit for edit in edits if edit not in later), key=lambda e: e["editedAt"], default=None)
            if last is None or last.get("deletedAt") or last["diff"] is None:
                return None
            body = last["diff"]
        return Wording(title, body, checked=events is not None and history is not None)

    def _edits(self, issue: Issue) -> tuple[str, list[Any]] | None:
        url, edits, after = f"{self.client.url.removesuffix('/v3')}/graphql", [], None
        for _ in range(MOST_PAGES):
            answer = self.client.post(url, {"query": _EDITS, "variables": {"id": issue.node_id, "after": after}})
            if not answer or answer.get("errors") or not (node := answer["data"]["node"]):
                break
            edits += node["userContentEdits"]["nodes"]
            page = node["userContentEdits"]["pageInfo"]
            if not page["hasNextPage"]:
                return node["body"], edits
            after = page["endCursor"]
        return None

    def _place(self, link: Link) -> str:
        return f"repos/{quote(link.path)}/issues/{link.number}"


@dataclass(frozen=True)
class GitLab:
    client: Client

    def commit(self, path: str, commit: str) -> tuple[str, str] | None:
        found = self.client.get(f"{self._project(path)}/repository/commits/{commit}")
        return (found["message"], found["authored_date"]) if found else None

    def issue(self, link: Link) -> Issue | None:
        found = self.client.get(f"{self._project(link.path)}/issues/{link.number}")
        return None if found is None else Issue.model_validate(found)

    def closed_by(self, link: Link, host: str) -> list[Link]:
        if not link.is_request:
            return [link]
        closed = self.client.get_all(f"{self._project(link.path)}/merge_requests/{link.number}/closes_issues")
        # An issue in another tracker, such as Jira, has no `iid`.
        return [Link(str(each["project_id"]), each["iid"], "closes") for each in closed or [] if "iid" in each]

    def wording(self, link: Link, issue: Issue, then: datetime) -> Wording | None:
        """GitLab's own notes tell of each change. They need a token, and hold no earlier description."""
        notes = self.client.get_all(f"{self._project(link.path)}/issues/{link.number}/notes")
        told = (note["body"] for note in _later(notes or [], "created_at", then) if note["system"])
        changes = [_RETITLED.search(text) for text in told if _REWRITTEN.match(text)]
        if not all(changes):
            return None
        title = issue.title
        if changes and (first := changes[0]):
            title = html.unescape(re.sub(r"\{-|-\}" if first[1] else r"</?span[^>]*>", "", first[1] or first[2]))
        return Wording(title, issue.body or "", checked=notes is not None)

    def _project(self, path: str) -> str:
        return f"projects/{quote(path, safe='')}"


def _later(rows: list[Any], field: str, then: datetime) -> list[Any]:
    """Oldest first."""
    return sorted((row for row in rows if datetime.fromisoformat(row[field]) > then), key=lambda row: row[field])
