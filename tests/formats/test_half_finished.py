"""`half-finished/` was written by commit 00ac65a from the demo's samples, and is never edited.

`run` has two verdicts, an `error` row whose repair the script lacked, and an attempt that `--max-cost` stopped after
its first reply. `graded` was killed after three verdicts. `*-finished.jsonl` are the results of that commit's unbroken
runs, and `files.txt` lists what those wrote. Only the paths in `run.json` and `manifest.json` were taken out.
"""

import json
import shutil
from pathlib import Path

import pytest

from fixbench.demo import build_sample
from fixbench.tasks.runs import load_run
from tests.support import fixbench, need

SAMPLE = Path(__file__).parent / "half-finished"


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def verdicts(path):
    found = (row | {"seconds": None} for row in rows(path) if row["status"] != "error")
    return sorted(found, key=lambda row: row["instance_id"])


def with_the_fields_of(old, new):
    """A later release may add fields, at any depth."""
    if isinstance(old, dict):
        return {name: with_the_fields_of(value, new[name]) for name, value in old.items()}
    return [with_the_fields_of(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


@pytest.mark.parametrize(
    ("run", "before", "command"),
    [
        ("run", 3, ["evaluate", "set", "--model", "replay/replies.jsonl", "--price", "1,10"]),
        ("graded", 3, ["grade", "set", "patches.jsonl"]),
    ],
)
def test_a_half_finished_run_resumes_to_the_same_results(run, before, command, tmp_path):
    need(shutil.which("go"), "Go")
    here = shutil.copytree(SAMPLE, tmp_path / "sample")
    samples = [build_sample(language, tmp_path) for language in ("go", "python")]
    assert len(load_run(here / run).results) == before
    # Asking again for a reply that is saved would now change a verdict.
    script = rows(here / "replies.jsonl")
    for row in script:
        if (here / "run/attempts" / row["instance_id"] / "0/round-0.reply.json").exists():
            row["replies"][0] = "This was paid for already."
    (here / "replies.jsonl").write_text("".join(json.dumps(row) + "\n" for row in script))

    places = [f"--repo-path={sample.name}={sample.path}" for sample in samples]
    done = fixbench(*command, "-o", run, "--sandbox", "host", *places, cwd=here)

    assert done.returncode == 0, done.stderr
    assert (here / run / "results.jsonl").read_text().startswith((SAMPLE / run / "results.jsonl").read_text())
    stored, now = verdicts(SAMPLE / f"{run}-finished.jsonl"), verdicts(here / run / "results.jsonl")
    assert with_the_fields_of(stored, now) == stored
    written = {str(path.relative_to(here)) for path in (here / run).glob("attempts/*/*/*")}
    assert written == {name for name in (SAMPLE / "files.txt").read_text().split() if name.startswith(f"{run}/")}
