"""A tree in memory: paths and their bytes, with no history."""

import io
import posixpath
import tarfile
from collections.abc import Iterable, Mapping
from typing import NamedTuple

REGULAR, EXECUTABLE, LINK, SUBMODULE = 0o100644, 0o100755, 0o120000, 0o160000


class File(NamedTuple):
    """A link's data is its target, and a submodule's is its commit id in hex."""

    data: bytes
    mode: int = REGULAR

    @property
    def is_regular(self) -> bool:
        return self.mode in (REGULAR, EXECUTABLE)

    @property
    def is_text(self) -> bool:
        return self.is_regular and b"\0" not in self.data[:8000]


Tree = Mapping[str, File]


def changed_paths(before: Tree, after: Tree) -> list[str]:
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def folders_of(path: str) -> list[str]:
    """`a` and `a/b` for `a/b/c`."""
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def link_target(path: str, link: File) -> str:
    """Where a link points, from the top of the tree."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), link.data.decode(errors="surrogateescape")))


def overlay(tree: Tree, source: Tree, paths: Iterable[str]) -> dict[str, File]:
    """`tree` with `paths` as they are in `source`, absence included. A file or link in their way is removed."""
    paths = set(paths)
    written = {path: source[path] for path in paths if path in source}
    in_the_way = paths.union(*map(folders_of, written))
    below = tuple(f"{path}/" for path in written if path not in tree)
    return {p: file for p, file in tree.items() if p not in in_the_way and not p.startswith(below)} | written


def edited(tree: Tree, changes: Mapping[str, bytes | None]) -> dict[str, File]:
    """`tree` with new contents; None deletes. A file keeps its mode."""
    executable = {path for path in changes if path in tree and tree[path].mode == EXECUTABLE}
    files = {
        p: File(data, EXECUTABLE if p in executable else REGULAR) for p, data in changes.items() if data is not None
    }
    return overlay(tree, files, changes)


def contents(tree: Tree) -> dict[str, bytes]:
    """The regular files' bytes."""
    return {path: file.data for path, file in tree.items() if file.is_regular}


def archive(tree: Tree, mtime: int = 1_600_000_000) -> bytes:
    """A tar of the tree, with modes and links. A submodule is an empty folder, as in a fresh clone."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for path, file in tree.items():
            member = tarfile.TarInfo(path)
            member.mtime, member.mode = mtime, 0o644 if file.mode == REGULAR else 0o755
            if file.mode == LINK:
                member.type, member.linkname = tarfile.SYMTYPE, file.data.decode(errors="surrogateescape")
            elif file.mode == SUBMODULE:
                member.type = tarfile.DIRTYPE
            else:
                member.size = len(file.data)
            tar.addfile(member, io.BytesIO(file.data))
    return buffer.getvalue()
