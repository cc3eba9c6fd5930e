"""Compiling modules with their own build tool, and running their tests with JUnit itself."""

import fnmatch
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from fixbench.languages.base import BUILD, Decisive, Diagnostic, Judge, SuiteRun
from fixbench.languages.java import maven, paths
from fixbench.languages.java.prepare import build_words, put_tools, relaxed_poms, set_variables
from fixbench.languages.java.recipe import options_of
from fixbench.languages.judge import run_tests, summary
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import EXECUTABLE, File, Tree
from fixbench.text import last_words, shortened

_PACKAGE = re.compile(rb"^\s*package\s+([\w.]+)\s*;", re.M)
_ERROR = re.compile(
    r"^(?:\[ERROR\] )?(\S.*?\.java):\[?(\d+)(?:,\d+\]|: error:) ?(.*(?:\n(?:\[ERROR\])? {2,}.*)*)", re.M
)
_NOISE = re.compile(r"^\s+(at (\S+/)?(org\.junit|junit|java|jdk|sun|Results|Four|Five)[.$].*|\.\.\. \d+ more)\n", re.M)
_ADVICE = re.compile(
    r"^(\[ERROR\] *(|To see the full.*|Re-run Maven.*|For more information.*|\[Help \d.*|After correcting.*)|\* Try:(?s:.*))$\n?",
    re.M,
)
_OUTPUT_CHARS = 4000
# Gradle writes to its home. The downloads stay where they are, as a second cache that it only reads.
_OWN_HOME = """
mkdir -p "$2/caches"
cd "$1/caches"
for folder in [0-9]*; do cp -R "$folder" "$2/caches/"; done
chmod -R u+w "$2"
"""


def enter(sandbox: Sandbox, environment: Environment) -> None:
    set_variables(sandbox, environment)
    put_tools(sandbox)
    if options_of(environment).tool == "gradle":
        sandbox.script(_OWN_HOME, f"{sandbox.env}/gradle", home := f"{sandbox.work}/gradle")
        sandbox.variables |= {"GRADLE_USER_HOME": home, "GRADLE_RO_DEP_CACHE": f"{sandbox.env}/gradle/caches"}


def by_hand(sandbox: Sandbox, environment: Environment) -> str:
    """The project's own command would want the plug-ins that were left out, so this one works on a copy, as grading does."""
    options, folder, copy = options_of(environment), f"{sandbox.work}/runner", f"{sandbox.work}/copy"
    build = shlex.join(["bash", f"{folder}/build.sh", *build_words(copy, environment, options.modules, [])])
    poms = sandbox.script('cd "$1"; find . -name pom.xml -type f ! -path "*/src/*" -printf "%P\\0"', sandbox.cwd)
    originals = {path: File(sandbox.read(path) or b"") for path in poms.decode().split("\0")[:-1]}
    sandbox.put(f"{folder}/poms", relaxed_poms(originals))
    words = shlex.join(["bash", f"{folder}/by_hand.sh", sandbox.cwd, copy, build, "\n".join(options.modules)])
    sandbox.put(f"{sandbox.work}/bin", {"run-tests": File(f'#!/bin/sh\nexec {words} "$@"\n'.encode(), EXECUTABLE)})
    sandbox.path.append(f"{sandbox.work}/bin")
    return "run-tests"


class JavaSuite:
    """A target is a module's folder, or one of its test files. Each unit is a module."""

    def __init__(
        self, sandbox: Sandbox, environment: Environment, tree: Tree, targets: Sequence[str], muted: Collection[str]
    ):
        self._sandbox, self._tree, self._targets = sandbox, tree, [each for each in targets if each not in muted]
        options, folder = options_of(environment), f"{sandbox.work}/runner"
        named = {paths.module_of(each) if each in tree else each.removeprefix(BUILD) for each in targets}
        asked = {paths.module_of(each) if each in tree else each for each in self._targets}
        tested = [module for module in options.modules if module in asked and module not in muted]
        built = [module for module in options.modules if module in named and module not in tested]
        given = {"tested": tested, "built": built}
        for number, module in enumerate(tested):
            surefire = maven.surefire_of(tree, module) if options.tool == "maven" else maven.Surefire(["*"])
            given[f"{number}.classes"] = sorted(_classes(tree, module, self._targets, surefire))
            given[f"{number}.flags"] = surefire.flags
        sandbox.put(
            folder, {name: File("".join(f"{line}\n" for line in lines).encode()) for name, lines in given.items()}
        )
        if options.tool == "maven":
            sandbox.put(sandbox.cwd, relaxed_poms(tree))
        self._limit = sandbox.run(
            ["bash", f"{folder}/build.sh", *build_words(sandbox.cwd, environment, tested, built)]
        ).limit
        self.judge = Judge(["bash", f"{folder}/judge.sh", sandbox.cwd], {})

    def __call__(self, timeout: float, decisive: Decisive) -> SuiteRun:
        result = SuiteRun(limit=self._limit)
        run_tests(self._sandbox, self.judge, result, timeout, decisive, lambda text: _NOISE.sub("", text))
        result.tests = {
            name: replace(seen, output=shortened(seen.output, _OUTPUT_CHARS)) for name, seen in result.tests.items()
        }
        result.diagnostics = list(dict.fromkeys(each for whole in result.diagnostics for each in self._parts(whole)))
        result.log = summary(result)
        return result

    def _parts(self, whole: Diagnostic) -> Iterator[Diagnostic]:
        """The build's log, as the compiler's errors, for each target that it keeps from running."""
        text, module = whole.message.replace(f"{self._sandbox.cwd}/", ""), whole.unit.removeprefix(BUILD)
        found = {(path, int(line)): said for path, line, said in reversed(_ERROR.findall(text)) if path in self._tree}
        errors = [(said.replace("[ERROR]", "").strip(), *place) for place, said in sorted(found.items())][:30]
        errors = errors or [
            (f"It met the {self._limit} limit." if self._limit else last_words(_ADVICE.sub("", text)), "", 0)
        ]
        units = [
            whole.unit,
            *(each for each in self._targets if each in self._tree and paths.module_of(each) == module),
        ]
        if BUILD + module in self._targets and any(
            path and paths.FILES.role_of(path) == "source" for _, path, _ in errors
        ):
            units.append(BUILD + module)
        return (Diagnostic(unit, *error) for unit in units for error in errors)


def _classes(tree: Tree, module: str, targets: Collection[str], surefire: maven.Surefire) -> Iterator[str]:
    def fits(name: str, patterns: Sequence[str]) -> bool:
        globs = (re.sub(r"\.(java|class|\*)$", "", each).replace("**/", "*/").replace(".", "/") for each in patterns)
        return any(fnmatch.fnmatchcase(f"/{name.replace('.', '/')}", f"*{each}") for each in globs)

    for path, file in tree.items():
        if paths.FILES.owns(path) and paths.FILES.role_of(path) == "test" and paths.module_of(path) == module:
            package = _PACKAGE.search(file.data)
            name = f"{package[1].decode()}." if package else ""
            name += path.rpartition("/")[2].removesuffix(".java")
            if path in targets or (
                module in targets and fits(name, surefire.includes) and not fits(name, surefire.excludes)
            ):
                yield name
