"""What a path says of a file in a JavaScript or TypeScript project."""

import re

from fixbench.languages.roles import FileRules
from fixbench.tasks.tree import Tree

_SUFFIX = r"\.([cm]?[jt]s|[jt]sx)$"
CODE = re.compile(_SUFFIX)
TYPED = re.compile(r"\.([cm]?ts|tsx)$")
MANIFEST = re.compile(
    r"(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-(lock|workspace)\.yaml|bun\.lockb?"
    r"|\.(npmrc|yarnrc(\.yml)?|pnpmfile\.cjs)|patches/[^/]+\.(patch|diff))$|(^|/)\.yarn/(patches|plugins)/"
)
"""What a package manager reads."""
_TOOLING = re.compile(
    r"(^|/)(node_modules(/|$)|\.yarn/|\.pnp\.[^/]+$|\.(nvmrc|node-version|swcrc|browserslistrc|babelrc[^/]*)$"
    r"|[jt]sconfig[^/]*\.json$|(babel|\.?postcss|tailwind|rollup|rolldown|tsup|tsdown|webpack|esbuild|build)(\.config|rc)\b[^/]*$)"
)
_RUNNER_SETTINGS = re.compile(
    r"(^|/)((jest|vitest|mocha)[.-]([\w-]+\.)?(config|setup|workspace|preset|projects|polyfills?)[^/]*|vite\.config\.\w+|\.mocharc[^/]*|\.env\.test[^/]*|node\.config\.json)$"
)
# `spec.js`, `ab-test.js` and `src/spec/` are as often a part of the product.
_NAMED_TEST = re.compile(rf"(^|/)tests?{_SUFFIX}|[^/]([._]test|\.spec)(-d)?{_SUFFIX}")
_SURELY_A_TEST = re.compile(rf"[^/][._-](test|spec){_SUFFIX}")
_TEST_FOLDER = re.compile(r"(^|/)(__(tests?|mocks|fixtures|snapshots)__|tests?|test-d|e2e)/|^specs?/")
_SUPPORT = re.compile(
    rf"(^|/)(setup[-_.]?(tests?|jest|vitest|mocha)|tests?[-_.]?(setup|utils?|helpers?)|config/jest)(/|{_SUFFIX})", re.I
)
_NO_TESTS_IN = re.compile(
    r"(^|/)_*(fixtures?|mocks|snapshots|helpers?|support|node_modules)_*/|\.d\.[cm]?ts$|\.test-d\."
)
_CHORES = re.compile(
    r"(^|/)(\.?(eslint|prettier)(rc|ignore|\.config)[^/]*|\.npmignore|renovate\.json5?)$|^\.(changeset|husky)/"
)
_DEFINES_TESTS = re.compile(
    rb"^(await |;)?(describe|it|test|suite|context|\w*Tester)(\.\w+)*\s*[(`]|[\"']node:test[\"']", re.M
)


def _collects(path: str) -> bool:
    named = _NAMED_TEST.search(path) or _TEST_FOLDER.search(path)
    return bool(CODE.search(path) and named and not (_NO_TESTS_IN.search(path) or _SUPPORT.search(path)))


FILES = FileRules(
    code=CODE,
    roles=[
        (re.compile(r"(^|/)(__fixtures__|fixtures?|tests?|__tests__)/"), "test"),
        (MANIFEST, "setup"),
        (_TOOLING, "setup"),
        *((pattern, "test") for pattern in (_NAMED_TEST, _TEST_FOLDER, _RUNNER_SETTINGS, _SUPPORT)),
        (_CHORES, "docs"),
    ],
    collects=_collects,
)


def test_files(tree: Tree) -> list[str]:
    """Those that define tests, as far as their names and their text show."""
    found = (path for path in tree if FILES.is_test_code(path) and tree[path].is_regular)
    return sorted(path for path in found if _SURELY_A_TEST.search(path) or _DEFINES_TESTS.search(tree[path].data))
