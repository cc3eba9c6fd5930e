"""Why candidates give no task: the commonest cause, the line that shows it, and the setting that may mend it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import tomli_w

from fixbench.errors import FetchError, FixbenchError
from fixbench.settings import FILE, RepoSettings
from fixbench.tasks.records import Rejection

YOURS = "CHANGE-ME"
"""Stands for a value that only the user knows."""
_OF_THE_ENVIRONMENT = ("not_green", "does_not_build", "environment", "compiled_extension", "resource_limit")
_UNREACHED = r"(?i:refused|connect|translate host|no such host|name resolution)"
_SERVERS = {
    "postgresql": rf"could not (connect to server|translate host name)|connection to server .* failed|{_UNREACHED}.*\b5432\b|\b5432\b.*{_UNREACHED}",
    "mysql": rf"Can't connect to (local )?(MySQL )?server|{_UNREACHED}.*\b3306\b|\b3306\b.*{_UNREACHED}",
    "redis": rf"redis\.exceptions\.ConnectionError|{_UNREACHED}.*\b6379\b|\b6379\b.*{_UNREACHED}",
}  # fmt: skip
_PACKAGES = {
    r"pg_config|libpq": "libpq-dev",
    r"mysql_config|mariadb_config|mysql\.h|libmariadb|libmysqlclient|MYSQLCLIENT_CFLAGS": "default-libmysqlclient-dev",
    r"curl-config|curl/curl\.h": "libcurl4-openssl-dev",
    r"lber\.h|ldap\.h": "libldap-dev",
    r"sasl/sasl\.h": "libsasl2-dev",
    r"openssl/\w+\.h": "libssl-dev",
    r"zlib\.h": "zlib1g-dev",
    r"libxml/\w+\.h": "libxml2-dev",
    r"libmagic": "libmagic1",
    r"GDAL library|gdal-config": "libgdal-dev",
    r"libGL\.so": "libgl1",
    r"msgfmt|GNU gettext": "gettext",
}
_LACKING = r"(?i)not found|no such file|can ?not (find|open|load)|(can't|could not|failed to|unable to) find|specify"
_HEADER = (
    r"fatal error: (?:lib)?([a-z][a-z0-9]*)[\w/.-]*\.h: No such file|lib([a-z][a-z0-9]*)[\w-]*\.so[.\d]*: cannot open"
)
_PROGRAM = r"""FileNotFoundError: .*directory: '([a-z][a-z0-9-]+)'$|exec: "([a-z][a-z0-9-]+)": executable file not found|\b([a-z][a-z0-9-]+): (?:command )?not found$"""
_VARIABLE = r"""(?:KeyError: '|Set the |[Ee]nvironment variable ['"]?)([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b|\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)['"]? (?:not found\. Declare|environment variable|is not set|must be set)"""
_DISTRIBUTIONS = {"yaml": "pyyaml", "PIL": "pillow", "dateutil": "python-dateutil", "bs4": "beautifulsoup4", "jwt": "pyjwt", "dotenv": "python-dotenv", "psycopg2": "psycopg2-binary", "MySQLdb": "mysqlclient", "pkg_resources": "'setuptools<81'", "rest_framework": "djangorestframework", "sklearn": "scikit-learn", "cv2": "opencv-python-headless"}  # fmt: skip
_NETWORK = r"name resolution|no such host|[Nn]etwork is unreachable|Name or service not known"
_TELLING = re.compile(r"^E +\w|\w(Error|Exception)\b|\b(?i:error)\b|^panic:|\.go:\d+")
_MAX_LINE = 400


@dataclass(frozen=True)
class Cause:
    what: str
    """Equal for failures that one change would mend."""
    line: str = field(compare=False)
    setting: dict[str, Any] = field(default_factory=dict, compare=False)
    caution: str = field(default="", compare=False)

    def added_to(self, settings: RepoSettings) -> dict[str, Any]:
        """The setting with what the user has there already, so that it can take that line's place."""
        given = settings.model_dump(exclude_defaults=True)
        if any(service.name in self.setting.get("services", ()) for service in settings.services or ()):
            return {}
        merged = {
            name: given.get(name, {}) | value if isinstance(value, dict) else [*given.get(name, []), *value]
            for name, value in self.setting.items()
        }
        return (
            merged if all(item not in given.get(n, ()) for n, value in self.setting.items() for item in value) else {}
        )


def cause_in(log: str, otherwise: str) -> Cause:
    lines = [line.strip()[:_MAX_LINE] for line in log.splitlines() if line.strip()]
    known = next(filter(None, map(_known, reversed(lines))), None)
    first = next((line for line in lines if not line.endswith(":")), "")
    line = next(filter(_TELLING.search, reversed(lines)), first)
    return known or Cause(f"{otherwise} ({re.sub(r'[0-9a-f]{7,}|[0-9]+', 'N', line)[:60]})", line)


def _known(line: str) -> Cause | None:
    def word(pattern: str) -> str:
        return next(filter(None, match.groups())) if (match := re.search(pattern, line)) else ""

    for name, pattern in _SERVERS.items():
        if re.search(pattern, line):
            caution = "The tests must look for it at localhost; `variables` can tell them so."
            return Cause(f"the tests find no {name} server", line, {"services": [name]}, caution)
    if re.search(r'relation "\S+" does not exist|no such table|Table \S+ doesn.t exist', line):
        caution = "Name the command that makes the tables, such as `alembic upgrade head`."
        return Cause("the database has no tables", line, {"before_tests": [YOURS]}, caution)
    if "DJANGO_SETTINGS_MODULE" in line:
        return Cause("Django has no settings", line, {"variables": {"DJANGO_SETTINGS_MODULE": YOURS}})
    if module := word(r"No module named '([A-Za-z]\w*)'"):
        setting = {"setup": [f"uv pip install {_DISTRIBUTIONS.get(module, module.replace('_', '-'))}"]}
        return Cause(f"{module} is not installed", line, setting, "See first that this is the package's name.")
    for pattern, package in _PACKAGES.items():
        if re.search(pattern, line) and re.search(_LACKING, line):
            return Cause(f"{package} is not installed", line, {"system_packages": [package]})
    if package := (f"lib{stem}-dev" if (stem := word(_HEADER)) else word(_PROGRAM)):
        caution = "That name is a guess; `apt-file search` finds Debian's."
        return Cause(f"{package} is not installed", line, {"system_packages": [package]}, caution)
    if variable := word(_VARIABLE):
        return Cause(f"{variable} is not set", line, {"variables": {variable: YOURS}})
    if re.search(_NETWORK, line):
        return Cause("a host cannot be reached", line, caution="Tests run without the network.")
    return None


def cause_of(verdict: object) -> Cause | None:
    """None for a verdict that is about the commit, and not about how it was run."""
    if isinstance(verdict, Rejection) and (verdict.reason in _OF_THE_ENVIRONMENT or ": 0 passed" in verdict.detail):
        return cause_in(verdict.detail, verdict.reason)
    return cause_in(verdict.message, "error") if isinstance(verdict, FetchError) else None


def commonest(verdicts: Iterable[Rejection | FixbenchError]) -> tuple[Cause, int] | None:
    return next(iter(Counter(filter(None, map(cause_of, verdicts))).most_common(1)), None)


def table(repo: str, values: dict[str, Any]) -> str:
    """A repository's part of the settings file, with one line for each setting."""

    def inline(value: Any) -> str:
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{key} = {inline(item)}" for key, item in value.items()) + " }"
        if isinstance(value, list):
            return f"[{', '.join(map(inline, value))}]"
        return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()

    return "".join([f"[repos.{inline(repo)}]\n", *(f"{name} = {inline(value)}\n" for name, value in values.items())])


def explained(cause: Cause, repo: str, settings: RepoSettings) -> str:
    """The lines that follow the sentence that names the cause."""
    lines = [f"    {cause.line}"]
    if setting := cause.added_to(settings):
        lines += [f"Add this to {FILE}:", *(f"    {line}" for line in table(repo, setting).splitlines())]
    return "\n".join([*lines, *filter(None, [cause.caution])])
