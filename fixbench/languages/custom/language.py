"""A repository's own commands, as a language. Its one target is the whole suite."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError

from fixbench.errors import InputError
from fixbench.languages.base import Builder, Change, Judge, Language, Outcome, Plan, Resolved, Scope, TestRunner
from fixbench.languages.judge import Judged
from fixbench.languages.roles import DOCS, FIXTURE, FileRules, globs
from fixbench.sandbox.sandbox import Sandbox
from fixbench.settings import Recipe, RepoSettings
from fixbench.tasks.records import Environment, digest
from fixbench.tasks.tree import File, Tree

_SUITE = "."
_TEST = re.compile(r"(^|/)(specs?/|t/|test_[^/]*$)|([-_.](tests?|spec)|Tests?)\.\w+$")
_MANIFEST = re.compile(
    r"(^|/)(Gemfile|composer\.json|package(-lock)?\.json|cpanfile|conanfile\.\w+|vcpkg\.json|pubspec\.yaml"
    r"|requirements[^/]*\.txt|go\.(mod|sum)|Cargo\.toml|mix\.exs|[^/]*\.(lock|gemspec|rockspec|cabal))$|^vendor/"
)
_BUILD_FILE = re.compile(
    r"(^|/)((GNU)?[Mm]akefile(\.\w+)?|CMake\w+\.(txt|json)|meson(\.build|_options\.txt)|configure(\.ac)?|Rakefile"
    r"|\.rspec|phpunit[^/]*\.xml[^/]*|pom\.xml|BUILD|build\.(zig|sbt)|[^/]*\.(mk|cmake|bazel|gradle(\.kts)?|\w+proj))$"
)
# A file that a command starts, by itself or through an interpreter.
_STARTED = re.compile(r"(?:^|[;&|(\n]) *(?:\w+=\S* +)*(?:(?:(?:ba)?sh|ruby|perl|php|python3?|node|lua) +(?:-\S+ +)*)?([\w./-]+\.\w+|\./[\w/-]+)")  # fmt: skip


def _recipe(options: Mapping[str, Any]) -> Recipe:
    try:
        return Recipe.model_validate(options.get("recipe"))
    except ValidationError as error:
        raise InputError(f"A task's recipe is damaged: {error.errors()[0]['msg']}.", "Restore the set.") from None


def _globs(patterns: Sequence[str]) -> re.Pattern[str]:
    """`**/` may stand for no folder at all."""
    return globs(*(each.removeprefix("./") for glob in patterns for each in (glob, glob.replace("**/", ""))))


def _files(options: Mapping[str, Any]) -> FileRules:
    """A patch may change only the source and the documents, since any other file may steer the build or the tests."""
    recipe = _recipe(options)
    source, tests = _globs(["*" if glob == "." else glob for glob in recipe.source_paths]), _globs(recipe.test_paths)
    started = _globs(_STARTED.findall(f"{recipe.build_command}\n{recipe.test_command}"))
    return FileRules(
        code=source,
        roles=[
            (_MANIFEST, "setup"),
            *((pattern, "test") for pattern in (tests, _TEST, FIXTURE, _BUILD_FILE, started)),
            (DOCS, "docs"),
            (source, "source"),
            (re.compile(""), "test"),
        ],
        collects=lambda path: any(pattern.search(path) for pattern in (tests, _TEST, FIXTURE)),
    )


def _plan(change: Change, settings: RepoSettings, scope: Scope) -> Plan:
    options = settings.language_options
    if settings.setup:  # Its commands read the manifests.
        manifests = sorted(filter(_MANIFEST.search, change.start))
        options["manifests"] = digest([(path, change.start[path].data.hex()) for path in manifests])[:20]
    image = settings.image or "buildpack-deps:bookworm"
    return Plan(Environment(language="custom", toolchain="any", image=image, workdir="repo", options=options), [_SUITE])


def _enter(sandbox: Sandbox, environment: Environment) -> None:
    sandbox.path = [f"{sandbox.env}/bin"]
    sandbox.variables |= {"FIXBENCH_ENV": sandbox.env}


def _prepare(sandbox: Sandbox, environment: Environment, tree: Tree, date: str) -> Resolved:
    _enter(sandbox, environment)
    sandbox.script('mkdir -p "$1/bin"', sandbox.env)
    return Resolved(environment)


def _build(
    sandbox: Sandbox, environment: Environment, tree: Tree, targets: Sequence[str], muted: Collection[str]
) -> Judged:
    """The judge builds at each run, from the bare tree: a stranger's build files may not know what is out of date."""
    recipe, folder = _recipe(environment.options), f"{sandbox.work}/recipe"
    sandbox.put(folder, {n: File(files(__package__).joinpath(n).read_bytes()) for n in ("judge.sh", "junit.awk")})
    # The source cannot be built without its tests, so where those are muted, nothing runs.
    commands = (recipe.build_command, recipe.test_command) if _SUITE in targets and _SUITE not in muted else ("", "")
    build, test = (
        command and f"cd {shlex.quote(sandbox.cwd)} && exec bash {flags} {shlex.quote(command)}"
        for command, flags in zip(commands, ("-ec", "-c"), strict=True)
    )
    return Judged(sandbox, Judge(["bash", f"{folder}/judge.sh", sandbox.cwd, build, test, recipe.junit_xml], {}))


def _tests_in(path: str, source: bytes, tests: Mapping[str, Outcome]) -> set[str]:
    """A report need not name files. These are the tests that the text names, or else those named for the file."""
    text, stem = source.decode(errors="replace"), PurePosixPath(path).stem
    named = {test for test in tests if re.search(rf"(?<!\w){re.escape(test.partition('::')[2])}(?!\w)", text)}
    return named or {test for test in tests if stem in re.split(r"[^\w-]+", test)}


def _changed_tests(change: Change, tests: Mapping[str, Outcome]) -> set[str]:
    changed = set()
    for path in filter(change.green.__contains__, change.tests):
        old = set(change.start[path].data.splitlines()) if path in change.start else set()
        added = [line for line in change.green[path].data.splitlines() if line not in old]
        changed |= _tests_in(path, b"\n".join(added), tests)
    return changed


def _by_hand(sandbox: Sandbox, environment: Environment) -> str:
    recipe = _recipe(environment.options)
    return f"({recipe.build_command}) && " * bool(recipe.build_command) + recipe.test_command


CUSTOM = Language(
    "custom",
    FileRules(code=globs(), roles=[]),  # It owns no file, and so is never detected.
    Builder(_plan, "custom.Dockerfile", prepare=_prepare, enter=_enter),
    TestRunner(_build, target_of=lambda _: _SUITE, tests_in=_tests_in, changed_tests=_changed_tests, by_hand=_by_hand),
    files_from=_files,
)
