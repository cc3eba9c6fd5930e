"""Go's environment and test run, as scripts."""

import re
from collections import Counter
from importlib.resources import files

from fixbench.languages.base import BUILD
from fixbench.languages.export import Rule
from fixbench.languages.go import language, plan, runner, toolchain
from fixbench.languages.go.command import OFFLINE, GoModule, options_of, set_up
from fixbench.languages.go.layout import Modules, Package, is_standard, join, packages
from fixbench.languages.go.unread import mended_tests
from fixbench.sandbox.script import Script
from fixbench.tasks.records import Environment, Task
from fixbench.tasks.tree import File, Tree

CODE = re.compile(r"\.go$")
ROLES: list[Rule] = [
    (re.compile(r"(^|/)testdata(/|$)"), True),
    (plan.MANIFEST, True),
    (language.OLD_MANIFEST, True),
    (language.TEST_SIDE, True),
    (CODE, False),
]
MIRROR_VARIABLES = list(toolchain.NETWORK)

# A package that has nothing for Linux is imported only by files that are not built either.
_FETCH = """
faults=$(go list -e -deps -f '{{with .Error}}{{.Err}}{{end}}' -- unsafe "$@")
! echo "$faults" | grep -v 'build constraints exclude' | grep . >&2
"""


def tools(box: Script) -> None:
    set_up(box, f"{box.env}/cache")
    box.put(box.env, {"config/go/telemetry/mode": File(b"off\n")})
    variables = {"XDG_CONFIG_HOME": f"{box.env}/config", "GOGC": "400"}
    box.run(["go", "build", "testing", "testing/internal/testdeps"], variables=variables)


def dependencies(box: Script, environment: Environment, tree: Tree) -> None:
    set_up(box, f"{box.env}/cache")
    # Go drops cache entries that look five days unused, and the layer below may be older.
    box.script('date +%s > "$1/cache/trim.txt"', box.env)
    manifests = {path: file for path, file in tree.items() if plan.is_manifest(path)}
    box.put(box.cwd, manifests | {path: File(text.encode()) for path, text in environment.files.items()})
    found, modules = packages(tree, environment.tags), Modules(tree, options_of(environment).root)
    for folder, recipe in options_of(environment).modules.items():
        module = GoModule(box, environment, folder)
        if recipe.mode == "readonly":
            box.run(["sh", "-ec", _FETCH, "sh", *recipe.imports], cwd=module.cwd, variables=module.variables())
        standard = sorted(filter(is_standard, modules.outside_imports(modules.owner(folder), found)))
        module.go(["list", "-e", "-export", "-deps", "-f", "{{/**/}}", "--", "unsafe", *standard, *recipe.imports])


def variables(box: Script, environment: Environment) -> None:
    set_up(box, f"{box.env}/cache")
    box.variables |= OFFLINE
    own = GoModule(box, environment, next(iter(options_of(environment).modules), ".")).variables()
    box.variables |= {name: own[name] for name in ("GOFLAGS", "GO111MODULE", "GOWORK")}


def tests(box: Script, task: Task, green: Tree, timeout: int) -> None:
    environment = task.environment
    modules = Modules(green, options_of(environment).root)
    script = box.carry("package.sh", files(__package__).joinpath("inside/package.sh").read_bytes())
    found = packages(green, environment.tags)
    verbose = "test2json" if toolchain.numbers(environment.toolchain) >= (1, 20) else "true"
    runs = []
    for number, target in enumerate(task.test_targets):
        folder = join(target.removeprefix(BUILD))
        module = GoModule(box, environment, modules.owner(folder).folder)
        where, own = [target, runner.within(module, folder)], module.variables()
        if target.startswith(BUILD) or folder not in found or not found[folder].tests:
            box.run(["bash", script, "compile", *where], cwd=module.cwd, variables=own)
            continue
        if mended := mended_tests(green, folder):
            box.put(box.cwd, mended)
        path = modules.import_path(folder)
        # Named as `go test` would name it, since some programs look at their own name.
        base = re.sub(r"/v([2-9]|[1-9]\d+)$", "", path).rpartition("/")[2]
        binary = f"{box.work}/builds/{number}/{base}.test"
        box.run(["bash", script, "build", *where, binary, _name(found[folder])], cwd=module.cwd, variables=own)
        arguments = [binary, join(box.cwd, folder), path, verbose, str(timeout)]
        runs.append((arguments, {name: own[name] for name in ("GO111MODULE", "GOWORK")}))
    for arguments, own in runs:
        box.run(["bash", script, "run", *arguments], variables=own)


def _name(package: Package) -> str:
    names = Counter(header.package.removesuffix("_test") for header in package.tests)
    return package.sources[0].package if package.sources else names.most_common(1)[0][0]
