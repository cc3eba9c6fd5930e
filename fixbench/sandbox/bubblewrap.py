"""The bubblewrap back end: namespaces around this machine's own toolchains."""

import json
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from fixbench.errors import SetupError
from fixbench.sandbox.base import ENV, WORK, Layer
from fixbench.sandbox.box import Box, Limit, agent_command
from fixbench.sandbox.folders import FolderSandbox, spawn
from fixbench.settings import Settings
from fixbench.tasks.files import write_file
from fixbench.text import last_words

_ISOLATION = ["--unshare-all", "--unshare-user", "--uid", "65534", "--gid", "65534", "--cap-drop", "ALL"]
# Not all of /usr: people keep their own projects and toolchains in /usr/local and /usr/src.
_SYSTEM = [
    *(f"{root}/{name}" for root in ("", "/usr") for name in ("bin", "sbin", "lib", "lib32", "lib64", "libexec")),
    *("/usr/include", "/usr/share", "/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs", "/etc/pki/tls/certs"),
    *("/etc/pki/ca-trust", "/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/os-release"),
]
_OWN_FILES = {
    "passwd": f"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::{WORK}/home:/bin/sh\n",
    "group": "root:x:0:\nnogroup:x:65534:\n",
    "hosts": "127.0.0.1 localhost\n::1 localhost\n",
}


class BubblewrapSandbox(FolderSandbox):
    name = "bubblewrap"

    def __init__(self, cache: Path, settings: Settings) -> None:
        super().__init__(cache, settings)
        program = shutil.which("bwrap")
        if program is None:
            raise SetupError("bubblewrap is not installed.", "Install the `bubblewrap` package (Linux only).")
        self._program = program
        trial = [program, *_ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "true"]
        if (done := subprocess.run(trial, capture_output=True, text=True, check=False)).returncode:
            raise SetupError(f"bubblewrap cannot start: {last_words(done.stderr)}", "Allow user namespaces for it.")
        self._sizes_tmpfs = b"--size" in subprocess.run([program, "--help"], capture_output=True, check=False).stdout

    def enforced(self) -> dict[str, float | None]:
        return self._limits.model_dump() | ({} if self._sizes_tmpfs else {"disk_mb": None})

    def _open(self, layer: Layer, *, preparing: bool) -> Box:
        info, info_writer = os.pipe()
        command = [self._program, *_ISOLATION, "--as-pid-1", "--hostname", "localhost", "--info-fd", str(info_writer)]
        command += ["--share-net"] if preparing else []
        command += [*self._mounts(layer, preparing=preparing), "--chdir", "/", *agent_command(WORK)]
        first: list[Path] = []
        with os.fdopen(info, "rb") as reader:
            try:
                path = f"{layer.toolchain}/bin:/usr/bin:/bin"
                channel = spawn(command, path, [info_writer], lambda: None if preparing else self._over_limit(first))
            finally:
                os.close(info_writer)
            with suppress(ValueError):  # If bubblewrap failed, the first command says why.
                first.append(Path(f"/proc/{json.loads(reader.read())['child-pid']}"))
        return Box(channel, env=ENV, work=WORK, tmp="/tmp", output_mb=self._limits.output_mb)

    def _mounts(self, layer: Layer, *, preparing: bool) -> list[str]:
        size = ["--size", str(self._limits.disk_mb * 2**20)] if self._sizes_tmpfs and not preparing else []
        mounts = ["--proc", "/proc", "--dev", "/dev"]
        for scratch in (WORK, "/tmp", "/dev/shm"):
            mounts += [*size, "--tmpfs", scratch]
        for path in map(Path, _SYSTEM):
            if path.is_symlink() and path.parent == Path("/"):
                mounts += ["--symlink", str(path.readlink()), str(path)]
            else:
                mounts += ["--ro-bind-try", str(path), str(path)]
        for name, text in _OWN_FILES.items():
            if not (self._layers / name).exists():
                write_file(self._layers / name, text)
            mounts += ["--ro-bind", str(self._layers / name), f"/etc/{name}"]
        if preparing:
            for name in ("/etc/resolv.conf", "/etc/hosts"):
                mounts += ["--ro-bind-try", name, name]
        if layer.toolchain not in ("/", "/usr"):
            mounts += ["--ro-bind", layer.toolchain, layer.toolchain]
        mounts += ["--bind" if preparing else "--ro-bind", str(self._layers / layer.id), ENV]
        return [*mounts, "--remount-ro", "/dev", "--remount-ro", "/"]

    def _over_limit(self, first: list[Path]) -> Limit | None:
        """bubblewrap sets no limits, and rlimits do not bind root, so the sandbox's own /proc is watched."""
        threads = memory = 0
        with suppress(OSError, IndexError):
            for process in (first[0] / "root/proc").glob("[0-9]*"):
                with suppress(OSError):
                    facts = dict(line.split(b":", 1) for line in (process / "status").read_bytes().splitlines())
                    threads += int(facts.get(b"Threads", 1))
                    memory += sum(int(facts.get(name, b"0").split()[0]) for name in (b"RssAnon", b"RssShmem"))
                if threads > self._limits.processes:
                    return "processes"
        return "memory" if memory > self._limits.memory_mb * 1024 else None
