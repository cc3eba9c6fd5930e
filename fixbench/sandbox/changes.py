"""Reading back what commands changed in a sandbox's tree. Only files that look changed are read, and nothing is unpacked."""

import io
import os
import tarfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.tree import EXECUTABLE, LINK, REGULAR, SUBMODULE, File, Tree

_MAX_FILES = 10_000
_FILES_PER_COMMAND = 200
_HEADER_BYTES = 2**14
_TAR = ["tar", "-cf", "-", "--format=gnu", "--no-recursion", "--no-unquote", "--hard-dereference"]


class Entry(NamedTuple):
    kind: str
    """As `find` names it: f, d, l, or another letter for a special file."""
    size: int
    version: str
    """The mode, inode and change time. A command can set a file's modification time back, but not this."""


Listing = dict[str, Entry]


@dataclass(frozen=True)
class Changes:
    written: dict[str, File]
    deleted: list[str]
    skipped: list[str]
    """Changed, but not read: special files, and those for which the bounds left no room."""


def parse_listing(output: bytes) -> Listing:
    """The first row is the folder itself, after any warning that the shell printed."""
    rows = (row.split(" ", 3) for row in os.fsdecode(output).split("\0")[1:-1])
    return {path: Entry(kind, int(size), version) for kind, size, version, path in rows}


def changed_entries(before: Listing, after: Listing) -> set[str]:
    return {path for path, _ in before.items() ^ after.items()}


def read_changes(sandbox: Sandbox, tree: Tree, listing: Listing, paths: Collection[str], max_bytes: int) -> Changes:
    """The tree's own files are read first, and then the smallest, so that a flood of output crowds out no edit.

    Of a file that the tree has, only its growth counts: a command may rewrite every file and change none.
    """
    present = {path for path in paths if path in listing and listing[path].kind != "d"}
    submodules = {path for path in paths if path in tree and tree[path].mode == SUBMODULE and path in listing}
    chosen: list[str] = []
    new_files = 0
    for path in sorted(present, key=lambda path: (path not in tree, listing[path].size, path)):
        growth = max(0, listing[path].size - (len(tree[path].data) if path in tree else 0))
        if listing[path].kind in "fl" and growth <= max_bytes and new_files < _MAX_FILES:
            chosen.append(path)
            max_bytes, new_files = max_bytes - growth, new_files + (path not in tree)
    read: dict[str, File] = {}
    for first in range(0, len(chosen), _FILES_PER_COMMAND):
        read.update(_read(sandbox, listing, chosen[first : first + _FILES_PER_COMMAND]))
    return Changes(
        written={path: file for path, file in sorted(read.items()) if file != tree.get(path)},
        deleted=sorted(path for path in paths if path in tree and path not in present and path not in submodules),
        skipped=sorted(present - read.keys()),
    )


def _read(sandbox: Sandbox, listing: Listing, paths: Sequence[str]) -> Iterator[tuple[str, File]]:
    """The names go as arguments, since a command's input needs room on the disk."""
    names = {f"./{path}": path for path in paths}
    with sandbox.output_limit(sum(listing[path].size + _HEADER_BYTES for path in paths)):
        done = sandbox.run([*_TAR, *names], stderr=False)
    # A started process may grow or remove a file meanwhile. What does not arrive whole counts as skipped.
    with suppress(tarfile.TarError), tarfile.open(fileobj=io.BytesIO(done.output), mode="r:") as tar:
        for member in (member for member in tar if member.name in names):
            if member.issym():
                yield names[member.name], File(os.fsencode(member.linkname), LINK)
            elif member.isreg() and (stream := tar.extractfile(member)):
                yield names[member.name], File(stream.read(), EXECUTABLE if member.mode & 0o100 else REGULAR)
