"""Finding candidates, against `git log --name-only`.  python -m benchmarks.candidates [REPO] [--commits N]

With no repository, one is made up: 2,000 files, and a fix to source and tests in every tenth commit.
"""

import argparse
import os
import random
import subprocess

from benchmarks.timing import FIXBENCH, alternate, run, scratch


def make_history(folder, commits):
    run("git", "init", "--quiet", "--bare", "--initial-branch=main", folder)
    chance = random.Random(0)
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=folder, stdin=subprocess.PIPE) as importer:
        for number in range(commits):
            stem = f"area{chance.randrange(10)}/part{chance.randrange(10)}/file{chance.randrange(10)}"
            verb = "Fix" if number % 10 < 3 else "Extend"
            message = f"{verb} the handling of case {number}\n\n" + "A few words on why this is needed. " * 8
            text = f"commit refs/heads/main\ncommitter Sample <> {1_500_000_000 + number * 60} +0000\n"
            text += f"data {len(message)}\n{message}\n"
            for path in [f"{stem}.go", *([f"{stem}_test.go"] if number % 10 in (0, 5) else [])]:
                body = "".join(f"var line{line} = {number if line == 20 else 0}\n" for line in range(60))
                text += f"M 100644 inline {path}\ndata {len(body)}\n{body}\n"
            importer.stdin.write(text.encode())
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", nargs="?")
    parser.add_argument("--commits", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with scratch() as folder:
        repo, kept = args.repo or make_history(folder(), args.commits), folder()

        def find(cache):
            return run(*FIXBENCH, "mine", repo, "--dry-run", env=os.environ | {"FIXBENCH_CACHE": str(cache)})

        find(kept)
        sides = {
            "git log --name-only": lambda: run("git", "-C", repo, "log", "--name-only"),
            "mine --dry-run": lambda: find(kept),
            "mine --dry-run, making the mirror too": lambda: find(folder()),
        }
        medians, peaks = alternate(sides, args.rounds)
    for name in list(sides)[1:]:
        print(f"{name}: ratio {medians[name] / medians['git log --name-only']:.2f}, peak {peaks[name]:.0f} MB")


if __name__ == "__main__":
    main()
