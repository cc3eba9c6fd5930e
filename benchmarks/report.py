"""How `fixbench report` grows from 5,000 attempts to 50,000: `python -m benchmarks.report`.

Exits 1 if the larger run takes over 12 times as long, or 500 MB. Time is the process's CPU time, so that other
work on the machine matters little; for the smaller run it is the best of three.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.runs import played, result, task, write_run

SMALL, LARGE = 5_000, 50_000
MAX_RATIO, MAX_MB = 12, 500


def scripted_run(path: Path, attempts: int) -> Path:
    """One attempt a task, which is the most tasks to hold: two rounds each, and about 6 kB of text."""
    rng = random.Random(0)

    def patch() -> str:
        return "@@ -1 +1,40 @@\n" + "".join(f"+\ttotal += price({rng.getrandbits(96)})\n" for _ in range(40))

    call = {"tokens": {"input": 9000, "output": 700}, "reply_chars": 2500}
    tasks = (
        task(n, repo=f"sample/r{n % 40}", patch=patch(), problem_statement="Fix it. " * 60) for n in range(attempts)
    )
    first = played("compile_error", "compiler", feedback="cart.go:1: undefined: total\n" * 40, **call)
    outcomes = rng.choices(["resolved", "hidden_failed", "regression"], k=attempts)
    results = (result(n, end, patch=patch(), rounds=[first, played(end, **call)]) for n, end in enumerate(outcomes))
    return write_run(path, tasks, results, settings={"repairs": 2})


def measure(*args: str | Path) -> tuple[float, float]:
    """CPU seconds, and peak megabytes."""
    command = [sys.executable, "-m", "fixbench", "report", *args]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> int:
    within = True
    with tempfile.TemporaryDirectory() as folder:
        runs = [scripted_run(Path(folder, str(size)), size) for size in (SMALL, LARGE)]
        for name, flags in {"terminal": [], "html": ["--html", f"{folder}/page.html"]}.items():
            small, _ = min(measure(runs[0], *flags) for _ in range(3))
            large, peak = measure(runs[1], *flags)
            print(f"{name}: {small:.2f} s, then {large:.2f} s ({large / small:.1f} times) and {peak:.0f} MB")
            within &= large / small <= MAX_RATIO and peak < MAX_MB
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())
