"""What an agent needs beside a task's environment, built once per cache. No patch is graded with it."""

import secrets
from collections.abc import Callable

from fixbench.environments.integrity import Damaged, fingerprint, is_damaged
from fixbench.environments.store import Environments, Prepared
from fixbench.errors import FetchError, SetupError
from fixbench.languages.base import Language
from fixbench.languages.registry import language_of
from fixbench.sandbox.backend import LAYER, Toolchain
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.records import Environment, digest
from fixbench.text import last_words


def layer(
    environments: Environments,
    name: str,
    source: str,
    toolchain: Toolchain,
    language: Language,
    install: Callable[[Sandbox], None],
) -> Prepared:
    """What `install` puts in `LAYER`. It serves every environment, until `name` or `source` changes.

    `language` says which of the user's mirror settings it gets.
    """

    def build() -> Prepared:
        environments.announce(f"Installing {name}, once for this machine")
        bare, layer_id = environments.backend.base(toolchain), secrets.token_hex(10)
        with environments.backend.prepare_layer(bare, layer_id) as sandbox, environments.online(sandbox, language):
            install(sandbox)
            return Prepared(
                snapshot=bare,
                environment=Environment(language=language.name, toolchain="any", image=toolchain.image, workdir="repo"),
                fingerprint=fingerprint(sandbox, LAYER),
                repo=name,
                layer=layer_id,
                layer_bytes=int(sandbox.must(["du", "-sb", LAYER]).split()[0]),
            )

    return environments.once(name, digest([source, toolchain.image]), build)


def with_setup(environments: Environments, prepared: Prepared, command: str) -> Prepared:
    """`prepared`, after the user's command has run in it, with the network and without the repository."""

    def build() -> Prepared:
        environments.announce(f"Running --agent-setup in an environment of {prepared.repo}")
        language = language_of(prepared.environment)
        with (
            environments.backend.prepare(prepared.snapshot) as (sandbox, snapshot),
            environments.online(sandbox, language),
        ):
            if is_damaged(sandbox, prepared.fingerprint):
                environments.forget(prepared)
                raise Damaged
            sandbox.script('mkdir -p "$1/bin"', sandbox.env)
            sandbox.path = [f"{sandbox.env}/bin"]
            done = sandbox.run(["bash", "-ec", command], variables={"FIXBENCH_ENV": sandbox.env})
            if done.code:
                raise (FetchError if done.limit else SetupError)(
                    f"--agent-setup failed:\n{done.limit or last_words(done.text)}",
                    "Mend the command. Under bubblewrap it can write only to $FIXBENCH_ENV.",
                )
            return prepared.model_copy(update={"snapshot": snapshot, "fingerprint": fingerprint(sandbox), "family": ""})

    return environments.once(prepared.repo, digest([prepared.snapshot.id, command]), build)
