"""Tree + patch -> tree. It all happens in memory, so no fault of the machine can pass for a fault of the patch."""

import base64
import hashlib
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile

from gitdb.fun import apply_delta_data, msb_size

from fixbench.tasks.placing import Effort, apply_hunks
from fixbench.tasks.prefixes import strip_prefixes
from fixbench.tasks.records import is_inside
from fixbench.tasks.sections import PatchError, Section, read_commits
from fixbench.tasks.tree import EXECUTABLE, LINK, REGULAR, SUBMODULE, File, Tree, folders_of

_MAX_FILE_BYTES = 256 * 2**20
# Other names that `.git` has on Windows, which git refuses everywhere.
_GIT_FOLDER = re.compile(r"(^|[/\\])(\.git|git~1)[ .]*($|[/\\:])", re.IGNORECASE)
_SUBMODULE_LINE = b"Subproject commit "


def apply_patch(start: Tree, patch: str, is_dropped: Callable[[str], bool] = lambda _: False) -> tuple[Tree, set[str]]:
    """The patched tree, and the paths whose sections were left out, however stale or corrupt they are."""
    try:
        patch.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise PatchError("The patch holds half of a surrogate pair, which no file can.") from None
    commits = read_commits(patch)
    sections = [section for commit in commits for section in commit]
    strip_prefixes(sections, start, is_dropped)
    paths = {path for section in sections for path in (section.old, section.new)}
    dropped = set(filter(is_dropped, paths))
    moved = {section.old for section in sections if section.moves}
    tree, effort, lacking = dict(start), Effort(), set()
    for commit in _oldest_first(commits, start):
        before = {section.old: tree.get(section.old) for section in commit if section.moves}
        for section in commit:
            if _lacks_content(section, tree):
                lacking.add(section.new)
            elif section.new not in dropped:
                _apply(section, tree, before, effort)
            else:
                # A dropped file matters only as the source of another.
                if section.new in moved:
                    with suppress(PatchError):
                        _apply(section, tree, before, effort)
                if "rename from" in section.facts:
                    tree.pop(section.old, None)
    tree = {path: file for path, file in tree.items() if path not in dropped}
    tree |= {path: start[path] for path in dropped if path in start}
    _check_paths(tree, start, paths)
    copied = moved - {section.new for section in sections} - {s.old for s in sections if "rename from" in s.facts}
    return tree, (dropped - copied) | lacking


def _check_paths(tree: Tree, start: Tree, paths: set[str]) -> None:
    if outside := [
        path for path in paths & tree.keys() - start.keys() if not is_inside(path) or _GIT_FOLDER.search(path)
    ]:
        raise PatchError(f"The patch names {min(outside)[:200]!r}, which is outside the tree or in `.git`.")
    if not tree.keys() <= start.keys() and (both := tree.keys() & {f for path in tree for f in folders_of(path)}):
        raise PatchError(f"The patch makes {min(both)!r} both a file and a folder.")


def _oldest_first(commits: list[list[Section]], start: Tree) -> list[list[Section]]:
    """`git log` puts the newest commit first, and `git format-patch` the oldest. The files' ids tell which it is."""

    def misfits(order: list[list[Section]]) -> int:
        ids: dict[str, str] = {}
        count = 0
        for section in (section for commit in order for section in commit):
            if section.old not in ids:
                ids[section.old] = _blob_id(start[section.old].data) if section.old in start else "0" * 40
            (old, new), current = section.blob_ids, ids[section.old]
            count += not (current.startswith(old) or old.startswith(current)) or (
                section.moves and not current.strip("0")
            )
            ids[section.new] = new or current
        return count

    return min(commits, commits[::-1], key=misfits) if len(commits) > 1 else commits


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def _lacks_content(section: Section, tree: Tree) -> bool:
    """A binary file, most often build output, that the patch only names or that a partial clone left out."""
    if section.binary is None:
        return False
    return not (section.binary or section.deletes) or not (section.creates or section.old in tree)


def _apply(section: Section, tree: dict[str, File], before: dict[str, File | None], effort: Effort) -> None:
    """`before` has the files that this commit copies or renames, as they were before it."""
    renames = "rename from" in section.facts
    old = None if section.creates else (section.moves and before[section.old]) or tree.get(section.old)
    try:
        if old is None and not (section.creates or (section.hunks and section.hunks[0][0].startswith("@@ -0,0 "))):
            raise PatchError("there is no such file. Make the patch at the top of the starting tree.")
        if (section.creates or section.moves) and section.new in tree and section.new not in before:
            raise PatchError("the file already exists.")
        new = _changed(section, old or File(b""), effort)
        if section.deletes and section.hunks and new.data:
            raise PatchError("it deletes the file, which has more lines than it shows.")
    except PatchError as error:
        raise PatchError(f"The patch does not apply to {section.new[:200]!r}: {error.message}") from None
    # Another file may have taken the old name already.
    if section.deletes or (renames and tree.get(section.old) is old):
        tree.pop(section.old, None)
    if not section.deletes:
        tree[section.new] = new


def _changed(section: Section, file: File, effort: Effort) -> File:
    stated = section.facts.get("new mode") or section.facts.get("new file mode") or f"{file.mode:o}"
    if not re.fullmatch(r"1[026]0[0-7]{3}", stated):
        raise PatchError(f"{stated[:20]!r} is not a file's mode.")
    mode = {"12": LINK, "16": SUBMODULE}.get(stated[:2], EXECUTABLE if int(stated, 8) & 0o100 else REGULAR)
    if section.binary and not section.deletes:
        return File(_binary(section, section.binary, file.data, effort), mode)
    if not section.hunks:
        return File(file.data, mode)
    data = _SUBMODULE_LINE + file.data + b"\n" if file.mode == SUBMODULE else file.data
    data = apply_hunks(data.decode(errors="surrogateescape"), section.hunks, effort).encode(errors="surrogateescape")
    # Stripping a patch takes the CR from its last line too.
    lost_cr = _is_crlf(file.data) and _is_crlf(data[:-1]) and not _is_crlf(data)
    if lost_cr and not _blob_id(data).startswith(section.blob_ids[1] or "unknown"):
        data = data[:-1] + b"\r\n"
    return File(data.removeprefix(_SUBMODULE_LINE)[:40] if mode == SUBMODULE else data, mode)


def _is_crlf(data: bytes) -> bool:
    return 0 < data.count(b"\n") == data.count(b"\r\n")


def _binary(section: Section, rows: list[str], old: bytes, effort: Effort) -> bytes:
    """git's binary patch: `literal SIZE` or `delta SIZE`, then rows of a length and deflated bytes in base 85."""
    new = bytearray()

    def write(chunk: bytes) -> None:
        effort.spend(len(chunk) // 32 + 1)
        new.extend(chunk)
        if len(new) > _MAX_FILE_BYTES:
            raise PatchError("the file's size is over limit.")

    try:
        kind, size = rows[0].split()
        if not 0 <= int(size) <= _MAX_FILE_BYTES:
            raise PatchError("the file's size is over limit.")
        packed = b"".join(base64.b85decode(row[1:]) for row in takewhile(bool, rows[1:]))
        data = zlib.decompressobj().decompress(packed, int(size) + 1)
        if kind == "delta":
            start = msb_size(data[:20], msb_size(data[:10])[0])[0]  # Past the two files' sizes.
            apply_delta_data(old, len(old), data[start:], len(data) - start, write)
        else:
            write(data)
    except (ValueError, IndexError, AssertionError, zlib.error):
        raise PatchError("its binary part is corrupt.") from None
    if len(data) != int(size) or not _blob_id(bytes(new)).startswith(section.blob_ids[1]):
        raise PatchError("its binary part is corrupt, or was made from another version of the file.")
    return bytes(new)
