"""A tree as a repository with no past."""

import glob
from collections.abc import Iterable, Mapping
from pathlib import Path

from fixbench.errors import InputError
from fixbench.tasks.git import git
from fixbench.tasks.patches import import_stream
from fixbench.tasks.tree import Tree, folders_of

# The files are the commit's bytes, whatever .gitattributes asks for, so that a diff of them applies to the task.
AS_STORED = "* -text -ident -filter -working-tree-encoding\n"


def excluding(paths: Iterable[str]) -> str:
    return "".join(f"/{glob.escape(path)}\n" for path in paths)


def check_out(tree: Tree, generated: Mapping[str, str], folder: Path) -> None:
    """`generated` files that the tree lacks, such as a go.mod, are written too, and hidden from git."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty.", "Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--template=", "--initial-branch=main")
    extra = [path for path in generated if not any(name in tree for name in (path, *folders_of(path)))]
    (folder / ".git/info").mkdir(exist_ok=True)
    (folder / ".git/info/attributes").write_text(AS_STORED)
    (folder / ".git/info/exclude").write_text(excluding(extra))
    # Before the tree, so that none of its links can lead them elsewhere.
    for path in extra:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(generated[path], encoding="utf-8")
    git(folder, "fast-import", "--quiet", data=import_stream("main", tree, tree))
    git(folder, "reset", "--quiet", "--hard")
