"""Grading in Docker, against SWE-bench's harness.  python -m benchmarks.grading SET --swebench PYTHON [--wait]

Every side grades one patch for each of the set's first tasks, with the same number of workers. The patches are the
real fix and an added comment by turns. The harness runs on our export, whose images stop at once. With --wait it also
runs on copies that stop as ordinary images do, so that it sits out the timeout of each `docker stop`.
Images and environments are built beforehand, and stay for the next time.
"""

import argparse
import json
import shutil
import sys
from functools import partial
from pathlib import Path

from benchmarks.timing import FIXBENCH, alternate, run, scratch
from fixbench.languages.registry import language_of
from fixbench.publish.export.writing import DATASET
from fixbench.settings import cache_folder
from fixbench.tasks.patches import diff
from fixbench.tasks.runs import read_results
from fixbench.tasks.sets import open_set, write_set
from fixbench.tasks.sources import Sources
from fixbench.tasks.tree import File

OURS, MODEL, RUN_ID = "fixbench grade", "scripted", "benchmark"
HARNESS = "swebench.harness.run_evaluation"


def with_a_comment(mirror, task):
    """A patch that fixes nothing. It is to source code, so that no side can drop it and skip the tests."""
    language, start = language_of(task), mirror.starting_tree(task)
    path = next(
        path for path in (*task.source_files, *start) if path in start and language.files.own_role(path) == "source"
    )
    remark = f"\n{language.syntax.comment} A remark.\n".encode()
    return diff(start, {**start, path: File(start[path].data + remark, start[path].mode)})


def write_rows(folder, rows):
    path = folder / "rows.jsonl"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def write_predictions(folder, patches):
    rows = ({"instance_id": name, "model_name_or_path": MODEL, "model_patch": patch} for name, patch in patches.items())
    return write_rows(folder, rows)


def built_export(chosen, tasks, export):
    """The harness's rows for `tasks`, once their images exist."""
    if not (export / DATASET).exists():
        run(*FIXBENCH, "export", chosen, "--format", "swebench", "-o", export)
    rows = {row["task_hash"]: row for row in map(json.loads, (export / DATASET).read_bytes().splitlines())}
    if absent := [task.instance_id for task in tasks if task.hash not in rows]:
        sys.exit(f"{export} lacks {absent[0]}: it was made from other tasks, or this one cannot be exported.")
    run("bash", export / "build.sh", *(task.instance_id for task in tasks))
    return [rows[task.hash] for task in tasks]


def with_the_ordinary_signal(row, context):
    image = f"{row['image']}-sigterm"
    (context / "Dockerfile").write_text(f"FROM {row['image']}\nSTOPSIGNAL SIGTERM\n")
    run("docker", "build", "--tag", image, context)
    return row | {"image": image, "image_name": image}


def grade(chosen, predictions, jobs, folder):
    """Whether each task was resolved."""
    output = folder()
    run(*FIXBENCH, "grade", chosen, predictions, "--sandbox", "docker", "-j", jobs, "-o", output)
    return {result.instance_id: result.status == "resolved" for result in read_results(output)}


def harness(python, dataset, predictions, jobs, folder):
    """The same, in a new folder, since it skips what has a report. Errors end the benchmark: they cost it no time."""
    output = folder()
    run(python, "-m", HARNESS, "-d", dataset, "-p", predictions, "-id", RUN_ID, "--max_workers", jobs, cwd=output)
    report = json.loads((output / f"{MODEL}.{RUN_ID}.json").read_text())
    if ungraded := sorted(set(report["submitted_ids"]) - set(report["completed_ids"])):
        logs = "".join(path.read_text() for path in output.glob(f"logs/**/{ungraded[0]}/run_instance.log"))
        sys.exit(f"The harness gave no verdict on {', '.join(ungraded)}:\n{logs[-2000:]}")
    return {name: name in report["resolved_ids"] for name in report["completed_ids"]}


def compare(medians, verdicts):
    ours = verdicts.pop(OURS)
    print(f"{OURS} resolved {sum(ours.values())} of {len(ours)}; {(len(ours) + 1) // 2} had the real fix")
    for name, theirs in verdicts.items():
        differing = [task for task in ours if theirs.get(task) != ours[task]]
        agreed = f"same verdict on {len(ours) - len(differing)} of {len(ours)}"
        print(f"{name} / {OURS}: {medians[name] / medians[OURS]:.2f}; {agreed}", *differing, sep="\n  not on ")


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set")
    parser.add_argument("--swebench", required=True, metavar="PYTHON", help="an interpreter that has swebench 5")
    parser.add_argument("--patches", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=3, help="0 only prepares")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--wait", action="store_true", help="also time the harness with its wait in `docker stop`")
    parser.add_argument("--export", type=Path, metavar="DIR", help="keep the export here, or use the one that is")
    args = parser.parse_args()
    if not (python := shutil.which(args.swebench)):
        parser.error(f"there is no program {args.swebench}")
    # Not resolved: a virtual environment's interpreter is a link.
    args.swebench = Path(python).absolute()
    return args


def main():
    args = arguments()
    original = open_set(args.set)
    if not 0 < args.patches <= len(original.tasks):
        sys.exit(f"--patches must be from 1 to {len(original.tasks)}, the number of tasks in {args.set}.")
    run(args.swebench, "-c", f"import {HARNESS}")
    tasks = original.tasks[: args.patches]
    mirrors = Sources(cache_folder()).mirror_for(original, tasks)
    patches = {
        task.instance_id: with_a_comment(mirrors[task.repo], task) if number % 2 else task.patch
        for number, task in enumerate(tasks)
    }
    with scratch() as folder:
        chosen, predictions = folder(), write_predictions(folder(), patches)
        write_set(chosen, tasks, original.manifest)
        # Empty patches build our environments, and run no test.
        grade(chosen, write_predictions(folder(), dict.fromkeys(patches, "")), args.jobs, folder)
        rows = built_export(chosen, tasks, args.export or folder())
        datasets = {"swebench, no wait": rows}
        if args.wait:
            datasets["swebench, with its wait"] = [with_the_ordinary_signal(row, folder()) for row in rows]
        environments = {(task.repo, task.environment.key) for task in tasks}
        print(f"patches {len(tasks)}, environments {len(environments)}, workers {args.jobs}", flush=True)
        sides = {OURS: partial(grade, chosen, predictions, args.jobs, folder)}
        for name, own in datasets.items():
            sides[name] = partial(harness, args.swebench, write_rows(folder(), own), predictions, args.jobs, folder)
        if args.rounds > 0:
            compare(*alternate(sides, args.rounds))


if __name__ == "__main__":
    main()
