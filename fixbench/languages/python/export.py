"""Python's environment, as a script."""

from fixbench.languages.python import distributions, index, installer, interpreters, prepare, runner
from fixbench.languages.python.recipe import options_of
from fixbench.sandbox.script import TESTBED, Script
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree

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


def tools(sandbox: Script) -> None:
    installer.get_uv(sandbox)
    sandbox.script(_COMPILE)


def dependencies(sandbox: Script, environment: Environment, tree: Tree) -> None:
    options, python, pins = options_of(environment), runner.python_of(sandbox), prepare.pins_of(environment)
    variables(sandbox, environment)
    sandbox.variables["UV_COMPILE_BYTECODE"] = "1"
    wanted = f"python{interpreters.minor(environment.toolchain)}"
    installer.uv(sandbox, "venv", "--no-project", "--python", wanted, f"{sandbox.env}/venv")
    sandbox.otherwise()
    installer.uv(sandbox, "venv", "--no-project", "--python", "python3", f"{sandbox.env}/venv")
    install = installer.installation(sandbox, pins, prepare.recorded_sources(environment, tree))
    install(options.resolved_on)
    sandbox.otherwise()
    install("")
    site = {"fixbench.pth": File(prepare.PTH.format(TESTBED, options.roots).encode()), "sitecustomize.py": File(b"")}
    for distribution in options.distributions:
        site |= distributions.metadata_files(distribution)
        sandbox.put(f"{sandbox.env}/venv/bin", distributions.scripts(distribution, python))
    sandbox.put(f"{sandbox.work}/site", site)
    sandbox.script(_INTO_SITE, python, f"{sandbox.work}/site")


def variables(sandbox: Script, environment: Environment) -> None:
    """Without the runner's files, whose every change would otherwise rebuild the dependencies."""
    entered = Script("")
    entered.cwd = sandbox.cwd
    runner.enter(entered, environment)
    sandbox.path, sandbox.variables = entered.path, sandbox.variables | entered.variables
