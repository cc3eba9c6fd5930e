"""Debian packages for an environment."""

from collections.abc import Sequence

from fixbench.environments.services import packages_of
from fixbench.errors import FetchError
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.records import Environment
from fixbench.text import last_words

_INSTALL = 'apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends -- "$@"'
# A project's CI names Ubuntu's packages, of some year, so those that this Debian lacks are passed over.
# No server may start, since this step has the network, and may share the machine's.
_INSTALL_SHARED = r"""
wanted= optional=
for name in $1; do dpkg -s "$name" >/dev/null 2>&1 || wanted="$wanted $name"; done
for name in $2; do dpkg -s "$name" >/dev/null 2>&1 || optional="$optional $name"; done
[ -n "$wanted" ] || { [ -n "$optional" ] && command -v apt-get >/dev/null; } || exit 0
apt-get update -qq
for name in $optional; do
    if apt-get install -sqq --no-install-recommends -- $wanted "$name" >/dev/null 2>&1; then wanted="$wanted $name"; fi
done
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
mkdir -p /etc/postgresql-common
echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.conf
DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends -o Dpkg::Options::=--force-confold \
    -o Dpkg::Options::=--force-unsafe-io -- $wanted
apt-get clean
"""


def install_packages(sandbox: Sandbox, packages: Sequence[str]) -> None:
    """Those that the user named."""
    _run(sandbox, _INSTALL, packages, "`system_packages`")


def shared_packages(environment: Environment) -> list[str]:
    """The servers' and the detected ones, as two lists of words. Empty if there are none."""
    lists = [" ".join(packages_of(environment.services)), " ".join(environment.detected_packages)]
    return lists if any(lists) else []


def install_shared(sandbox: Sandbox, environment: Environment) -> None:
    if lists := shared_packages(environment):
        _run(sandbox, _INSTALL_SHARED, lists, "`services`, `detect`")


def _run(sandbox: Sandbox, script: str, names: Sequence[str], setting: str) -> None:
    if (done := sandbox.run(["sh", "-ec", script, "sh", *names], cwd="/")).code:
        raise FetchError(
            f"Cannot install {', '.join(' '.join(names).split())}:\n{last_words(done.text)}",
            f"Check {setting} and the network.",
        )
