"""Running pytest on a tree, and checking that its changed sources load."""

import posixpath
import re
from collections.abc import Collection, Sequence
from importlib.resources import files

from fixbench.languages.base import BUILD, Decisive, Diagnostic, Judge, SuiteRun
from fixbench.languages.judge import run_tests, summary
from fixbench.languages.paths import is_below, join
from fixbench.languages.python import extensions, paths
from fixbench.languages.python.recipe import options_of
from fixbench.sandbox.backend import ENV, WORK
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree
from fixbench.text import shortened

_PLACES = re.compile(r'^(?:E? *File "([^"\n]+)", line (\d+)|([^\s:]+\.py):(\d+): in )', re.M)
_NOISE = re.compile(
    r"^(Hint: make sure your test modules.*|Traceback:|ImportError while importing test module.*)\n"
    r"|^\S*/(importlib|_pytest|pluggy|py/_path)/\S+: in .*\n(    .*\n)*|^<frozen importlib.*\n(    .*\n)*|^ +[~^]+\n",
    re.M,
)
_OUTPUT_CHARS = 4000


def python_of(sandbox: Sandbox) -> str:
    return f"{sandbox.env}/venv/bin/python"


def enter(sandbox: Sandbox, environment: Environment) -> None:
    if (django := options_of(environment).django) and django.settings:
        sandbox.variables["DJANGO_SETTINGS_MODULE"] = django.settings
    sandbox.path = [f"{sandbox.env}/venv/bin", f"{sandbox.env}/tools"]
    sandbox.variables |= {"VIRTUAL_ENV": f"{sandbox.env}/venv", "FIXBENCH_TREE": sandbox.cwd, "PYTHONHASHSEED": "0"}
    inside = files(__package__).joinpath("inside")
    names = ["run_suite.py", "run_tests.py", "must_fail.py", "fixbench_probes.py", "check_source.py"]
    names += ["fixbench_django.py", "build_extensions.py"]
    sandbox.put(f"{sandbox.work}/runner", {name: File(inside.joinpath(name).read_bytes()) for name in names})


class PythonSuite:
    """A target is a project's folder, for the suite that pytest finds there, or a test file."""

    def __init__(
        self, sandbox: Sandbox, environment: Environment, tree: Tree, targets: Sequence[str], muted: Collection[str]
    ):
        self._sandbox, self._tree, self._muted = sandbox, tree, set(muted)
        self._options = options_of(environment)
        tests = [path for path in tree if paths.FILES.role_of(path, self._options.test_paths) == "test"]
        wanted = [target for target in targets if target not in muted]
        sources = [t.removeprefix(BUILD) for t in wanted if t.startswith(BUILD) and t.removeprefix(BUILD) in tree]
        self._sources = [(BUILD + path, path, self._module(path)) for path in sources]
        plan = {
            "tree": sandbox.cwd,
            "tmp": sandbox.tmp,
            "usual_paths": [(sandbox.work, WORK), (sandbox.env, ENV)],
            "folder": self._options.folder,
            "suites": [t for t in wanted if t not in tree and any(is_below(path, t) for path in tests)],
            "files": [target for target in wanted if target in tree],
            "sources": self._sources,
            "test_files": tests,
            "modules": [path for path in tests if paths.is_test_module(path) or path in wanted],
            "muted": sorted(muted),
            "django": self._options.django.command if self._options.django else [],
            "extensions": extensions.arguments(sandbox, self._options, "build")[1:] if self._options.extensions else [],
            "hypothesis": any(b"hypothesis" in tree[path].data for path in tests if path.endswith(".py")),
        }
        # Isolated, so that no file of the tree is imported in place of the standard library's.
        self.judge = Judge([python_of(sandbox), "-I", "-S", f"{sandbox.work}/runner/run_suite.py"], plan)

    def __call__(self, timeout: float, decisive: Decisive) -> SuiteRun:
        result = SuiteRun()
        run_tests(self._sandbox, self.judge, result, timeout, decisive, self._clean)
        result.diagnostics = [self._located(d) for d in dict.fromkeys(result.diagnostics) if d.unit not in self._muted]
        # A file that was imported once needs no second check.
        self._sources[:] = [source for source in self._sources if result.limit or source[0] in result.broken]
        result.log = summary(result)
        return result

    def _located(self, diagnostic: Diagnostic) -> Diagnostic:
        places = [(a or c, int(b or d)) for a, b, c, d in _PLACES.findall(diagnostic.message)]
        within = ((path, line) for name, line in places for path in (name, join(self._options.folder, name)))
        path, line = next((place for place in reversed(list(within)) if place[0] in self._tree), ("", 0))
        return Diagnostic(diagnostic.unit, diagnostic.message.strip(), path, line)

    def _module(self, path: str) -> str:
        """Empty for a script outside any package, and for a `__main__`, which would run if they were imported."""
        module = paths.module_name(path, self._options.roots) if path.endswith(".py") else ""
        packages = [name for distribution in self._options.distributions for name in distribution.packages]
        packaged = join(posixpath.dirname(path), "__init__.py") in self._tree
        if module.endswith("__main__") or not (packaged or any(f"{module}.".startswith(f"{p}.") for p in packages)):
            return ""
        return module

    def _clean(self, text: str) -> str:
        """Short, and the same in every sandbox and every run."""
        text = _NOISE.sub("", f"{text.rstrip()}\n" if text else "").replace(f"{self._sandbox.cwd}/", "")
        text = re.sub(r"""[^\s"'(]*/lib/python3\.\d+/(site-packages/)?""", "", text).replace(self._sandbox.tmp, "/tmp")
        return shortened(re.sub(r"\b0x[0-9a-f]{8,}\b", "0x...", text), _OUTPUT_CHARS)
