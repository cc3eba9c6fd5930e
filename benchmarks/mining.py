"""Mining in Docker, against plain scripts.  python -m benchmarks.mining REPO [--cold] [--python PATH]

Every side decides the newest candidates of REPO with the same number of workers. A plain script checks out the fix,
runs the tests, puts the source back, and runs them again; it calls a task what fails then and passed before.
The toolchain's base snapshot is built beforehand, as the scripts' image is. The environments stay in the cache.
"""

import argparse
import os
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

from benchmarks.timing import FIXBENCH, alternate, run, scratch
from fixbench.tasks.sets import open_set


def output(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def plain_script(repo, commits, test, jobs, folder):
    """The commits that are tasks. Each worker has a clone, at a new path, so only dependencies are in Go's cache."""

    def work(share):
        clone = folder()
        run("git", "clone", "--quiet", "--shared", "--no-checkout", repo, clone)
        for commit in share:
            run("git", "checkout", "--quiet", "--force", commit, cwd=clone)
            changed = output("git", "diff", "--name-only", "--no-renames", f"{commit}^", commit, cwd=clone).split("\n")[
                :-1
            ]
            packages = sorted({f"./{Path(path).parent}" for path in changed if path.endswith(".go")})
            green = test(clone, packages)
            source = [path for path in changed if path.endswith((".go", ".py")) and "test" not in path]
            run("git", "restore", f"--source={commit}^", "--", *source, cwd=clone)
            if not test(clone, packages) and green:
                yield commit

    with ThreadPoolExecutor(jobs) as pool:
        return set().union(*pool.map(lambda index: set(work(commits[index::jobs])), range(jobs)))


def passes(*command, **options):
    return subprocess.run(command, capture_output=True, check=False, **options).returncode == 0


def in_a_cold_container(clone, packages):
    """It is spared the downloads: the modules come from this machine."""
    mounts = ["-v", f"{clone}:/src", "-v", f"{output('go', 'env', 'GOMODCACHE').strip()}:/go/pkg/mod:ro", "-w", "/src"]
    return passes(
        "docker", "run", "--rm", "--network=none", *mounts, "golang:1.26", "go", "test", "-vet=off", *packages
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=lambda path: Path(path).absolute())
    parser.add_argument("--candidates", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--cold", action="store_true", help="compare with cold containers, environment included")
    parser.add_argument("--python", help="for a Python repository: an interpreter that has its test dependencies")
    args = parser.parse_args()
    listed = output(*FIXBENCH, "mine", args.repo, "--dry-run").splitlines()
    commits = [line.split()[1] for line in listed[: args.candidates]]

    def on_the_host(clone, packages):
        if args.python:
            return passes(args.python, "-m", "pytest", "-q", cwd=clone, env=os.environ | {"PYTHONPATH": "src"})
        return passes("go", "test", "-vet=off", "-count=1", *packages, cwd=clone)

    with scratch() as folder:

        def mine(repeats, *flags):
            mined = folder()
            named = [word for commit in commits for word in ("--commit", commit)]
            settings = ["--sandbox", "docker", "-j", args.jobs, "--repeats", repeats, "-o", mined]
            run(*FIXBENCH, "mine", args.repo, *named, *settings, *flags)
            return {task.fix_commit for task in open_set(mined).tasks}

        def script(test):
            return plain_script(args.repo, commits, test, args.jobs, folder)

        mine(1)
        if args.cold:
            # Under a new name, a repository has no mirror and no environment yet.
            ours = {"one repeat, environment included": lambda: mine(1, "--name", f"benchmark/{secrets.token_hex(4)}")}
            sides = {"a cold container for each run": lambda: script(in_a_cold_container), **ours}
        else:
            script(on_the_host)
            sides = {
                "on the host, warm": lambda: script(on_the_host),
                "one repeat": lambda: mine(1),
                "three repeats": lambda: mine(3),
            }
        medians, tasks = alternate(sides, args.rounds)
    names = list(sides)
    for before, name in pairwise(names):
        agreed = len(commits) - len(tasks[before] ^ tasks[name])
        print(f"{name} / {before}: {medians[name] / medians[before]:.3f}; same verdict on {agreed} of {len(commits)}")


if __name__ == "__main__":
    main()
