"""What bubblewrap and host share: snapshots that are folders, and a supervisor that is a child process."""

import errno
import filecmp
import os
import re
import secrets
import shutil
import signal
import socket
import stat
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from fixbench.errors import FetchError
from fixbench.sandbox.backend import Snapshot, Toolchain, for_running
from fixbench.sandbox.channel import Channel
from fixbench.sandbox.limits import Limit
from fixbench.sandbox.memory import machine_memory
from fixbench.sandbox.sandbox import Sandbox
from fixbench.settings import Settings


class FolderBackend(ABC):
    name: str
    installs_packages = False
    protects_snapshots = True

    def __init__(self, cache: Path, settings: Settings) -> None:
        self._snapshots = cache / "layers" / self.name
        self._limits = for_running(settings.limits)

    @abstractmethod
    def _open(self, snapshot: Snapshot, layer: str = "", *, preparing: bool) -> Sandbox: ...

    def memory_mb(self) -> int:
        return machine_memory() // 2**20

    def layer_at_hand(self) -> Snapshot | None:
        return Snapshot("", "/usr")

    def base(self, toolchain: Toolchain) -> Snapshot:
        folder = toolchain.locate().resolve()
        return Snapshot("", str(folder), _stamp(folder))

    @contextmanager
    def prepare(self, parent: Snapshot) -> Iterator[tuple[Sandbox, Snapshot]]:
        snapshot = Snapshot(secrets.token_hex(10), parent.toolchain, parent.stamp)
        folder = self._snapshots / snapshot.id
        try:
            # Closed to other users: what a stranger's commands write here belongs to this one.
            self._snapshots.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir()
            if parent.id:
                _copy(self._snapshots / parent.id, folder)
            sandbox = self._open(snapshot, preparing=True)
            try:
                yield sandbox, snapshot
            finally:
                sandbox.close()
            if parent.id:
                _link_unchanged(self._snapshots / parent.id, folder)
        except BaseException:
            remove_folder(folder)
            raise

    @contextmanager
    def prepare_layer(self, parent: Snapshot, layer: str) -> Iterator[Sandbox]:
        scratch = Snapshot(secrets.token_hex(10), parent.toolchain, parent.stamp)
        self._snapshots.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            for name in (layer, scratch.id):
                (self._snapshots / name).mkdir()
            with closing(self._open(scratch, layer, preparing=True)) as sandbox:
                yield sandbox
        except BaseException:
            remove_folder(self._snapshots / layer)
            raise
        finally:
            self.remove(scratch)

    def start(self, snapshot: Snapshot, layer: str = "") -> Sandbox:
        if layer:  # If it was deleted, it is empty, as an engine's volume would be.
            (self._snapshots / layer).mkdir(exist_ok=True)
        return self._open(snapshot, layer, preparing=False)

    def exists(self, snapshot: Snapshot) -> bool:
        return (self._snapshots / snapshot.id).is_dir() and _stamp(Path(snapshot.toolchain)) == snapshot.stamp

    def remove(self, snapshot: Snapshot) -> None:
        remove_folder(self._snapshots / snapshot.id)

    def size(self, snapshot: Snapshot) -> int:
        """A file that several snapshots share is split among them."""
        return folder_size(self._snapshots / snapshot.id)

    def clean(self) -> None:
        remove_folder(self._snapshots)


def _stamp(toolchain: Path) -> int:
    with suppress(OSError):
        return (toolchain / "bin").stat().st_mtime_ns
    return 0


def _files(folder: Path) -> Iterator[Path]:
    return (Path(root, name) for root, _, names in os.walk(folder) for name in names)


def _copy(parent: Path, folder: Path) -> None:
    """A copy, since prepare runs strangers' code, which must not reach the parent through a hard link."""
    try:
        shutil.copytree(parent, folder, symlinks=True, dirs_exist_ok=True)
    except shutil.Error as error:
        reason = error.args[0][0][2]
        if os.strerror(errno.ENOSPC) in reason:
            raise OSError(errno.ENOSPC, reason) from None
        raise FetchError(f"Cannot copy an environment: {reason}", "Run `fixbench clean`, and try again.") from None


def _link_unchanged(parent: Path, folder: Path) -> None:
    parent = parent.resolve()
    for path in _files(folder):
        twin = parent / path.relative_to(folder)
        with suppress(OSError):  # It only saves space.
            mode = path.lstat().st_mode
            if stat.S_ISREG(mode) and twin.resolve() == twin and twin.stat().st_mode == mode:
                _link_if_equal(twin, path)


def _link_if_equal(twin: Path, path: Path) -> None:
    if filecmp.cmp(twin, path, shallow=False):
        path.parent.chmod(path.parent.stat().st_mode | stat.S_IWUSR)
        aside = path.with_name(secrets.token_hex(8))
        aside.hardlink_to(twin)
        aside.replace(path)


def folder_size(folder: Path) -> int:
    size = 0
    for path in _files(folder):
        with suppress(OSError):  # Another process may be at work here.
            facts = path.lstat()
            size += facts.st_size // facts.st_nlink
    return size


def remove_folder(folder: Path) -> None:
    """Read-only folders too, such as those of Go's module cache."""
    for root, names, _ in os.walk(folder):
        for name in names:
            if not (path := Path(root, name)).is_symlink():
                with suppress(OSError):
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def spawn(
    command: Sequence[str], path: str, pass_fds: Sequence[int] = (), watch: Callable[[], Limit | None] = lambda: None
) -> Channel:
    """Start a supervisor with no variable but PATH, in a session that the terminal's Ctrl-C does not reach."""
    # A socket, since a command could open a pipe again through /proc, and so keep the supervisor from seeing its end.
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            command,
            stdin=theirs.fileno(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={"PATH": path},
            pass_fds=pass_fds,
            start_new_session=True,
            bufsize=0,
        )
    reader = process.stdout
    assert reader

    def chunks() -> Iterator[bytes]:
        with reader:
            while chunk := reader.read(2**16):
                yield chunk

    def close() -> None:
        with suppress(OSError):
            ours.shutdown(socket.SHUT_RDWR)
        ours.close()
        try:
            process.wait(timeout=20)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    return Channel(ours.sendall, chunks(), close, watch, _oom_kills)


def _oom_kills() -> int:
    """How many processes of our own cgroup the kernel has killed for want of memory. The sandboxes' are among them."""
    with suppress(OSError):
        groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
        name = (
            f"memory{groups['memory']}/memory.oom_control" if "memory" in groups else f".{groups.get('')}/memory.events"
        )
        return sum(map(int, re.findall(r"^oom_kill (\d+)", Path("/sys/fs/cgroup", name).read_text(), re.M)))
    return 0
