"""A running sandbox. Every back end starts the same small shell supervisor, and this gives it commands."""

import re
import secrets
import shlex
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from fixbench import log
from fixbench.errors import InfrastructureError
from fixbench.sandbox.channel import RETRY, WATCH_SECONDS, Channel, Connection
from fixbench.sandbox.limits import OF_ROOM, Limit, LimitMet, Usage
from fixbench.tasks.tree import Tree, archive
from fixbench.text import last_words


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


@dataclass(frozen=True)
class Listener:
    """Our side of a command that talks."""

    take: Callable[[bytes], None]
    """Is given the output as it comes. It must not wait for `Sandbox.feed`."""
    is_over: Callable[[], bool]
    """Asked often. True ends the command, as its time limit would."""


class Sandbox:
    """`env` is what prepare built, read-only in a run. `work` is scratch, and is never kept."""

    def __init__(self, channel: Channel, *, env: str, work: str, tmp: str, output_mb: int, bounded: bool) -> None:
        self.env, self.work, self.tmp, self.home = env, work, tmp, f"{work}/home"
        self.cwd = work
        self.variables = {"HOME": self.home, "TMPDIR": tmp, "LANG": "C.UTF-8", "TZ": "UTC"}
        self.path: list[str] = []
        """Folders that come before the toolchain's on PATH."""
        self.timeout = 600.0
        """For a command that names none."""
        self.commands = self.limits_met = 0
        """How many commands it has run, and how many of them met a limit."""
        self.has_started = False
        self._exit_codes: dict[int, int] = {}
        self._lock = threading.RLock()
        self._connection, self._usage = Connection(channel), Usage(bounded=bounded)
        self._max_output = output_mb * 2**20

    @property
    def alive(self) -> bool:
        return self._connection.alive

    @property
    def crowded(self) -> bool:
        return self._usage.crowded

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

    def talk(self, argv: Sequence[str], listener: Listener, variables: Mapping[str, str] | None = None) -> Completed:
        """As `run`, for a command whose input comes from `feed` while it runs. Only the listener sees its output."""
        with self._lock:
            self._limit_started()
            # Output that could be the mark's beginning is held back, so it begins with a byte that nobody types.
            return self._exchange(
                "talk", b"\x1e" + _new_mark(), self._command(argv, None, variables), listener=listener
            )

    def feed(self, data: bytes) -> None:
        self._connection.feed(data)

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

    def stop(self) -> None:
        """End all the commands that were started to stay."""
        if self.has_started:
            with self._lock:
                self._exchange("stop", _new_mark(), "true")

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
            while not self._connection.closed.wait(WATCH_SECONDS):
                with self._lock:
                    self._limit_started()

    def _limit_started(self) -> None:
        """Between commands, only what was started to stay can be over a limit."""
        if self.has_started and self._connection.channel.watch():
            self.stop()

    def _command(self, argv: Sequence[str], cwd: str | None, variables: Mapping[str, str] | None) -> str:
        assignments = [f"{name}={value}" for name, value in {**self.variables, **(variables or {})}.items()]
        command = f"cd {_quote(cwd or self.cwd)} && export {' '.join(map(_quote, assignments))}"
        command += f' && PATH={_quote("".join(f"{folder}:" for folder in self.path))}"$PATH"'
        return f"{command} && exec -- {' '.join(map(_quote, argv))}"

    def _exchange(
        self,
        verb: str,
        mark: bytes,
        command: str,
        stdin: bytes = b"",
        timeout: float | None = None,
        listener: Listener | None = None,
    ) -> Completed:
        self.commands += 1
        connection = self._connection
        kills = connection.channel.oom_kills()
        connection.begin(mark, verb, command, stdin)
        deadline = time.monotonic() + (timeout or self.timeout)

        def over(length: int) -> Limit | None:
            if length > self._max_output:
                return "output"
            return "time" if (listener.is_over() if listener else time.monotonic() > deadline) else None

        output, stopped_by = connection.until_exit(mark, over, listener.take if listener else None)
        report = connection.end(mark, output)
        for number, code in re.findall(rb"ended=(\d+),(\d+)", report):
            self._exit_codes.setdefault(int(number), int(code))
        exit_line = re.search(mark + rb" exit (\d+)\n", output)
        length = output.index(mark)
        body = bytes(output[: min(length, self._max_output)])
        limit = self._usage.limit_met(report, body, stopped_by, machine_killed=connection.channel.oom_kills() > kills)
        limit = limit or ("output" if length > self._max_output else None)
        self.limits_met += limit is not None
        return Completed(int(exit_line[1]) if exit_line and not stopped_by else 137, body, limit)

    def must(self, argv: Sequence[str], *, cwd: str | None = None, stdin: bytes = b"") -> bytes:
        """Run a command of our own, whose failure can only be the sandbox's."""
        done = self.run(argv, cwd=cwd, stdin=stdin)
        if done.code and done.limit in OF_ROOM:
            raise LimitMet(done.limit)
        if done.code:
            raise InfrastructureError(
                f"`{argv[0]}` failed in the sandbox: {done.limit or last_words(done.text)}", RETRY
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
        self._connection.close()


def _new_mark() -> bytes:
    """A word that no output holds by chance, with which the supervisor ends a command's output."""
    return secrets.token_hex(12).encode()


def _quote(word: str) -> str:
    """Quote for bash, on one line."""
    return shlex.quote(word.replace("\0", "")).replace("\n", "'$'\\n''")
