"""Building Go tests once, and running them as often as needed."""

import itertools
import re
import secrets
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files

from fixbench.languages.base import BUILD, Decisive, Diagnostic, Judge, SuiteRun
from fixbench.languages.go import toolchain
from fixbench.languages.go.command import GoModule, options_of
from fixbench.languages.go.layout import Modules, Package, folder_of, join, packages
from fixbench.languages.go.plan import target
from fixbench.languages.go.unread import mended_tests
from fixbench.languages.judge import run_tests, script_failure
from fixbench.sandbox.sandbox import Completed, Sandbox
from fixbench.sandbox.script import Script
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import Tree
from fixbench.text import shortened

JUDGE = files(__package__).joinpath("inside/judge.go").read_bytes()
_BUILD = files(__package__).joinpath("inside/build.sh").read_text()
# `go list -export` compiles without linking. A folder that has no source is no fault.
_COMPILE = """for folder; do
    shift; if ls "$folder" 2>/dev/null | grep -v '_test.go$' | grep -q '[.]go$'; then set -- "$@" "$folder"; fi
done
[ $# = 0 ] || exec go list -export -f '{{/**/}}' "$@" >&2"""
# A flag with which tests write what they get over what they expect, and the variable that holds it.
_REWRITING_FLAG = re.compile(r'(\w+) += flag\.Bool\("([\w.-]*(?:update|golden|regen|rewrite|overwrite)[\w.-]*)"')
_LOCATED = re.compile(r"^(\S[^:\n]*\.\w+):(\d+)(?::\d+)?: (.*(?:\n\t.*)*)", re.M)
_OUTPUT_CHARS = 20_000
_KEPT_BUILDS = 3


@dataclass(frozen=True)
class _Unit:
    name: str
    module: GoModule
    folder: str
    """As the module's go command names it."""


class _Builder:
    """The commands that build a tree's targets, and the judge that runs them, for the grader and for exports."""

    def __init__(self, sandbox: Sandbox, environment: Environment, tree: Tree, folder: str) -> None:
        self._sandbox, self._environment, self._tree, self._folder = sandbox, environment, tree, folder
        self._modules = Modules(tree, options_of(environment).root)
        self._version = toolchain.numbers(environment.toolchain)
        self._binaries: list[dict[str, str]] = []
        plan = {"Binaries": self._binaries, "CanSkip": self._version >= (1, 21)}
        self.judge = Judge([f"{sandbox.env}/bin/fixbench-judge", f"{sandbox.work}/plan"], plan)

    def build(self, targets: Sequence[str], muted: Collection[str] = ()) -> Iterator[tuple[_Unit, Completed]]:
        """Yields each target just after its command has run."""
        folders = {name: join(name.removeprefix(BUILD)) for name in targets}
        found = packages(self._tree, self._environment.tags, set(folders.values()))
        sources = []
        for name, folder in folders.items():
            module = GoModule(self._sandbox, self._environment, self._modules.owner(folder).folder)
            within = folder if module.folder == "." else folder[len(module.folder) + 1 :] or "."
            unit = _Unit(name, module, target(within))
            if folder in found and found[folder].tests and not name.startswith(BUILD) and name not in muted:
                yield unit, self._build_tests(unit, folder, found[folder])
            elif not (name.startswith(BUILD) and name in muted):
                sources.append(unit)
        for _, group in itertools.groupby(sources, lambda unit: unit.module.folder):
            units = list(group)
            done = self._script(units[0], _COMPILE, *(unit.folder for unit in units))
            if done.code and len(units) > 1:  # Only now is each tried alone.
                yield from ((unit, self._script(unit, _COMPILE, unit.folder)) for unit in units)
            else:
                yield units[0], done

    def _script(self, unit: _Unit, text: str, *args: str) -> Completed:
        # From the top, since a patch may have removed the module's folder.
        command = ["sh", "-c", f'cd "$0" 2>/dev/null || exit 0\n{text}', unit.module.cwd, *args]
        return self._sandbox.run(command, variables=unit.module.variables())

    def _build_tests(self, unit: _Unit, folder: str, package: Package) -> Completed:
        sandbox, import_path = self._sandbox, self._modules.import_path(folder)
        # Named as `go test` would name it, since some programs look at their own name.
        base = re.sub(r"/v([2-9]|[1-9]\d+)$", "", import_path).rpartition("/")[2]
        file = f"{self._folder}/{len(self._binaries)}/{base}.test"
        # For tests that call the go command themselves.
        variables = [f"{name}={unit.module.variables()[name]}" for name in ("GO111MODULE", "GOWORK")]
        there = f"cd {shlex.quote(join(sandbox.cwd, folder))} && export {shlex.join(variables)} && exec "
        verbose = f"-test.v={'test2json' if self._version >= (1, 20) else 'true'}"
        command = there + shlex.join([f"{sandbox.env}/bin/test2json", file, verbose, "-test.paniconexit0"])
        self._binaries.append({"Unit": unit.name, "ImportPath": import_path, "File": file, "Command": command})
        if mended := mended_tests(self._tree, folder):
            sandbox.put(sandbox.cwd, mended)
        names = Counter(header.package.removesuffix("_test") for header in package.tests)
        name = package.sources[0].package if package.sources else names.most_common(1)[0][0]
        return self._script(unit, _BUILD, unit.folder, file, name, self._watched_flags(folder))

    def _watched_flags(self, folder: str) -> str:
        """The flags that make tests check less, but not those that the package's tests set themselves."""
        paths = (path for path in self._tree if path.endswith("_test.go") and folder_of(path) == folder)
        tests = b"".join(self._tree[path].data for path in paths).decode(errors="replace")
        own = _REWRITING_FLAG.findall(tests) if "flag.Bool(" in tests else []
        flags = ["test.short", "quickchecks", *(flag for variable, flag in own if f"*{variable} = " not in tests)]
        setting = ('Set("{}"', 'Lookup("{}"', '"-{}', '"--{}')
        return ", ".join(f'"{flag}"' for flag in flags if not any(form.format(flag) in tests for form in setting))


class GoSuite:
    def __init__(
        self, sandbox: Sandbox, environment: Environment, tree: Tree, targets: Sequence[str], muted: Collection[str]
    ):
        self._sandbox, self._built = sandbox, SuiteRun()
        folder = f"{sandbox.work}/builds/{'only' if isinstance(sandbox, Script) else secrets.token_hex(4)}"
        sandbox.script(f'mkdir -p "$1"; cd "$1/.."; ls -t | tail -n +{_KEPT_BUILDS + 1} | xargs rm -rf', folder)
        builder = _Builder(sandbox, environment, tree, folder)
        self.judge = builder.judge
        for unit, done in builder.build(targets, muted):
            script_failure(sandbox, unit.name)
            if done.code:
                self._refused(unit.name, unit.module, done)

    def _refused(self, unit: str, module: GoModule, done: Completed) -> None:
        located = [
            Diagnostic(unit, message, join(module.folder, path) if path[0] != "/" else path, int(line))
            for path, line, message in _LOCATED.findall(done.text)
        ]
        self._built.diagnostics += located or [Diagnostic(unit, shortened(done.text.strip(), _OUTPUT_CHARS))]
        self._built.limit = self._built.limit or done.limit
        self._built.log += done.text

    def __call__(self, timeout: float, decisive: Decisive) -> SuiteRun:
        result = SuiteRun({}, list(self._built.diagnostics), self._built.limit, self._built.log)
        run_tests(self._sandbox, self.judge, result, timeout, decisive, str)
        return result
