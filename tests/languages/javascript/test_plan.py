"""What a project's files say of its tests and its environment."""

import json

import pytest

from fixbench.errors import Rejected
from fixbench.languages.base import Change
from fixbench.languages.javascript import toolchain
from fixbench.languages.javascript.commands import Command, command_of
from fixbench.languages.javascript.packages import Package
from fixbench.languages.registry import by_name
from fixbench.settings import RepoSettings
from fixbench.tasks.tree import File

JAVASCRIPT = by_name("javascript")


def tree_of(manifest, **files):
    texts = {"package.json": json.dumps(manifest), "a.js": "", "a.test.js": "", **files}
    return {path: File(text.encode()) for path, text in texts.items()}


def planned(manifest, date="2024-03-01", **files):
    tree = tree_of(manifest, **files)
    return JAVASCRIPT.builder.plan(Change("a/b", "", date, tree, tree, ["a.js"], ["a.test.js"]), RepoSettings(), "near")


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        (
            "source",
            "src/version-spec.ts src/adapters/vitest.ts src/ab-test.js src/app.config.ts src/spec/a.js latest.js",
        ),
        (
            "test",
            "a.spec.tsx test.js setupJest.js mocha.setup.js config/jest/a.js jest.e2e.config.ts test/a/package.json",
        ),
        ("setup", "app/package.json pnpm-lock.yaml tsconfig.build.json babel.config.js node_modules"),
    ],
)
def test_roles(role, paths):
    assert {JAVASCRIPT.files.role_of(path) for path in paths.split()} == {role}


@pytest.mark.parametrize(
    ("script", "command"),
    [
        (
            "standard --env mocha && mocha -R dot --bail -r esm test/unit",
            Command("mocha", ["-r", "esm"], ["test/unit"]),
        ),
        ("cross-env TZ=UTC jest a.test && jest --coverage -c b.js", Command("jest", ["-c", "b.js"])),
        ("jest --testPathIgnorePatterns e2e", Command("jest", ["--testPathIgnorePatterns", "e2e"])),
        ("nyc --require ts-node/register mocha", Command("mocha", node_flags=["--require", "ts-node/register"])),
        ("TZ=UTC pnpm other -- --dom", Command("vitest", ["--dom"], variables={"TZ": "UTC"})),
        ("tsx --test 'src/*.ts'", Command("node", [], ["src/*.ts"], ["--import=tsx"])),
        ("npm test", None),
    ],
)
def test_the_runner_is_found_in_the_script(script, command):
    package = Package(tree_of({"scripts": {"test": script, "other": "vitest run --coverage"}}), ".")
    assert command_of(package, []) == command


@pytest.mark.parametrize(
    ("files", "date", "in_ci", "version"),
    [
        ({}, "2024-03-01", [], 20),
        ({}, "2019-01-01", [], 16),
        ({}, "2024-03-01", ["18.x", "21", "22"], 18),
        ({".nvmrc": "v22.1.0\n"}, "2024-03-01", ["18"], 22),
    ],
)
def test_node_follows_the_pin_ci_and_the_date(files, date, in_ci, version):
    assert toolchain.choose(Package(tree_of({}, **files), "."), date, in_ci) == version


def test_a_release_shares_its_environment_and_a_new_dependency_does_not():
    def key(**fields):
        return planned({"devDependencies": {"jest": "29"}, **fields}).environment.key

    assert key(version="1.0.0") == key(version="1.0.1", scripts={"lint": "eslint"}) != key(dependencies={"a": "1"})


def test_another_runner_is_named():
    with pytest.raises(Rejected, match="run with ava"):
        planned({"devDependencies": {"ava": "6"}})
