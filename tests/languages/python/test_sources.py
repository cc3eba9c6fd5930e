"""Each way to say where a package comes from. The installer's tests show what uv makes of the result."""

import json

import pytest
from pypi_simple import PYPI_SIMPLE_ENDPOINT as PUBLIC

from tests.languages.python.test_plan import plan

OWN, GIT, SSH = "https://own.invalid/simple", "https://git.invalid/lib.git", "git+ssh://git@git.invalid/acme/lib.git"
WHEEL = "https://own.invalid/acme_lib-1-py3-none-any.whl"
PINNED, SEARCHED, REFUSED = {"pinned": {"acme-lib": OWN}}, {"indexes": [OWN]}, {"paths": {"acme-lib": None}}
ALONE = SEARCHED | {"closed": ["*"]}


def at(url):
    return {"urls": {"acme-lib": url}}


def uv(source, more=""):
    return {"pyproject.toml": f'[tool.uv.sources]\n"Acme.Lib" = {source}\n{more}'}


def poetry(source, priority="explicit"):
    index = f'[[tool.poetry.source]]\nname = "Own"\nurl = "{OWN}/"\npriority = "{priority}"'
    return {"pyproject.toml": f"[tool.poetry.dependencies]\nAcme_Lib = {source}\n{index}"}


def listed(text, **others):
    return {"requirements.txt": text} | {f"{name}.txt": text for name, text in others.items()}


def lock(name, rest):
    return {name: f'[[package]]\nname = "acme-lib"\nversion = "1"\n{rest}'}


CASES = {
    "uv git": (uv(f'{{git = "{GIT}", tag = "v1", subdirectory = "a"}}'), at(f"git+{GIT}@v1#subdirectory=a")),
    "uv url": (uv(f'{{url = "{WHEEL}"}}'), at(WHEEL)),
    "uv index": (uv('{index = "o"}', f'[[tool.uv.index]]\nname = "o"\nurl = "{OWN}"\nexplicit = true'), PINNED),
    "uv index that is not defined": (uv('{index = "o"}'), REFUSED),
    "uv member that is absent": (uv("{workspace = true}"), REFUSED),
    "uv archive in the tree": (uv('{path = "vendor/a.whl"}') | {"vendor/a.whl": ""}, REFUSED),
    "uv markers": (
        uv(f"""[{{path = "/a", marker = "os_name == 'nt'"}}, {{url = "{WHEEL}", marker = "os_name != 'nt'"}}]"""),
        at(WHEEL),
    ),
    "uv default": ({"pyproject.toml": f'[[tool.uv.index]]\nurl = "{OWN}"\ndefault = true'}, ALONE),
    "uv.toml": ({"uv.toml": f'[pip]\nindex-url = "{OWN}"'}, ALONE),
    "poetry source": (poetry('{version = "1", source = "own"}'), PINNED),
    "poetry primary": (poetry('"1"', "primary"), ALONE),
    "poetry supplemental": (poetry('"1"', "supplemental"), SEARCHED),
    "poetry path": (poetry('{path = "../lib", develop = true}'), REFUSED),
    "poetry scp": (poetry('{git = "git@git.invalid:acme/lib.git", branch = "a/b"}'), at(f"{SSH}@a/b")),
    "pdm": (
        listed("acme_lib\nplain")
        | {"pyproject.toml": f'[[tool.pdm.source]]\nurl = "{OWN}"\ninclude_packages = ["acme-*"]'},
        PINNED | SEARCHED,
    ),
    "pipfile": (
        {"Pipfile": f'[[source]]\nname = "o"\nurl = "{OWN}"\n[packages]\nacme-lib = {{index = "o"}}'},
        PINNED | ALONE,
    ),
    "index-url, nested": (
        listed("-c a.txt\nACME_lib", a="-r b.txt", b=f"--index-url={OWN}"),
        PINNED | SEARCHED | {"closed": ["acme-lib"]},
    ),
    "login": (listed("--extra-index-url https://me:${TOKEN}@own.invalid/simple"), SEARCHED),
    "no-index": (
        listed("--no-index\n-f wheels\nacme-lib") | {"wheels/Acme_Lib-1.0.tar.gz": ""},
        REFUSED | {"closed": ["acme-lib"]},
    ),
    "ssh": (listed(f"acme-lib[a] @ {SSH}@v1 ; os_name == 'posix'"), at(f"{SSH}@v1")),
    "egg": (listed("-e git+https://token@git.invalid/lib.git@v1#egg=Acme_Lib-1.0"), at(f"git+{GIT}@v1")),
    "scp egg": (listed("-e git+git@git.invalid:acme/lib.git#egg=acme-lib"), at(SSH)),
    "token in the query": (listed(f"acme-lib @ {WHEEL}?token=1"), REFUSED),
    "mercurial": (listed("hg+https://own.invalid/lib#egg=acme-lib"), REFUSED),
    "file": (listed("acme-lib @ file:///srv/lib"), REFUSED),
    "unnamed": (listed(WHEEL), at(WHEEL) | {"unnamed": [WHEEL]}),
    "a file not in use": ({"requirements/prod.in": f"acme-lib @ {SSH}"}, at(SSH)),
    "tox": (
        {"tox.ini": f"[testenv]\ndeps =\n --extra-index-url {OWN}\n {{toxinidir}}/../acme-lib"},
        SEARCHED | REFUSED,
    ),
    "tox setenv": ({"tox.ini": f"[testenv]\nsetenv =\n PIP_EXTRA_INDEX_URL = {OWN}"}, SEARCHED),
    "dependency_links": (
        {"setup.py": f"setup(dependency_links=['git+{GIT}#egg=acme_lib-1', '{OWN}'])"},
        at(f"git+{GIT}") | {"pages": [OWN]},
    ),
    "uv.lock before the manifest": (
        uv(f'{{git = "{GIT}"}}') | lock("uv.lock", f'source = {{git = "{GIT}?branch=main#abc"}}'),
        at(f"git+{GIT}@abc"),
    ),
    "uv.lock registry": (lock("uv.lock", f'source = {{registry = "{OWN}"}}'), PINNED | SEARCHED),
    "poetry.lock": (lock("poetry.lock", f'source = {{type = "legacy", url = "{OWN}"}}'), PINNED | SEARCHED),
    "poetry.lock directory": (lock("poetry.lock", 'source = {type = "directory", url = "../a"}'), REFUSED),
    "pdm.lock": (lock("pdm.lock", f'git = "{GIT}"\nref = "main"\nrevision = "abc"'), at(f"git+{GIT}@abc")),
    "pylock.toml": (
        {"pylock.toml": f'[[packages]]\nname = "acme-lib"\nvcs = {{url = "{GIT}", commit-id = "abc"}}'},
        at(f"git+{GIT}@abc"),
    ),
    "Pipfile.lock": ({"Pipfile.lock": json.dumps({"default": {"acme-lib": {"file": WHEEL}}})}, at(WHEEL)),
    "the public index, named": (
        listed(f"-i {PUBLIC}\nacme-lib\n-e .") | lock("uv.lock", f'source = {{registry = "{PUBLIC}"}}'),
        None,
    ),
    "a trial of what is unreleased": ({"requirements-upstream.txt": f"acme-lib @ {SSH}"}, None),
    "a public branch": (listed("https://github.com/acme/lib/archive/refs/heads/main.tar.gz"), None),
    "development versions": ({"requirements/tests-dev.txt": f"acme-lib @ {SSH}"}, None),
    "misshapen": ({"pyproject.toml": "[tool]\nuv = {sources = {a = 1}, index = [1]}\npoetry = {source = 1}"}, None),
}


@pytest.mark.parametrize("case", CASES)
def test_sources_are_read_wherever_a_project_states_them(case):
    files, expected = CASES[case]
    assert plan(files).environment.options.get("sources") == expected


def test_a_member_gets_the_sources_of_its_workspace():
    files = uv(f'{{url = "{WHEEL}"}}') | {"app/pyproject.toml": '[project]\nname = "app"'}
    options = plan(files, sources=["app/a.py"], tests=["app/tests/test_a.py"]).environment.options
    assert options["sources"] == at(WHEEL)
