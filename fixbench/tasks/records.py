"""The records of a task set. Sets come from strangers too, so whatever names a path or an object is validated."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from fixbench.version import __version__

FORMAT_VERSION = 1

FailureKind = Literal["assertion", "compile"]
Expected = Literal["patch", "no_change", "approve", "block"]
DerivedAs = Literal["", "already-fixed", "as-intended", "review", "rules"]
REVIEWED: tuple[Expected, ...] = ("approve", "block")
NO_RULE = "none"
FLAGS = (
    "needs_new_symbols", "statement_leaks_fix", "vague_statement", "unstable_tests", "loop_tests_muted", "diff_has_tell",
    "weak_tests", "unstated_text", "feature",
)  # fmt: skip
INVALIDATING = ("weak_tests", "statement_leaks_fix", "vague_statement", "feature")
"""`unstated_text` is not among them, since the text joins the hints as the flag is raised."""
_UNHASHED = (
    "format_version", "repo_url", "license", "flags", "changed_methods", "patch_id",
    "audit", "statement_source", "commit_message", "earlier_statements",
)  # fmt: skip


def is_inside(path: str) -> bool:
    """Whether `path` is relative, normalised, and stays in the tree and out of `.git`."""
    return "\0" not in path and all(part.lower() not in ("", ".", "..", ".git") for part in path.split("/"))


def digest(value: Any) -> str:
    """A stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _inside(path: str) -> str:
    if not is_inside(path):
        raise ValueError(f"{path!r} is not a relative path inside the tree")
    return path


def _remote_url(url: str) -> str:
    if url and not re.fullmatch(r"(https?|ssh|git)://(\w[\w.-]*@)?[\w\[][^\s@]*", url):
        raise ValueError("only an http, https, ssh or git URL without a password is allowed")
    return url


def _utc_text(value: Any) -> str:
    moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _decoded(value: Any) -> Any:
    """SWE-bench's datasets hold lists as JSON text, and so do ours for free-form maps."""
    return json.loads(value) if isinstance(value, str) else value


Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$", max_length=200)]
RepoName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*/[A-Za-z0-9_.-]+$", max_length=160)]
ObjectId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]
TreePath = Annotated[str, AfterValidator(_inside)]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Image = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:/@-]*$")]
SystemPackage = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][A-Za-z0-9+.:=~-]*$")]
Timestamp = Annotated[str, BeforeValidator(_utc_text)]
_SqlName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.@-]{0,63}$")]
TestIds = Annotated[list[str], BeforeValidator(_decoded)]


class Record(BaseModel):
    """Anything stored. Fields that this release does not know are kept."""

    model_config = ConfigDict(extra="allow", frozen=True)


class Service(Record):
    """A database server that the tests use. What is empty has the server's usual value."""

    name: Literal["postgresql", "mysql", "redis"]
    version: Annotated[str, BeforeValidator(str), StringConstraints(pattern=r"^[\d.]{0,12}$")] = ""
    """The one that the project asks for. The image's Debian decides which it gets."""
    user: _SqlName = ""
    password: Annotated[str, StringConstraints(pattern=r"^[ -~]{0,200}$")] = ""
    database: _SqlName = ""
    port: Annotated[int, Field(ge=1024, le=65535)] | Literal[0] = 0


class Submodule(Record):
    url: Annotated[str, AfterValidator(_remote_url)]
    """Empty where it came from the user's clone, and has no address."""
    commit: ObjectId


def _each_once(services: list[Service]) -> list[Service]:
    if len({service.name for service in services}) < len(services):
        raise ValueError("each service can be named once")
    return services


Services = Annotated[list[Service], AfterValidator(_each_once)]
DETECTED = {"services", "detected_packages", "test_variables", "submodules", "before_tests"}
"""The fields of an `Environment` that the repository itself gives."""


class Environment(Record):
    """The recipe from which any machine rebuilds what a task's tests run in."""

    language: Name
    toolchain: Name
    """The language's version, such as `1.26.8`. A draft may hold only its first two numbers."""
    architecture: str = ""
    image: Image
    workdir: TreePath
    """Where the tree goes, below the sandbox's scratch folder."""
    system_packages: list[SystemPackage] = []
    setup: list[str] = []
    tags: list[Name] = []
    variables: dict[Variable, str] = {}
    dependencies: list[str] = []
    """Resolved versions, in the language's own notation."""
    files: dict[TreePath, str] = {}
    """Generated files, such as a `go.mod`, that are laid over every tree."""
    options: dict[str, Any] = {}
    """What only the language reads."""
    services: Services = []
    detected_packages: list[SystemPackage] = []
    """Those that the project's CI or its drivers call for. One that the image's Debian lacks is passed over."""
    test_variables: dict[Variable, str] = {}
    """From the project's CI. Only runs get them, and `variables` outranks them."""
    submodules: dict[TreePath, Submodule] = {}
    before_tests: list[str] = []
    """Shell commands that each run starts with, in the tree, once the services are up."""

    @property
    def is_draft(self) -> bool:
        """A recipe that was never built, and so has its versions still to be resolved."""
        return not self.architecture

    @property
    def key(self) -> str:
        unused = {name for name in DETECTED if not getattr(self, name)}  # So that a released recipe keeps its key.
        return digest(self.model_dump(include=Environment.model_fields.keys() - unused))[:20]


class Audit(Record):
    """What was measured of a task's fairness."""

    checks: list[str] = []
    """The checks that ran, by their flags."""
    evidence: dict[str, str] = {}
    """Why each flag was raised. For `weak_tests`, a wrong patch that passes."""
    notes: dict[str, str] = {}
    """What a check tried, or why it could not run."""


class Task(Record):
    """One row of `tasks.jsonl`."""

    # Pydantic copies, compares and pickles `__dict__` and private attributes, but no slot of ours.
    __slots__ = ("_hash",)

    format_version: int = FORMAT_VERSION
    instance_id: Name
    repo: RepoName
    repo_url: Annotated[str, AfterValidator(_remote_url)] = ""
    license: str = ""
    language: Name
    base_commit: ObjectId
    base_tree: ObjectId
    """The tree of `base_commit`. Everything is built from it, so a set can travel without commits or authors."""
    fix_commit: ObjectId
    created_at: Timestamp
    problem_statement: str
    statement_source: str = "commit"
    """`commit`, `failure`, `issue`, `file`, or `model`."""
    commit_message: str = ""
    """Without trailers and addresses. It is never shown to a model, except as a statement from `commit`."""
    earlier_statements: Annotated[dict[str, str], BeforeValidator(_decoded)] = {}
    """Those that `describe` replaced, by their source."""
    patch: str
    test_patch: str
    setup_patch: str = ""
    FAIL_TO_PASS: TestIds
    PASS_TO_PASS: TestIds
    expected: Expected = "patch"
    derived_from: str = ""
    derived_as: DerivedAs = ""
    pinning_tests: list[str] = []
    """In a `no_change` task, the tests that the fix turned green, which hold today's behaviour in place."""
    overruled_tests: list[str] = []
    """In an as-intended task, the old tests that the report is made from."""
    reproduction_file: TreePath | Literal[""] = ""
    """In a `no_change` task, the test file that `gold` runs."""
    planted_lines: list[str] = []
    """In a review task, where the bug is, as `PATH:LINE` after `patch`, which is the change under review."""
    rule_id: str = ""
    """In a review task, the rule that the change breaks."""
    failure_kind: FailureKind
    source_files: list[TreePath]
    source_chars: int
    patch_id: str = ""
    """git's patch-id of the change to `source_files`, by which a fix that was committed twice is known."""
    changed_methods: list[str] = []
    new_symbols: list[str] = []
    flags: list[str] = []
    audit: Annotated[Audit, BeforeValidator(_decoded)] = Audit()
    test_targets: list[str]
    test_paths: list[str] = []
    """Patterns from the settings that put further paths on the tests' side."""
    unstable_tests: list[str] = []
    muted_tests: list[str] = []
    muted_targets: list[str] = []
    environment: Annotated[Environment, BeforeValidator(_decoded)]

    @property
    def is_review(self) -> bool:
        return self.expected in REVIEWED

    @property
    def is_audited(self) -> bool:
        return {*INVALIDATING} <= {*self.audit.checks}

    @property
    def is_stated(self) -> bool:
        """A review needs no statement."""
        return self.is_review or bool(self.problem_statement.strip())

    @property
    def is_valid(self) -> bool:
        """Its statement is fair and its tests are sound, as far as `audit` can tell."""
        return self.is_audited and {*INVALIDATING}.isdisjoint(self.flags)

    def with_findings(self, evidence: Mapping[str, str], notes: Mapping[str, str] = {}) -> "Task":
        """`evidence` has each check that ran, by its flag. Empty evidence takes the flag away."""
        found = {flag: text for flag, text in {**self.audit.evidence, **evidence}.items() if text}
        raised = {*self.flags} - evidence.keys() | found.keys()
        checks = sorted({*self.audit.checks, *evidence})
        audit = self.audit.model_copy(
            update={"checks": checks, "evidence": found, "notes": {**self.audit.notes, **notes}}
        )
        flags = [flag for flag in dict.fromkeys([*FLAGS, *self.flags]) if flag in raised]
        return self.model_copy(update={"flags": flags, "audit": audit})

    def with_statement(self, text: str, source: str) -> "Task":
        """The old statement is kept. The caller has the new one's flags worked out."""
        earlier = self.earlier_statements | {self.statement_source: self.problem_statement}
        message = self.commit_message or earlier.get("commit", "")
        earlier = {name: old for name, old in earlier.items() if old and (name, old) != (source, text)}
        changes = {"problem_statement": text, "statement_source": source, "earlier_statements": earlier}
        return self.model_copy(update=changes | {"commit_message": message})

    @property
    def hash(self) -> str:
        """Covers what a prompt or a verdict depends on. Defaults are left out, so a later field changes no hash."""
        if not (known := getattr(self, "_hash", "")):
            known = digest(self.model_dump(include=Task.model_fields.keys() - _UNHASHED, exclude_defaults=True))[:20]
            object.__setattr__(self, "_hash", known)
        return known


class Rejection(Record):
    """One row of `rejected.jsonl`: a candidate that gave no task."""

    repo: str
    commit: str
    reason: str
    detail: str = ""


class Funnel(Record):
    """How one repository's history narrowed to its tasks."""

    commits: int = 0
    candidates: int = 0
    tasks: dict[str, int] = {}
    """By failure kind."""
    rejections: dict[str, int] = {}
    """By reason."""
    errors: int = 0
    """Candidates that an infrastructure fault left undecided."""


class Manifest(Record):
    """`manifest.json`."""

    format_version: int = FORMAT_VERSION
    tool_version: str = __version__
    settings: dict[str, Any] = {}
    funnel: dict[str, Funnel] = {}
    """By repository."""
    repo_paths: dict[str, str] = {}
    """Where repositories mined from a folder were. Private to this machine: never uploaded or exported."""
