"""From a URL to the first task, against doing it by hand.  python -m benchmarks.first_task URL --test CMD [--install CMD]

fixbench starts with an empty cache and its default three repeats; only the toolchain's image is there. By hand is a clone,
the install command and two test runs, on the commit that fixbench chose. The commands should use no cache outside the clone.
"""

import argparse
import os
import time

from benchmarks import plain
from benchmarks.timing import FIXBENCH, run, scratch, shares, timed_steps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--test", required=True)
    parser.add_argument("--install", default="true")
    options = parser.parse_args()
    with scratch() as folder:
        cold, output, clone = os.environ | {"FIXBENCH_CACHE": str(folder())}, folder(), folder()
        flags = ["--name=benchmark/first", "--max-per-repo=1", "--sandbox=docker", "-j1", "-o", output]
        try:
            ours, steps = timed_steps("mine", options.url, *flags, env=cold)
        finally:
            run(*FIXBENCH, "clean", env=cold)
        rows = plain.verdicts(output)
        began = time.perf_counter()
        run("git", "clone", "--quiet", options.url, clone)
        plain.with_and_without(clone, next(commit for commit, row in rows.items() if row["reason"] == "task"), options)
        by_hand = time.perf_counter() - began
    print(f"{ours / by_hand:.2f} times the {by_hand:.1f} s by hand, for {len(rows)} candidates\n  {shares(steps)}")


if __name__ == "__main__":
    main()
