"""How `fixbench report` grows from 5,000 attempts to 50,000: `python -m benchmarks.report`.

Exits 1 if the larger run takes over 12 times as long, or 500 MB. Time is the process's CPU time, so that other
work on the machine matters little; for the smaller run it is the best of three.

It then opens the HTML page of five runs in Chromium, and exits 1 if a step takes over 3 times as long on 1,000 tasks
as on 100. That time is the CPU time of the page's thread, and the best of five. `--page` does this part alone.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.support.runs import played, result, save_text, task, write_run

SMALL, LARGE = 5_000, 50_000
MAX_RATIO, MAX_MB = 12, 500
PAGE_RUNS, PAGE_SMALL, PAGE_LARGE, PAGE_MAX_RATIO = 5, 100, 1_000, 3


def scripted_run(path: Path, attempts: int, seed: int = 0) -> Path:
    """One attempt a task, which is the most tasks to hold: two rounds each, and about 6 kB of text."""
    rng = random.Random(seed)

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


def scripted_page(folder: Path, tasks: int) -> Path:
    """Each task also has a prompt of 10 kB, which the runs share."""
    runs = [scripted_run(folder / f"{tasks}-{seed}", tasks, seed) for seed in range(PAGE_RUNS)]
    for number in range(tasks):
        rng = random.Random(number)
        prompt = "".join(f"\ttotal += price(item{rng.getrandbits(16)})\n" for _ in range(370))
        for run in runs:
            save_text(run, number, "round-0.prompt.txt", prompt)
    measure(*runs, "--html", page := folder / f"{tasks}.html")
    return page


def browse(page: Page, path: Path) -> dict[str, float]:
    """The seconds that each of a reader's steps takes, up to the frame that shows it."""
    session, seconds = page.context.new_cdp_session(page), {}
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    steps = {
        "load": lambda: page.goto(path.as_uri()),
        "choose a pair": lambda: page.select_option("#second", index=PAGE_RUNS - 1),
        "filter": lambda: page.select_option("#outcome", "disagree"),
        "open an attempt": lambda: (page.click("#grid button"), page.wait_for_selector("#prompt")),
    }
    for name, step in steps.items():
        step()
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
        seconds[name] = metrics["TaskDuration"] - sum(seconds.values())
    page.close()
    return seconds


def page_is_quick(folder: Path) -> bool:
    paths = [scripted_page(folder, tasks) for tasks in (PAGE_SMALL, PAGE_LARGE)]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        tries = [[browse(browser.new_page(), path) for path in paths] for _ in range(5)]
    print("page: " + ", then ".join(f"{path.stat().st_size / 1e6:.1f} MB" for path in paths))
    within = True
    for step in tries[0][0]:
        small, large = (min(each[step] for each in of_one_size) for of_one_size in zip(*tries, strict=True))
        print(f"{step}: {small:.2f} s, then {large:.2f} s ({large / small:.1f} times)")
        within &= large / small <= PAGE_MAX_RATIO
    return within


def command_is_quick(folder: Path) -> bool:
    runs, within = [scripted_run(folder / str(size), size) for size in (SMALL, LARGE)], True
    for name, flags in {"terminal": [], "html": ["--html", f"{folder}/page.html"]}.items():
        small, _ = min(measure(runs[0], *flags) for _ in range(3))
        large, peak = measure(runs[1], *flags)
        print(f"{name}: {small:.2f} s, then {large:.2f} s ({large / small:.1f} times) and {peak:.0f} MB")
        within &= large / small <= MAX_RATIO and peak < MAX_MB
    return within


def main() -> int:
    checks = [page_is_quick] if "--page" in sys.argv else [command_is_quick, page_is_quick]
    with tempfile.TemporaryDirectory() as folder:
        within = [check(Path(folder)) for check in checks]
    return 0 if all(within) else 1


if __name__ == "__main__":
    sys.exit(main())
