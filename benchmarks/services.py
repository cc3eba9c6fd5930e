"""A warm test run with each service against the same run with none.

python -m benchmarks.services SET [--sandbox NAME]
"""

import argparse
from contextlib import ExitStack, closing
from functools import partial

import fixbench
from benchmarks.timing import alternate
from fixbench.environments.services import SERVERS
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.tasks.records import Service
from fixbench.tasks.sets import open_set


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set")
    parser.add_argument("--sandbox", default="docker")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    task = fixbench.load_tasks(args.set)[0]
    with closing(SandboxPool(PoolOptions(args.sandbox, 1), print)) as pool, ExitStack() as stack:
        tree = pool.sources.mirror_for(open_set(args.set), [task])[task.repo].starting_tree(task)
        runs = {}
        for name in ("none", *SERVERS):
            services = [Service(name=name)] if name in SERVERS else []
            environment = task.environment.model_copy(update={"services": services})
            prepared = pool.prepared(task.model_copy(update={"environment": environment}))
            runs[name] = partial(stack.enter_context(pool.workspace(prepared)).run, tree, task.test_targets)
            assert runs[name]().with_status("pass")
        medians, _ = alternate(runs, args.rounds)
    for name in SERVERS:
        print(f"{name}: {medians[name] - medians['none']:+.2f} s, {medians[name] / medians['none']:.2f} times")


if __name__ == "__main__":
    main()
