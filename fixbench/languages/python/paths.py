"""What a path says of a file in a Python repository."""

import posixpath
import re
from collections.abc import Sequence

from fixbench.languages.paths import is_below
from fixbench.languages.roles import FileRules

TEST_FOLDER = re.compile(r"(^|/)(tests?|(unit|integration|functional)_?tests?|[^/]+[-_]tests|test_?suite|testdata)/|^testing/")  # fmt: skip
# Below the top, `test.py` and `tests.py` are as often a library's own modules.
TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_tests?)\.py$|^tests?\.py$")
# What pytest or the interpreter loads unasked, in any form that can be imported.
RUNNER = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)$|(conftest|sitecustomize|usercustomize)(\.[^/]*$|/)|__pycache__/)"
    r"|\.(pth|pyc|egg-link)$|\.(dist-info|egg-info)(/|$)",
    re.IGNORECASE,
)
MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.cfg|tox\.(ini|toml)|noxfile\.py|(hatch|uv|poetry)\.toml|MANIFEST\.in|\.coveragerc"
    r"|(uv|poetry|pdm|Pipfile)\.lock|Pipfile|pylock(\.[^/]+)?\.toml|\.python-version[^/]*"
    r"|([^/]*(requirements|constraints)[^/]*|requirements/[^/]+)\.(txt|in))$|^setup\.py$"
)


def is_code(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def is_test_module(path: str) -> bool:
    """Named as pytest or unittest would have it."""
    name = posixpath.basename(path)
    return FILES.own_role(path) == "test" and bool(re.fullmatch(r"(test.*|.*_tests?)\.py", name))


FILES = FileRules(
    code=re.compile(r"\.pyi?$"),
    roles=[
        (TEST_FOLDER, "test"),
        (TEST_FILE, "test"),
        (RUNNER, "test"),
        (MANIFEST, "setup"),
        (re.compile(r"^(?!docs?/)(?s:.*)\.pyi?$"), "source"),
    ],
    collects=is_test_module,
)


def module_name(path: str, roots: Sequence[str]) -> str:
    """The name that imports this file, by the deepest root that holds it. Empty where there is none."""
    root = max((root for root in roots if is_below(path, root)), key=lambda root: (root != ".", len(root)), default="")
    parts = posixpath.splitext(posixpath.relpath(path, root))[0].split("/") if root else []
    return ".".join(parts).removesuffix(".__init__") if all(part.isidentifier() for part in parts) else ""
