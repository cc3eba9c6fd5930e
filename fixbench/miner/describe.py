"""What the history adds to a verified task: its statement, the methods that it changes, and warnings about both."""

import re
import threading
from functools import cached_property
from typing import Any

from fixbench.miner.history import Commit
from fixbench.miner.messages import statement
from fixbench.tasks.git import NEUTRAL
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import FLAGS, Task

# Words that any fix's message may hold, and that say nothing of this one.
_EMPTY_WORDS = frozenset(
    """a add added adding adds again all also an and are as at be bug bugfix bugs by case cases change changes close
    closes code comment comments correct error errors fix fixed fixes fixing for from go handle handling improve in is
    issue issues it its minor more not now of on pr problem regression review small some test tests that the this to typo
    unit up update updated use was when with""".split()  # noqa: SIM905
)
_FEWEST_WORDS = 3
_CODE_WORD = re.compile(
    r"\b[A-Za-z_]\w*(?:\.[A-Za-z_]\w+)+|\b[A-Za-z_]\w*(?=\()|\b[a-z]+[A-Z]\w+|\b\w+_\w+|(?<=`)\w+(?=`)"
)
_SHORTEST_LINE = 16


class Describer:
    """PyDriller writes to a repository's configuration when it opens it, so it opens our mirror, once, under its lock."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._lock = threading.Lock()

    @cached_property
    def _driller(self) -> Any:
        from pydriller import Git

        path = self._mirror.path
        with self._mirror.lock:
            (path / "config.lock").unlink(missing_ok=True)
            driller = Git(str(path))
        driller.repo.git.update_environment(
            **NEUTRAL, GIT_DIR=str(path), GIT_COMMON_DIR=str(path), GIT_OBJECT_DIRECTORY=str(path / "objects")
        )
        return driller

    def describe(self, task: Task, commit: Commit) -> Task:
        text = statement(commit.message, task.repo_url, self._commits_among)
        methods = self._changed_methods(task)
        base = self._mirror.tree(task.base_tree)
        shown = "\n".join(base[path].data.decode(errors="replace") for path in task.source_files if path in base)
        raised = set(task.flags)
        if is_vague(text):
            raised.add("vague_statement")
        if leaks_fix(text, task.patch, "\n".join([shown, *task.new_symbols])):
            raised.add("statement_leaks_fix")
        flags = [flag for flag in FLAGS if flag in raised]
        return task.model_copy(update={"problem_statement": text, "changed_methods": methods, "flags": flags})

    def _changed_methods(self, task: Task) -> list[str]:
        with self._lock:
            files = self._driller.diff(task.base_commit, task.fix_commit)
            sources = [file for file in files if (file.new_path or file.old_path) in task.source_files]
            return sorted({method.name for file in sources for method in file.changed_methods if method.name})

    def _commits_among(self, words: set[str]) -> set[str]:
        if not words:
            return set()
        asked = sorted(words)
        kinds = self._mirror.git("cat-file", "--batch-check=%(objecttype)", data="\n".join(asked).encode() + b"\n")
        return {word for word, kind in zip(asked, kinds.splitlines(), strict=True) if kind == b"commit"}


def is_vague(text: str) -> bool:
    """Too few words of its own to say what is wrong."""
    return len(set(re.findall(r"[^\W\d]\w+", text.lower())) - _EMPTY_WORDS) < _FEWEST_WORDS


def leaks_fix(text: str, patch: str, known: str) -> bool:
    """The statement quotes a line that the fix adds, or names code that the fix brings in and `known` lacks."""
    added = [line[1:].strip() for line in patch.split("\n") if line.startswith("+") and not line.startswith("+++")]
    code = [line for line in added if not line.startswith(("//", "#", "*", "-")) and re.search(r"[(=]", line)]
    squeezed = "".join(text.split())
    if any(
        len(line) >= _SHORTEST_LINE and line not in known and "".join(line.rstrip("{:").split()) in squeezed
        for line in code
    ):
        return True
    new_code = "\n".join(re.sub(r'"[^"]*"|//.*|#.*', "", line) for line in code)
    return any(
        word not in known and re.search(rf"\b{re.escape(word)}\b", new_code) for word in _CODE_WORD.findall(text)
    )
