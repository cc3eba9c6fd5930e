"""A mirror that has lost files, put in a state from which a fetch makes it whole. What can still be read is kept."""

import hashlib
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

from fixbench.tasks.git import GitError, git, make_bare


def mend(mirror: Path, *, may_lack_files: bool) -> bool:
    """Whether anything was wrong. The caller holds the mirror's lock."""
    lacks_parts = not all((mirror / name).exists() for name in ("HEAD", "config", "refs", "objects/pack"))
    make_bare(mirror)
    spoilt = [path for path in mirror.glob("objects/??/*") if not _is_whole_object(path)]
    for pack in mirror.glob("objects/pack/*.pack"):
        if not (_succeeds(mirror, "verify-pack", str(pack)) or _indexed_again(mirror, pack)):
            spoilt.append(pack)
    for path in spoilt:
        path.replace(mirror / f"{path.name}.damaged")
    walk = ["rev-list", "--objects", "--all", "--quiet", *["--missing=allow-any"] * may_lack_files]
    if not spoilt and _succeeds(mirror, "for-each-ref") and _succeeds(mirror, *walk):
        return lacks_parts
    # git takes all that a ref leads to for present, and would fetch none of it.
    shutil.rmtree(mirror / "refs")
    make_bare(mirror)
    return True


def _succeeds(mirror: Path, *args: str) -> bool:
    with suppress(GitError):
        git(mirror, "--git-dir=.", *args)
        return True
    return False


def _indexed_again(mirror: Path, pack: Path) -> bool:
    """A full disk fails this too, which costs no more than a fetch."""
    pack.with_suffix(".idx").unlink(missing_ok=True)
    return _succeeds(mirror, "index-pack", str(pack))


def _is_whole_object(path: Path) -> bool:
    with suppress(zlib.error):
        return hashlib.sha1(zlib.decompress(path.read_bytes())).hexdigest() == path.parent.name + path.name
    return False
