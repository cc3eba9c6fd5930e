"""A project's compiled extensions. inside/build_extensions.py builds them, and keeps each build by its sources."""

import json
import re
from collections.abc import Sequence

from fixbench.errors import Rejected
from fixbench.languages.paths import is_below
from fixbench.languages.python.manifests import Project, dig, lines
from fixbench.languages.python.recipe import Extension, Options
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.records import digest
from fixbench.tasks.tree import SUBMODULE

_CODE = r"\.(c|cc|cpp|cxx|pyx|f|f90)$"
_INPUTS = (
    _CODE
    + r"|\.(h|hh|hpp|hxx|pxd|pxi|inc|tpl|[sS]|(c|h|pyx|pxi)\.in)$|(^|/)(meson\.build|CMakeLists\.txt)$|_build\.py$"
)
_DECLARES = re.compile(r"ext[-_]modules|cffi_modules|mesonpy|scikit_build_core")
_IN_RUST = re.compile(r"""build-backend *= *["']maturin|setuptools[-_]rust""")
_SETUPTOOLS = "setuptools.build_meta:__legacy__"


def extensions_of(projects: Sequence[Project], sources: Sequence[str]) -> list[Extension]:
    found = []
    for project in projects:
        manifests = project.text("pyproject.toml") + project.text("setup.py")
        inside = {p: file for p, file in project.tree.items() if is_below(p, project.folder)}
        inputs = {p: file.data.hex() for p, file in inside.items() if file.mode == SUBMODULE or re.search(_INPUTS, p)}
        if _IN_RUST.search(manifests) and ("maturin" in manifests or any(p.endswith(".rs") for p in sources)):
            raise Rejected(
                "compiled_extension", "Its extension is in Rust, and fixbench builds only C, C++ and Cython."
            )
        if _DECLARES.search(manifests) and any(re.search(_CODE, path) for path in inputs):
            backend = str(dig(project.pyproject, "build-system", "build-backend") or _SETUPTOOLS)
            found.append(Extension(folder=project.folder, backend=backend, sources=digest(inputs)[:20]))
    return found


def build_requirements(project: Project) -> list[str]:
    stated = lines(dig(project.pyproject, "build-system", "requires")) or ["setuptools", "wheel"]
    # A release ships Cython's output, so a project may not declare that a checkout needs Cython.
    return stated + ["cython"] * any(p.endswith(".pyx") and is_below(p, project.folder) for p in project.tree)


def arguments(sandbox: Sandbox, options: Options, verb: str) -> list[str]:
    """For Python. `verb` is `requires`, `prepare` or `build`."""
    order = {
        "projects": [[each.folder, each.backend] for each in options.extensions],
        "roots": options.roots,
        "inputs": _INPUTS,
        "version": next((each.version for each in options.distributions), "0"),
        "stores": [f"{sandbox.env}/extensions", f"{sandbox.work}/extensions"],
    }
    return [f"{sandbox.work}/runner/build_extensions.py", verb, json.dumps(order)]
