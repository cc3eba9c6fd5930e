"""Time and memory at ten times the tasks.  python -m benchmarks.scaling SET [--tasks N]

The set's tasks are copied under new names and evaluated with `noop`, which leaves all but the sandbox's own work.
"""

import argparse
from itertools import cycle, islice

from benchmarks.timing import FIXBENCH, alternate, run, scratch
from fixbench.tasks.sets import open_set, write_set


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set")
    parser.add_argument("--tasks", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()
    original = open_set(args.set)
    with scratch() as folder:

        def side(count):
            copies, tasks = folder(), enumerate(islice(cycle(original.tasks), count))
            write_set(
                copies, [task.model_copy(update={"instance_id": f"copy-{n}"}) for n, task in tasks], original.manifest
            )
            return lambda: run(*FIXBENCH, "evaluate", copies, "--arm", "edit", "--model", "noop", "-o", folder())

        medians, peaks = alternate(
            {f"{count} tasks": side(count) for count in (args.tasks, 10 * args.tasks)}, args.rounds
        )
    (few, many), (low, high) = medians.values(), peaks.values()
    print(f"time {many / few:.1f} times; memory {high / low:.1f} times ({low:.0f} MB, {high:.0f} MB)")


if __name__ == "__main__":
    main()
