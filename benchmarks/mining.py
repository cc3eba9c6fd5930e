"""Mining in Docker, against the bare tests.  python -m benchmarks.mining REPO SET --test CMD [--install CMD]

SET was mined here, so its environments are ready. Its newest tasks and commits that are not red are decided again: by the
plain script of benchmarks/plain.py once its caches are warm, and by fixbench with one repeat and with three. Each has one
worker. It prints where fixbench's time went, and whether its rows are those of SET, which another version may have mined.
"""

import argparse

from benchmarks import plain
from benchmarks.timing import scratch, shares, timed_steps

COMPARED = (
    "reason",
    "FAIL_TO_PASS",
    "PASS_TO_PASS",
    "failure_kind",
    "test_targets",
    "muted_tests",
    "muted_targets",
    "flags",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    plain.add_arguments(parser)
    parser.add_argument("--commits", type=int, default=10)
    parser.add_argument("--repeats", type=int, nargs="+", default=[1, 3])
    options = parser.parse_args()
    known = {commit: row for commit, row in plain.verdicts(options.set).items() if row["reason"] in ("task", "not_red")}
    commits = plain.newest_first(options.repo, known)[: options.commits]
    with scratch() as folder:
        clone = plain.cloned(options.repo, folder())
        plain.with_and_without(clone, commits[0], options)
        bare = sum(plain.with_and_without(clone, commit, options)[2] for commit in commits)
        tasks = sum(known[commit]["reason"] == "task" for commit in commits)
        print(f"{len(commits)} commits, {tasks} tasks; the bare tests took {bare:.1f} s", flush=True)
        for repeats in options.repeats:
            flags = ["--name", known[commits[0]]["repo"], "--sandbox=docker", f"--repeats={repeats}", "-j1"]
            flags += [*(f"--commit={commit}" for commit in commits), "-o", output := folder()]
            seconds, steps = timed_steps("mine", options.repo, *flags)
            rows = plain.verdicts(output)
            differing = [(c[:12], k) for c in commits for k in COMPARED if rows[c].get(k) != known[c].get(k)]
            print(
                f"--repeats {repeats}: {seconds / bare:.2f} times the bare tests; differs from SET in {differing or 'nothing'}"
            )
            print(f"  {shares(steps)}", flush=True)


if __name__ == "__main__":
    main()
