"""Two trees -> a git patch, the one currency of edits."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from fixbench.tasks.git import git, make_bare
from fixbench.tasks.tree import SUBMODULE, Tree, changed_paths


def diff(before: Tree, after: Tree, paths: Iterable[str] | None = None, *, context: int = 3) -> str:
    """The patch from `before` to `after`, or its part in `paths`.

    It is always valid UTF-8, and so survives JSON: a file in any other encoding travels as a binary patch.
    """
    paths = changed_paths(before, after) if paths is None else list(paths)
    if not paths:
        return ""
    opaque = [p for p in paths if not all(is_utf8(tree[p].data) for tree in (before, after) if p in tree)]
    with tempfile.TemporaryDirectory(prefix="fixbench-") as name:
        folder = Path(name)
        make_bare(folder)
        (folder / "info/attributes").write_bytes(
            b"".join(quoted_path(literal_pattern(path)) + b" binary\n" for path in opaque)
        )
        stream = import_stream("before", before, paths) + import_stream("after", after, paths)
        git(folder, "fast-import", "--quiet", data=stream)
        patch = git(folder, "diff-tree", "-p", "--binary", "--no-renames", f"-U{context}", "before", "after")
    # Only a hunk's heading can be invalid here: git cuts it by bytes, and ignores it when applying.
    return patch.decode(errors="replace")


def import_stream(branch: str, tree: Tree, paths: Iterable[str]) -> bytes:
    """What `git fast-import` needs to make `branch` a single commit of those paths."""
    parts = [f"commit refs/heads/{branch}\ncommitter fixbench <> 1600000000 +0000\ndata 6\nStart\n\n".encode()]
    for path in paths:
        if (file := tree.get(path)) is None:
            continue
        if file.mode == SUBMODULE:
            parts.append(b"M 160000 %s %s\n" % (file.data, quoted_path(path)))
        else:
            parts.append(b"M %o inline %s\ndata %d\n%s\n" % (file.mode, quoted_path(path), len(file.data), file.data))
    return b"".join(parts) + b"\n"


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def literal_pattern(path: str) -> str:
    """The attributes pattern that matches this path alone."""
    return "/" + "".join(f"\\{c}" if c in "*?[\\" else c for c in path)


def quoted_path(path: str) -> bytes:
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
