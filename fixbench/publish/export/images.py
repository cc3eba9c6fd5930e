"""A task's image, as a build context: the toolchain's tools, the dependencies, and then the starting tree."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.resources import files

from fixbench.environments import services
from fixbench.environments.packages import install_packages, install_shared
from fixbench.environments.store import run_setup
from fixbench.languages.registry import language_of
from fixbench.sandbox.script import STEPS, TESTBED, Script, packed, quoted
from fixbench.settings import cache_folder
from fixbench.tasks.checkout import AS_STORED
from fixbench.tasks.patches import import_stream, is_utf8, literal_pattern, quoted_path
from fixbench.tasks.records import Environment
from fixbench.tasks.submodules import laid_over
from fixbench.tasks.tree import File, Tree

_LAYERS = "fixbench-layer"
_DOCKERFILE = """\
# `docker build .` is enough. The export's build.sh also lends proxies, mirrors and a CA bundle to the first two steps.
ARG IMAGE={image}
FROM ${{IMAGE}}
USER root
COPY tools {steps}/tools
RUN bash {steps}/tools/step.sh
COPY dependencies {steps}/dependencies
RUN bash {steps}/dependencies/step.sh
COPY tree {steps}/tree
RUN bash {steps}/tree/run.sh
ENV {variables}
WORKDIR {testbed}
# Harnesses keep a container alive with a command that ignores SIGTERM, and then wait for it to stop.
STOPSIGNAL SIGKILL
ENTRYPOINT []
CMD ["bash"]
"""


@dataclass(frozen=True)
class Layers:
    """What the tasks of one environment share."""

    files: Tree
    tools: str
    dependencies: str
    """The names of the two images."""


def script(name: str) -> bytes:
    return files(__package__).joinpath("scripts", name).read_bytes()


def below(folder: str, tree: Tree) -> dict[str, File]:
    return {f"{folder}/{path}": file for path, file in tree.items()}


def path_list(paths: Iterable[str]) -> File:
    return File(b"".join(os.fsencode(path) + b"\0" for path in paths))


def generated_files(environment: Environment) -> dict[str, File]:
    return laid_over(cache_folder(), environment)


def run_variables(environment: Environment) -> dict[str, str]:
    return environment.test_variables | services.variables_of(environment.services, services.EXPORTED_STATE)


def fingerprint(parent: str, tree: Tree) -> str:
    """Images are named by what they are built from, so that a stale one is never taken for the current."""
    found = hashlib.sha256(parent.encode())
    for path, file in sorted(tree.items()):
        found.update(b"\0%s\0%d\0%s" % (path.encode(), len(file.data), file.data))
    return found.hexdigest()[:16]


def shared_layers(environment: Environment, start: Tree) -> Layers:
    """In the order in which fixbench prepares an environment."""
    language = language_of(environment)
    first, second = Script("tools"), Script("dependencies", environment.workdir)
    (language.builder.export_tools or language.builder.prepare_tools)(first)
    install_shared(first, environment)
    second.script('mkdir -p "$1"', second.cwd)
    if environment.system_packages:
        install_packages(second, environment.system_packages)
    second.variables |= environment.variables
    if language.builder.export_prepare:
        language.builder.export_prepare(second, environment, start)
    else:
        language.builder.prepare(second, environment, start, "")
    services.initialise(second, environment.services)
    run_setup(second, language, environment, start)
    tools, dependencies = (sandbox.files() | {"step.sh": File(script("step.sh"))} for sandbox in (first, second))
    name = f"{_LAYERS}:{fingerprint(environment.image, tools)}"
    tree = below("tools", tools) | below("dependencies", dependencies)
    return Layers(tree, name, f"{_LAYERS}:{fingerprint(name, dependencies)}")


def agent_variables(environment: Environment) -> tuple[dict[str, str], str]:
    """The image's variables, and what comes first on its PATH."""
    sandbox = Script("tree")
    sandbox.cwd = TESTBED
    sandbox.variables |= run_variables(environment)
    builder = language_of(environment).builder
    (builder.export_enter or builder.enter)(sandbox, environment)
    variables = {name: value for name, value in sandbox.variables.items() if name not in ("HOME", "TMPDIR")}
    variables |= {name: value for name, value in environment.variables.items() if name != "PATH"}
    return variables, "".join(f"{folder}:" for folder in sandbox.path)


def context(environment: Environment, layers: Layers, start: Tree) -> dict[str, File]:
    """It is given the starting tree alone, so nothing later can get in."""
    variables, path = agent_variables(environment)
    generated = generated_files(environment)
    # SWE-bench's harness decodes `git diff` as UTF-8, and gives up on the task if it cannot.
    opaque = [name for name, file in start.items() if file.is_text and not is_utf8(file.data)]
    profile = "".join(f"export {name}={quoted(value)}\n" for name, value in variables.items())
    tree = {
        "run.sh": File(script("tree.sh")),
        "start.gz": File(packed(import_stream("main", start, start))),
        "generated": File(import_stream("generated", generated, generated)),
        "replaced": path_list(name for name in generated if name in start),
        "attributes": File(
            AS_STORED.encode() + b"".join(quoted_path(literal_pattern(name)) + b" -diff\n" for name in opaque)
        ),
        "exclude": File("".join(f"/{glob.escape(name)}\n" for name in generated if name not in start).encode()),
        "profile.sh": File(profile.encode(errors="replace")),
        "path": File(path.encode()),
    }
    dockerfile = _DOCKERFILE.format(
        image=environment.image, steps=STEPS, testbed=TESTBED, variables=_as_env(variables, path)
    )
    return {**layers.files, **below("tree", tree), "Dockerfile": File(dockerfile.encode())}


def _as_env(variables: Mapping[str, str], path: str) -> str:
    """A Dockerfile cannot hold a line break in a value. Login shells and the tests still get such a variable."""
    plain = {name: re.sub(r'(["$\\])', r"\\\1", value) for name, value in variables.items() if value.isprintable()}
    return " \\\n    ".join(f'{name}="{value}"' for name, value in (plain | {"PATH": f"{path}$PATH"}).items())
