"""A set's or a run's records, in a form that does not depend on order, timing or the folder."""

import json

from fixbench.tasks import runs


def of_set(folder):
    rows = {name: sorted((folder / name).read_text().splitlines()) for name in ("tasks.jsonl", "rejected.jsonl")}
    return rows | {"funnel": json.loads((folder / "manifest.json").read_text())["funnel"]}


def of_run(folder):
    """An error's row may be followed by another for its attempt. A verdict's never is."""
    rows = [json.loads(line) for line in (folder / runs.RESULTS).read_text().splitlines()]
    verdicts = [row | {"seconds": None, "working_seconds": None} for row in rows if row["status"] != "error"]
    return {
        "results": sorted(verdicts, key=lambda row: (row["instance_id"], row["attempt"])),
        "predictions": (folder / "predictions.jsonl").read_text(),
        "replies": {str(path.relative_to(folder)): path.read_text() for path in folder.glob("attempts/**/*.reply.txt")},
    }
