"""`command/PROGRAM ARGS`: any program that reads a conversation and prints a reply."""

import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO

from fixbench.errors import InfrastructureError, InputError, SetupError
from fixbench.models.base import Call, Message, ModelOptions
from fixbench.models.request import encodable, for_attempt, parameters
from fixbench.scrubbing import recordable, scrubber, secrets_in
from fixbench.tasks.results import Reply
from fixbench.text import decoded, last_words

MAX_OUTPUT_BYTES = 8 * 2**20
_CANNOT_RUN = (126, 127)


class CommandModel:
    def __init__(self, line: str, options: ModelOptions) -> None:
        self._fields = parameters(options)
        self._scrub = scrubber(secrets_in(os.environ) + secrets_in(self._fields))
        self.name = self._scrub(f"command/{line}")
        self.sent = recordable(self._fields)
        self._timeout = options.timeout
        try:
            program, *self._arguments = shlex.split(line)
        except ValueError as error:
            raise InputError(f"Cannot read {self.name}: {error}.", "Quote it as for a shell.") from None
        self._program = os.path.expanduser(program)  # noqa: PTH111  # a Path would drop the ./ of ./program
        if not shutil.which(self._program):
            raise SetupError(
                f"{program} is not a program that can be run.",
                "Install it or make it executable. An absolute path has a slash of its own: command//usr/bin/program.",
            )

    def reply(self, messages: Sequence[Message], call: Call) -> Reply:
        # Files rather than pipes: a program need not read its input, and a child that it leaves holds nothing open.
        with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
            stdin.write(json.dumps({"messages": encodable(messages), **for_attempt(self._fields, call)}).encode())
            stdin.write(b"\n")
            stdin.seek(0)
            code = self._run(stdin, stdout, stderr)
            stdout.seek(0)
            text = decoded(stdout.read(MAX_OUTPUT_BYTES))
            if _size(stdout) > MAX_OUTPUT_BYTES:
                return Reply(text=text, finish_reason="length")
            if code == 0:
                return Reply(text=text)
            stderr.seek(max(0, _size(stderr) - 2**16))
            words = last_words(self._scrub(decoded(stderr.read())))
        ending = (
            f"was stopped, over {self._timeout:g} s or its limit on output" if code is None else f"exited with {code}"
        )
        kind = SetupError if code in _CANNOT_RUN else InfrastructureError
        raise kind(f"{self._program} {ending}.\n{words}".strip(), "Mend the cause, and run the same command again.")

    def _run(self, stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes]) -> int | None:
        """The program's exit code, or None if it had to be stopped."""
        deadline = time.monotonic() + self._timeout
        with _mortal_group() as group:
            try:
                process = subprocess.Popen(
                    [self._program, *self._arguments], stdin=stdin, stdout=stdout, stderr=stderr, process_group=group
                )
            except OSError as error:
                raise SetupError(f"Cannot run {self._program}: {error.strerror}.", "Check its #! line.") from None
            while time.monotonic() < deadline and max(_size(stdout), _size(stderr)) <= MAX_OUTPUT_BYTES:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(0.1)
            process.kill()
            process.wait()
        return None


@contextmanager
def _mortal_group() -> Iterator[int]:
    """A process group that is killed when its leader's input closes: after the block, or however fixbench ends."""
    with subprocess.Popen(["/bin/sh", "-c", "read _; kill -KILL 0"], stdin=subprocess.PIPE, process_group=0) as leader:
        yield leader.pid


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


connect = CommandModel
