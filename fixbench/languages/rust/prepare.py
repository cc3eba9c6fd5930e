"""Fetching and compiling a project's dependencies, for a copy of its tree that has no code."""

import re
from importlib.resources import files

from fixbench.errors import FetchError, Rejected
from fixbench.languages.base import Resolved
from fixbench.languages.options import quarter_start
from fixbench.languages.paths import join
from fixbench.languages.rust import paths
from fixbench.languages.rust.crates import crates_of, table
from fixbench.languages.rust.plan import locked
from fixbench.languages.rust.recipe import options_of
from fixbench.sandbox.sandbox import Completed, Sandbox
from fixbench.sandbox.script import Script
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree
from fixbench.text import last_words

_INSIDE = files(__package__).joinpath("inside")
JUDGE = {name: File(_INSIDE.joinpath(name).read_bytes()) for name in ("judge.rs", "libtest.rs", "sources.rs")}
_UNREACHED = re.compile(
    r"failed to (download|get|fetch|load source|query|authenticate|update)|spurious network|No space left|no token found"
)
_WITHDRAWN = re.compile(r"requirement `([\w-]+) = .*\n(?:  version .*\n)*  version ([\d.]+) is yanked")
# The official image's cargo is rustup's, which would download whatever toolchain the tree names.
_TOOLS = """
ln -sfn "$(rustc --print sysroot)" "$1/rust"
rustc --edition=2021 -Copt-level=1 -Cstrip=symbols -o "$1/judge" "$2/judge.rs"
"""


def prepare_tools(sandbox: Sandbox) -> list[str]:
    sandbox.put(f"{sandbox.work}/judge", JUDGE)
    sandbox.script(
        f'[ ! -d /usr/local/rustup ] || export RUSTUP_HOME="${{RUSTUP_HOME:-/usr/local/rustup}}"{_TOOLS}',
        sandbox.env,
        f"{sandbox.work}/judge",
    )
    return []


def set_variables(sandbox: Sandbox, environment: Environment) -> None:
    """The same in prepare and in every run, or cargo would compile the dependencies again."""
    sandbox.path = [f"{sandbox.env}/bin", f"{sandbox.env}/rust/bin"]
    sandbox.variables |= {
        "CARGO_HOME": f"{sandbox.env}/cargo",
        "CARGO_TARGET_DIR": f"{sandbox.env}/target",
        # A newer compiler warns of more, and many projects deny warnings.
        "CARGO_BUILD_RUSTFLAGS": "--cap-lints=allow",
        "CARGO_BUILD_RUSTDOCFLAGS": "--cap-lints=allow",
        "CARGO_PROFILE_DEV_DEBUG": "0",
        "CARGO_PROFILE_TEST_DEBUG": "0",
        "CARGO_INCREMENTAL": "0",
        "CARGO_TERM_COLOR": "never",
        "INSTA_UPDATE": "no",
        "RUST_BACKTRACE": "0",
    }
    sandbox.variables |= {"RUSTC_BOOTSTRAP": "1"} if options_of(environment).nightly else {}


def flags_for(folder: str, environment: Environment) -> list[str]:
    features = options_of(environment).packages.get(folder)
    return [
        f"--manifest-path={join(folder, 'Cargo.toml')}",
        *([f"--features={','.join(features)}"] if features else []),
    ]


def prepare(sandbox: Sandbox, environment: Environment, tree: Tree, date: str) -> Resolved:
    options = options_of(environment)
    done = build_dependencies(sandbox, environment, tree, f"{quarter_start(date)} {date}")
    if done.code and (found := _withdrawn_test_helpers(done.text, tree)).keys() - options.left_out.keys():
        update = {"options": environment.options | {"left_out": options.left_out | found}}
        return prepare(sandbox, environment.model_copy(update=update), tree, date)
    if done.code:
        said = f"cargo cannot build the dependencies:\n{done.limit or last_words(done.text)}"
        if done.limit or _UNREACHED.search(last_words(done.text, 40)):
            raise FetchError(said, "Check the network, mirrors and logins.")
        raise Rejected("environment", said, "`system_packages`, `tags` or `toolchain` in fixbench.toml may help.")
    path = join(options.root, "Cargo.lock")
    lock = sandbox.must(["cat", f"{sandbox.work}/{environment.workdir}/{path}"], cwd="/")
    dependencies = locked({path: File(lock)}, options.root)
    is_the_trees = path in tree and dependencies == locked(tree, options.root) and path not in environment.files
    own = {crate.name for crate in crates_of(tree).values()}
    resolved = {
        "toolchain": sandbox.must(["rustc", "--version"], cwd="/").decode().split()[1],
        "dependencies": dependencies,
        "files": environment.files | ({} if is_the_trees else {path: lock.decode()}),
        "options": environment.options | {"has_a_release": any(each.partition("@")[0] in own for each in dependencies)},
    }
    notice = f"The releases of {date[:10]} do not build, so today's were used." * ("fixbench: undated" in done.text)
    if options.left_out:
        notice = (
            f"{notice} Tests that use {', '.join(options.left_out)} are left out: its releases were withdrawn.".strip()
        )
    return Resolved(environment.model_copy(update=resolved), notice=notice)


def _withdrawn_test_helpers(said: str, tree: Tree) -> dict[str, str]:
    """Without a lock file cargo refuses a yanked release, and then builds no test at all."""
    manifests = [crate.manifest for crate in crates_of(tree).values()]
    for_tests, for_code = (
        {name for manifest in manifests for name in table(manifest, kind)}
        for kind in ("dev-dependencies", "dependencies")
    )
    return {name: version for name, version in _WITHDRAWN.findall(said) if name in for_tests - for_code}


def _stand_ins(left_out: dict[str, str]) -> dict[str, File]:
    """Below cargo's home. The settings are always written, since this environment may be built on another's."""
    patches = "".join(f'{name} = {{ path = "cargo/left-out/{name}" }}\n' for name in left_out)
    texts = {"config.toml": f"[patch.crates-io]\n{patches}"}
    for name, version in left_out.items():
        texts[f"left-out/{name}/Cargo.toml"] = f'[package]\nname = "{name}"\nversion = "{version}"\n'
        texts[f"left-out/{name}/src/lib.rs"] = ""
    return {path: File(text.encode()) for path, text in texts.items()}


def family(environment: Environment) -> str | None:
    """Where a dependency brings a released copy of the project, an earlier commit must not inherit it."""
    return None if environment.options.get("has_a_release") else environment.image


def export(sandbox: Script, environment: Environment, tree: Tree) -> None:
    build_dependencies(sandbox, environment, tree, "")


def build_dependencies(sandbox: Sandbox, environment: Environment, tree: Tree, dates: str) -> Completed:
    options, crates, folder = options_of(environment), crates_of(tree), f"{sandbox.work}/{environment.workdir}"
    set_variables(sandbox, environment)
    hollow = {path: File(b"fn main() {}\n") for path in tree if paths.FILES.owns(path)}
    hollow |= {path: file for path, file in tree.items() if paths.FILES.role_of(path) == "setup"}
    sandbox.put(folder, hollow | {path: File(text.encode()) for path, text in environment.files.items()})
    sandbox.put(f"{sandbox.env}/cargo", _stand_ins(options.left_out))
    builds = "".join(f"{chr(9).join(flags_for(each, environment))}\n" for each in options.packages if each in crates)
    script = _INSIDE.joinpath("dependencies.sh").read_text()
    return sandbox.run(["bash", "-c", script, "bash", options.root, dates], cwd=folder, stdin=builds.encode())
