"""Private copies of repositories. The user's own is only ever fetched from."""

import os
import re
import shutil
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cachetools import LRUCache
from filelock import FileLock

from fixbench.errors import FetchError, InputError
from fixbench.tasks.applying import apply_patch
from fixbench.tasks.git import GitError, git, make_bare, start
from fixbench.tasks.mending import mend
from fixbench.tasks.records import Task, digest, is_inside
from fixbench.tasks.sections import PatchError as PatchError
from fixbench.tasks.tree import SUBMODULE, File, Tree

MAX_TREE_BYTES = 2**30
MAX_TREE_FILES = 300_000
_KEPT_BYTES = 128 * 2**20
_ENTRY_BYTES = 200  # About what Python needs for a path and its `File`.
# What a clone with a limit on file size most often lacks, and what no test reads.
_ILLUSTRATION = re.compile(rb"docs?/.*\.(png|jpe?g|gif|mp4|webm|pdf)")
# A partial clone would download what it lacks into itself, and the user's repository is only read.
# Its complaints are matched in English.
_FETCH_ENV = {"GIT_NO_LAZY_FETCH": "1", "LANGUAGE": "en"}
# The user's fetch.fsckObjects would refuse a history for one odd date. Nothing is checked out, and paths are checked on use.
_FETCH_SETTINGS = ["-c", "protocol.ext.allow=never", "-c", "fetch.fsckObjects=false"]
# Marks a mirror whose history lacks files, which the next fetch asks for again.
_GAPS = "has-gaps"


class TreeError(InputError):
    """A tree is too large, or names a path outside itself."""


class Mirror:
    """The objects of one repository, from however many places. Safe to share between threads and processes."""

    def __init__(self, cache: Path, name: str) -> None:
        self.name = name
        self.path = cache / "mirrors" / f"{name.replace('/', '__')}.git"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.lock = FileLock(f"{self.path}.lock")
        self._blobs: LRUCache[bytes, bytes] = LRUCache(_KEPT_BYTES, getsizeof=len)
        self._starts: LRUCache[str, Tree] = LRUCache(_KEPT_BYTES, getsizeof=_bytes_held)
        self._recent_lock = threading.Lock()
        with self.lock:
            if not (self.path / "HEAD").exists() or not (self.path / "HEAD").stat().st_size:
                make_bare(self.path)

    def git(self, *args: str, data: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        return git(self.path, "--git-dir=.", *args, data=data, env=env)

    def fetch(self, source: str) -> str:
        """Copy a path's or URL's branches, tags and HEAD. Returns the prefix of their refs here."""
        prefix = f"refs/sources/{digest(source)[:12]}"
        specs = [f"+refs/{kind}/*:{prefix}/{kind}/*" for kind in ("heads", "tags", "remotes")]
        options = ["--quiet", "--prune", "--no-tags", "--update-shallow", "--no-write-fetch-head", "--keep"]
        if (self.path / "shallow").exists():
            options.append("--unshallow")
        gaps = self.path / _GAPS
        with self.lock:
            # We are the only writer, so these are what a killed git left.
            for stale in [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")]:
                stale.unlink(missing_ok=True)
            if Path(source).is_dir():
                self._seed(Path(source), prefix)
            fetch = ["--git-dir=.", *_FETCH_SETTINGS, "fetch", "--no-recurse-submodules", *options]
            fetch += ["--refetch"] if gaps.exists() else []
            try:
                git(self.path, *fetch, "--", source, f"+HEAD:{prefix}/HEAD", *specs, as_user=True, env=_FETCH_ENV)
                gaps.unlink(missing_ok=True)
            except GitError as error:
                if "corruption on the remote side" not in error.message or not Path(source).is_dir():
                    raise
                gaps.touch()
                self._copy_with_gaps(Path(source), prefix)
        return prefix

    def _seed(self, source: Path, prefix: str) -> None:
        """Start from a copy of a whole local repository's files, which is far quicker than to pack and index them.

        They arrive all at once or not at all. The fetch that follows does everything where this gives up.
        """
        own, staged = self.path / "objects", self.path / "staged"
        shutil.rmtree(staged, ignore_errors=True)
        with suppress(GitError, OSError):
            if any(own.glob("*/*")) or not (objects := _whole_objects(source)):
                return
            updates = _ref_updates(source, prefix)  # First, so that all they lead to is among the files.
            if not re.match(rb"update \S+ [0-9a-f]{40}\n", updates):
                return
            packs = [path for index in objects.glob("pack/*.idx") for path in (index.with_suffix(".pack"), index)]
            for path in [*objects.glob("??/*"), *packs]:
                copy = staged / path.relative_to(objects)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
            for folder in list(own.iterdir()):
                folder.rmdir()
            staged.rename(own)
            self.git("update-ref", "--stdin", data=updates)
        shutil.rmtree(staged, ignore_errors=True)

    def _copy_with_gaps(self, source: Path, prefix: str) -> None:
        """git will not fetch from a clone that lacks some files, as a partial one does. Most commits need none of them."""
        packing = start(source, "pack-objects", "-q", "--all", "--missing=allow-any", "--stdout", as_user=True)
        self.unpack(packing.proc.communicate(b"")[0])
        self.git("update-ref", "--stdin", data=_ref_updates(source, prefix))

    def missing(self, trees: Iterable[str]) -> list[str]:
        """Those of `trees` that are not here, or not whole. Only the mirror of a partial clone may lack files."""
        trees = list(trees)
        walk = ["rev-list", "--objects", "--quiet", "--stdin", *["--missing=allow-any"] * (self.path / _GAPS).exists()]

        def broken(some: list[str]) -> list[str]:
            try:
                self.git(*walk, data="".join(f"{tree}\n" for tree in some).encode())
            except GitError:
                half = len(some) // 2
                return broken(some[:half]) + broken(some[half:]) if half else some
            return []

        try:
            answers = self.git("cat-file", "--batch-check", data="".join(f"{tree}\n" for tree in trees).encode())
        except GitError:
            return trees
        here = [words[0] for words in map(str.split, answers.decode().splitlines()) if words[1] == "tree"]
        whole = set(here).difference(broken(here) if here else ())
        return [tree for tree in trees if tree not in whole]

    def mend(self) -> bool:
        """After damage to the cache, have the next fetch bring all that is lost. Whether there was any."""
        with self.lock:
            return mend(self.path, may_lack_files=(self.path / _GAPS).exists())

    def pack(self, trees: Iterable[str]) -> bytes:
        """A git pack of `trees` and their files, each once, with no commit."""
        return self.git("pack-objects", "--quiet", "--revs", "--stdout", data="".join(f"{t}\n" for t in trees).encode())

    def unpack(self, pack: bytes) -> None:
        """Take in a pack. It need not be trusted: objects are named by their content, and paths are checked on use."""
        self.git("index-pack", "--stdin", data=pack, env={"GIT_ALLOC_LIMIT": str(MAX_TREE_BYTES)})

    def tree(self, tree: str, *patches: str) -> Tree:
        """A tree's files, after `patches` in turn."""
        try:
            files = self._read(tree)
        except (GitError, FetchError):
            if not (self.path / _GAPS).exists() and self.mend():
                raise FetchError(
                    f"The cache's copy of {self.name} is damaged.", "Run the same command again."
                ) from None
            raise
        return with_patches(files, patches)

    def starting_tree(self, task: Task, *patches: str) -> Tree:
        """The task's base and `setup_patch`, then `patches`. A large `setup_patch` is slow, so recent results are kept."""
        if not task.setup_patch:
            return self.tree(task.base_tree, *patches)
        key = digest([task.base_tree, task.setup_patch])
        with self._recent_lock:
            files = self._starts.get(key)
        if files is None:
            files = self.tree(task.base_tree, task.setup_patch)
            with self._recent_lock, suppress(ValueError):  # It is larger than the whole cache.
                self._starts[key] = files
        return with_patches(dict(files), patches)

    def _read(self, tree: str) -> Tree:
        entries = []
        size = 0
        for line in self.git("ls-tree", "-r", "-l", "-z", tree).split(b"\0")[:-1]:
            facts, _, path = line.partition(b"\t")
            mode, _, oid, length = facts.split()
            if length == b"BAD" and _ILLUSTRATION.fullmatch(path):
                continue
            size += int(length) if length.isdigit() else 0
            entries.append((os.fsdecode(path), int(mode, 8), oid))
        if size > MAX_TREE_BYTES or len(entries) > MAX_TREE_FILES:
            raise TreeError(f"A tree of {self.name} is over the limit of 1 GB or {MAX_TREE_FILES:,} files.")
        if outside := [path for path, _, _ in entries if not is_inside(path)]:
            raise TreeError(f"A tree of {self.name} holds the path {outside[0]!r}, which leaves it.")
        blobs = self._load({oid for _, mode, oid in entries if mode != SUBMODULE})
        return {path: File(oid if mode == SUBMODULE else blobs[oid], mode) for path, mode, oid in entries}

    def _load(self, oids: set[bytes]) -> dict[bytes, bytes]:
        """Neighbouring trees share nearly all their blobs, so recent ones are kept."""
        with self._recent_lock:
            found = {oid: self._blobs[oid] for oid in oids if oid in self._blobs}
        wanted = list(oids - found.keys())
        stream = self.git("cat-file", "--batch", data=b"\n".join(wanted) + b"\n") if wanted else b""
        position = 0
        for oid in wanted:
            start = stream.index(b"\n", position) + 1
            length = stream[position:start].split()[-1]
            if not length.isdigit():
                raise FetchError(
                    f"The clone of {self.name} lacks a file of this commit.", "Use a full clone, or its URL."
                )
            found[oid] = stream[start : start + int(length)]
            position = start + int(length) + 1
        with self._recent_lock:
            self._blobs.update({oid: found[oid] for oid in wanted if len(found[oid]) <= _KEPT_BYTES})
        return found


def with_patches(files: Tree, patches: Iterable[str]) -> Tree:
    for patch in filter(None, patches):
        files = apply_patch(files, patch)[0]
    return files


def _bytes_held(tree: Tree) -> int:
    return sum(len(file.data) + _ENTRY_BYTES for file in tree.values())


def _whole_objects(source: Path) -> Path | None:
    """The object folder of the repository whose top is `source`, if that folder alone holds all of its history."""
    answer = git(source, "rev-parse", "--show-prefix", "--path-format=absolute", "--git-common-dir", as_user=True)
    below, _, folder = os.fsdecode(answer).removesuffix("\n").partition("\n")
    objects = Path(folder) / "objects"
    signs = [objects / name for name in ("../shallow", "../info/grafts", "info/alternates")]
    return None if below or any(map(Path.exists, signs)) or any(objects.glob("pack/*.promisor")) else objects


def _ref_updates(source: Path, prefix: str) -> bytes:
    """Input for `git update-ref` that names below `prefix` what a fetch of `source` would."""
    refs = map(bytes.split, git(source, "show-ref", "--head", as_user=True).splitlines())
    fetched = ((oid, name) for oid, name in refs if re.match(rb"HEAD$|refs/(heads|tags|remotes)/", name))
    return b"".join(b"update %s/%s %s\n" % (prefix.encode(), name.removeprefix(b"refs/"), oid) for oid, name in fetched)
