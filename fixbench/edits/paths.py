"""Which file of the tree a reply means."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from fixbench.edits.records import Leniencies, Refused
from fixbench.tasks.records import is_inside
from fixbench.tasks.tree import folders_of


class Paths(set[str]):
    """The files of the tree and those that the reply creates, with their folders."""

    def __init__(self, files: Iterable[str]) -> None:
        super().__init__(files)
        self.folders = {"", *(folder for path in self for folder in folders_of(path))}

    def add(self, path: str) -> None:
        super().add(path)
        self.folders.update(folders_of(path))


def resolved(written: str, files: Paths, shown: Sequence[str], leniencies: Leniencies, *, new: bool) -> str:
    """The path of an existing file if `written` can mean only that one, else that of a new file."""
    if written in files:
        return written
    path = re.sub(r":\d+(?:-\d+)?$", "", posixpath.normpath(written.replace("\\", "/")))
    if ".." not in path.split("/") and not new and (matches := _variants(path, files, shown)):
        if len(matches) > 1:
            raise Refused(f"`{written}` could be {' or '.join(matches[:5])}. Give the whole path.")
        path = matches[0]
    if not is_inside(path) or not path.isprintable() or any(len(part.encode()) > 255 for part in path.split("/")):
        raise Refused(f"`{written}` is not a path inside the repository. Give it from the repository's root.")
    if path not in files and any(other in files for other in folders_of(path)):
        raise Refused(f"`{written}` cannot be created: a part of that path is a file.")
    if path not in files and path in files.folders:
        raise Refused(f"`{written}` is a folder. Name a file.")
    if path != written:
        leniencies.add("path_variant")
    return path


def mentioned(prose: str, shown: Sequence[str]) -> list[str]:
    """The shown files that a sentence names."""
    words = {word.rstrip(".") for word in re.findall(r"[\w./-]+", prose)}
    return [path for path in shown if path in words] or [path for path in shown if posixpath.basename(path) in words]


def _variants(path: str, files: Paths, shown: Sequence[str]) -> list[str]:
    if path in files:
        return [path]
    if len(shown) == 1 and path.startswith(("PATH", "path/to/name")):  # the instructions' own example
        return list(shown)
    if shortened := [other for other in shown if f"/{other}".lower().endswith(f"/{path}".lower())]:
        return shortened
    # In a folder that exists, an unknown name is a new file.
    if posixpath.dirname(path) in files.folders:
        return []
    if prefixed := [other for other in shown if path.endswith(f"/{other}")]:
        return [max(prefixed, key=len)]
    if path.startswith(("a/", "b/")) and path[2:] in files:
        return [path[2:]]
    return [other for other in shown if posixpath.basename(other) == posixpath.basename(path)]
