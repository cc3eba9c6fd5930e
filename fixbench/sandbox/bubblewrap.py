"""The bubblewrap back end: namespaces around this machine's own toolchains."""

import json
import os
import platform
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from fixbench.errors import SetupError
from fixbench.sandbox.backend import ENV, LAYER, WORK, Snapshot, for_preparing, scratch_mb
from fixbench.sandbox.channel import supervisor_command
from fixbench.sandbox.folders import FolderBackend, spawn
from fixbench.sandbox.limits import Limit
from fixbench.sandbox.sandbox import Sandbox
from fixbench.settings import Limits, Settings
from fixbench.tasks.files import write_file
from fixbench.text import last_words

_ISOLATION = ["--unshare-all", "--unshare-user", "--uid", "65534", "--gid", "65534", "--cap-drop", "ALL"]
# Not all of /usr: people keep their own projects and toolchains in /usr/local and /usr/src.
_SYSTEM = [
    *(f"{root}/{name}" for root in ("", "/usr") for name in ("bin", "sbin", "lib", "lib32", "lib64", "libexec")),
    *("/usr/include", "/usr/share", "/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs", "/etc/pki/tls/certs"),
    *("/etc/pki/ca-trust", "/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/os-release"),
]
# The kernel's own bound on processes. Twice the limit, so that the watch sees the limit passed and can name it.
_BOUNDED = 'ulimit -u "$0"; exec "$@"'
_KB_PER_FILE = 1
_APPARMOR_RULE = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_OWN_FILES = {
    "passwd": f"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::{WORK}/home:/bin/sh\n",
    "group": "root:x:0:\nnogroup:x:65534:\n",
    "hosts": "127.0.0.1 localhost\n::1 localhost\n",
}


class BubblewrapBackend(FolderBackend):
    name = "bubblewrap"

    def __init__(self, cache: Path, settings: Settings) -> None:
        super().__init__(cache, settings)
        program = shutil.which("bwrap")
        if program is None:
            raise SetupError("bubblewrap is not installed.", "Install the `bubblewrap` package (Linux only).")
        self._command = [program, *_ISOLATION]
        if (done := self._trial()).returncode:
            raise SetupError(f"bubblewrap cannot start: {last_words(done.stderr)}", _remedy(program))
        # In a namespace of its own, code could mount memory that no limit counts. Older releases lack both flags.
        if not self._trial("--disable-userns").returncode:
            self._command.append("--disable-userns")
        self._sizes_tmpfs = not self._trial("--size", "4096", "--tmpfs", "/proc").returncode

    def _trial(self, *flags: str) -> subprocess.CompletedProcess[str]:
        command = [*self._command, "--ro-bind", "/", "/", *flags, "--proc", "/proc", "true"]
        return subprocess.run(command, capture_output=True, text=True, check=False, start_new_session=True)

    def enforced(self) -> dict[str, float | None]:
        return self._limits.model_dump() | ({} if self._sizes_tmpfs else {"disk_mb": None})

    def _open(self, snapshot: Snapshot, layer: str = "", *, preparing: bool) -> Sandbox:
        limits = for_preparing(self._limits) if preparing else self._limits
        command = [*self._command, "--as-pid-1", "--hostname", "localhost", *(["--share-net"] if preparing else [])]
        command += [*self._mounts(snapshot, layer, limits, preparing=preparing), "--chdir", "/"]
        supervisor = [*_process_bound(limits), *supervisor_command(WORK, "/tmp", *[ENV] * preparing)]
        root: Path | None = None
        info, info_writer = os.pipe()
        with os.fdopen(info, "rb") as reader:
            try:
                command += ["--info-fd", str(info_writer), *supervisor]
                path = f"{snapshot.toolchain}/bin:/usr/bin:/bin"
                channel = spawn(command, path, [info_writer], lambda: _over_limit(root, limits) if root else None)
            finally:
                os.close(info_writer)
            told = reader.read()
        sandbox = Sandbox(channel, env=ENV, work=WORK, tmp="/tmp", output_mb=limits.output_mb, bounded=not preparing)
        # Until the supervisor answers, its root is still the machine's. If bubblewrap failed, this says why.
        try:
            sandbox.must(["true"])
        except BaseException:
            sandbox.close()
            raise
        root = Path(f"/proc/{json.loads(told)['child-pid']}/root")
        return sandbox

    def _mounts(self, snapshot: Snapshot, layer: str, limits: Limits, *, preparing: bool) -> list[str]:
        mounts = ["--proc", "/proc", "--dev", "/dev"]
        for scratch, size in scratch_mb(limits).items():
            mounts += [*(["--size", str(size * 2**20)] if self._sizes_tmpfs else []), "--tmpfs", scratch]
        for path in map(Path, _SYSTEM):
            if path.is_symlink() and path.parent == Path("/"):
                mounts += ["--symlink", str(path.readlink()), str(path)]
            else:
                mounts += ["--ro-bind-try", str(path), str(path)]
        for name, text in _OWN_FILES.items():
            if not (self._snapshots / name).exists():
                write_file(self._snapshots / name, text)
            mounts += ["--ro-bind", str(self._snapshots / name), f"/etc/{name}"]
        if preparing:
            for name in ("/etc/resolv.conf", "/etc/hosts"):
                mounts += ["--ro-bind-try", name, name]
        if snapshot.toolchain not in ("/", "/usr"):
            _require_apart_from_home(Path(snapshot.toolchain))
            mounts += ["--ro-bind", snapshot.toolchain, snapshot.toolchain]
        for name, place in ((snapshot.id, ENV), (layer, LAYER)):
            mounts += ["--bind" if preparing else "--ro-bind", str(self._snapshots / name), place] if name else []
        return [*mounts, "--remount-ro", "/dev", "--remount-ro", "/"]


def _remedy(program: str) -> str:
    with suppress(OSError):
        if _APPARMOR_RULE.read_text().strip() == "1":
            profile = f"abi <abi/4.0>, profile bwrap {Path(program).resolve()} flags=(unconfined) {{ userns, }}"
            return (
                "AppArmor restricts user namespaces here, as it does from Ubuntu 24.04. To allow them for bubblewrap:\n"
                f"  echo '{profile}' | sudo tee /etc/apparmor.d/bwrap\n"
                "  sudo apparmor_parser -r /etc/apparmor.d/bwrap"
            )
    return "Allow user namespaces for it."


def _require_apart_from_home(toolchain: Path) -> None:
    home = Path.home().resolve()
    if home.is_relative_to(toolchain) or toolchain == home / ".local":
        raise SetupError(
            f"The toolchain is installed straight into {toolchain}, so a sandbox would see your own files there.",
            "Install it in a folder of its own, or use --sandbox docker.",
        )


def _process_bound(limits: Limits) -> list[str]:
    """Before Linux 5.14, the bound would count the user's processes outside the sandbox too."""
    kernel = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    return ["bash", "--norc", "-c", _BOUNDED, str(2 * limits.processes)] if kernel >= (5, 14) else []


def _over_limit(root: Path, limits: Limits) -> Limit | None:
    """bubblewrap sets no limits, and rlimits do not bind root, so the sandbox's own /proc is watched."""
    threads = memory_kb = 0
    with suppress(OSError):
        for process in (root / "proc").glob("[0-9]*"):
            with suppress(OSError):
                facts = dict(
                    re.findall(rb"^(Threads|RssAnon|RssShmem):\s*(\d+)", (process / "status").read_bytes(), re.M)
                )
                threads += int(facts.pop(b"Threads", 1))
                memory_kb += sum(map(int, facts.values()))
            if threads > limits.processes:
                return "processes"
        for scratch in scratch_mb(limits):
            disk = os.statvfs(f"{root}{scratch}")
            memory_kb += (disk.f_blocks - disk.f_bfree) * disk.f_frsize // 1024
            memory_kb += (disk.f_files - disk.f_ffree) * _KB_PER_FILE
    return "memory" if memory_kb > limits.memory_mb * 1024 else None
