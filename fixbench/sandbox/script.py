"""A sandbox that runs nothing, and writes down what it is asked to run, for a machine that has no fixbench."""

import gzip
import shlex
from collections.abc import Mapping, Sequence

from fixbench.sandbox.backend import ENV, WORK
from fixbench.sandbox.sandbox import Completed, Sandbox
from fixbench.tasks.tree import File

STEPS, TESTBED = "/fixbench/steps", "/testbed"
_HEAD = "#!/bin/bash\n# Written by `fixbench export`.\nset -eu\nimage_path=$PATH\n"


def quoted(word: str) -> str:
    return shlex.quote(word.replace("\0", ""))


def packed(data: bytes) -> bytes:
    """The same bytes on every day, so that images made from them are shared."""
    return gzip.compress(data, compresslevel=6, mtime=0)


class Script(Sandbox):
    """Every command seems to succeed, with no output. The script stops at the first that fails."""

    def __init__(self, name: str, workdir: str = "") -> None:
        """`name` is its folder below STEPS, where it must be when it runs."""
        self.env, self.work, self.tmp, self.home = ENV, WORK, "/tmp", f"{WORK}/home"
        self.cwd = f"{WORK}/{workdir}".rstrip("/")
        self.variables = {"HOME": self.home, "TMPDIR": self.tmp, "LANG": "C.UTF-8", "TZ": "UTC"}
        self.path = []
        self._folder = f"{STEPS}/{name}"
        self._lines: list[str] = []
        self._files: dict[str, File] = {}
        self._exported: dict[str, str] = {}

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
        self._export()
        own = [f"{name}={quoted(value)}" for name, value in (variables or {}).items()]
        command = " ".join([*own, *map(quoted, argv)])
        if stdin:
            command = f"gzip -dc {self.carry(f'input-{len(self._files)}.gz', packed(stdin))} | {command}"
        self._lines.append(f"(cd {quoted(cwd or self.cwd)} && {command})")
        return Completed(0, b"")

    def otherwise(self) -> None:
        """The next command runs only if the last one failed, and then stands for it."""
        self._lines[-1] += " ||"

    def carry(self, name: str, data: bytes) -> str:
        """Keep a file beside the script. Returns its path when that runs."""
        self._files[name] = File(data)
        return f"{self._folder}/{name}"

    def files(self) -> dict[str, File]:
        """`run.sh`, and what it carries."""
        text = _HEAD + "".join(f"{line}\n" for line in self._lines)
        return self._files | {"run.sh": File(text.encode(errors="surrogateescape"))}

    def _export(self) -> None:
        wanted = {name: quoted(value) for name, value in self.variables.items()}
        wanted["PATH"] = quoted("".join(f"{folder}:" for folder in self.path)) + wanted.get("PATH", '"$image_path"')
        self._lines += [f"export {n}={value}" for n, value in wanted.items() if self._exported.get(n) != value]
        self._exported = wanted
