"""An agent's package -> a layer with the program `agent`, which runs in any task's environment."""

import os
import shutil
import subprocess
from functools import partial
from importlib.resources import files
from pathlib import Path

from fixbench.environments.additions import layer
from fixbench.environments.store import Environments, Prepared
from fixbench.errors import FetchError, SetupError
from fixbench.languages.python import installer, interpreters
from fixbench.languages.python.language import PYTHON
from fixbench.loop.agents.declarations import Package
from fixbench.sandbox.backend import LAYER, Toolchain
from fixbench.sandbox.sandbox import Completed, Sandbox
from fixbench.scrubbing import scrubbed
from fixbench.text import last_words

PROGRAM = f"{LAYER}/agent"


def _node() -> Path:
    if not (shutil.which("npm") and (node := shutil.which("node"))):
        raise SetupError("Installing this agent takes Node.js and npm.", "Install them, or use --sandbox docker.")
    return Path(node).resolve().parent.parent


_TOOLCHAINS = {
    "npm": Toolchain("node:lts", "custom.Dockerfile", _node),
    "pypi": Toolchain("python:3.11", "python.Dockerfile", lambda: interpreters.locate("3.11", ">=3.10,<3.13")),
}


def installed(environments: Environments, package: Package) -> Prepared:
    script = files(__package__).joinpath(f"install-{package.registry}.sh").read_text()
    name, toolchain = f"{package.name}@{package.version}", _TOOLCHAINS[package.registry]
    return layer(environments, name, f"{package}{script}", toolchain, PYTHON, partial(_install, package, script))


def _install(package: Package, script: str, sandbox: Sandbox) -> None:
    def require(done: Completed) -> None:
        if done.code:
            raise FetchError(
                f"Cannot install {package.name} {package.version}:\n{done.limit or last_words(done.text)}",
                "Check the version and the network, and run the same command again.",
            )

    if package.registry == "npm":
        arguments = [f"{package.name}@{package.version}", package.program]
        require(sandbox.run(["bash", "-ec", script, "install", LAYER, *arguments], variables=_npm_registry()))
    else:
        installer.get_uv(sandbox)
        wanted = [
            "--python",
            "python3",
            "--compile-bytecode",
            "--target",
            f"{LAYER}/site",
            f"{package.name}=={package.version}",
        ]
        require(installer.uv(sandbox, "pip", "install", *wanted, date=package.date))
        require(sandbox.run(["bash", "-ec", script, "install", LAYER, package.program]))
    require(sandbox.run([PROGRAM, "--help"]))


def _npm_registry() -> dict[str, str]:
    """The user's mirror, without a login."""
    address = os.environ.get("NPM_CONFIG_REGISTRY", "")
    if npm := shutil.which("npm"):
        asked = subprocess.run([npm, "config", "get", "registry"], capture_output=True, text=True, cwd="/", check=False)
        address = asked.stdout.strip() or address
    return {"NPM_CONFIG_REGISTRY": scrubbed(address)} if address else {}
