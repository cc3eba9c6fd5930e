"""Calling the go command in a sandbox."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ValidationError

from fixbench.errors import InputError
from fixbench.languages.go import toolchain
from fixbench.sandbox.sandbox import Completed, Sandbox
from fixbench.tasks.records import Environment, TreePath

OFFLINE = {"GOPROXY": "off", "GONOPROXY": "none", "GOSUMDB": "off"}
# Without debugging tables, packages compile sooner and take less of the cache.
_FLAGS = "-gcflags=all=-dwarf=false"


class ModuleRecipe(BaseModel):
    mode: Literal["readonly", "vendor", "gopath"] = "readonly"
    workspace: bool = False
    imports: list[str] = []
    """The packages from outside the tree that it needs."""
    compiled: list[str] | None = None
    """Those of them to compile beforehand, if not all."""


class Options(BaseModel):
    """Go's part of an environment's recipe."""

    root: str = ""
    """The import path of the tree's top."""
    needs: str = "1.16"
    pinned: bool | None = None
    """`needs` is the user's `toolchain` setting, so a newer Go will not do."""
    modules: dict[Literal["."] | TreePath, ModuleRecipe] = {}


def options_of(environment: Environment) -> Options:
    try:
        return Options.model_validate(environment.options)
    except ValidationError as error:
        raise InputError(f"A task's environment is damaged: {error.errors()[0]['msg']}.", "Restore the set.") from None


def set_up(sandbox: Sandbox, cache: str) -> None:
    sandbox.path = [f"{sandbox.env}/bin"]
    sandbox.variables |= {
        "GOCACHE": cache,
        "GOMODCACHE": f"{sandbox.env}/modules",
        "GOPATH": f"{sandbox.work}/go",
        "GOTOOLCHAIN": "local",
        "GOFLAGS": _FLAGS,
    }


class GoModule:
    """The go command, as one module of an environment needs it."""

    def __init__(self, sandbox: Sandbox, environment: Environment, folder: str) -> None:
        self.sandbox, self.folder = sandbox, folder
        self.recipe = options_of(environment).modules.get(folder, ModuleRecipe())
        self.cwd = f"{sandbox.work}/{environment.workdir}/{folder}".removesuffix("/.")
        # The same in prepare and in a run, or the run would find nothing in the build cache.
        # Go 1.17 and older stamp no version, and refuse the flag.
        self._flags = ["-buildvcs=false"] if toolchain.numbers(environment.toolchain) >= (1, 18) else []
        self._flags += [_FLAGS, *environment.variables.get("GOFLAGS", "").split()]
        self._flags += [f"-tags={','.join(environment.tags)}"] if environment.tags else []

    def variables(self, mode: str = "") -> dict[str, str]:
        mode = mode or self.recipe.mode
        flags = [*self._flags, *([] if mode == "gopath" else [f"-mod={mode}"])]
        return {
            "GOFLAGS": " ".join(flags),
            "GO111MODULE": "off" if mode == "gopath" else "on",
            "GOWORK": "" if self.recipe.workspace else "off",
            # Holds the file that turns telemetry off.
            "XDG_CONFIG_HOME": f"{self.sandbox.env}/config",
            # The compiler and the linker are short-lived, and a fifth of their time goes to collecting garbage.
            "GOGC": "400",
        }

    def go(self, args: Sequence[str], *, mode: str = "", stderr: bool = True, offline: bool = False) -> Completed:
        variables = self.variables(mode) | (OFFLINE if offline else {})
        return self.sandbox.run(["go", *args], cwd=self.cwd, variables=variables, stderr=stderr)
