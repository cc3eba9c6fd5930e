"""What a project's dependencies say of servers and system libraries."""

import re

from fixbench.detection.reading import Server, text_at
from fixbench.tasks.records import Service
from fixbench.tasks.tree import Tree

_MANIFEST = re.compile(
    r"(?!docs?/|examples?/)([^/]+/){0,2}"
    r"(pyproject\.toml|setup\.(py|cfg)|Pipfile|tox\.ini|go\.mod|[^/]*requirements[^/]*\.(txt|in)|requirements/[^/]+)"
)
_SERVICES = {
    "postgresql": r"psycopg2?(-binary)?|asyncpg|pg8000|github\.com/(lib/pq|jackc/pgx)",
    "mysql": r"mysqlclient|pymysql|aiomysql|mysql-connector-python|github\.com/go-sql-driver/mysql",
    "redis": r"(django-|aio)?redis|github\.com/(redis/go-redis|go-redis/redis|gomodule/redigo)",
}
_LIBRARIES = {
    r"mysqlclient|mariadb": "default-libmysqlclient-dev pkg-config",
    r"psycopg2?": "libpq-dev",
    r"pycurl": "libcurl4-openssl-dev libssl-dev",
    r"python-ldap|django-auth-ldap": "libldap-dev libsasl2-dev",
    r"python-magic": "libmagic1",
    r"pygraphviz": "libgraphviz-dev graphviz",
    r"weasyprint": "libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
    r"pycairo|cairosvg|cairocffi": "libcairo2-dev",
    r"xmlsec|python3-saml": "libxmlsec1-dev libxmlsec1-openssl",
    r"pyodbc": "unixodbc-dev",
    r"pyzbar": "libzbar0",
    r"pyenchant": "libenchant-2-2",
    r"pyicu": "libicu-dev",
    r"gssapi|pykerberos": "libkrb5-dev",
}


def _names(tree: Tree, pattern: str) -> bool:
    """At the start of a line or a string, which a word in prose is not."""
    requirement = re.compile(rf"""(^[ \t]*(require )?|["'])({pattern})(["'\[<>=~!;/]| *[<>=~!v#]|$)""", re.M | re.I)
    return any(requirement.search(text_at(tree, path)) for path in tree)


def _manifests(tree: Tree) -> Tree:
    return {path: file for path, file in tree.items() if _MANIFEST.fullmatch(path)}


def servers_of(tree: Tree) -> list[Server]:
    tree = _manifests(tree)
    return [Server(Service.model_validate({"name": name})) for name, text in _SERVICES.items() if _names(tree, text)]


def packages(tree: Tree) -> list[str]:
    tree = _manifests(tree)
    return [name for pattern, names in _LIBRARIES.items() if _names(tree, pattern) for name in names.split()]
