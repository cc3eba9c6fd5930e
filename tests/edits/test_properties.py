import contextlib
import posixpath
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixbench.edits import FORMS, Refused, apply_reply, fenced, write_reply
from tests.edits.test_java_declarations import JAVA, java
from tests.edits.test_javascript_declarations import CJS, TS
from tests.edits.test_rust_declarations import RUST, rust
from tests.support.edits import GO, PYTHON, applied, go, javascript, python, refusal

quick = settings(derandomize=True, deadline=None, database=None, max_examples=80)
bodies = st.dictionaries(st.sampled_from("abcdefg"), st.integers(0, 3), min_size=1)
GO_SHAPES = [
    "func {}() int {{\n\treturn {} // }}\n}}",
    "func (t *T[K]) {}() string {{ return `\n}}{}` }}",
    "var {} = []int{{\n\t{},\n}}",
    "type {} [{}]struct{{}}",
]
PYTHON_SHAPES = ["@wrap\ndef {}():\n    return {}", '{} = """\ndef x(): {}\n"""', "async def {}(\n    x,\n): return {}"]
JAVASCRIPT_SHAPES = [
    "export async function* {}() {{\n  yield /}}/.test('é') ? {} : <b>it's</b> // }}\n}}",
    "const {} = `\n}}${{{}}}`",
    "exports.{} = function () {{ return {} }};",
    "interface {} {{\n  x: {}\n}}",
    "class {} {{\n  @wrap\n  static get x() {{ return {} }}\n}}",
]
RUST_SHAPES = [
    "#[inline]\npub fn {}<'a>() -> char {{\n    f('}}', {}) // é }}\n}}",
    'static {}: &str = r#"\n}}"{}"#;',
    "macro_rules! {} {{\n    () => {{ {} }};\n}}",
    "#[cfg(unix)]\nstruct {}([u8; {}]);",
    "impl<T> From<T> for {} {{\n    fn from(_: T) -> Self {{ Self({}) }}\n}}",
]
JAVA_SHAPES = [
    "@Deprecated\nclass {} {{\n    char f() {{ return g('}}', {}); }} // é }}\n}}",
    'interface {} {{\n    String S = """\n}}{}""";\n}}',
    "enum {} {{\n    A({}),\n    B;\n}}",
    "record {}<T>(T x) {{\n    static int n = {};\n}}",
]


def declared(shapes, name, value):
    return shapes[ord(name) % len(shapes)].format(name, value)


def check_edit(apply, shapes, top, comment, old, new):
    def file(values):
        return top + "".join(f"\n{comment} stray\n\n{comment} {n}\n{declared(shapes, n, values[n])}\n" for n in old)

    fragment = "\n".join(declared(shapes, *item) for item in new.items())
    once = apply(fragment, file(old))
    assert apply(fragment, once) == once
    for name in new.keys() - old.keys():
        added = declared(shapes, name, new[name])
        assert once.count(added) == 1
        once = once.replace(added, "")
    expected = file(old | new)
    assert once == expected if new.keys() <= old.keys() else once.split() == expected.split()


@quick
@given(bodies, bodies)
def test_a_go_edit_changes_only_its_declarations_and_twice_equals_once(old, new):
    check_edit(go, GO_SHAPES, "package q\n", "//", old, new)


@quick
@given(bodies, bodies)
def test_a_python_edit_changes_only_its_declarations_and_twice_equals_once(old, new):
    check_edit(python, PYTHON_SHAPES, "import os\n", "#", old, new)


@quick
@given(bodies, bodies)
def test_a_javascript_edit_changes_only_its_declarations_and_twice_equals_once(old, new):
    check_edit(javascript, JAVASCRIPT_SHAPES, "'use strict'\n", "//", old, new)


@quick
@given(bodies, bodies)
def test_a_rust_edit_changes_only_its_declarations_and_twice_equals_once(old, new):
    check_edit(rust, RUST_SHAPES, "use std::io;\n", "//", old, new)


@quick
@given(bodies, bodies)
def test_a_java_edit_changes_only_its_declarations_and_twice_equals_once(old, new):
    check_edit(java, JAVA_SHAPES, "package q;\n", "//", old, new)


@pytest.mark.parametrize(("apply", "sources"), [(javascript, [TS, CJS]), (rust, [RUST]), (java, [JAVA])])
@settings(quick, max_examples=300)
@given(st.randoms(use_true_random=True))
def test_any_pieces_of_source_are_applied_or_refused_without_a_crash(apply, sources, random):
    rows = "\n".join([*sources, *SCRAPS]).split("\n")
    starts = random.sample(range(len(rows)), random.randint(1, 3))
    pieces = [row for start in starts for row in rows[start : start + random.randint(1, 6)]]
    with contextlib.suppress(Refused):
        apply("\n".join(pieces), random.choice(sources))


SCRAPS = [
    "```", "```go", "```python", "````", "~~~", "// file: q.go", "# file: s.py", "file: n.go (new)", "# file: s.py (whole)",
    "// delete: Max", "# delete: Box.size", "# delete: home", "// delete: file", "// delete: import", "# delete: import os",
    "<think>", "</think>", "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "--- a/q.go", "+++ b/q.go", "+++ /dev/null",
    "@@ -1,2 +1,2 @@", "@@ -900,0 +1 @@", "+x", "-}", "\\ No newline at end of file", "...", "// ...", "const (", "import (",
    "var Max, Min = 1, 2", "func (", '"""', "`", "/*", "\x00", "\ud800", "\r", "\x0c", "x = 1; y = 2", "class Disc: pass",
]  # fmt: skip
lines = st.sampled_from(SCRAPS) | st.sampled_from((GO + PYTHON).split("\n")) | st.text(max_size=6)
chunks = st.builds(
    lambda text, start, size: "\n".join(text.split("\n")[start : start + size]),
    st.sampled_from([GO, PYTHON]),
    st.integers(0, 70),
    st.integers(1, 15),
)
openings = st.sampled_from(
    ["", "```go\n// file: q.go\n", "```python\n# file: s.py\n", "```diff\n--- a/q.go\n+++ b/q.go\n"]
)


@settings(quick, max_examples=500)
@given(openings, st.lists(lines | chunks, max_size=12))
def test_any_reply_is_applied_or_refused_without_a_crash(opening, pieces):
    files = {"q.go": GO.encode(), "s.py": PYTHON.encode()}
    for form in FORMS:
        with contextlib.suppress(Refused):
            apply_reply(opening + "\n".join(pieces), form, files, list(files))


@quick
@given(st.lists(st.sampled_from(["..", ".", "", "a", ".git", ".GIT"]), max_size=4), st.sampled_from("/\\"))
def test_a_new_file_is_created_where_its_path_leads_or_refused_if_that_is_outside_the_tree(folders, separator):
    path = separator.join([*folders, "n.txt"])
    real = posixpath.normpath("/".join([*folders, "n.txt"]))
    outside = real.startswith(("/", "../")) or ".git" in real.lower().split("/")
    for form in FORMS:
        reply = f"```diff\n--- /dev/null\n+++ b/{path}\n+x\n```" if form == "diff" else fenced(path, "x", "new")
        if outside:
            assert "inside the repository" in refusal(reply, form).message
        else:
            assert applied(reply, form)[0] == {real: "x\n"}


TILL = "".join(f"def {name}():\n    return '{name}'\n\n\n" for name in "abc")
SLIPS = {
    "search-replace": {
        "<<<<<<< SEARCH": ["------- SEARCH", "<<< SEARCH", "<<<<<<<", "SEARCH", "<<<<<<< search", "<<<<<<< SEARCH s.py"],
        "=======": ["=====", "-------", "======= REPLACE"],
        ">>>>>>> REPLACE": ["+++++++ REPLACE", ">>>>>>>", "=======", "=======\n>>>>>>> REPLACE", ">>>>>>> UPDATED"],
    },
    "diff": {"@@ -1 +1 @@": ["@@", "@ -1 +1 @", "@@ -1 +1", "@@@ -1 +1 @@@", "+@@ -1 +1 @@", "+++ b/s.py\n@@"]},
}  # fmt: skip


@settings(quick, max_examples=400)
@given(st.sampled_from(list(SLIPS)), st.randoms(use_true_random=True))
def test_whatever_becomes_of_its_markers_a_reply_applies_whole_or_not_at_all(form, random):
    pieces = []
    for name in "abc":
        old, new = f"    return '{name}'", f"    return '{name * 2}'"
        rows = ["<<<<<<< SEARCH", old, "=======", new, ">>>>>>> REPLACE"]
        rows = ["@@ -1 +1 @@", f"-{old}", f"+{new}"] if form == "diff" else rows
        for at, row in enumerate(rows):
            if row in SLIPS[form] and random.random() < 0.2:
                rows[at] = random.choice([*SLIPS[form][row], "", f"  {row}", f"{row}\n{row}"])
        pieces.append("\n".join(rows) + "\n")
    cut = random.randint(1, 3)
    rest = random.choice(["{}", "And:\n```python\n{}```", "```\n# file: s.py\n{}```"]).format("".join(pieces[cut:]))
    with contextlib.suppress(Refused):
        result = applied(f"```python\n# file: s.py\n{''.join(pieces[:cut])}```\n{rest}", form, s_py=TILL)[0]["s.py"]
        assert result.split() == re.sub(r"'(.)'", r"'\1\1'", TILL).split()


texts = st.lists(
    st.sampled_from([*(s for s in SCRAPS if s.isprintable() and "..." not in s), "a", "", " "]), max_size=8
)


@settings(quick, max_examples=200)
@given(texts, texts, st.sampled_from(FORMS))
def test_gold_carries_any_text(old, new, form):
    before, after = ({"t.txt": "\n".join(["top", *each]).encode()} for each in (old, new))
    if before != after:
        edit = apply_reply(write_reply(before, after, form), form, before, ["t.txt"])
        assert (edit.changes, edit.leniencies) == (after, ())
