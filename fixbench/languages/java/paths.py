"""What a path says of a file in a Java project."""

import re

from fixbench.languages.roles import FileRules

CODE = re.compile(r"\.java$")
_TEST_CLASS = re.compile(r"(^|/)(Test\w*|\w*(Tests?|TestCase))\.java$")
_TEST_FOLDER = re.compile(r"(^|/)src/(test\w*|it|\w+Test|jmh)/")
_BUILD = re.compile(
    r"(^|/)(pom\.xml|[^/]*\.gradle(\.kts)?|gradle\.(properties|lockfile)|(mvn|gradle)w(\.\w+)?|lombok\.config)$"
    r"|(^|/)(\.mvn|buildSrc|build-logic)(/|$)|(^|/)gradle/(wrapper/|[^/]*\.(toml|xml)$)"
)
_LOADED_BY_JUNIT = re.compile(
    r"(^|/)(junit-platform\.properties|META-INF/services/org\.junit\.[^/]*|\.fixbench-[^/]*)$"
)


def _collects(path: str) -> bool:
    return bool(_TEST_CLASS.search(path)) and FILES.role_of(path) == "test" and "/resources/" not in path


FILES: FileRules = FileRules(
    code=CODE,
    roles=[
        (_TEST_FOLDER, "test"),
        (_BUILD, "setup"),
        (_LOADED_BY_JUNIT, "test"),
        (re.compile(r"(^|/)src/main/"), "source"),  # Even in a package named `test`.
        # What a build would take for its own earlier output.
        (re.compile(r"(^|/)(target/(test-)?classes|build/classes)/"), "setup"),
        (re.compile(r"(^|/)src/(site|changes)/"), "docs"),
    ],
    collects=_collects,
)


def module_of(path: str) -> str:
    """By the usual layout."""
    return match[1] if (match := re.match(r"(.+?)/src/", path)) and not path.startswith("src/") else "."
