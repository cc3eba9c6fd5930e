"""The host back end. It isolates nothing, and bounds only time and output."""

import os
import tempfile
from pathlib import Path

from fixbench.sandbox.backend import Snapshot
from fixbench.sandbox.channel import supervisor_command
from fixbench.sandbox.folders import FolderBackend, spawn
from fixbench.sandbox.sandbox import Sandbox

# The scratch folder goes when the supervisor does, even if fixbench was killed.
_THEN_REMOVE = 'trap : PIPE TERM HUP; "$@"; chmod -R u+rwx "$0"; rm -rf "$0"'


class HostBackend(FolderBackend):
    name = "host"
    protects_snapshots = False

    def enforced(self) -> dict[str, float | None]:
        return dict.fromkeys(self._limits.model_dump()) | {"output_mb": self._limits.output_mb}

    def _open(self, snapshot: Snapshot, layer: str = "", *, preparing: bool) -> Sandbox:
        scratch = Path(tempfile.mkdtemp(prefix="fixbench-")).resolve()
        work, tmp = scratch / "work", scratch / "tmp"
        work.mkdir()
        tmp.mkdir()
        env = str(self._snapshots / snapshot.id)
        command = ["/bin/sh", "-c", _THEN_REMOVE, str(scratch), *supervisor_command(str(work), *[env] * preparing)]
        channel = spawn(command, f"{snapshot.toolchain}/bin:{os.environ.get('PATH', os.defpath)}")
        return Sandbox(channel, env=env, work=str(work), tmp=str(tmp), output_mb=self._limits.output_mb, bounded=False)
