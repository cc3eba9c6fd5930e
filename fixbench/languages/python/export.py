"""Python's environment and test run, as scripts."""

import re

from fixbench.languages.export import TESTBED, Rule, run_judge
from fixbench.languages.python import distributions, index, installer, interpreters, paths, prepare, runner
from fixbench.languages.python.recipe import options_of
from fixbench.sandbox.script import Script
from fixbench.tasks.records import Environment, Task
from fixbench.tasks.tree import File, Tree

CODE = re.compile(r"\.pyi?$")
ROLES: list[Rule] = [
    (paths.TEST_FOLDER, True),
    (paths.TEST_FILE, True),
    (paths.RUNNER, True),
    (paths.MANIFEST, True),
    (re.compile(r"^(?!docs?/)(?s:.*)\.pyi?$"), False),
]
MIRROR_VARIABLES = [
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_INDEX"),
    *index.PASSED,
]

# The official images ship no bytecode, and the tests' user cannot write any.
_COMPILE = """
python3 -m compileall -qq -x '/(tests?|site-packages|idlelib|lib2to3)/' \\
    "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')" || true
"""
_INTO_SITE = """cp -R "$2/." "$("$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')" """


def tools(box: Script) -> None:
    installer.get_uv(box)
    box.script(_COMPILE)


def dependencies(box: Script, environment: Environment, tree: Tree) -> None:
    options, python, pins = options_of(environment), runner.python_of(box), prepare.pins_of(environment)
    variables(box, environment)
    box.variables["UV_COMPILE_BYTECODE"] = "1"
    wanted = f"python{interpreters.minor(environment.toolchain)}"
    installer.uv(box, "venv", "--no-project", "--python", wanted, f"{box.env}/venv")
    box.otherwise()
    installer.uv(box, "venv", "--no-project", "--python", "python3", f"{box.env}/venv")
    install = installer.installation(box, pins, prepare.recorded_sources(environment, tree))
    install(options.resolved_on)
    box.otherwise()
    install("")
    site = {"fixbench.pth": File(prepare.PTH.format(TESTBED, options.roots).encode()), "sitecustomize.py": File(b"")}
    for distribution in options.distributions:
        site |= distributions.metadata_files(distribution)
        box.put(f"{box.env}/venv/bin", distributions.scripts(distribution, python))
    box.put(f"{box.work}/site", site)
    box.script(_INTO_SITE, python, f"{box.work}/site")


def variables(box: Script, environment: Environment) -> None:
    """Without the runner's files, whose every change would otherwise rebuild the dependencies."""
    entered = Script("")
    entered.cwd = box.cwd
    runner.enter(entered)
    box.path, box.variables = entered.path, box.variables | entered.variables


def tests(box: Script, task: Task, green: Tree, timeout: int) -> None:
    run_judge(box, runner.PythonSuite(box, task.environment, green, task.test_targets, ()).judge, timeout)
