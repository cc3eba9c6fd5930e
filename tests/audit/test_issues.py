import time
from dataclasses import dataclass, field

import pytest

from fixbench.audit.describing import describe_set, report_without_leads
from fixbench.audit.issues import apis_by_host, issue_source
from fixbench.audit.issues.links import links_in
from fixbench.errors import InputError, SetupError
from fixbench.progress import Progress
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.sets import open_set
from fixbench.tasks.sources import Sources
from tests.support import fixbench
from tests.support.described import REPORT, make_fixes
from tests.support.server import Response, Server
from tests.support.sets import make_task

OPENED, BEFORE, AFTER, LATER = (f"2025-{month:02}-10T00:00:00Z" for month in (1, 2, 4, 5))
SHOP, TOKEN = "/repos/sample/shop/issues", "a-made-up-token"
STATEMENT = f"Wrong total\n\n{REPORT}"


def issue(**fields):
    return {"title": "Wrong total", "body": REPORT, "created_at": OPENED, "updated_at": BEFORE} | fields


@dataclass
class Tracker(Server):
    """`routes` has, by path, JSON, a Response, a function of the request, or a tuple of answers to give in turn."""

    routes: dict
    requests: list = field(default_factory=list)

    def answer(self, request):
        found = self.routes.get(request.path, Response({"message": "Not Found"}, 404))
        if isinstance(found, tuple):
            found = found[min(len(found) - 1, sum(each.path == request.path for each in self.requests))]
        self.requests.append(request)
        found = found(request) if callable(found) else found
        return found if isinstance(found, Response) else Response(found)


@pytest.fixture
def describe(tmp_path, monkeypatch):
    monkeypatch.setenv("FIXBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TRACKER_TOKEN", TOKEN)

    def run(url, variable=None):
        opened = open_set(tmp_path / "set")
        with issue_source(opened.tasks, url, variable, Progress()) as source:
            return describe_set(opened, tmp_path / "set", "issue", source, Sources(tmp_path / "cache"), Progress())

    return run


@pytest.mark.parametrize(
    ("message", "links"),
    [
        ("Fixes #1, #2 and o/n#3", "closes a/b#1, closes a/b#2, closes o/n#3"),
        ("Fix (#7)\n\nCloses: https://h.test/a/b/issues/3#issuecomment-9", "merges a/b#7, closes a/b#3"),
        ("Merge pull request #7 from x/y\n\nfix issue 3", "merges a/b#7, closes a/b#3"),
        ("Resolves [it](https://h.test/g/s/p/-/issues/3)\n\nSee merge request g/p!7", "closes g/s/p#3, merges g/p#7"),
        ("GH-3: keep the total", "mentions a/b#3"),
        ("A regression from #2, #3. This does not fix #4. <!-- Fixes #5 -->", ""),
        ("Fixes https://elsewhere.test/a/b/issues/3, the colour '#123' and ../..#1", ""),
    ],
)
def test_links(message, links):
    assert ", ".join(f"{x.role} {x.path}#{x.number}" for x in links_in(message, "h.test", "a/b")) == links


def test_leads_go_and_the_data_of_the_bug_stays(tmp_path):
    task, code = make_task(0), "```\ncolor: #123456\nAuthor: x\n```\n\n    #1 0x5 in f\n"
    text = f"Lost `#12` (#9).\r\n\n{code}\n`https://github.com/a/b/pull/9` !9 {task.fix_commit[:8]}"
    assert report_without_leads(text, task, Mirror(tmp_path, "a/b")) == f"Lost `#12`.\n\n{code}\n``"


def test_only_an_issue_from_before_the_fix_is_used(tmp_path, describe):
    folder = make_fixes(tmp_path, ["Fixes #1", "Mend it (#2)", "Fixes #2", "Fixes #3", "Fixes #4", "Fix", "Fixes #5"])
    routes = {
        f"{SHOP}/1": Response(status=301, headers={"Location": "/repositories/9/issues/1"}),
        "/repositories/9/issues/1": issue(),
        f"{SHOP}/2": issue(title="Subtract the discount", body="Closes #1", pull_request={}),
        f"{SHOP}/3": issue(created_at=AFTER),
        f"{SHOP}/5": issue(title="Subtract the discount", updated_at=LATER),
        f"{SHOP}/5/events": lambda request: (
            [{"event": "renamed", "created_at": AFTER, "rename": {"from": "Wrong total"}}]
            if "page" in request.query
            else Response(
                [{"event": "renamed", "created_at": BEFORE, "rename": {"from": "Help"}}],
                headers={"Link": f'<{tracker.address}{SHOP}/5/events?page=2>; rel="next"'},
            )
        ),
    }
    with Tracker(routes) as tracker:
        described = describe(tracker.address)
    texts = [task.problem_statement for task in described.tasks]
    assert texts == [STATEMENT, STATEMENT, "", "", "", "Fix", STATEMENT]
    assert not any("Authorization" in request.headers for request in tracker.requests)

    # The server is gone, so all of this comes from the cache.
    done = fixbench("describe", folder, "--from", "issue", "--api-url", tracker.address, "-o", folder)
    assert done.returncode == 0, done.stderr
    for reason in ("could not be checked", "the link is to a pull", "the issue was opened after", "the commit links"):
        assert f" 1 {reason}" in done.stdout


def test_a_token_undoes_edits_and_goes_nowhere_else(tmp_path, describe):
    make_fixes(tmp_path, ["Fixes #1", "Fixes #2", "Fixes #3"])
    history = {
        "one": [(AFTER, "Subtract it."), (BEFORE, REPORT), (OPENED, "Help")],
        "two": [(AFTER, "Subtract it."), (OPENED, None)],
    }

    def edits(request):
        asked = request.json["variables"]
        number, rows = int(asked["after"] or 0), history[asked["id"]]
        page = {"hasNextPage": number + 1 < len(rows), "endCursor": str(number + 1)}
        nodes = [{"editedAt": rows[number][0], "diff": rows[number][1]}]
        return {"data": {"node": {"body": rows[0][1], "userContentEdits": {"nodes": nodes, "pageInfo": page}}}}

    with Tracker({"/moved": issue()}) as other:
        routes = {"/api/graphql": edits}
        for number, name in enumerate(history, 1):
            routes[f"/api/v3{SHOP}/{number}"] = issue(body="Subtract it.", updated_at=AFTER, node_id=name)
            routes[f"/api/v3{SHOP}/{number}/events"] = []
        routes[f"/api/v3{SHOP}/3"] = Response(status=307, headers={"Location": f"{other.address}/moved"})
        with Tracker(routes) as tracker:
            described = describe(f"{tracker.address}/api/v3", "TRACKER_TOKEN")
    assert ([task.problem_statement for task in described.tasks], described.warnings) == (
        [STATEMENT, "", STATEMENT],
        {},
    )
    assert {request.headers["Authorization"] for request in tracker.requests} == {f"Bearer {TOKEN}"}
    assert [request.headers["Authorization"] for request in other.requests] == [None]
    assert not any(TOKEN.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_gitlab(tmp_path, describe):
    messages = ["Mend\n\nSee merge request g/sub/shop!8", "Closes #2", "Closes #3", "Closes #4"]
    make_fixes(tmp_path, messages, repo_url="https://example.invalid/g/sub/shop")
    project = "/api/v4/projects/g/sub/shop"
    changed = {"title": "Subtract it", "description": REPORT, "created_at": OPENED, "updated_at": LATER}

    def note(body, system=True):
        return {"body": body, "system": system, "created_at": AFTER}

    tagged = '<p>changed title from <code class="idiff">Wrong <span class="idiff">total</span></code> to <code>x</code>'
    routes = {
        f"{project}/merge_requests/8/closes_issues": [{"id": "JIRA-1"}, {"project_id": 5, "iid": 1}],
        "/api/v4/projects/5/issues/1": changed,
        "/api/v4/projects/5/issues/1/notes": [note("changed the description", system=False), note(tagged)],
        f"{project}/issues/2/notes": [note("changed title from **{-Wrong-} total** to **{+No+} total**")],
        f"{project}/issues/3/notes": [note("changed the description")],
        f"{project}/issues/4": changed | {"confidential": True},
    } | {f"{project}/issues/{number}": changed for number in (2, 3)}
    with Tracker(routes) as tracker:
        described = describe(f"{tracker.address}/api/v4", "TRACKER_TOKEN")
    assert [task.problem_statement for task in described.tasks] == [STATEMENT, STATEMENT, "", ""]


def test_a_near_limit_is_waited_for_and_a_far_one_ends_the_requests(tmp_path, describe):
    make_fixes(tmp_path, ["Fixes #1", "Fixes #2", "Fixes #3"])
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3000}
    routes = {
        f"{SHOP}/1": (*(Response(status=code, headers={"Retry-After": 0}) for code in (429, 403, 503)), issue()),
        f"{SHOP}/2": (Response(status=403, headers=spent), issue()),
        f"{SHOP}/3": issue(),
    }
    with Tracker(routes) as tracker:
        first = describe(tracker.address)
        assert (len(first.given), [fault.exit_code for fault in first.faults], len(tracker.requests)) == (1, [3, 3], 5)
        assert (len(describe(tracker.address).given), len(tracker.requests)) == (3, 7)


def test_a_set_with_no_commits_asks_the_api_for_the_message(tmp_path, describe):
    make_fixes(tmp_path, ["Fix"], fix_commit="c" * 40)
    commit = {"message": "Fixes #1", "author": {"date": AFTER}}
    with Tracker({f"/repos/sample/shop/git/commits/{'c' * 40}": commit, f"{SHOP}/1": issue()}) as tracker:
        assert describe(tracker.address).tasks[0].problem_statement == STATEMENT


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [(Response(status=401), "refuses the token"), (Response("<html>"), "--api-url"), ({"a": 1}, "--api-url")],
)
def test_a_wrong_token_or_address_stops_the_command(tmp_path, describe, answer, complaint):
    make_fixes(tmp_path, ["Fixes #1"])
    with Tracker({f"{SHOP}/1": answer}) as tracker, pytest.raises(SetupError, match=complaint):
        describe(tracker.address, "TRACKER_TOKEN")


def test_an_api_serves_only_its_own_host():
    hosts = {"one.test", "two.test", ""}
    assert apis_by_host(hosts, None) == {}
    assert apis_by_host(hosts, "https://api.one.test/") == {"one.test": "https://api.one.test"}
    with pytest.raises(InputError, match="none of the set's hosts"):
        apis_by_host(hosts, "https://three.test/api/v3")
