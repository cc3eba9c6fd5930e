"""Whether an environment still holds the files that prepare left in it."""

import secrets

from fixbench.errors import InfrastructureError
from fixbench.sandbox.sandbox import Sandbox

# Sizes and names, and whether a file was written after the mark. Reading every byte would cost more than the tests.
_LIST = r"""
cd "$1"
find . \( -type f -o -type l \) -printf '%s %p\n' -newer .prepared -printf 'newer %p\n' | LC_ALL=C sort | cksum
"""


class Damaged(InfrastructureError):
    def __init__(self, *_: object) -> None:
        super().__init__("Files of an environment in the cache were lost or changed.", "Run the same command again.")


def fingerprint(sandbox: Sandbox, folder: str = "") -> str:
    """The last step of prepare. The mark's text is random, so that no snapshot shares it with its parent."""
    return (
        sandbox.script(
            f'rm -f "$1/.prepared"; echo "$2" >"$1/.prepared"{_LIST}', folder or sandbox.env, secrets.token_hex(8)
        )
        .decode()
        .strip()
    )


def is_damaged(sandbox: Sandbox, recorded: str, folder: str = "") -> bool:
    """A sandbox that a patch has filled may have no room to look. Its loss is then left to the control."""
    done = sandbox.run(["sh", "-ec", _LIST, "sh", folder or sandbox.env], cwd="/")
    return done.text.strip() != recorded and not done.limit
