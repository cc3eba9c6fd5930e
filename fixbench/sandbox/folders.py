"""What bubblewrap and host share: layers that are folders, and an agent that is a child process."""

import filecmp
import os
import secrets
import shutil
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fixbench.sandbox.base import Layer, Toolchain
from fixbench.sandbox.box import Box, Channel, Limit
from fixbench.settings import Settings


class FolderSandbox(ABC):
    name: str
    installs_packages = False

    def __init__(self, cache: Path, settings: Settings) -> None:
        self._layers = cache / "layers" / self.name
        self._limits = settings.limits

    @abstractmethod
    def _open(self, layer: Layer, *, preparing: bool) -> Box: ...

    def base(self, toolchain: Toolchain) -> Layer:
        folder = toolchain.locate().resolve()
        return Layer("", str(folder), _stamp(folder))

    @contextmanager
    def prepare(self, parent: Layer) -> Iterator[tuple[Box, Layer]]:
        layer = Layer(secrets.token_hex(10), parent.toolchain, parent.stamp)
        folder = self._layers / layer.id
        try:
            folder.mkdir(parents=True)
            if parent.id:
                # A copy, since prepare runs strangers' code, which must not reach the parent through a hard link.
                shutil.copytree(self._layers / parent.id, folder, symlinks=True, dirs_exist_ok=True)
            box = self._open(layer, preparing=True)
            try:
                yield box, layer
            finally:
                box.close()
            if parent.id:
                _link_unchanged(self._layers / parent.id, folder)
        except BaseException:
            remove_folder(folder)
            raise

    def start(self, layer: Layer) -> Box:
        return self._open(layer, preparing=False)

    def exists(self, layer: Layer) -> bool:
        return (self._layers / layer.id).is_dir() and _stamp(Path(layer.toolchain)) == layer.stamp

    def size(self, layer: Layer) -> int:
        """A file that several layers share is split among them."""
        return folder_size(self._layers / layer.id)

    def clean(self) -> None:
        remove_folder(self._layers)


def _stamp(toolchain: Path) -> int:
    with suppress(OSError):
        return (toolchain / "bin").stat().st_mtime_ns
    return 0


def _files(folder: Path) -> Iterator[Path]:
    return (Path(root, name) for root, _, names in os.walk(folder) for name in names)


def _link_unchanged(parent: Path, folder: Path) -> None:
    for path in _files(folder):
        twin = parent / path.relative_to(folder)
        with suppress(OSError):  # It only saves space.
            if twin.resolve() == twin and not path.is_symlink() and filecmp.cmp(twin, path, shallow=False):
                aside = path.with_name(secrets.token_hex(8))
                aside.hardlink_to(twin)
                aside.replace(path)


def folder_size(folder: Path) -> int:
    return sum(facts.st_size // facts.st_nlink for facts in (path.lstat() for path in _files(folder)))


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
    """Start an agent with no variable but PATH, in a session that the terminal's Ctrl-C does not reach."""
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={"PATH": path},
        pass_fds=pass_fds,
        start_new_session=True,
        bufsize=0,
    )
    writer, reader = process.stdin, process.stdout
    assert writer and reader

    def send(data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[writer.write(rest) :]

    def chunks() -> Iterator[bytes]:
        with reader:
            while chunk := reader.read(2**16):
                yield chunk

    def close() -> None:
        writer.close()
        try:
            process.wait(timeout=20)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    return Channel(send, chunks(), close, watch)
