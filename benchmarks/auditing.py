"""`audit` against the mining of the same tasks.  python -m benchmarks.auditing REPO [--tasks N] [--sandbox NAME]

Both sides find the environments built. Mining is given only the commits that become tasks, and its default three repeats.
"""

import argparse
from pathlib import Path

from benchmarks.timing import FIXBENCH, alternate, run, scratch
from fixbench.tasks.sets import open_set


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=lambda path: Path(path).absolute())
    parser.add_argument("--name", default="benchmark/auditing")
    parser.add_argument("--tasks", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sandbox", default="docker")
    args = parser.parse_args()
    machine = ["--sandbox", args.sandbox, "-j", 2]
    with scratch() as folder:
        mine, mined = [*FIXBENCH, "mine", args.repo, "--name", args.name, *machine], folder()
        run(*mine, "--max-per-repo", args.tasks, "--repeats", 1, "-o", mined)
        named = [word for task in open_set(mined).tasks for word in ("--commit", task.fix_commit)]
        sides = {
            "mine": lambda: run(*mine, *named, "-o", folder()),
            "audit": lambda: run(*FIXBENCH, "audit", mined, *machine, "-o", folder()),
        }
        medians, _ = alternate(sides, args.rounds)
    print(f"audit / mine, {len(named) // 2} tasks: {medians['audit'] / medians['mine']:.2f}")


if __name__ == "__main__":
    main()
