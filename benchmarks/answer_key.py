"""A mined set, against a plain script.  python -m benchmarks.answer_key REPO SET --test CMD --passed REGEX [--install CMD]

For each commit that SET decided, the script checks out the fix in a clone of its own and runs the project's test command, on
this machine and with no sandbox. It puts the source back as it was, and runs the command again. A commit is a task if a test
passed the first time and not the second. It uses nothing of fixbench, and only reads the set's files.
With --time, the commits that are tasks for both are mined again, with one repeat and one worker, against those two runs.
"""

import argparse
import json
import re
import subprocess
import time
from pathlib import Path

from benchmarks.timing import FIXBENCH, run, scratch

NOT_SOURCE = re.compile(
    r"(^|/)(tests?|__tests__|specs?)/|[._](test|spec)\.\w+$|(^|/)tests?\.\w+$"
    r"|(^|/)(package(-lock)?\.json|yarn\.lock|pnpm-lock\.yaml|Cargo\.(toml|lock)|pom\.xml|[^/]*\.gradle(\.kts)?)$"
)
INLINE_TESTS = re.compile(rb"^#\[cfg\((all\()?test\b.*\s*(#.*\s*)*mod \w+ \{", re.M)


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def git(clone, *words):
    return subprocess.run(["git", *words], cwd=clone, check=True, capture_output=True, text=True).stdout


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


def turned_green(clone, commit, options):
    """The tests, or None if none passes even with the fix; and the seconds that both runs took."""

    def passing():
        done = subprocess.run(options.test, shell=True, cwd=clone, capture_output=True, check=False)
        return set(re.findall(options.passed, (done.stdout + done.stderr).decode(errors="replace"), re.M))

    git(clone, "checkout", "--quiet", "--force", commit)
    git(clone, "clean", "--quiet", "--force", "-d")
    subprocess.run(options.install, shell=True, cwd=clone, capture_output=True, check=False)
    began = time.perf_counter()
    after = passing()
    put_source_back(clone, commit)
    return (after - passing() if after else None), time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=lambda path: Path(path).absolute())
    parser.add_argument("set", type=Path)
    parser.add_argument("--test", required=True)
    parser.add_argument("--passed", required=True, help="finds the name of each test that passed, in the output")
    parser.add_argument("--install", default="true")
    parser.add_argument("--time", type=int, default=0, metavar="COMMITS")
    options = parser.parse_args()
    tasks = rows(options.set / "tasks.jsonl")
    ours = {row["fix_commit"]: "task" for row in tasks}
    ours |= {row["commit"]: row["reason"] for row in rows(options.set / "rejected.jsonl")}
    agreed, seconds = 0, {}
    with scratch() as folder:
        run("git", "clone", "--quiet", "--shared", "--no-checkout", options.repo, clone := folder())
        for place, commit in enumerate(git(clone, "rev-list", "--no-walk", *ours).split()):
            green, took = turned_green(clone, commit, options)
            theirs = "no test passes" if green is None else "task" if green else "not_red"
            agreed += (same := (theirs == "task") == (ours[commit] == "task"))
            seconds |= {commit: took} if place and theirs == ours[commit] == "task" else {}  # The first is cold.
            shown = "" if same else f"  DIFFERS {sorted(green or ())[:3]}"
            print(f"{commit[:12]}  fixbench: {ours[commit]:<20} script: {theirs:<14} {took:5.1f} s{shown}", flush=True)
        print(f"{agreed} of {len(ours)} agree")
        if timed := list(seconds)[: options.time]:
            began, commits = time.perf_counter(), [f"--commit={commit}" for commit in timed]
            flags = ["--name", tasks[0]["repo"], "--sandbox=docker", "--repeats=1", "-j1", "-o", folder() / "set"]
            run(*FIXBENCH, "mine", options.repo, *commits, *flags)
            print(
                f"mining / plain runs: {(time.perf_counter() - began) / sum(map(seconds.get, timed)):.2f}, on {len(timed)}"
            )


if __name__ == "__main__":
    main()
