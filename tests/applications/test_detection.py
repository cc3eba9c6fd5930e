"""What a repository's files say that its tests need."""

from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixbench.detection import Detected, detect
from fixbench.settings import RepoSettings
from fixbench.tasks.tree import File

WORKFLOW = ".github/workflows/ci.yml"
WITH_SERVERS = """
env:
  TOKEN: ${{ secrets.TOKEN }}
  PYTHONPATH: elsewhere
jobs:
  lint:
    runs-on: ubuntu-latest
    steps: [{run: ruff check}]
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [windows-latest, ubuntu-latest]
        database: [mysql, postgres]
    services:
      db:
        image: postgres:16-alpine
        env: {POSTGRES_USER: shop, POSTGRES_PASSWORD: "it's", POSTGRES_DB: orders}
        ports: ["5433:5432"]
      cache:
        image: redis
        env: {REDIS_PASSWORD: "${{ secrets.REDIS }}"}
    steps:
      - run: sudo apt-get install -y libvips-dev postgresql
      - if: matrix.database == 'mysql'
        run: sudo apt-get install -y libmysqlclient-dev
      - run: make check
        env:
          DATABASE_URL: postgres://shop@db:5432/orders
          ENGINE: ${{ matrix.database }}
"""
MAKEFILE = "MODE ?= quick\ncheck:\n\t@SHOP_MODE=$(MODE) pytest\n"


def detected(files, **given):
    tree = {path: File(text if isinstance(text, bytes) else dedent(text).encode()) for path, text in files.items()}
    return detect(tree, RepoSettings(**given))


def services(found):
    return [service.model_dump(exclude_defaults=True) for service in found.services]


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_the_job_that_tests_on_linux_gives_servers_packages_and_variables_but_no_secret(saved):
    found = detected({WORKFLOW: saved(WITH_SERVERS), "Makefile": saved(MAKEFILE)})
    assert found.source == f"{WORKFLOW}: test"
    assert services(found) == [
        {"name": "postgresql", "version": "16", "user": "shop", "password": "it's", "database": "orders", "port": 5433},
        {"name": "redis"},
    ]
    assert found.packages == ["libvips-dev"]
    url = "postgres://shop@127.0.0.1:5433/orders"
    assert found.variables == {"DATABASE_URL": url, "ENGINE": "postgres", "SHOP_MODE": "quick"}


def test_the_job_gives_its_versions_and_its_migrations_unless_the_settings_name_others():
    workflow = """
    jobs:
      test:
        strategy: {matrix: {py: ["3.10", "3.11"], include: [{py: "3.12"}]}}
        steps:
          - {uses: actions/setup-python@v5, with: {python-version: "${{ matrix.py }}"}}
          - {uses: actions/setup-node@v4, with: {node-version: 20.x}}
          - {run: uv run bash scripts/ready.sh, working-directory: ./back end}
          - run: npx prisma migrate deploy && pytest
    """
    files = {WORKFLOW: workflow, "back end/scripts/ready.sh": "python wait.py\nalembic upgrade head\n"}
    found = detected(files)
    assert found.versions == {"python": ["3.10", "3.11", "3.12"], "node": ["20.x"]}
    assert found.before_tests == ["cd 'back end' && alembic upgrade head", "prisma migrate deploy"]
    assert detected(files, before_tests=[]).before_tests == []


def test_a_variable_of_a_step_that_runs_no_tests_is_left_out():
    workflow = """
        jobs:
          test:
            steps:
              - run: NO_SPEEDUPS=1 python setup.py bdist_wheel
              - {run: python -m build, env: {PURE: "1"}}
              - {run: QUICK=1 pytest, env: {SHOP: open}}
    """
    assert detected({WORKFLOW: workflow}).variables == {"QUICK": "1", "SHOP": "open"}


def test_the_folders_that_ci_makes_before_its_tests_are_found():
    steps = "[{run: mkdir -p ./data/cache/ ../out /abs $HOME/x README/x}, {run: pytest}, {run: mkdir report}]"
    assert detected({WORKFLOW: f"jobs: {{test: {{steps: {steps}}}}}", "README": ""}).folders == ["data/cache"]


def test_a_compose_file_takes_its_variables_from_the_committed_env_file():
    compose = """
        services:
          db:
            image: postgres
            environment: ["POSTGRES_DB=${DB?not set}", "POSTGRES_USER=${WHO:-clerk}", "POSTGRES_PASSWORD=${WORD:-}"]
    """
    found = detected({"compose.yml": compose, ".env": 'DB="orders"\n'})
    assert services(found) == [{"name": "postgresql", "user": "clerk", "database": "orders"}]


def test_the_settings_outrank_what_is_detected():
    files = {WORKFLOW: WITH_SERVERS, "Makefile": MAKEFILE}
    assert services(detected(files, services=["mysql"])) == [{"name": "mysql"}]
    assert detected(files, services=[]).services == []
    assert detected(files, detect=False) == Detected()


def test_a_project_that_tests_on_sqlite_too_gets_no_database_server():
    found = detected({WORKFLOW: WITH_SERVERS.replace("[mysql, ", "[mysql, sqlite, "), "Makefile": MAKEFILE})
    assert (services(found), found.variables["ENGINE"]) == ([{"name": "redis"}], "sqlite")


def test_without_a_workflow_the_compose_file_and_tox_are_read():
    compose = """
        services:
          web: {build: .}
          admin: {image: dpage/pgadmin4}
          db:
            image: mariadb:11
            environment: [MARIADB_DATABASE=shop, "MARIADB_USER=${DB_USER:-clerk}"]
    """
    tox = "[testenv]\nsetenv =\n  DB_HOST = db\n  oracle: DB = oracle\ncommands = pytest\n"
    found = detected({"compose.yaml": compose, "tox.ini": tox})
    assert services(found) == [{"name": "mysql", "version": "11", "user": "clerk", "database": "shop"}]
    assert found.variables == {"DB_HOST": "127.0.0.1"}


def test_drivers_count_as_requirements_and_not_as_prose():
    found = detected({"requirements.txt": "psycopg2>=2.9\n# Not redis, yet.\n", "docs/requirements.txt": "pymysql\n"})
    assert (services(found), found.packages) == ([{"name": "postgresql"}], ["libpq-dev"])
    assert services(detected({"go.mod": "require (\n\tgithub.com/redis/go-redis/v9 v9.0.0\n)\n"})) == [
        {"name": "redis"}
    ]


def test_aliases_that_multiply_are_not_written_out():
    lines = ["a0: &a0 [x, x]", *(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 60))]
    job = "jobs: {test: {strategy: {matrix: {a: *a59}}, env: {A: *a59, B: b}, steps: [{run: pytest}]}}"
    assert detected({WORKFLOW: "\n".join([*lines, job])}).variables == {"B": "b"}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, len(WITH_SERVERS)), st.integers(0, 30), st.text("[]{}:'\"$&*!-\n a1", max_size=4))
    )
)
def test_a_damaged_workflow_is_no_fault_and_leaves_no_expression_in_a_value(changes):
    text = WITH_SERVERS
    for place, length, new in changes[:3]:
        text = text[:place] + new + text[place + length :]
    found = detected({WORKFLOW: text, "compose.yaml": text, "tox.ini": text, "Makefile": MAKEFILE})
    assert not any("$" in value or "\0" in value for value in found.variables.values())
