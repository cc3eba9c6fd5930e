"""A mined set, against a plain script.  python -m benchmarks.answer_key REPO SET --test CMD --passed REGEX [--install CMD]

For the script, a commit is a task if a test passes with the fix and not without it. See benchmarks/plain.py.
"""

import argparse
import re

from benchmarks import plain
from benchmarks.timing import scratch


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    plain.add_arguments(parser)
    parser.add_argument("--passed", required=True, help="finds the name of each test that passed, in the output")
    options = parser.parse_args()
    ours, agreed = plain.verdicts(options.set), 0
    with scratch() as folder:
        clone = plain.cloned(options.repo, folder())
        for commit in plain.newest_first(clone, ours):
            *outputs, took = plain.with_and_without(clone, commit, options)
            after, before = (set(re.findall(options.passed, output, re.M)) for output in outputs)
            theirs, reason = (
                "task" if after - before else "not_red" if after else "no test passes",
                ours[commit]["reason"],
            )
            agreed += (same := (theirs == "task") == (reason == "task"))
            shown = "" if same else f"  DIFFERS {sorted(after - before)[:3] if after else outputs[0][-300:]!r}"
            print(f"{commit[:12]}  fixbench: {reason:<20} script: {theirs:<14} {took:5.1f} s{shown}", flush=True)
    print(f"{agreed} of {len(ours)} agree")


if __name__ == "__main__":
    main()
