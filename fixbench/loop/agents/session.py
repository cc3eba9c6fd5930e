"""A sandbox as an agent or a person finds it: the starting tree as a repository of one commit, and the statement."""

import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fixbench.environments.store import Prepared
from fixbench.grading.pool import SandboxPool
from fixbench.grading.workspace import Workspace
from fixbench.loop import prompts
from fixbench.loop.arm_settings import Hints
from fixbench.sandbox.sandbox import Completed
from fixbench.tasks.checkout import AS_STORED, excluding
from fixbench.tasks.git import git, make_bare
from fixbench.tasks.patches import diff
from fixbench.tasks.records import Task, is_inside
from fixbench.tasks.tree import EXECUTABLE, File, Tree, overlay
from fixbench.workers.local import LocalWorkers, Needs

# Linux takes 128 KB in one argument. A longer command goes as input, which needs room on the disk.
_ARGUMENT_BYTES = 100_000
# So much, as a patch, stays within what the grader takes.
_MAX_CHANGED_BYTES = 6 * 2**20
_BUILD_OUTPUT = (
    "__pycache__/", ".*_cache/", ".hypothesis/", "*.egg-info/", ".tox/", ".venv/", "node_modules/", "CMakeFiles/",
    ".coverage", "*.py[co]", "*.o", "*.a", "*.so", "*.orig", "*.rej",
)  # fmt: skip
_CONFIG = "[user]\nname = Developer\nemail = developer@localhost\n[safe]\ndirectory = *\n[gc]\nauto = 0\n"
_COMMIT = """
command -v git >/dev/null || exit 0
cd "$1"
git -c init.defaultBranch=main init -q --template="$2"
git -c core.compression=0 add -Af .
git update-index -z --force-remove --stdin
GIT_AUTHOR_DATE='1600000000 +0000' GIT_COMMITTER_DATE='1600000000 +0000' git commit -q --allow-empty -m Start
"""


class TaskSession:
    def __init__(self, workspace: Workspace, task: Task, start: Tree, hints: Hints, litter: Sequence[str]) -> None:
        """`litter` has patterns of files that an agent's program leaves in the tree."""
        self.workspace, self.sandbox = workspace, workspace.sandbox
        self._task, self._start, self._litter = task, start, litter
        sandbox, tree = self.sandbox, workspace.put(start)
        self._generated = tree.keys() - start.keys()
        self.test_command = workspace.language.runner.by_hand(sandbox, workspace.environment)
        self.statement = prompts.agent_statement(task, hints)
        self.prompt = prompts.agent_task(task, hints, self.test_command)
        sandbox.path.append(f"{sandbox.env}/bin")
        sandbox.variables |= {
            "FIXBENCH_ENV": sandbox.env,
            "FIXBENCH_STATEMENT": f"{sandbox.work}/task/statement.md",
            "FIXBENCH_PROMPT": f"{sandbox.work}/task/prompt.md",
            "FIXBENCH_TEST_COMMAND": self.test_command,
            "SHELL": "/bin/bash",
            "PAGER": "cat",
        }
        texts = {
            "task/statement.md": f"{self.statement}\n",
            "task/prompt.md": f"{self.prompt}\n",
            "task/git/info/attributes": AS_STORED,
            "task/git/info/exclude": excluding(self._generated) + "".join(f"{p}\n" for p in (*_BUILD_OUTPUT, *litter)),
            "home/.gitconfig": _CONFIG,
        }
        sandbox.put(sandbox.work, {path: File(text.encode(errors="replace")) for path, text in texts.items()})
        # Agents start login shells, and the system's profile gives those another PATH.
        sandbox.script('printf "export PATH=\'%s\'\\n" "$PATH" >"$HOME/.profile"')
        sandbox.script(
            _COMMIT,
            sandbox.cwd,
            f"{sandbox.work}/task/git",
            stdin=b"".join(os.fsencode(f"{p}\0") for p in self._generated),
        )
        workspace.start_services()

    def run(self, command: str, timeout: float) -> Completed:
        """In a new shell. What it leaves running is killed."""
        if len(data := command.encode(errors="replace")) > _ARGUMENT_BYTES:
            return self.sandbox.run(["bash", "-c", 'eval "$(cat)"'], stdin=data, timeout=timeout)
        return self.sandbox.run(["bash", "-c", data.decode()], timeout=timeout)

    def patch(self) -> tuple[str, list[str]]:
        """What changed in the tree, less build output and what the repository ignores; and the paths of that."""
        session, start = self.workspace.session, self._start
        changed = {path for path in session.changed() if is_inside(path)} - self._generated
        new = changed - start.keys() - set(self._task.source_files)
        wanted = changed - _ignored(start, new, (*_BUILD_OUTPUT, *self._litter))
        changes = session.snapshot(wanted.__contains__, _MAX_CHANGED_BYTES)
        written = {p: file for p, file in changes.written.items() if p in start or not _is_a_program(file)}
        paths = sorted([*written, *changes.deleted])
        return diff(start, overlay(start, written, paths)), paths


@contextmanager
def open_session(
    pool: SandboxPool,
    task: Task,
    hints: Hints,
    prepared: Prepared | None = None,
    layer: Prepared | None = None,
    litter: Sequence[str] = (),
) -> Iterator[TaskSession]:
    """A fresh sandbox, which serves nothing else afterwards."""
    with pool.workspace(prepared or pool.prepared(task), layer=layer, check_first=True) as workspace:
        yield TaskSession(workspace, task, pool.mirror(task).starting_tree(task), hints, litter)


def enter_session(stack: ExitStack, workers: LocalWorkers, task: Task, hints: Hints) -> TaskSession:
    """For a caller that keeps it. Only its start takes one of the workers' slots."""
    return workers.call(Needs.of(task), lambda pool: stack.enter_context(open_session(pool, task, hints)))


def _is_a_program(file: File) -> bool:
    return file.mode == EXECUTABLE and not file.is_text


def _ignored(start: Tree, paths: Collection[str], patterns: Sequence[str]) -> set[str]:
    """By the starting tree's rules, read here: the sandbox's git and its rules are the agent's to change."""
    if not paths:
        return set()
    with tempfile.TemporaryDirectory(prefix="fixbench-") as name:
        folder = Path(name)
        make_bare(folder / ".git")
        (folder / ".git/info/exclude").write_text("\n".join(patterns))
        for path, file in start.items():
            if Path(path).name == ".gitignore" and file.is_regular and is_inside(path):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(file.data)
        # git fails if it ignores none of the paths, so the first is one that it does.
        asked = b"".join(os.fsencode(f"./{path}\0") for path in ("__pycache__/a", *paths))
        found = git(folder, "--work-tree=.", "check-ignore", "--no-index", "--stdin", "-z", "-vn", data=asked)
    fields = os.fsdecode(found).split("\0")
    return {path[2:] for rule, path in zip(fields[2::4], fields[3::4], strict=True) if rule and rule[0] != "!"}
