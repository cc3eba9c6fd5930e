"""Building Go tests once, and running them as often as needed."""

import itertools
import json
import re
import secrets
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from fixbench.languages.base import BUILD, Decisive, Diagnostic, Outcome, SuiteRun
from fixbench.languages.go import toolchain
from fixbench.languages.go.command import GoModule, options_of
from fixbench.languages.go.layout import Modules, Package, folder_of, join, packages
from fixbench.languages.go.plan import target
from fixbench.languages.go.unread import mended_tests
from fixbench.sandbox.box import Box, Completed, Limit
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree
from fixbench.text import shortened

# In the external test package, whose tests run after the package's own, and in the file that sorts last.
_MUST_FAIL = 'package {package}_test\n\nimport {name}_ "testing"\n\nfunc {name}(t *{name}_.T) {{ t.Fail() }}\n'
_LOCATED = re.compile(r"^(\S[^:\n]*\.\w+):(\d+)(?::\d+)?: (.*(?:\n\t.*)*)", re.M)
_UNREAD_IN_A_TEST = re.compile(r"_test\.go:.* declared (and|but) not used")
_MAX_CRASHES = 40
_MAX_LIMITS = 3
_OUTPUT_CHARS = 20_000
_KEPT_BUILDS = 3


@dataclass(frozen=True)
class _Binary:
    unit: str
    import_path: str
    file: str
    must_fail: str


@dataclass
class _Process:
    """What one test process reported."""

    statuses: dict[str, Literal["pass", "fail", "skip"]] = field(default_factory=dict)
    outputs: dict[str, list[str]] = field(default_factory=dict)
    running: dict[str, None] = field(default_factory=dict)
    last_failed: str = ""
    finished: bool = False
    panicked: bool = False
    """The testing package caught a panic, and reported its test as failed before it let the process die."""
    one_at_a_time: bool = False
    log: list[str] = field(default_factory=list)

    def culprits(self) -> list[str]:
        """The top-level tests that may have ended the process."""
        tests = list(self.running)[-1 if self.one_at_a_time else 0 :]
        if self.last_failed and (self.panicked or not tests):
            tests = [self.last_failed]
        return [] if self.finished else list(dict.fromkeys(test.partition("/")[0] for test in tests))


class GoSuite:
    def __init__(self, box: Box, environment: Environment, tree: Tree, targets: Sequence[str], muted: Collection[str]):
        self._box, self._environment, self._tree = box, environment, tree
        self._modules = Modules(tree, options_of(environment).root)
        self._binaries: list[_Binary] = []
        self._built = SuiteRun()
        self._folder = f"{box.work}/builds/{secrets.token_hex(4)}"
        box.script(f'mkdir -p "$1"; cd "$1/.."; ls -t | tail -n +{_KEPT_BUILDS + 1} | xargs rm -rf', self._folder)
        folders = {name: join(name.removeprefix(BUILD)) for name in targets}
        found = packages(tree, environment.tags, set(folders.values()))
        present = {folder_of(path) for path in tree if path.endswith(".go") and not path.endswith("_test.go")}
        sources = {}
        for name, folder in folders.items():
            if folder in found and found[folder].tests and not name.startswith(BUILD) and name not in muted:
                self._build_tests(name, folder, found[folder])
            elif folder in present and not (name.startswith(BUILD) and name in muted):
                sources[name] = folder
        self._build_sources(sources)

    def _module(self, folder: str) -> GoModule:
        return GoModule(self._box, self._environment, self._modules.owner(folder).folder)

    def _build_tests(self, unit: str, folder: str, package: Package) -> None:
        names = Counter(header.package.removesuffix("_test") for header in package.tests)
        package_name = package.sources[0].package if package.sources else names.most_common(1)[0][0]
        must_fail, directory = f"Test{secrets.token_hex(8).upper()}", f"{self._box.cwd}/{folder}"
        source = f"zzzz{secrets.token_hex(8)}_test.go"
        self._box.put(directory, {source: File(_MUST_FAIL.format(package=package_name, name=must_fail).encode())})
        import_path = self._modules.import_path(folder)
        # Named as `go test` would name it, since some programs look at their own name.
        base = re.sub(r"/v([2-9]|[1-9]\d+)$", "", import_path).rpartition("/")[2]
        binary = _Binary(unit, import_path, f"{self._folder}/{len(self._binaries)}/{base}.test", must_fail)
        module = self._module(folder)
        command = ["test", "-c", "-vet=off", "-ldflags=-s -w", "-o", binary.file, within(module, folder)]
        done = module.go(command)
        if done.code and _UNREAD_IN_A_TEST.search(done.text) and (mended := mended_tests(self._tree, folder)):
            self._box.put(self._box.cwd, mended)
            done = module.go(command)
        self._box.must(["rm", "-f", f"{directory}/{source}"])
        if done.code:
            self._refused(unit, module, done)
        else:
            self._binaries.append(binary)

    def _build_sources(self, sources: dict[str, str]) -> None:
        """`go list -export` compiles without linking. Only when a module's folders fail together is each tried alone."""
        for _, group in itertools.groupby(sources, lambda unit: self._modules.owner(sources[unit])):
            units = list(group)
            module = self._module(sources[units[0]])
            if len(units) > 1 and not _compile(module, [sources[unit] for unit in units]).code:
                continue
            for unit in units:
                if (done := _compile(module, [sources[unit]])).code:
                    self._refused(unit, module, done)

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
        for binary in self._binaries:
            if not self._run(binary, result, timeout, decisive):
                break
        return result

    def _run(self, binary: _Binary, result: SuiteRun, timeout: float, decisive: Decisive) -> bool:
        """Run a package's tests, and again without each that ends the process. False: the answer is known."""
        crashed: list[str] = []
        flags: list[str] = []
        limits = 0
        while True:
            process, limit = self._start(binary, flags + self._without(binary, crashed, timeout), timeout)
            process.one_at_a_time = bool(flags)
            result.log += "".join(process.log)
            result.limit = result.limit or limit
            culprits = [name for name in process.culprits() if name not in (*crashed, binary.must_fail)]
            if limit and any(decisive(f"{binary.import_path}::{name}") for name in culprits):
                _record(binary, process, limit, result)
                return False
            if len(culprits) > 1 and not flags:
                flags = ["-test.parallel=1"]  # One at a time, to see which it was.
                continue
            _record(binary, process, limit, result)
            crashed += culprits
            limits += limit is not None
            if not culprits or len(crashed) > _MAX_CRASHES or limits >= _MAX_LIMITS:
                return True

    def _without(self, binary: _Binary, crashed: list[str], timeout: float) -> list[str]:
        if not crashed:
            return []
        if toolchain.numbers(self._environment.toolchain) >= (1, 21):
            return [f"-test.skip=^({'|'.join(crashed)})$"]
        listed = self._box.run([binary.file, "-test.list=."], cwd=self._cwd(binary), timeout=timeout).text.split()
        return [f"-test.run=^({'|'.join(name for name in listed if name.isidentifier() and name not in crashed)})$"]

    def _cwd(self, binary: _Binary) -> str:
        return join(self._box.cwd, binary.unit)

    def _start(self, binary: _Binary, flags: list[str], timeout: float) -> tuple[_Process, Limit | None]:
        framed = toolchain.numbers(self._environment.toolchain) >= (1, 20)
        arguments = [f"-test.v={'test2json' if framed else 'true'}", "-test.paniconexit0", *flags]
        variables = self._module(join(binary.unit)).variables()
        # For tests that call the go command themselves.
        variables = {name: variables[name] for name in ("GO111MODULE", "GOWORK")}
        command = [f"{self._box.env}/bin/test2json", binary.file, *arguments]
        done = self._box.run(command, cwd=self._cwd(binary), variables=variables, timeout=timeout)
        return _read(done.text), done.limit


def within(module: GoModule, folder: str) -> str:
    return target(folder if module.folder == "." else folder[len(module.folder) + 1 :] or ".")


def _compile(module: GoModule, folders: list[str]) -> Completed:
    return module.go(["list", "-export", "-f", "", *(within(module, folder) for folder in folders)])


def _events(text: str) -> Iterator[dict[str, Any]]:
    for line in text.split("\n"):
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = None
        if isinstance(event, dict):
            yield event
        elif line:
            yield {"Action": "output", "Output": f"{line}\n"}


def _read(text: str) -> _Process:
    process = _Process()
    said_pass: set[str] = set()
    for event in _events(text):
        action, test = event.get("Action"), str(event.get("Test", ""))
        if action == "output":
            line = str(event.get("Output", ""))
            process.panicked |= "[recovered" in line
            process.finished |= not test and line in ("FAIL\n", "PASS\n")
            if line.lstrip().startswith("--- PASS"):
                said_pass.add(test)
            if not line.startswith(("=== ", "--- PASS")):
                process.log.append(line)
                process.outputs.setdefault(test, []).append(line)
        elif test and action in ("run", "cont"):
            process.running[test] = None
            process.finished, process.panicked, process.last_failed = False, False, ""
        elif action == "pass" and test not in said_pass:
            continue  # When a process exits with 0, test2json passes whichever test was running.
        elif test and action in ("pass", "fail", "skip", "pause"):
            process.running.pop(test, None)
            if action != "pause" and process.statuses.get(test) != "fail":
                process.statuses[test] = action
            if action == "fail":
                process.last_failed = test
    return process


def _record(binary: _Binary, process: _Process, limit: Limit | None, result: SuiteRun) -> None:
    witnessed = process.statuses.get(binary.must_fail) == "fail"
    statuses = dict(process.statuses)
    culprits = process.culprits()
    ended = [*culprits, *(test for test in process.running if test.partition("/")[0] in culprits)]
    statuses |= dict.fromkeys(ended, "fail")
    if not statuses and not process.finished:
        cause = f"It met the {limit} limit." if limit else shortened("".join(process.log), _OUTPUT_CHARS)
        result.diagnostics.append(Diagnostic(binary.unit, f"The tests ended before the first one ran. {cause}"))
    for test, status in statuses.items():
        lines = process.outputs.get(test, []) if status == "fail" else []
        if test in ended:
            lines = [*lines, *process.outputs.get("", []), *([f"Stopped at the {limit} limit.\n"] if limit else [])]
        if test != binary.must_fail:
            outcome = Outcome(status, binary.unit, shortened("".join(lines), _OUTPUT_CHARS), witnessed)
            result.tests[f"{binary.import_path}::{test}"] = outcome
