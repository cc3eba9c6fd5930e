"""A live sandbox with a tree in it: run commands, keep a server, put another tree, and read the changes back."""

import os
from collections.abc import Callable, Collection
from importlib.resources import files

from fixbench.sandbox.changes import Changes, Listing, changed_entries, parse_listing, read_changes
from fixbench.sandbox.limits import LimitMet
from fixbench.sandbox.sandbox import Sandbox
from fixbench.tasks.tree import SUBMODULE, Tree, archive, changed_paths, folders_of

_SCRIPT = files(__package__).joinpath("tree.sh").read_text()
_LISTING_BYTES = 2**28


class Session:
    """The tree is in `sandbox.cwd`. `put` and `reset` fill that folder from a saved copy, which `keep` renews."""

    def __init__(self, sandbox: Sandbox, workdir: str) -> None:
        self.sandbox = sandbox
        self.run, self.start, self.close = sandbox.run, sandbox.start, sandbox.close
        sandbox.cwd = f"{sandbox.work}/{workdir}"
        # A toolchain that lives below /tmp is mounted there, and then the folder cannot be emptied.
        tmp = "" if sandbox.script('ls -A "$1"; mkdir -p "$2"', sandbox.tmp, sandbox.cwd) else sandbox.tmp
        self._folders = (sandbox.cwd, f"{sandbox.work}/saved", sandbox.home, tmp)
        self._tree: Tree = {}
        self._listing = b""
        self._built: set[str] = set()
        """The paths in the saved copy that commands made, changed or removed."""
        self._half_built = False
        self._stamps: dict[tuple[str, int], int] = {}
        """The second in which each path last got a version of each size."""
        self._commands = self._limits_met = -1
        """The sandbox's counts when the folder last matched the saved copy."""

    @property
    def has_output(self) -> bool:
        return bool(self._built)

    def put(self, tree: Tree, spared: str = "") -> None:
        """Make the folder hold `tree` and what was kept. A changed file is newer than all else; others keep their times.

        Files whose names match `spared` stay as commands left them, where the tree still has their folder's parent.
        """
        changed = {*changed_paths(self._tree, tree), *(self._built & self._tree.keys())}
        if not changed and not self._half_built:
            return self.reset(spared)
        fresh = {path: tree[path] for path in sorted(changed) if path in tree}
        gone = changed - tree.keys()
        listing = parse_listing(self._listing)
        if self._half_built or self._outdates_output(tree, changed, listing):
            gone |= self._built | changed
            self._built = set()
        if gone := gone & listing.keys():
            # A folder goes only once it is empty, since it may hold files that stay.
            self._step("remove", stdin=b"".join(os.fsencode(f"./{p}\0") for p in gone if listing[p].kind != "d"))
            fresh |= {path: file for path, file in tree.items() if file.mode == SUBMODULE}
        # Some caches, such as Python's bytecode, trust a file whose size and whole second are unchanged.
        versions = [(path, len(file.data)) for path, file in fresh.items()]
        used = max((self._stamps.get(version, 0) for version in versions), default=0) if self._built or spared else 0
        self._listing = self._step("put", spared, str(used), stdin=archive(fresh))
        self._stamps |= dict.fromkeys(versions, int(self._listing.rpartition(b"\0")[2]))
        self._tree, self._built, self._half_built = dict(tree), self._built - changed, False
        self._note_counts()

    def keep(self) -> None:
        """Keep what commands have left in the folder, such as a build's output, through later calls of `put` and `reset`."""
        if self.sandbox.commands == self._commands:
            return
        # A build that was stopped may have left half a file, which looks up to date.
        self._half_built |= self.sandbox.limits_met != self._limits_met
        listing = self._step("list")
        if changed := changed_entries(parse_listing(self._listing), parse_listing(listing)):
            self._step("save")
            self._built |= changed
        self._listing = listing
        self._note_counts()

    def reset(self, spared: str = "") -> None:
        """Undo what commands did to the folder since `put` or `keep`, and empty the home and temporary folders."""
        if self.sandbox.commands != self._commands or self.sandbox.has_started:
            self._listing = self._step("reset", spared)
            self._note_counts()

    def changed(self) -> set[str]:
        """The paths that may differ from the tree that was put, without reading any. Output that was kept is no change."""
        return self._changed_in(parse_listing(self._step("list")))

    def snapshot(self, wanted: Callable[[str], bool] = lambda _: True, max_bytes: int = 2**24) -> Changes:
        """How the `wanted` ones among them differ."""
        listing = parse_listing(self._step("list"))
        return read_changes(
            self.sandbox, self._tree, listing, set(filter(wanted, self._changed_in(listing))), max_bytes
        )

    def _changed_in(self, listing: Listing) -> set[str]:
        return changed_entries(parse_listing(self._listing), listing) | (self._built & self._tree.keys())

    def _outdates_output(self, tree: Tree, changed: Collection[str], listing: Listing) -> bool:
        """Times tell a build tool of new contents, but not of a file that went, a link that moved, or output in the way."""
        return any(
            path not in tree
            or not tree[path].is_regular
            or (path in listing and (listing[path].kind != "f" or path not in self._tree))
            or any(folder in listing and listing[folder].kind != "d" for folder in folders_of(path))
            for path in changed
        )

    def _note_counts(self) -> None:
        self._commands, self._limits_met = self.sandbox.commands, self.sandbox.limits_met

    def _step(self, name: str, *args: str, stdin: bytes = b"") -> bytes:
        command = ["bash", "--norc", "-ec", _SCRIPT, "tree.sh", name, *self._folders, *args]
        with self.sandbox.output_limit(_LISTING_BYTES):
            output = self.sandbox.must(command, cwd="/", stdin=stdin)
        if len(output) >= _LISTING_BYTES:
            raise LimitMet("output")
        return output
