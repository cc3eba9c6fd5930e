"""Measure the applier on real code: python benchmarks/edits.py REPOSITORY... [--commits N]

For each repository, every source file at HEAD is applied to itself as declarations, and the newest fixes are written
as replies in each form and applied. Exits 1 if any of them comes out wrong.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from git import Commit, Repo

from fixbench.edits import FORMS, Form, Refused, apply_reply, display, fenced, whole_files, write_reply
from fixbench.edits.equivalence import equivalent
from fixbench.edits.syntaxes import syntax_for

FIX = re.compile(r"\b(?:fix|bug|regression|panic|crash)", re.I)
TEST = re.compile(r"_test\.go$|(?:^|/)(?:tests?|testdata|testsuite)/|(?:^|/)(?:test_[^/]*|conftest)\.py$")
NOT_SOURCE = re.compile(r"(?:^|/)(?:vendor|docs?|_?examples?)/")
Files = dict[str, bytes]


def read(commit: Commit, paths: list[str]) -> Files:
    found = {}
    for path in paths:
        try:
            found[path] = (commit.tree / path).data_stream.read()
        except KeyError:
            continue
    return found


def fixes(repo: Repo) -> Iterator[tuple[str, Files, dict[str, bytes | None]]]:
    """Commits whose subject reads as a fix, and which change tests and one to five source files."""
    for entry in repo.git.log(
        "--no-merges", "--no-renames", "--min-parents=1", "--name-only", "--format=%x00%H %s"
    ).split("\0")[1:]:
        subject, *paths = filter(None, entry.split("\n"))
        sources = [path for path in paths if syntax_for(path) and not TEST.search(path) and not NOT_SOURCE.search(path)]
        if FIX.search(subject) and 1 <= len(sources) <= 5 and any(map(TEST.search, paths)):
            commit = repo.commit(subject[:40])
            after = read(commit, sources)
            yield subject[:12], read(commit.parents[0], sources), {path: after.get(path) for path in sources}


def fault(reply: str, form: Form, before: Files, changes: dict[str, bytes | None]) -> str:
    try:
        edit = apply_reply(reply, form, before, list(before))
    except Refused as refusal:
        return f"refused: {refusal.message[:200]}"
    for path, real in changes.items():
        ours, syntax = edit.changes.get(path, before.get(path)), syntax_for(path)
        if ours == real:
            continue
        if not (form == "declaration" and syntax and ours and real and path in before):
            return f"{path} differs"
        if not equivalent(*(display(path, data) for data in (before[path], real, ours)), syntax=syntax):
            return f"{path} is not equivalent"
    return f"needed {', '.join(edit.leniencies)}" if edit.leniencies else ""


def measure(folder: Path, commits: int) -> Counter[str]:
    repo, counts = Repo(folder), Counter[str]()
    paths = [path for path in repo.git.ls_tree("-rz", "--name-only", "HEAD").split("\0") if syntax_for(path)]
    for path, data in read(repo.head.commit, paths).items():
        try:
            changed = apply_reply(fenced(path, display(path, data)), "declaration", {path: data}, [path]).changes
            problem = "changed" if changed else ""
        except Refused as refusal:
            problem = "" if refusal.cause == "no_edit" else refusal.message[:200]
        counts.update(files=1, wrong=bool(problem))
        if problem:
            print(f"{folder.name} {path}: {problem}", file=sys.stderr)
    for name, before, changes in islice(fixes(repo), commits):
        counts["fixes"] += 1
        for form in FORMS:
            reply = write_reply(before, changes, form)
            counts[form] += len(reply)
            if problem := fault(reply, form, before, changes):
                counts["wrong"] += 1
                print(f"{folder.name} {name} {form}: {problem}", file=sys.stderr)
            if form == "declaration" and (escapes := whole_files(reply)):
                counts["escapes"] += 1
                print(f"{folder.name} {name} is sent whole: {' '.join(escapes)}", file=sys.stderr)
    return counts


def row(name: str, counts: Counter[str]) -> str:
    sizes = [f"{counts[form] / max(counts['whole-file'], 1):.1%}" for form in FORMS if form != "whole-file"]
    plain = f"{1 - counts['escapes'] / max(counts['fixes'], 1):.1%}"
    return "| " + " | ".join(map(str, [name, counts["files"], counts["fixes"], counts["wrong"], plain, *sizes])) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=100, help="fixes for each repository, newest first")
    arguments = parser.parse_args()
    print(
        "| repository | files | fixes | wrong | no escape | declaration | search-replace | diff |\n" + "|---" * 8 + "|"
    )
    total = Counter[str]()
    for folder in arguments.repositories:
        counts = measure(folder, arguments.commits)
        total += counts
        print(row(folder.name, counts), flush=True)
    print(row("all", total))
    sys.exit(bool(total["wrong"]))


if __name__ == "__main__":
    main()
