"""Fetching and compiling what a Go tree imports. The tree's own code never enters the sandbox, so it cannot leak."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from fixbench.errors import FetchError, Rejected, SetupError
from fixbench.languages.base import Resolved
from fixbench.languages.go import toolchain
from fixbench.languages.go.command import GoModule, options_of, set_up
from fixbench.languages.go.layout import Module, Modules, directives, is_below, is_standard, join, packages
from fixbench.languages.go.plan import is_manifest
from fixbench.languages.go.runner import JUDGE
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree
from fixbench.text import last_words

# The second builds with Go 1.19 and later.
_GOIMPORTS = ("v0.53.0", "v0.24.1")
_RETRY = "Check the network, GOPROXY and GOPRIVATE (see docs/settings.md for logins), and run the same command again."
_MENDING_ROUNDS = 6
_STAND_IN = "fixbench-imports"
_Finder = Callable[[str], str | None]
_FETCH_FAULT = re.compile(r"https?://|dial tcp|git ls-remote|disabled by GOPROXY|reading file://")


def build_tools(sandbox: Sandbox) -> dict[str, str]:
    """What every test run needs. Returns the variables for building more."""
    set_up(sandbox, f"{sandbox.env}/cache")
    sandbox.put(sandbox.env, {"config/go/telemetry/mode": File(b"off\n")})
    sandbox.put(sandbox.work, {"judge.go": File(JUDGE)})
    variables = {"XDG_CONFIG_HOME": f"{sandbox.env}/config", "GOGC": "400"}
    programs = {"test2json": "cmd/test2json", "fixbench-judge": f"{sandbox.work}/judge.go"}
    builds = [["-o", f"{sandbox.env}/bin/{name}", source] for name, source in programs.items()]
    for args in (*builds, ["testing", "testing/internal/testdeps"]):
        done = sandbox.run(["go", "build", "-ldflags=-s -w", *args], variables=variables)
        if done.code:
            raise SetupError(f"Go does not work in the sandbox:\n{last_words(done.text)}", "Check the toolchain.")
    return variables


def prepare_tools(sandbox: Sandbox) -> list[str]:
    variables = build_tools(sandbox)
    if sandbox.run(["sh", "-c", 'cp "$(command -v goimports)" "$0"', f"{sandbox.env}/bin"]).code == 0:
        return []
    flags = f"{sandbox.variables['GOFLAGS']} -modcacherw"
    variables |= {"GOBIN": f"{sandbox.env}/bin", "GOMODCACHE": f"{sandbox.work}/modules", "GOFLAGS": flags}
    for version in _GOIMPORTS:
        command = ["go", "install", "-ldflags=-s -w", f"golang.org/x/tools/cmd/goimports@{version}"]
        if sandbox.run(command, variables=variables).code == 0:
            return []
    return ["goimports"]


def prepare(sandbox: Sandbox, environment: Environment, tree: Tree, date: str) -> Resolved:
    set_up(sandbox, f"{sandbox.env}/cache")
    # Go drops cache entries that look five days unused, and the parent snapshot's may be older.
    sandbox.script('date +%s > "$1/cache/trim.txt"', sandbox.env)
    version = re.findall(r"go(\d[\w.]*)", sandbox.must(["go", "version"]).decode())[0]
    options = options_of(environment)
    if toolchain.numbers(version) < toolchain.numbers(options.needs):
        raise SetupError(
            f"This commit needs Go {options.needs}, and {environment.image} has {version}.",
            f"Update it with `docker pull {environment.image}`, or set `image` for the repository.",
        )
    manifests = {path: file for path, file in tree.items() if is_manifest(path)}
    manifests |= {path: File(text.encode()) for path, text in environment.files.items()}
    sandbox.put(f"{sandbox.work}/{environment.workdir}", manifests)
    found, modules = packages(tree, environment.tags), Modules({**tree, **manifests}, options.root)
    files = dict(environment.files)
    unavailable: dict[str, str] = {}
    dependencies: set[str] = set()
    for folder, recipe in options.modules.items():
        module = GoModule(sandbox, environment.model_copy(update={"toolchain": version}), folder)
        own = modules.folder_finder(modules.owner(folder))
        faults = _faults(module, own)
        if faults and environment.is_draft and recipe.mode == "readonly" and not recipe.workspace:
            faults = _mend(module, own, date)
            files |= _changed_manifests(module, manifests)
        _require_usable(faults, strictly=not environment.is_draft and recipe.mode == "readonly")
        unavailable |= faults if recipe.mode == "readonly" else {}
        recipe.imports = [name for name in recipe.imports if name not in faults]
        standard = filter(is_standard, modules.outside_imports(modules.owner(folder), found))
        dependencies |= _warm(module, sorted(standard))
    # Once a module is unpacked, Go reads only the hash of its archive.
    sandbox.script('[ ! -d "$1" ] || find "$1" -name "*.zip" -type f -delete', f"{sandbox.env}/modules/cache/download")
    official = environment.image == f"golang:{environment.toolchain}" and environment.is_draft
    built = {
        "toolchain": version,
        "image": f"golang:{toolchain.minor(version)}" if official else environment.image,
        "files": files,
        "dependencies": sorted(dependencies),
        "options": environment.options | options.model_dump(exclude_none=True),
    }
    return Resolved(environment.model_copy(update=built), list(unavailable), "\n".join(list(unavailable.values())[:3]))


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """The go command prints JSON objects one after another, each closed at the start of a line."""
    return map(json.loads, re.findall(r"^\{$.*?^\}$", text, re.M | re.S))


def _faults(module: GoModule, own: _Finder, mode: str = "", *, offline: bool = False) -> dict[str, str]:
    """Download the module's imports. Returns what is wrong, by package; by "" where the go.mod itself is."""
    # Through a package of the module's own: only then does Go want their dependencies in go.mod, as a run will.
    imports = "".join(f"import _ {json.dumps(name)}\n" for name in module.recipe.imports)
    module.sandbox.put(module.cwd, {f"{_STAND_IN}/imports.go": File(f"package imports\n{imports}".encode())})
    arguments = ["list", "-e", "-deps", "-json", f"./{_STAND_IN}"]
    done = module.go(arguments, mode=mode, offline=offline)
    if done.limit:
        raise FetchError(
            f"Fetching the dependencies met the {done.limit} limit.", "Raise `prepare.timeout` or `limits`."
        )
    if done.code:
        return {"": last_words(done.text, 6)}
    listed = {package["ImportPath"]: package for package in _objects(done.text) if package.get("DepOnly")}
    # A dependency may import the project back, whose code is not here. And a package with nothing for Linux is
    # imported only by files that are not built either.
    errors = {name: package["Error"]["Err"] for name, package in listed.items() if "Error" in package and not own(name)}
    errors = {name: error for name, error in errors.items() if "build constraints exclude" not in error}
    causes = {
        name: [errors[n] for n in (name, *package.get("Deps", [])) if n in errors] for name, package in listed.items()
    }
    return {name: found[0] for name, found in causes.items() if found}


def _require_usable(faults: dict[str, str], *, strictly: bool) -> None:
    if "" in faults and not _FETCH_FAULT.search(faults[""]):
        raise Rejected("environment", faults[""], "Set `toolchain` or `variables` for the repository.")
    if "" in faults or (faults and strictly):
        raise FetchError(f"Cannot fetch a dependency: {next(iter(faults.values()))}", _RETRY)


def _mend(module: GoModule, own: _Finder, date: str) -> dict[str, str]:
    """Complete a go.mod that is generated or untidy, with versions from before `date`."""
    if not directives(_go_mod(module).text, "go"):
        # Left to itself, Go would write its own version there, and change what loops mean.
        module.go(["mod", "edit", "-go=1.16"], mode="mod")
    tried: set[str] = set()
    complaints = {}
    for _ in range(_MENDING_ROUNDS):
        module.go(["mod", "graph"], mode="mod")
        # Offline, so that Go names what is missing instead of taking today's release of it.
        faults = _faults(module, own, "mod", offline=True)
        missing = [name for name, fault in faults.items() if name in fault or "disabled by GOPROXY" in fault]
        if not (missing := [name for name in missing if name and name not in tried]):
            break
        tried.update(missing)
        for name in missing:
            complaints[name] = _require(module, name, date)
    faults = _faults(module, own, "mod", offline=True)
    if "" in faults:
        return _faults(module, own, "mod")
    return {name: complaints.get(name) or fault for name, fault in faults.items()}


def _go_mod(module: GoModule) -> Module:
    return Module(module.folder, (module.sandbox.read(f"{module.cwd}/go.mod") or b"").decode(errors="replace"))


def _require(module: GoModule, package: str, date: str) -> str:
    """Fetch the module that provides `package`. Returns Go's complaint, if it cannot."""
    chosen = [
        line.split() for line in module.go(["list", "-m", "-e", "all"], mode="mod", stderr=False).text.splitlines()
    ]
    if known := [words[0] for words in chosen[1:] if words and is_below(package, words[0])]:
        done = module.go(["mod", "download", max(known, key=len)], mode="mod")
        return last_words(done.text, 3) if done.code else ""
    complaint = ""
    parts = package.split("/")
    shortest = 3 if parts[0] in ("github.com", "gitlab.com", "bitbucket.org", "golang.org") else 1
    major = next((index + 1 for index, part in enumerate(parts) if index and re.fullmatch(r"(.*\.)?v\d+", part)), 0)
    for length in sorted(range(shortest, len(parts) + 1), key=lambda length: (length != major, length == 1)):
        path = "/".join(parts[:length])
        for version in _versions(module, path, date):
            # Not `go get`: it would also take today's release of whatever this one imports without requiring it.
            done = module.go(["mod", "download", "-json", f"{path}@{version}"], mode="mod")
            facts = next(_objects(done.text), {})
            if done.code == 0 and module.sandbox.run(["test", "-d", join(facts["Dir"], *parts[length:])]).code == 0:
                module.go(["mod", "edit", f"-require={path}@{facts['Version']}"], mode="mod")
                module.go(["mod", "download", path], mode="mod")
                return ""
            complaint = complaint or facts.get("Error") or ""
    return complaint or f"no module provides {package}"


def _versions(module: GoModule, path: str, date: str) -> list[str]:
    """The best few to try: the last release before `date`, the first ones after it, then whatever is latest."""
    listed = module.go(["list", "-m", "-versions", path], mode="mod", stderr=False).text.split()[1:]
    queries = [f"{path}@{version}" for version in listed if "-" not in version]
    facts = _objects(module.go(["list", "-m", "-e", "-json", *queries], mode="mod").text) if queries else []
    dated = [(fact["Version"], fact["Time"]) for fact in facts if "Time" in fact and "Error" not in fact]
    earlier, later = ([version for version, time in dated if (time <= date) == past] for past in (True, False))
    return [*earlier[-1:], *later[:2], "latest"]


def _changed_manifests(module: GoModule, manifests: Tree) -> dict[str, str]:
    changed = {}
    for name in ("go.mod", "go.sum"):
        path, data = join(module.folder, name), module.sandbox.read(f"{module.cwd}/{name}")
        if data and (path not in manifests or manifests[path].data != data):
            changed[path] = data.decode(errors="replace")
    return changed


def _warm(module: GoModule, standard: list[str]) -> set[str]:
    """Compile imports into the cache, and return the modules that the imports come from."""
    recipe = module.recipe
    compiled = [name for name in recipe.imports if recipe.compiled is None or name in recipe.compiled]
    if limit := module.go(["list", "-e", "-export", "--", "unsafe", *standard, *compiled]).limit:
        raise FetchError(f"Compiling the dependencies met the {limit} limit.", "Raise `prepare.timeout`.")
    template = "{{with .Module}}{{if .Version}}{{.Path}}@{{.Version}}{{end}}{{end}}"
    return set(
        module.go(["list", "-e", "-deps", "-f", template, "--", "unsafe", *recipe.imports], stderr=False).text.split()
    )
