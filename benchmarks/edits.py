"""Measure the applier on real code: python benchmarks/edits.py REPOSITORY... [--commits N]

For each repository, every source file at HEAD is applied to itself as declarations, and the newest fixes are written
as replies in each form and applied. Exits 1 if any of them comes out wrong.

With no repository, it times replies of many shapes at two sizes, and exits 1 if time grows much faster than size.
"""

import argparse
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from git import Commit, Repo

from fixbench.edits import FORMS, Form, Refused, apply_reply, display, fenced, whole_files, write_reply
from fixbench.edits.equivalence import equivalent
from fixbench.edits.syntaxes import editing_language, syntax_for

FIX = re.compile(r"\b(?:fix|bug|regression|panic|crash)", re.I)
TEST = re.compile(
    r"_test\.go$|(?:^|/)(?:tests?|testdata|testsuite)/|(?:^|/)(?:test_[^/]*|conftest)\.py$"
    r"|(?:^|/)(?:__tests__|benches|fuzz)/|\.(?:test|spec|test-d)\.[cm]?[jt]sx?$"
)
NOT_SOURCE = re.compile(r"(?:^|/)(?:vendor|node_modules|dist|docs?|_?examples?)/")
Files = dict[str, bytes]


def read(commit: Commit, paths: list[str]) -> Files:
    found = {}
    for path in paths:
        try:
            found[path] = (commit.tree / path).data_stream.read()
        except KeyError:
            continue
    return found


def fixes(repo: Repo, language: str) -> Iterator[tuple[str, Files, dict[str, bytes | None]]]:
    """Commits whose subject reads as a fix, and which change tests and one to five source files."""
    for entry in repo.git.log(
        "--no-merges", "--no-renames", "--min-parents=1", "--name-only", "--format=%x00%H %s"
    ).split("\0")[1:]:
        subject, *paths = filter(None, entry.split("\n"))
        sources = [
            path
            for path in paths
            if syntax_for(path, language) and not TEST.search(path) and not NOT_SOURCE.search(path)
        ]
        tested = any(TEST.search(path) or path.endswith(".rs") for path in paths)  # Rust's tests may lie in the source
        if FIX.search(subject) and 1 <= len(sources) <= 5 and tested:
            commit = repo.commit(subject[:40])
            before, after = read(commit.parents[0], sources), read(commit, sources)
            # A file keeps its line ends, so no form can carry a commit that converts them.
            if all((b"\r\n" in before[path]) == (b"\r\n" in after[path]) for path in before.keys() & after.keys()):
                yield subject[:12], before, {path: after.get(path) for path in sources}


def fault(reply: str, form: Form, before: Files, changes: dict[str, bytes | None], language: str) -> str:
    try:
        edit = apply_reply(reply, form, before, list(before), language)
    except Refused as refusal:
        return f"refused: {refusal.message[:200]}"
    for path, real in changes.items():
        ours, syntax = edit.changes.get(path, before.get(path)), syntax_for(path, language)
        if ours == real:
            continue
        if not (form == "declaration" and syntax and ours and real and path in before):
            return f"{path} differs"
        if not equivalent(*(display(path, data) for data in (before[path], real, ours)), syntax=syntax):
            return f"{path} is not equivalent"
    return f"needed {', '.join(edit.leniencies)}" if edit.leniencies else ""


def measure(folder: Path, commits: int) -> Counter[str]:
    repo, counts = Repo(folder), Counter[str]()
    paths = repo.git.ls_tree("-rz", "--name-only", "HEAD").split("\0")
    language = max(languages := Counter(filter(None, map(editing_language, paths))), key=languages.__getitem__)
    paths = [path for path in paths if syntax_for(path, language)]
    for path, data in read(repo.head.commit, paths).items():
        try:
            changed = apply_reply(
                fenced(path, display(path, data)), "declaration", {path: data}, [path], language
            ).changes
            problem = "changed" if changed else ""
        except Refused as refusal:
            problem = "" if refusal.cause == "no_edit" else refusal.message[:200]
        counts.update(files=1, wrong=bool(problem))
        if problem:
            print(f"{folder.name} {path}: {problem}", file=sys.stderr)
    for name, before, changes in islice(fixes(repo, language), commits):
        counts["fixes"] += 1
        for form in FORMS:
            reply = write_reply(before, changes, form, language)
            counts[form] += len(reply)
            if problem := fault(reply, form, before, changes, language):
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


PY, GO = "def f{i}(a):\n    return a + {i}\n\n", "func f{i}() int {{\n\treturn {i}\n}}\n\n"
JS = "function f{i}(a) {{\n  return a + {i}\n}}\n\n"
METHOD, PAIR = "    def m{i}(self):\n        return {i}\n", "<<<<<<< SEARCH\n{}\n=======\n{}\n>>>>>>> REPLACE\n"
LINE_PAIR = PAIR.format("    return a + {i}", "    a += 1\n    return a - {i}")
NEXT = "```\n```\n# file: a.py\n"
# The form, the path, and then the file and the reply, each as a heading and what is repeated below it.
SHAPES: dict[str, tuple[Form, str, str, str, str, str]] = {
    "Python, new functions": ("declaration", "a.py", "", PY, "", PY.replace("f{i}", "g{i}")),
    "Python, a chain of calls": ("declaration", "a.py", "X = g0()\n", "", "", "def g{i}():\n    return g{j}()\n"),
    "Python, values that need the next": ("declaration", "a.py", "X = 1\n", "", "", "v{i} = v{j}\n"),
    "Python, values that call a chain": (
        "declaration", "a.py", "", "def g{i}():\n    return g{j}()\n", "", "v{i} = g{i}()\n",
    ),
    "Python, replaced functions": ("declaration", "a.py", "", PY, "", PY.replace("+", "-")),
    "Python, statements": ("declaration", "a.py", "", "add(a{i}, 1)\n", "", "add(a{i}, 2)\nadd(b{i})\n"),
    "Python, new methods": ("declaration", "a.py", "class A:\n    x = 1\n", "", "class A:\n", METHOD),
    "Python, methods and attributes": (
        "declaration", "a.py", "class A:\n    x = 1\n", "", "class A:\n", METHOD + "    v{i} = 1\n",
    ),
    "Python, bare methods": ("declaration", "a.py", "class A:\n", METHOD, "", METHOD + METHOD.replace(" m", " n")),
    "Python, classes": ("declaration", "a.py", "", "class A{i}:\n    x = 1\n", "", "class A{i}:\n" + METHOD),
    "Python, a new class in many blocks": ("declaration", "a.py", "x = 1\n", "", "", "class A:\n" + METHOD + NEXT),
    "Python, imports": ("declaration", "a.py", "", "from a import b{i}\n", "", "from c import b{i}\nimport d{i}\n"),
    "Python, deletions": ("declaration", "a.py", "", PY, "", "# delete: f{i}\n# delete: g{i}\n"),
    "Python, deleted imports": ("declaration", "a.py", "", "import a{i}\n", "", "# delete: import a{i}\n"),
    "Python, blocks": ("declaration", "a.py", "", PY, "", "import a{i}\nv{i} = 1\n" + NEXT),
    "Python, untagged blocks": ("declaration", "a.py", "", PY, "", PY.replace("+", "-") + "```\n```python\n"),
    "Go, new functions": ("declaration", "a.go", "package a\n", GO, "", GO.replace("f{i}", "g{i}")),
    "Go, replaced methods": (
        "declaration", "a.go", "package a\n", "func (T) m{i}() {{}}\n", "", "func (T) m{i}() {{ f() }}\n",
    ),
    "Go, groups": ("declaration", "a.go", "", "var (\n\ta{i} = 1\n)\n", "", "var (\n\ta{i} = 2\n\tb{i} = 2\n)\n"),
    "Go, bare specs": ("declaration", "a.go", "", "const a{i} = 1\n", "", "\ta{i} = 2\n"),
    "Go, imports": ("declaration", "a.go", "package a\n", 'import "a/b{i}"\n', "", 'import "c/b{i}"\n'),
    "Go, deletions": ("declaration", "a.go", "package a\n", GO, "", "// delete: f{i}\n// delete: T.g{i}\n"),
    "new Go files": ("declaration", "a.go", "package a\n", "", "var a = 1\n", "// file: n{i}.go (new)\nvar b = 1\n"),
    "JavaScript, new functions": ("declaration", "a.js", "", JS, "", JS.replace("f{i}", "g{i}")),
    "JavaScript, replaced methods": ("declaration", "a.js", "", "class A{i} {{ m() {{}} }}\n", "", "class A{i} {{ m(a) {{}} }}\n"),
    "JavaScript, statements": ("declaration", "a.js", "", "add(a{i}, 1)\n", "", "add(a{i}, 2)\nadd(b{i})\n"),
    "JavaScript, imports": ("declaration", "a.js", "", "import b{i} from 'a'\n", "", "import {{ b{i} }} from 'c{i}'\n"),
    "JavaScript, deletions": ("declaration", "a.js", "", JS, "", "// delete: f{i}\n// delete: T.g{i}\n"),
    "Rust, new functions": ("declaration", "a.rs", "", "fn f{i}() {{}}\n", "", "fn g{i}() {{}}\n"),
    "Rust, replaced methods": ("declaration", "a.rs", "", "impl A{i} {{ fn m() {{}} }}\n", "", "impl A{i} {{ fn m(a: A) {{}} }}\n"),
    "Rust, imports": ("declaration", "a.rs", "", "use a::b{i};\n", "", "use c{i}::b{i};\n"),
    "Rust, deletions": ("declaration", "a.rs", "", "fn f{i}() {{}}\n", "", "// delete: f{i}\n// delete: T::g{i}\n"),
    "Java, new methods": ("declaration", "A.java", "class A {}\n", "", "", "class A {{ void m{i}() {{}} }}\n"),
    "Java, new fields": ("declaration", "A.java", "class A {\n  int a;\n}\n", "", "", "private int v{i} = 1;\n"),
    "Java, imports": ("declaration", "A.java", "", "import a.B{i};\n", "", "import c.B{i};\n"),
    "a whole file": ("whole-file", "a.py", "", PY, "", PY.replace("+", "-")),
    "pairs": ("search-replace", "a.py", "", PY, "", LINE_PAIR),
    "pairs in blocks": ("search-replace", "a.py", "", PY, "", LINE_PAIR + NEXT),
    "hunks": ("diff", "a.py", "", PY, "", "@@ -1 +1 @@\n def f{i}(a):\n-    return a + {i}\n+    return {i}\n"),
}  # fmt: skip


def seconds(shape: tuple[Form, str, str, str, str, str], count: int) -> float:
    form, path, *parts = shape
    text, code = (
        top + "".join(each.format(i=i, j=i + 1) for i in range(count)) for top, each in (parts[:2], parts[2:])
    )
    start = time.process_time()
    reply = f"```\n# file: {path}\n{code.removesuffix(NEXT)}```\n"
    apply_reply(reply, form, {path: text.encode()}, [path], editing_language(path))
    return time.process_time() - start


def growth(size: int) -> float:
    """The greatest ratio of the time for ten times the size to the time for the size."""
    print(f"| reply | {size} | {size * 10} | ratio |\n|---|---|---|---|")
    ratios = []
    for name, shape in SHAPES.items():
        small, large = seconds(shape, size), seconds(shape, size * 10)
        ratios.append(large / small)
        print(f"| {name} | {small:.2f} s | {large:.2f} s | {large / small:.0f} |", flush=True)
    return max(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path)
    parser.add_argument("--commits", type=int, default=100, help="fixes for each repository, newest first")
    parser.add_argument("--size", type=int, default=500, help="items in the smaller reply that is timed")
    arguments = parser.parse_args()
    if not arguments.repositories:
        sys.exit(growth(arguments.size) > 25)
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
