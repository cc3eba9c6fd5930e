"""Running pytest on a tree, and checking that its changed sources load."""

import json
import os
import posixpath
import re
import secrets
from collections.abc import Collection, Sequence
from importlib.resources import files
from typing import Any

from fixbench.languages import by_name
from fixbench.languages.base import BUILD, Decisive, Diagnostic, Outcome, SuiteRun
from fixbench.languages.python import events, paths
from fixbench.languages.python.recipe import options_of
from fixbench.languages.roles import role_of
from fixbench.sandbox.base import ENV, WORK
from fixbench.sandbox.box import Box, Completed
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree
from fixbench.text import last_words, shortened

# One for each way in which a test says no.
MUST_FAIL = """import unittest

import pytest


def test_{0}():
    assert len("") == 1


def test_{1}():
    with pytest.raises(KeyError):
        pass


class Test{0}(unittest.TestCase):
    def test_{2}(self):
        self.assertEqual(0, 1)


test_{0}.__test__ = test_{1}.__test__ = True  # whatever `python_functions` is
"""
_CHANGED_SINCE = """xargs -0 sh -c 'find "$@" -maxdepth 0 -cnewer "$0"' "$0" """
_PLACES = re.compile(r'^(?:E? *File "([^"\n]+)", line (\d+)|([^\s:]+\.py):(\d+): in )', re.M)
_NOISE = re.compile(
    r"^(Hint: make sure your test modules.*|Traceback:|ImportError while importing test module.*)\n"
    r"|^\S*/(importlib|_pytest|pluggy|py/_path)/\S+: in .*\n(    .*\n)*|^<frozen importlib.*\n(    .*\n)*|^ +[~^]+\n",
    re.M,
)
_MAX_CRASHES = 20
_MAX_LIMITS = 3
_OUTPUT_CHARS = 4000


def python_of(box: Box) -> str:
    return f"{box.env}/venv/bin/python"


def enter(box: Box) -> None:
    box.path = [f"{box.env}/venv/bin", f"{box.env}/tools"]
    box.variables |= {"VIRTUAL_ENV": f"{box.env}/venv", "FIXBENCH_TREE": box.cwd, "PYTHONHASHSEED": "0"}
    inside = files(__package__).joinpath("inside")
    names = ("run_tests.py", "check_source.py")
    box.put(f"{box.work}/runner", {name: File(inside.joinpath(name).read_bytes()) for name in names})


class PythonSuite:
    """A target is a project's folder, for the suite that pytest finds there, or a test file."""

    def __init__(self, box: Box, environment: Environment, tree: Tree, targets: Sequence[str], muted: Collection[str]):
        self._box, self._tree, self._muted = box, tree, set(muted)
        self._options = options_of(environment)
        language = by_name(environment.language)
        self.test_files = [path for path in tree if role_of(path, language, self._options.test_paths) == "test"]
        code = (tree[path].data for path in self.test_files if path.endswith(".py"))
        self.uses_hypothesis = any(b"hypothesis" in data for data in code)
        wanted = [target for target in targets if target not in muted]
        self.sources = [t.removeprefix(BUILD) for t in wanted if t.startswith(BUILD) and t.removeprefix(BUILD) in tree]
        self.files = [target for target in wanted if target in tree]
        self.suites = [t for t in wanted if t not in tree and any(paths.is_below(p, t) for p in self.test_files)]
        self._folder = f"{box.work}/runner/run"

    def __call__(self, timeout: float, decisive: Decisive) -> SuiteRun:
        result = SuiteRun()
        self._box.script('touch "$1"', f"{self._box.work}/runner/began")
        seen: set[str] = set()
        going = True
        for folder in self.suites:
            going = going and self._run(folder, [], result, seen, timeout, decisive)
        # The project's settings may keep a file out of its suite.
        if going and (rest := [path for path in self.files if path not in seen | result.broken]):
            going = self._run(self._options.folder, rest, result, seen, timeout, decisive)
        # Last, so that no source runs before pytest does.
        for path in self.sources if going else []:
            self._check(path, result, timeout)
        result.diagnostics = [d for d in dict.fromkeys(result.diagnostics) if d.unit not in self._muted]
        result.log = _log(result)
        return result

    def _run(
        self, folder: str, named: list[str], result: SuiteRun, seen: set[str], timeout: float, decisive: Decisive
    ) -> bool:
        """Run the tests, and again without each that ends the process. False: the answer is known."""
        without: list[str] = []
        limits = 0
        while True:
            process, done, witnessed = self._start(folder, named, without, timeout)
            result.limit = result.limit or done.limit
            seen |= process.collected
            ending = f"Stopped at the {done.limit} limit." if done.limit else self._last_words(done)
            self._record(process, witnessed, result)
            if process.running:
                output = self._clean(process.failures.get(process.running, "")) + ending
                self._note(process.running, "fail", output, False, result)
                if done.limit and decisive(self._portable(process.running)):
                    return False
            elif process.collecting in self._tree:
                seen.add(process.collecting)
                self._refuse([process.collecting], ending, result)
                if done.limit and decisive(process.collecting):
                    return False
            elif not process.collected or process.collecting or (done.code not in (0, 1, 5) and not process.statuses):
                cause = next(iter(process.errors.values()), ending)
                self._refuse(named or [folder, *self._modules_below(folder)], cause, result)
                return not done.limit
            else:
                return True
            without.append(process.running or process.collecting)
            limits += done.limit is not None
            if len(without) > _MAX_CRASHES or limits >= _MAX_LIMITS or (named and set(named) <= set(without)):
                return True

    def _start(
        self, folder: str, named: list[str], without: list[str], timeout: float
    ) -> tuple[events.Process, Completed, bool]:
        box, names = self._box, [secrets.token_hex(8) for _ in range(3)]
        must_fail = f"{self._folder}/test_{secrets.token_hex(8)}.py"
        arguments = [f"{box.cwd}/{path}" for path in named if path not in without]
        order: dict[str, Any] = {
            "arguments": ["-q", f"--basetemp={box.tmp}/pytest", *arguments],
            "events": f"{self._folder}/events",
            "tree": box.cwd,
            "test_files": self.test_files,
            "without": [*without, *self._muted],
            "must_fail": must_fail,
            "hypothesis": self.uses_hypothesis,
        }
        box.script('rm -rf "$1"', self._folder)
        texts = {"order": json.dumps(order), posixpath.basename(must_fail): MUST_FAIL.format(*names)}
        box.put(self._folder, {name: File(text.encode()) for name, text in texts.items()})
        command = [python_of(box), f"{box.work}/runner/run_tests.py", f"{self._folder}/order"]
        done = box.run(command, cwd=f"{box.cwd}/{folder}", timeout=timeout)
        process = events.read(box.run(["cat", order["events"]], cwd="/", stderr=False).output)
        verdicts = [process.statuses.pop(f"test_{name}", None) for name in names]
        if process.running.removeprefix("test_") in names:
            process.running = ""
        return process, done, verdicts == ["fail"] * len(names) and not self._rewritten(process.collected)

    def _rewritten(self, units: set[str]) -> bool:
        """Whether the code under test has changed a test file, which it can do before pytest reads that."""
        watched = [p for p in self.test_files if p in units or posixpath.basename(p) == "conftest.py"]
        names = b"".join(os.fsencode(f"./{path}") + b"\0" for path in watched)
        command = ["sh", "-c", _CHANGED_SINCE, f"{self._box.work}/runner/began"]
        return bool(watched) and bool(self._box.run(command, stdin=names).output)

    def _record(self, process: events.Process, witnessed: bool, result: SuiteRun) -> None:
        for test, status in process.statuses.items():
            self._note(test, status, self._clean(process.failures.get(test, "")), witnessed, result)
        for unit, error in process.errors.items():
            if posixpath.basename(unit) == "__init__.py":
                unit = posixpath.dirname(unit) or "."
            below = [unit] if unit in self._tree else self._modules_below(unit)
            self._refuse([path for path in below if path == unit or path not in process.collected], error, result)

    def _note(self, test: str, status: events.Status, output: str, witnessed: bool, result: SuiteRun) -> None:
        result.tests[self._portable(test)] = Outcome(status, test.partition("::")[0], output, witnessed)

    def _portable(self, test: str) -> str:
        """A parameter may hold a path, which on the host differs from box to box."""
        named = test.replace(self._box.work, WORK).replace(self._box.env, ENV)
        return named.encode(errors="backslashreplace").decode()

    def _modules_below(self, folder: str) -> list[str]:
        below = (path for path in self.test_files if paths.is_below(path, folder))
        return [path for path in below if paths.is_test_module(path) or path in self.files]

    def _refuse(self, units: Sequence[str], text: str, result: SuiteRun) -> None:
        message = self._clean(text).strip()
        places = [(a or c, int(b or d)) for a, b, c, d in _PLACES.findall(message)]
        within = ((path, line) for name, line in places for path in (name, paths.join(self._options.folder, name)))
        path, line = next((place for place in reversed(list(within)) if place[0] in self._tree), ("", 0))
        result.diagnostics += [Diagnostic(unit, message, path, line) for unit in units]

    def module(self, path: str) -> str:
        """Empty for a script outside any package, and for a `__main__`, which would run if they were imported."""
        module = paths.module_name(path, self._options.roots) if path.endswith(".py") else ""
        packages = [name for distribution in self._options.distributions for name in distribution.packages]
        packaged = paths.join(posixpath.dirname(path), "__init__.py") in self._tree
        if module.endswith("__main__") or not (packaged or any(f"{module}.".startswith(f"{p}.") for p in packages)):
            return ""
        return module

    def _check(self, path: str, result: SuiteRun, timeout: float) -> None:
        box, module = self._box, self.module(path)
        done = box.run([python_of(box), f"{box.work}/runner/check_source.py", path, module], timeout=timeout)
        _, finished, complaint = done.text.rpartition("\0")
        if done.code or not finished:
            ending = f"It met the {done.limit} limit." if done.limit else "It ended the process."
            self._refuse([BUILD + path], complaint if finished else f"{path} does not import. {ending}", result)
            result.limit = result.limit or done.limit

    def _last_words(self, done: Completed) -> str:
        said = re.sub(r"^[.sxXFE]* *(\[ *\d+%\])?\n|^.* in [\d.]+ ?s(econds)?\b.*\n", "", f"{done.text}\n", flags=re.M)
        said = said.partition("Extension modules:")[0]
        return self._clean(f"pytest ended early, with exit code {done.code}.\n{last_words(said, 25)}")

    def _clean(self, text: str) -> str:
        """Short, and the same in every sandbox and every run."""
        text = _NOISE.sub("", f"{text.rstrip()}\n" if text else "").replace(f"{self._box.cwd}/", "")
        text = re.sub(r"""[^\s"'(]*/lib/python3\.\d+/(site-packages/)?""", "", text).replace(self._box.tmp, "/tmp")
        return shortened(re.sub(r"\b0x[0-9a-f]{8,}\b", "0x...", text), _OUTPUT_CHARS)


def _log(result: SuiteRun) -> str:
    errors: dict[str, list[str]] = {}
    for diagnostic in result.diagnostics:
        errors.setdefault(diagnostic.message, []).append(diagnostic.unit)
    parts = [f"ERROR {', '.join(units)}\n{message}\n" for message, units in errors.items()]
    parts += [f"FAILED {test}\n{outcome.output}" for test, outcome in result.tests.items() if outcome.status == "fail"]
    passed, failed, skipped = (len(result.with_status(status)) for status in ("pass", "fail", "skip"))
    return "\n".join([*parts, f"{passed} passed, {failed} failed, {skipped} skipped\n"])
