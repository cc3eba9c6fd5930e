"""The host back end. It isolates nothing, and bounds only time and output."""

import os
import tempfile
from pathlib import Path

from fixbench.sandbox.base import Layer
from fixbench.sandbox.box import Box, agent_command
from fixbench.sandbox.folders import FolderSandbox, spawn

# The scratch folder goes when the agent does, even if fixbench was killed.
_THEN_REMOVE = 'trap : PIPE TERM HUP; "$@"; chmod -R u+rwx "$0"; rm -rf "$0"'


class HostSandbox(FolderSandbox):
    name = "host"
    protects_layers = False

    def enforced(self) -> dict[str, float | None]:
        return dict.fromkeys(self._limits.model_dump()) | {"output_mb": self._limits.output_mb}

    def _open(self, layer: Layer, *, preparing: bool) -> Box:
        scratch = Path(tempfile.mkdtemp(prefix="fixbench-")).resolve()
        work, tmp = scratch / "work", scratch / "tmp"
        work.mkdir()
        tmp.mkdir()
        env = str(self._layers / layer.id)
        command = ["/bin/sh", "-c", _THEN_REMOVE, str(scratch), *agent_command(str(work), *[env] * preparing)]
        channel = spawn(command, f"{layer.toolchain}/bin:{os.environ.get('PATH', os.defpath)}")
        return Box(channel, env=env, work=str(work), tmp=str(tmp), output_mb=self._limits.output_mb, bounded=False)
