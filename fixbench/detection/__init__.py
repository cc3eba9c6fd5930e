"""What a repository itself says that its tests need. Its files are read, and nothing in them is run."""

import re
from dataclasses import dataclass, field

from fixbench.detection import compose, drivers, runners, servers, shell, workflows
from fixbench.detection.reading import Job
from fixbench.settings import RepoSettings
from fixbench.tasks.records import Service
from fixbench.tasks.tree import Tree

_OTHER_WORK = re.compile(
    r"lint|mypy|type|docs?\b|style|format|flake|release|publish|deploy|bench|fuzz|e2e|docker|ssl|wheel|nightly|valkey"
)


@dataclass(frozen=True)
class Detected:
    source: str = ""
    """The file, and the job in it, that was followed."""
    services: list[Service] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)
    """What CI runs, with the commands that make, tox and nox would run for it."""
    folders: list[str] = field(default_factory=list)
    versions: dict[str, list[str]] = field(default_factory=dict)
    before_tests: list[str] = field(default_factory=list)


def detect(tree: Tree, settings: RepoSettings) -> Detected:
    """One CI job is followed: the one that tests on Linux with the least to set up."""
    if not settings.detect:
        return Detected(services=settings.services or [], before_tests=settings.before_tests or [])
    jobs = [runners.expanded(tree, job) for job in workflows.jobs(tree)]
    testing = [job for job in jobs if any(map(shell.runs_tests, job.commands))]
    job = min(testing, key=_rank) if testing else runners.expanded(tree, Job("", ["tox"]))
    found = [*job.servers, *servers.started_by(job.commands)]
    if not testing or any(re.search(r"docker[ -]compose", line) for line in job.commands):
        found += compose.servers_of(tree)
    if not (testing or found):
        found += drivers.servers_of(tree)
    if job.uses_sqlite:
        found = [server for server in found if server.service.name == "redis"]
    first = {server.service.name: server.service for server in reversed(found)}
    services = [first[name] for name in sorted(first)]
    return Detected(
        job.name,
        services if settings.services is None else settings.services,
        sorted({*shell.packages(job.commands), *drivers.packages(tree)}),
        servers.on_loopback(shell.variables(tree, job.commands), found),
        job.commands,
        shell.folders(tree, job.commands),
        job.versions,
        job.migrations if settings.before_tests is None else settings.before_tests,
    )


def _rank(job: Job) -> tuple[object, ...]:
    names = {server.service.name for server in (*job.servers, *servers.started_by(job.commands))}
    aside = bool(_OTHER_WORK.search(job.name.lower().removeprefix(".github/workflows/")))
    return aside, not job.uses_sqlite, not names, "mysql" in names, "test" not in job.name.lower()
