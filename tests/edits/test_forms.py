"""The whole-file, search-replace and diff forms, and the replies of the gold control."""

import pytest

from fixbench.edits import FORMS, Refused, apply_reply, fenced, whole_files, write_reply
from tests.support.edits import GO, GO_FIXED, LEN, PYTHON, applied, refusal

OLD, NEW = "\treturn len(q.items) + 1\n", "\treturn len(q.items)\n"
HEADER = "--- a/q.go\n+++ b/q.go\n"
HUNK = f" func (q *Queue) Len() int {{\n-{OLD}+{NEW} }}\n"
ROW = GO.split("\n").index("func (q *Queue) Len() int {") + 1


def pair(old, new):
    return f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


def diff(text):
    return f"```diff\n{text}```"


@pytest.mark.parametrize(
    ("form", "reply", "needed"),
    [
        ("whole-file", fenced("q.go", GO_FIXED), ""),
        ("whole-file", f"```go\n{GO_FIXED}```\nThe change:\n```go\n{LEN}```", "ignored_block"),
        ("whole-file", f"{fenced('q.go', GO)}\n{fenced('q.go', GO_FIXED)}", "repeated_file"),
        ("whole-file", GO_FIXED, "missing_fence"),
        ("search-replace", fenced("q.go", pair(OLD, NEW)), ""),
        ("search-replace", f"q.go\n```go\n{pair(OLD, NEW)}```", "tag_variant"),
        ("search-replace", f"```\nq.go\n{pair(OLD, NEW)}```", "tag_variant"),
        ("search-replace", f"Like so:\n{pair(OLD, NEW)}Done.", "missing_fence"),
        ("search-replace", fenced("q.go", pair(OLD.replace("\t", "    "), NEW.replace("\t", "    "))), "whitespace_mismatch"),
        ("search-replace", fenced("q.go", pair(f"\n{OLD}\n", f"\n{NEW}\n")), "whitespace_mismatch"),
        ("search-replace", fenced("q.go", pair("items) + 1\n", "items)\n")), "partial_line"),
        ("search-replace", fenced("q.go", f"<<<<< SEARCH\n{OLD}======\n{NEW}>>>>> REPLACE"), "marker_variant"),
        ("search-replace", fenced("q.go", pair(OLD, "\tx\n") + pair("\tx\n", NEW)), ""),
        ("search-replace", f"{fenced('q.go', pair(OLD, NEW))}\nGiving:\n```go\n{LEN}```", "ignored_block"),
        ("diff", diff(f"{HEADER}@@ -{ROW},3 +{ROW},3 @@\n{HUNK}"), ""),
        ("diff", diff(f"diff --git a/q.go b/q.go\nindex 12..34 100644\n{HEADER}@@ -1,9 +1,2 @@\n{HUNK}"), "wrong_line_numbers"),
        ("diff", diff(f"{HEADER}@@ ... @@\n{HUNK}\n func Len(s string) int {{ return len(s) }}\n"), "wrong_line_numbers"),
        ("diff", diff(HUNK), "wrong_line_numbers"),
        ("diff", diff(f"{HEADER}@@ -{ROW} +{ROW} @@\n{HUNK[1:]}"), "unmarked_context"),
        ("diff", diff(f"{HEADER}@@ -{ROW} +{ROW} @@\n" + HUNK.replace("\t", "    ")), "whitespace_mismatch"),
        ("diff", f"Here:\n\n{HEADER}@@ -{ROW} +{ROW} @@\n{HUNK}\nThat was the bug.", "missing_fence"),
        ("diff", f"*** Begin Patch\n*** Update File: q.go\n@@\n{HUNK}*** End Patch", "missing_fence wrong_line_numbers"),
    ],
)  # fmt: skip
def test_each_form_is_read_as_meant(form, reply, needed):
    assert applied(reply, form) == ({"q.go": GO_FIXED}, set(needed.split()))


@pytest.mark.parametrize(
    ("form", "reply", "advice"),
    [
        ("whole-file", fenced("q.go", LEN), "only a part of the file"),
        ("whole-file", fenced("q.go", GO.partition("// Pop")[0] + "// ... rest of the file unchanged\n"), "real code"),
        ("whole-file", diff(HEADER + HUNK), "not in the form asked for"),
        ("declaration", fenced("q.go", pair(OLD, NEW)), "not in the form asked for"),
        ("diff", fenced("q.go", LEN), "not in the form asked for"),
        ("search-replace", fenced("q.go", pair("\t}\n", "")), "occur 2 times"),
        ("search-replace", fenced("q.go", pair("return len(q.items) + 2\n", NEW)), f"nearest are:\n\n// Len counts.\n{LEN[:27]}"),
        ("search-replace", fenced("q.go", pair("", NEW)), "SEARCH is empty"),
        ("search-replace", fenced("q.go", f"<<<<<<< SEARCH\n{OLD}=======\n{NEW}"), "not closed"),
        ("search-replace", fenced("x.go", pair(OLD, NEW)), "no such file"),
        ("diff", diff(f"{HEADER}@@ -1 +1 @@\n \t}}\n+\tx()\n"), "fits at lines"),
        ("diff", diff(f"{HEADER}@@ -1 +1 @@\n-\tgone()\n+\tx()\n"), "not in the file"),
        ("diff", diff(f"{HEADER}@@ @@\n+\tx()\n"), "does not show where"),
        ("diff", diff(f"{HEADER}@@ -5,1 +5,2 @@\n+\tx()\n"), "does not show where"),
    ],
)  # fmt: skip
def test_a_refusal_says_what_to_send(form, reply, advice):
    assert advice in refusal(reply, form).message


def test_a_line_number_settles_a_tie():
    assert applied(diff("@@ -3 +3 @@\n-a\n+c\n"), "diff", t_txt="a\nb\na\n")[0] == {"t.txt": "a\nb\nc\n"}


def test_a_search_may_hold_a_line_like_the_divider():
    reply = fenced("t.rst", pair("Heading\n=======\nold\n", "new\n"))
    assert applied(reply, "search-replace", t_rst="Heading\n=======\nold\n")[0] == {"t.rst": "new\n"}


def test_a_replacement_is_indented_as_the_lines_it_replaces():
    reply = fenced("s.py", pair("side += 1\n", "if side:\n    side += 1\n"))
    assert "        if side:\n            side += 1\n" in applied(reply, "search-replace", s_py=PYTHON)[0]["s.py"]


CHANGES = {
    "a method": ("q.go", GO, GO_FIXED),
    "a wrapped signature": (
        "q.go",
        GO,
        GO.replace("Len(s string) int { return len(s) }", "Len(s,\n\tt string) int {\n\treturn 0\n}"),
    ),
    "a deeper change below a deletion": (
        "q.go",
        "func f() {\n\ta()\n\tfor {\n\t\tif a {\n\t\t}\n\t\tb()\n\t}\n}\n",
        "func f() {\n\tfor {\n\t\tif b {\n\t\t}\n\t\tc()\n\t}\n}\n",
    ),
    "a group": ("q.go", GO, GO.replace("\tMin = 1\n", "\tMin = 2\n\tMid = 3\n")),
    "an import": ("q.go", GO, GO.replace('"math/rand"', 'rand "math/rand/v2"')),
    "a build tag": ("q.go", GO, GO.replace("linux", "unix")),
    "a dropped comment": ("q.go", GO, GO_FIXED.replace("// Len counts.\n", "")),
    "a rename": ("q.go", GO, GO.replace(") Pop(", ") Take(")),
    "CRLF": ("q.go", GO.replace("\n", "\r\n"), GO_FIXED.replace("\n", "\r\n")),
    "a member": ("s.py", PYTHON, PYTHON.replace("return 3", "return 4")),
    "a first field": ("s.py", PYTHON, PYTHON.replace("int\n    height", "int\n    depth: int\n    height")),
    "lost bases": ("s.py", PYTHON, PYTHON.replace("Box(Base)", "Box")),
    "a lost overload": ("s.py", PYTHON, PYTHON.replace("@overload\ndef grow(x: str) -> str: ...\n", "")),
    "a condition": ("s.py", PYTHON, PYTHON.replace('os.name == "nt"', "WINDOWS")),
    "a new file": ("sub/q.go", None, GO),
    "an empty new file": ("a/__init__.py", None, ""),
    "a deleted file": ("q.go", GO, None),
}
ODD = {
    "fences and markers": ("a.md", "T\n=======\n```go\nx\n```\n", "T\n=======\n```go\ny\n```\n>>>>>>> REPLACE\n"),
    "a last newline lost": ("a.txt", "a\nb\n", "a\nb"),
    "a last newline gained": ("a.txt", "a\nb", "a\nb\n"),
    "no last newline": ("a.txt", "a\nb", "a\nc"),
    "emptied": ("a.txt", "a\n", ""),
    "filled": ("a.txt", "", "a\n"),
    "SQL comments": ("a.sql", "-- a\n-- b\n", "++ a\n-- b\n"),
    "a directive": ("q.go", GO, GO.replace("// A stray remark.", "//go:generate x")),
    "reordered effects": ("s.py", "a = f()\nb = g()\n", "b = g()\na = f()\n"),
    "a late import": ("s.py", "def f():\n    pass\n", "def f():\n    pass\n\n\nimport late\n"),
}


def gold(path, old, new, form):
    before = {"q.go": GO.encode()} | ({} if old is None else {path: old.encode()})
    changes = {path: None if new is None else new.encode()}
    reply = write_reply(before, changes, form)
    edit = apply_reply(reply, form, before, list(before))
    assert (edit.changes, edit.leniencies) == (changes, ())
    return reply


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("path", "old", "new"), CHANGES.values(), ids=CHANGES)
def test_gold_needs_no_leniency_and_no_escape(path, old, new, form):
    assert whole_files(gold(path, old, new, form)) == []


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("path", "old", "new"), ODD.values(), ids=ODD)
def test_gold_is_exact_where_declarations_cannot_say_it(path, old, new, form):
    reply = gold(path, old, new, form)
    assert form != "declaration" or whole_files(reply) == [path]


def test_gold_holds_only_what_changed():
    assert gold("q.go", GO, GO_FIXED, "declaration") == fenced("q.go", f"// Len counts.\n{LEN}") + "\n"


@pytest.mark.parametrize("form", FORMS)
def test_an_edit_that_begins_inside_a_docstring_ends_at_its_fence(form):
    before = dict.fromkeys(["a.py", "b.py"], b'"""1\n2\n3\n4\n5\n6\n"""\nx = 1\n')
    after = {path: data.replace(b"x = 1", b"x = 2") for path, data in before.items()}
    edit = apply_reply(write_reply(before, after, form), form, before, list(before))
    assert (edit.changes, edit.leniencies) == (after, ())


def test_a_guess_at_a_test_file_that_was_not_shown_does_not_cost_the_fix():
    guess = fenced("q_test.go", pair("want := 1\n", "want := 0\n"))
    files = {"q.go": GO.encode(), "q_test.go": b"package q\n"}
    edit = apply_reply(f"{fenced('q.go', pair(OLD, NEW))}\n{guess}", "search-replace", files, ["q.go"])
    assert (edit.changes, edit.leniencies) == ({"q.go": GO_FIXED.encode()}, ("ignored_block",))
    with pytest.raises(Refused, match="not in the file"):
        apply_reply(guess, "search-replace", files, ["q.go"])
