"""A running sandbox. Every back end starts the same small shell supervisor, and this talks to it.

A command costs a few milliseconds this way, against about 90 for `docker exec`, and files travel
the same pipe, which works with remote engines, read-only roots and memory file systems alike.
"""

import math
import queue
import re
import secrets
import shlex
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal, NamedTuple

from fixbench import log
from fixbench.errors import FetchError, InfrastructureError
from fixbench.tasks.tree import Tree, archive
from fixbench.text import last_words

Limit = Literal["time", "memory", "processes", "disk", "output"]
_COUNTED: tuple[Limit, ...] = ("memory", "processes")
_WATCH_SECONDS = 0.1
_KILL_SECONDS = 60
_RETRY = "Run the same command again; finished work is kept."
_FULL_BYTES = 2**20
_FULL_FILES = 16
# A tool that ran out of space removes its temporary files, so by the time we look there is a little again.
_NEARLY_FULL_BYTES = 2**30
_NO_SPACE = re.compile(rb"no space left on device|disk quota exceeded", re.IGNORECASE)


class LimitMet(InfrastructureError):
    """A command of our own met one of the sandbox's limits. Where a patch filled the sandbox, that is the patch's result."""

    def __init__(self, limit: Limit) -> None:
        super().__init__(f"The sandbox met its {limit} limit.", "Raise it under [limits] in fixbench.toml.")
        self.limit = limit
        self.args = (limit,)


def supervisor_command(work: str, *folders: str) -> list[str]:
    """The supervisor reports the free space of `work` and of the other `folders`."""
    return [
        "bash",
        "--norc",
        "-c",
        files(__package__).joinpath("supervisor.sh").read_text(),
        "fixbench-supervisor",
        work,
        *folders,
    ]


@dataclass(frozen=True)
class Channel:
    """A back end's connection to its supervisor."""

    send: Callable[[bytes], None]
    chunks: Iterator[bytes]
    close: Callable[[], None]
    watch: Callable[[], Limit | None] = lambda: None
    """Polled while anything runs, by a back end that must enforce its limits from outside."""
    oom_kills: Callable[[], int] = lambda: 0
    """The kernel's count, from a back end whose sandboxes have no cgroup of their own."""


@dataclass(frozen=True)
class Completed:
    """A command's end. That it failed, or met a limit, is a result; only a dead sandbox raises."""

    code: int
    output: bytes
    limit: Limit | None = None

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace")


@dataclass(frozen=True)
class Process:
    """A command that stays while others run."""

    exit_code: Callable[[], int | None]
    """None while it runs."""
    output: Callable[[], bytes]
    """Both streams; of a long output, at least the last 256 KB."""


class _Disk(NamedTuple):
    block_size: int
    free_blocks: int
    blocks: int
    free_files: int
    files: int


class Sandbox:
    """`env` is what prepare built, read-only in a run. `work` is scratch, and is never kept."""

    def __init__(self, channel: Channel, *, env: str, work: str, tmp: str, output_mb: int, bounded: bool) -> None:
        """In a `bounded` sandbox, running out of room is a command's result. In another, it is the machine's fault."""
        self.env, self.work, self.tmp, self.home = env, work, tmp, f"{work}/home"
        self.cwd = work
        self.variables = {"HOME": self.home, "TMPDIR": tmp, "LANG": "C.UTF-8", "TZ": "UTC"}
        self.path: list[str] = []
        """Folders that come before the toolchain's on PATH."""
        self.timeout = 600.0
        """For a command that names none."""
        self.crowded = False
        """Over half of its scratch space is taken."""
        self.commands = self.limits_met = 0
        """How many commands it has run, and how many of them met a limit."""
        self.has_started = False
        self._exit_codes: dict[int, int] = {}
        self._lock = threading.RLock()
        self._channel, self._bounded = channel, bounded
        self._max_output = output_mb * 2**20
        self._events: dict[str, int] = {}
        self._chunks: queue.Queue[bytes] = queue.Queue(maxsize=256)
        self._closed = threading.Event()
        self._reader = threading.Thread(target=self._read_chunks, daemon=True)
        self._reader.start()

    @property
    def alive(self) -> bool:
        return self._reader.is_alive() and not self._closed.is_set()

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: str | None = None,
        variables: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        timeout: float | None = None,
        stderr: bool = True,
    ) -> Completed:
        """Run a command, and then kill whatever it left running. Without `stderr`, that stream is discarded."""
        command = self._command(argv, cwd, variables) + ("" if stderr else " 2>/dev/null")
        with self._lock:
            self._limit_started()
            ended = log.started(f"sandbox: {' '.join(argv)}")
            done = self._exchange("run", _new_mark(), command, stdin, timeout)
        ended(f"exit {done.code}{f' ({done.limit} limit)' if done.limit else ''}")
        return done

    def start(
        self, argv: Sequence[str], *, cwd: str | None = None, variables: Mapping[str, str] | None = None
    ) -> Process:
        """Start a command that stays, with all that it starts, until it ends by itself or the sandbox does."""
        mark = _new_mark()
        with self._lock:
            number = int(self._exchange("start", mark, self._command(argv, cwd, variables)).output)
            if not self.has_started:
                self.has_started = True
                threading.Thread(target=self._watch_started, daemon=True).start()

        def exit_code() -> int | None:
            self.run(["true"], cwd="/")  # The supervisor's report after any command says which have ended.
            return self._exit_codes.get(number)

        path = f"{self.work}/log-{mark.decode()}"
        return Process(exit_code, lambda: self.run(["cat", f"{path}.old", path], cwd="/", stderr=False).output)

    @contextmanager
    def output_limit(self, size: int) -> Iterator[None]:
        """For commands of our own, whose output the user's limit is not about."""
        with self._lock:
            usual, self._max_output = self._max_output, size
            try:
                yield
            finally:
                self._max_output = usual

    def _watch_started(self) -> None:
        with suppress(InfrastructureError):
            while not self._closed.wait(_WATCH_SECONDS):
                with self._lock:
                    self._limit_started()

    def _limit_started(self) -> None:
        """Between commands, only what was started to stay can be over a limit."""
        if self.has_started and self._channel.watch():
            self._exchange("stop", _new_mark(), "true")

    def _command(self, argv: Sequence[str], cwd: str | None, variables: Mapping[str, str] | None) -> str:
        assignments = [f"{name}={value}" for name, value in {**self.variables, **(variables or {})}.items()]
        command = f"cd {_quote(cwd or self.cwd)} && export {' '.join(map(_quote, assignments))}"
        command += f' && PATH={_quote("".join(f"{folder}:" for folder in self.path))}"$PATH"'
        return f"{command} && exec -- {' '.join(map(_quote, argv))}"

    def _exchange(
        self, verb: str, mark: bytes, command: str, stdin: bytes = b"", timeout: float | None = None
    ) -> Completed:
        self.commands += 1
        kills = self._channel.oom_kills()
        self._send(mark + f" {verb} {len(stdin)} {command}\n".encode(errors="surrogateescape") + stdin)
        output, stopped_by = self._until_exit(mark, timeout or self.timeout)
        self._send(b"\n")
        report = self._until_killed(mark, output)
        for number, code in re.findall(rb"ended=(\d+),(\d+)", report):
            self._exit_codes.setdefault(int(number), int(code))
        exit_line = re.search(mark + rb" exit (\d+)\n", output)
        length = output.index(mark)
        body = bytes(output[: min(length, self._max_output)])
        exhausted = self._counted(report) or self._full(report, body)
        if self._channel.oom_kills() > kills or (exhausted == "memory" and self._events.get("at_limit") == 0):
            raise InfrastructureError(
                "The machine, or the engine's virtual machine, ran out of memory.", "Lower -j, or give it more."
            )
        if not self._bounded and (lacking := exhausted or stopped_by) in ("disk", *_COUNTED):
            raise _out_of(lacking)
        limit = exhausted or stopped_by or ("output" if length > self._max_output else None)
        self.limits_met += limit is not None
        return Completed(int(exit_line[1]) if exit_line and not stopped_by else 137, body, limit)

    def must(self, argv: Sequence[str], *, cwd: str | None = None, stdin: bytes = b"") -> bytes:
        """Run a command of our own, whose failure can only be the sandbox's."""
        done = self.run(argv, cwd=cwd, stdin=stdin)
        if done.code and done.limit in ("disk", *_COUNTED):
            raise LimitMet(done.limit)
        if done.code:
            raise InfrastructureError(
                f"`{argv[0]}` failed in the sandbox: {done.limit or last_words(done.text)}", _RETRY
            )
        return done.output

    def script(self, text: str, *args: str, stdin: bytes = b"") -> bytes:
        """`must`, for a fixed shell script. What varies goes in `args`, never into the text."""
        return self.must(["sh", "-ec", text, "sh", *args], cwd="/", stdin=stdin)

    def put(self, folder: str, tree: Tree) -> None:
        self.script('mkdir -p "$1"; tar -xf - --no-same-owner -C "$1"', folder, stdin=archive(tree))

    def read(self, path: str) -> bytes | None:
        """A file's bytes. None if it is missing, or over the output limit."""
        done = self.run(["cat", "--", path], stderr=False)
        return None if done.code or done.limit == "output" else done.output

    def close(self) -> None:
        """End the sandbox and all in it. Another thread may call this to stop a command."""
        if not self._closed.is_set():
            self._closed.set()
            self._channel.close()

    def _send(self, data: bytes) -> None:
        try:
            self._channel.send(data)
        except (OSError, ValueError) as error:
            raise self._died(b"") from error

    def _read_chunks(self) -> None:
        try:
            for chunk in self._channel.chunks:
                self._enqueue(chunk)
        except Exception:  # However the stream broke, the reader learns of it from the empty chunk.
            pass
        self._enqueue(b"", last=True)

    def _enqueue(self, chunk: bytes, *, last: bool = False) -> None:
        while (chunk or last) and not self._closed.is_set():
            try:
                return self._chunks.put(chunk, timeout=1)
            except queue.Full:
                continue

    def _receive(self, output: bytearray) -> int:
        """Wait a moment for more output. Returns where a mark that just became whole could start."""
        start = max(0, len(output) - 256)
        try:
            chunk = self._chunks.get(timeout=_WATCH_SECONDS)
        except queue.Empty:
            if not self._closed.is_set():
                return start
            chunk = b""
        if not chunk:
            raise self._died(output)
        output += chunk
        return start

    def _until_exit(self, mark: bytes, timeout: float) -> tuple[bytearray, Limit | None]:
        output = bytearray()
        exit_line = re.compile(mark + rb" exit \d+\n")
        began = watched = time.monotonic()
        while not exit_line.search(output, self._receive(output)):
            now = time.monotonic()
            if len(output) > self._max_output:
                return output, "output"
            if now - began > timeout:
                return output, "time"
            if now - watched >= _WATCH_SECONDS:
                watched = now
                if limit := self._channel.watch():
                    return output, limit
        return output, None

    def _until_killed(self, mark: bytes, output: bytearray) -> bytes:
        end_line = re.compile(mark + rb" end(.*)\n")
        deadline = time.monotonic() + _KILL_SECONDS
        while not (end := end_line.search(output, self._receive(output))):
            if time.monotonic() > deadline:
                raise self._died(output)
        return bytes(end[1])

    def _counted(self, report: bytes) -> Limit | None:
        """The kernel's counters say what it refused or killed while the command ran."""
        before = self._events
        self._events = {name.decode(): int(count) for name, count in re.findall(rb"(\w+)=(\d+)", report)}
        return next((name for name in _COUNTED if self._events.get(name, 0) > before.get(name, 0)), None)

    def _full(self, report: bytes, output: bytes) -> Limit | None:
        found = re.findall(rb"free=(\d+),(\d+),(\d+),(\d+),(\d+)", report)
        disks = [_Disk(*map(int, numbers)) for numbers in found]
        self.crowded = self._bounded and any(2 * disk.free_blocks < disk.blocks for disk in disks)
        free = min((disk.free_blocks * disk.block_size for disk in disks), default=math.inf)
        # Some file systems do not count files, and report none in all.
        if free < _FULL_BYTES or any(disk.files and disk.free_files < _FULL_FILES for disk in disks):
            return "disk"
        return "disk" if not self._bounded and free < _NEARLY_FULL_BYTES and _NO_SPACE.search(output) else None

    def _died(self, output: bytes | bytearray) -> InfrastructureError:
        self.close()
        words = last_words(bytes(output[-400:]).decode(errors="replace"), 2)
        return InfrastructureError(f"The sandbox ended while in use. {words}".strip(), _RETRY)


def _new_mark() -> bytes:
    """A word that no output holds by chance, with which the supervisor ends a command's output."""
    return secrets.token_hex(12).encode()


def _out_of(lacking: Limit) -> InfrastructureError:
    if lacking == "disk":
        return FetchError(
            "The disk is full.", "Free some space (see `fixbench clean`), and run the same command again."
        )
    return FetchError(f"Preparing an environment met its {lacking} limit.", "Raise it under [limits] in fixbench.toml.")


def _quote(word: str) -> str:
    """Quote for bash, on one line."""
    return shlex.quote(word.replace("\0", "")).replace("\n", "'$'\\n''")
