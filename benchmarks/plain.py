"""The plain script that mining is held against. It uses nothing of fixbench, and no sandbox.

It checks out a fix and runs the project's test command, puts the source back as it was, and runs the command again.
"""

import json
import re
import subprocess
import time
from pathlib import Path

NOT_SOURCE = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testdata)/|[._](test|spec)\.\w+$|(^|/)tests?\.\w+$"
    r"|(^|/)(package(-lock)?\.json|yarn\.lock|pnpm-lock\.yaml|Cargo\.(toml|lock)|pom\.xml|go\.(mod|sum)|[^/]*\.gradle(\.kts)?)$"
)
INLINE_TESTS = re.compile(rb"^#\[cfg\((all\()?test\b.*\s*(#.*\s*)*mod \w+ \{", re.M)


def add_arguments(parser):
    parser.add_argument("repo", type=lambda path: Path(path).absolute())
    parser.add_argument("set", type=Path, help="mined from that repository")
    parser.add_argument("--test", required=True, help="the project's test command")
    parser.add_argument("--install", default="true", help="runs after each checkout, and is not timed")


def git(clone, *words):
    return subprocess.run(["git", *words], cwd=clone, check=True, capture_output=True, text=True).stdout


def verdicts(mined):
    """A set's rows by commit. A task's has the reason `task`."""
    tasks, rejected = ((mined / name).read_bytes().splitlines() for name in ("tasks.jsonl", "rejected.jsonl"))
    found = {row["fix_commit"]: row | {"reason": "task"} for row in map(json.loads, tasks)}
    return found | {row["commit"]: row for row in map(json.loads, rejected)}


def cloned(repo, folder):
    git(folder, "clone", "--quiet", "--shared", "--no-checkout", repo, ".")
    return folder


def newest_first(repo, commits):
    return git(repo, "rev-list", "--no-walk", *commits).split()


def tests_begin(data):
    return found.start() if (found := INLINE_TESTS.search(data)) else len(data)


def put_source_back(clone, commit):
    """A Rust file keeps its closing module of tests."""
    for name in git(clone, "diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit).split("\0")[:-1]:
        if not NOT_SOURCE.search(name):
            path = clone / name
            fixed = path.read_bytes() if path.is_file() else b""
            git(clone, "restore", f"--source={commit}^", "--", name)
            if path.suffix == ".rs" and path.exists():
                old = path.read_bytes()
                path.write_bytes(old[: tests_begin(old)] + fixed[tests_begin(fixed) :])


def with_and_without(clone, commit, options):
    """What the tests print with the fix and without it, and the seconds that both runs took."""

    def said(command):
        done = subprocess.run(command, shell=True, cwd=clone, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return done.stdout.decode(errors="replace")

    git(clone, "checkout", "--quiet", "--force", commit)
    git(clone, "clean", "--quiet", "--force", "-d", "--exclude=node_modules", "--exclude=__pycache__")
    said(options.install)
    began = time.perf_counter()
    after = said(options.test)
    put_source_back(clone, commit)
    return after, said(options.test), time.perf_counter() - began
