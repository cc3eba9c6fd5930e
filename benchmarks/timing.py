"""What the benchmarks share: sides that take turns in one run, and their medians."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

FIXBENCH = [sys.executable, "-m", "fixbench"]


def run(*command, **options):
    """Run a command that must succeed. Returns its peak memory in MB."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=log, **options)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()[-2000:]}")
    return usage.ru_maxrss / 1024


def timed_steps(*arguments, **options):
    """Run fixbench. Returns its seconds, and those of each step that its log names."""
    began = time.perf_counter()
    done = subprocess.run([*FIXBENCH, *arguments, "--verbose"], capture_output=True, text=True, **options)
    seconds, steps = time.perf_counter() - began, Counter()
    if done.returncode:
        sys.exit(f"fixbench failed:\n{done.stderr[-2000:]}")
    for spent, step in re.findall(r"ended after ([\d.]+) s: step: (.*)", done.stderr):
        steps[step] += float(spent)
    return seconds, steps + Counter({"start-up, git and sandboxes": seconds - steps.total()})


def shares(steps):
    return "; ".join(
        f"{step} {share:.0%}" for step, spent in steps.most_common() if (share := spent / steps.total()) > 0.005
    )


def alternate(sides, rounds):
    """Time each side in turn, `rounds` times over. Returns the median seconds, and what each side last returned."""
    seconds, results = {name: [] for name in sides}, {}
    for _ in range(rounds):
        for name, side in sides.items():
            began = time.perf_counter()
            results[name] = side()
            seconds[name].append(time.perf_counter() - began)
    for name, times in seconds.items():
        print(f"{name:<44} {statistics.median(times):9.3f} s  ({min(times):.3f} to {max(times):.3f})", flush=True)
    return {name: statistics.median(times) for name, times in seconds.items()}, results


@contextmanager
def scratch():
    """Yields a function that names a new folder each time."""
    with tempfile.TemporaryDirectory(prefix="fixbench-benchmark-") as root:
        yield lambda: Path(tempfile.mkdtemp(dir=root))
