import itertools
import os
import re
import subprocess

import pytest

from fixbench.grading.patching import is_protected
from fixbench.languages.registry import LANGUAGES, language_of
from tests.support.sets import make_task

FOLDERS = [
    "", "pkg/", "test/", "Tests/", "a/tests/", "testdata/", "vendor/", "vendor/testdata/", "fixtures/", "docs/",
    "docs/fixtures/", "testing/", "a/testing/", "internal/a/testing/", "testutil/", "e2e-tests/", "unit_tests/",
    "Godeps/", "__pycache__/", "a.egg-info/", "requirements/", "conftest/", "latest/", "spec/", "spec/a/", "a b/", "é/",
]  # fmt: skip
NAMES = [
    "a.go", "a_test.go", "latest.go", "go.mod", "go.sum", "go.work", "Gopkg.lock", "a.py", "a.pyi", "test_a.py",
    "a_test.py", "test.py", "conftest.py", "Conftest.PY", "sitecustomize.py", "setup.py", "setup.cfg", "tox.ini",
    "pytest.ini", "pyproject.toml", "requirements-dev.txt", "dev.txt", "a.pth", "a.pyc", "a.golden", "README.md",
    "testdata", "a.check", "Makefile",
]  # fmt: skip
PATHS = ["".join(parts) for parts in itertools.product(FOLDERS, NAMES)]


@pytest.mark.parametrize("test_paths", [[], ["/spec/", "*.check", "a [b]", "p?g/*a*o"]])
@pytest.mark.parametrize("language", LANGUAGES)
def test_the_exported_pattern_protects_what_the_grader_protects(language, test_paths):
    task = make_task(1, language=language, test_paths=test_paths)
    recipe = {"source_paths": ["**/*.go", "pkg"], "test_command": "sh a.check", "junit_xml": "out.xml"}
    task = task.model_copy(update={"environment": task.environment.model_copy(update={"options": {"recipe": recipe}})})
    wanted = [path for path in PATHS if is_protected(task, path)]
    pattern = language_of(task).files.protected_pattern(test_paths)
    done = subprocess.run(
        ["grep", "-zaP", "--", pattern],
        input="\0".join(PATHS).encode(),
        env=os.environ | {"LC_ALL": "C"},
        capture_output=True,
        check=True,
    )
    assert done.stdout.decode().split("\0")[:-1] == wanted
    assert [path for path in PATHS if re.search(pattern, path)] == wanted
    assert 0 < len(wanted) < len(PATHS)
