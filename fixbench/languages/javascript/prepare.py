"""Installing a project's dependencies from its manifests alone."""

import re
from datetime import UTC, datetime, timedelta
from importlib.resources import files

from fixbench.errors import FetchError, Rejected
from fixbench.languages.base import Resolved
from fixbench.languages.javascript import paths, toolchain
from fixbench.languages.javascript.commands import command_of
from fixbench.languages.javascript.packages import packages_of
from fixbench.languages.javascript.plan import manifests_of
from fixbench.languages.javascript.recipe import options_of
from fixbench.languages.options import quarter_start
from fixbench.languages.paths import join
from fixbench.sandbox.sandbox import Completed, Sandbox
from fixbench.sandbox.script import Script
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree
from fixbench.text import last_words

_UNREACHED = re.compile(
    r"ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ECONN\w+|ENETUNREACH|ENOSPC|EINTEGRITY|CERT_|UNABLE_TO_\w+|\b(E|FETCH_)(40[134]|429|5\d\d)\b"
    r"|Request failed|Response Code|network connection|Could not read from remote|unable to access"
)
# It would hang on being given one.
_TAKES_NO_REPORTER = re.compile(r"vitest@0\.\d\.")
_LEFT_OUT = re.compile(r"^fixbench: left out (\S+)", re.M)
_UNLOCKED = "fixbench: not as locked"


def installed_in(sandbox: Sandbox) -> str:
    """A copy of the tree with nothing but its manifests and their `node_modules`."""
    return f"{sandbox.env}/tree"


def set_path(sandbox: Sandbox, environment: Environment) -> None:
    modules = join(installed_in(sandbox), f"{options_of(environment).root}/node_modules")
    sandbox.path = [f"{sandbox.env}/bin", f"{modules}/.bin", f"{sandbox.env}/tools/node_modules/.bin"]


def prepare(sandbox: Sandbox, environment: Environment, tree: Tree, date: str) -> Resolved:
    options = options_of(environment)
    # A commit that was rebased may ask for a release from after its date.
    later = f"{min(datetime.fromisoformat(date) + timedelta(days=365), datetime.now(UTC)):%Y-%m-%dT%H:%M:%SZ}"
    dates = f"{quarter_start(date)} {date} {later}" if options.quarter else date
    done = _install(sandbox, environment, tree, options.resolved_on or dates)
    if done.code:
        said = f"{options.manager} cannot install the dependencies:\n{done.limit or last_words(done.text)}"
        if done.limit or _UNREACHED.search(last_words(done.text, 40)):
            raise FetchError(said, "Check the network, mirrors and logins.")
        raise Rejected("environment", said, "`system_packages` or `toolchain` in fixbench.toml may help.")
    resolved_on, version, *dependencies = sandbox.must(["cat", f"{sandbox.work}/installed"], cwd="/").decode().split()
    commands = (command_of(each, paths.test_files(tree)) for each in packages_of(tree).values())
    old = next(filter(_TAKES_NO_REPORTER.match, dependencies), "")
    if old and any(command and command.runner == "vitest" for command in commands):
        raise Rejected("environment", f"{old} cannot report to fixbench, which needs 0.10.", "Mine with --since.")
    options = options.model_copy(update={"resolved_on": resolved_on, "oldest_node": None})
    update = {"toolchain": version, "dependencies": dependencies, "options": options.model_dump()}
    notice = "The lock file does not fit package.json, and was not followed in full." * (_UNLOCKED in done.text)
    notice += f"The releases of {date[:10]} do not install, so later ones were used." * (resolved_on == later)
    if (used := toolchain.major(version)) != toolchain.major(environment.toolchain) and re.fullmatch(
        r"node:\d+", environment.image
    ):
        update["image"], notice = (
            f"node:{used}",
            f"Node.js {environment.toolchain} is not on this machine, so {used} is used.",
        )
    if gone := _LEFT_OUT.findall(done.text):
        notice = f"{notice} {', '.join(gone)} is left out: the registry lacks the release that is asked for.".strip()
    return Resolved(environment.model_copy(update=update), notice=notice)


def export(sandbox: Script, environment: Environment, tree: Tree) -> None:
    options = options_of(environment)
    _install(sandbox, environment, tree, options.resolved_on)
    # Node looks in every folder above a file, and so an agent's tree finds these.
    sandbox.script('ln -sfn "$1/node_modules" /node_modules', join(installed_in(sandbox), options.root))


def _install(sandbox: Sandbox, environment: Environment, tree: Tree, dates: str) -> Completed:
    options, inside = options_of(environment), files(__package__).joinpath("inside")
    set_path(sandbox, environment)
    sandbox.put(installed_in(sandbox), manifests := manifests_of(tree, options.root))
    sandbox.put(
        sandbox.work, {name: File(inside.joinpath(name).read_bytes()) for name in ("install.sh", "unrelease.js")}
    )
    own = [
        word
        for each in packages_of(tree).values()
        if each.name and "version" in each.manifest and not each.manifest.get("private")
        if join(each.folder, "package.json") in manifests and not re.match("(examples?|docs?)/", each.folder)
        for word in (each.name, str(toolchain.major(str(each.manifest.get("version")))), each.folder)
    ]
    script = [f"{sandbox.work}/install.sh", sandbox.env, options.root, options.manager, dates]
    return sandbox.run(["bash", *script, f"{sandbox.work}/{environment.workdir}", *own], cwd="/")
