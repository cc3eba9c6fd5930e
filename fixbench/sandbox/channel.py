"""The connection to a sandbox's supervisor.

A command costs a few milliseconds this way, against about 90 for `docker exec`, and files travel
the same pipe, which works with remote engines, read-only roots and memory file systems alike.
"""

import queue
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.resources import files

from fixbench.errors import InfrastructureError
from fixbench.sandbox.limits import Limit
from fixbench.text import last_words

WATCH_SECONDS = 0.1
RETRY = "Run the same command again; finished work is kept."
_KILL_SECONDS = 60
_FED_BYTES = 2**15


def supervisor_command(work: str, *folders: str) -> list[str]:
    """The supervisor reports the free space of `work` and of the other `folders`."""
    script = files(__package__).joinpath("supervisor.sh").read_text()
    return ["bash", "--norc", "-c", script, "fixbench-supervisor", work, *folders]


@dataclass(frozen=True)
class Channel:
    """What a back end gives."""

    send: Callable[[bytes], None]
    chunks: Iterator[bytes]
    close: Callable[[], None]
    watch: Callable[[], Limit | None] = lambda: None
    """Polled while anything runs, by a back end that must enforce its limits from outside."""
    oom_kills: Callable[[], int] = lambda: 0
    """The kernel's count, from a back end whose sandboxes have no cgroup of their own."""


class Connection:
    """Speaks the protocol that supervisor.sh describes. One command at a time: `begin`, `until_exit`, `end`."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.closed = threading.Event()
        self._chunks: queue.Queue[bytes] = queue.Queue(maxsize=256)
        self._feeding = threading.Lock()
        self._takes_input = threading.Event()
        self._reader = threading.Thread(target=self._read_chunks, daemon=True)
        self._reader.start()

    @property
    def alive(self) -> bool:
        return self._reader.is_alive() and not self.closed.is_set()

    def begin(self, mark: bytes, verb: str, command: str, stdin: bytes) -> None:
        self._send(mark + f" {verb} {len(stdin)} {command}\n".encode(errors="surrogateescape") + stdin)
        if verb == "talk":
            self._takes_input.set()

    def feed(self, data: bytes) -> None:
        """More input for a command that talks. Any thread may call this; once the command has ended, it does nothing."""
        with self._feeding:
            for start in range(0, len(data), _FED_BYTES):
                piece = data[start : start + _FED_BYTES].replace(b"\\", b"\\\\").replace(b"\0", b"\\0000")
                if self._takes_input.is_set():
                    self._send(b"%d\n%s" % (len(piece), piece))

    def until_exit(
        self, mark: bytes, over: Callable[[int], Limit | None], take: Callable[[bytes], None] | None = None
    ) -> tuple[bytearray, Limit | None]:
        """`over` is given the output's length. What `take` is given as it comes is not kept."""
        output = bytearray()
        exit_line = re.compile(mark + rb" exit \d+\n")
        watched = time.monotonic()
        while True:
            exited = exit_line.search(output, self._receive(output))
            if take and (ready := _before(mark, output)):
                take(bytes(output[:ready]))
                del output[:ready]
            if exited:
                return output, None
            limit = over(len(output))
            if not limit and time.monotonic() - watched >= WATCH_SECONDS:
                watched, limit = time.monotonic(), self.channel.watch()
            if limit:
                return output, limit

    def end(self, mark: bytes, output: bytearray) -> bytes:
        """Kill the command and all it started. Returns the supervisor's report."""
        self._takes_input.clear()
        deadline = time.monotonic() + _KILL_SECONDS
        while not self._feeding.acquire(blocking=False):  # The command may need its output read before it reads on.
            self._receive(output, deadline)
        self._feeding.release()
        self._send(b"\n")
        end_line = re.compile(mark + rb" end(.*)\n")
        while not (end := end_line.search(output, self._receive(output, deadline))):
            pass
        return bytes(end[1])

    def close(self) -> None:
        if not self.closed.is_set():
            self.closed.set()
            self.channel.close()

    def _send(self, data: bytes) -> None:
        try:
            self.channel.send(data)
        except (OSError, ValueError) as error:
            raise self._died(b"") from error

    def _read_chunks(self) -> None:
        try:
            for chunk in self.channel.chunks:
                self._enqueue(chunk)
        except Exception:  # However the stream broke, the reader learns of it from the empty chunk.
            pass
        self._enqueue(b"", last=True)

    def _enqueue(self, chunk: bytes, *, last: bool = False) -> None:
        while (chunk or last) and not self.closed.is_set():
            try:
                return self._chunks.put(chunk, timeout=1)
            except queue.Full:
                continue

    def _receive(self, output: bytearray, deadline: float | None = None) -> int:
        """Wait a moment for more output. Returns where a mark that just became whole could start."""
        if deadline and time.monotonic() > deadline:
            raise self._died(output)
        start = max(0, len(output) - 256)
        try:
            chunk = self._chunks.get(timeout=WATCH_SECONDS)
        except queue.Empty:
            if not self.closed.is_set():
                return start
            chunk = b""
        if not chunk:
            raise self._died(output)
        output += chunk
        return start

    def _died(self, output: bytes | bytearray) -> InfrastructureError:
        self.close()
        words = last_words(bytes(output[-400:]).decode(errors="replace"), 2)
        return InfrastructureError(f"The sandbox ended while in use. {words}".strip(), RETRY)


def _before(mark: bytes, output: bytearray) -> int:
    """How many bytes come before the mark, or before what may be its beginning."""
    if (whole := output.find(mark)) >= 0:
        return whole
    return len(output) - next((size for size in range(len(mark), 0, -1) if output.endswith(mark[:size])), 0)
