"""Go's environment, as a script."""

from fixbench.languages.go import plan
from fixbench.languages.go.command import OFFLINE, GoModule, options_of, set_up
from fixbench.languages.go.layout import Modules, is_standard, packages
from fixbench.sandbox.script import Script
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree

# A package that has nothing for Linux is imported only by files that are not built either.
_FETCH = """
faults=$(go list -e -deps -f '{{with .Error}}{{.Err}}{{end}}' -- unsafe "$@")
! echo "$faults" | grep -v 'build constraints exclude' | grep . >&2
"""


def dependencies(sandbox: Script, environment: Environment, tree: Tree) -> None:
    set_up(sandbox, f"{sandbox.env}/cache")
    # Go drops cache entries that look five days unused, and the snapshot below may be older.
    sandbox.script('date +%s > "$1/cache/trim.txt"', sandbox.env)
    manifests = {path: file for path, file in tree.items() if plan.is_manifest(path)}
    sandbox.put(sandbox.cwd, manifests | {path: File(text.encode()) for path, text in environment.files.items()})
    found, modules = packages(tree, environment.tags), Modules(tree, options_of(environment).root)
    for folder, recipe in options_of(environment).modules.items():
        module = GoModule(sandbox, environment, folder)
        if recipe.mode == "readonly":
            sandbox.run(["sh", "-ec", _FETCH, "sh", *recipe.imports], cwd=module.cwd, variables=module.variables())
        standard = sorted(filter(is_standard, modules.outside_imports(modules.owner(folder), found)))
        module.go(["list", "-e", "-export", "-deps", "-f", "{{/**/}}", "--", "unsafe", *standard, *recipe.imports])


def variables(sandbox: Script, environment: Environment) -> None:
    set_up(sandbox, f"{sandbox.env}/cache")
    sandbox.variables |= OFFLINE
    own = GoModule(sandbox, environment, next(iter(options_of(environment).modules), ".")).variables()
    sandbox.variables |= {name: own[name] for name in ("GOFLAGS", "GO111MODULE", "GOWORK")}
