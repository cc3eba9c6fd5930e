"""Scripted replies, untidy in the ways that models' are."""

import typing

import pytest

from fixbench.edits import FORMS, Refused, answer, apply_reply, blocks, display, fenced, instructions, whole_files
from fixbench.edits.records import Leniency
from tests.support.edits import GO, GO_FIXED, LEN, PYTHON, applied, refusal

TAG = "// file: q.go\n"
BLOCK = f"```go\n{TAG}{LEN}```\n"
DRAFT = "```go\n" + LEN.replace("len(q.items)", "0") + "```\n"
INDENTED = "".join(f"   {line}\n" for line in BLOCK.splitlines())
REPLIES = {
    "as instructed": (BLOCK, ""),
    "prose around": (f"The count is off.\n\n{BLOCK}\nThat `+ 1` was the bug.", ""),
    "tag above": (f"{TAG}```go\n{LEN}```", ""),
    "no tag for one file": (f"```\n{LEN}```", ""),
    "tildes": (BLOCK.replace("```", "~~~"), ""),
    "CRLF": (BLOCK.replace("\n", "\r\n"), ""),
    "in a list": (f"1. Change this:\n{INDENTED}", ""),
    "reasoning": (f"<think>\n{DRAFT}</think>\n{BLOCK}", ""),
    "reasoning without its opening": (f"Hm.\n```go\nfunc Len() {{}}\n```\n</think>{BLOCK}", ""),
    "reasoning that leaves a fence open": (f"<think>\n```go\nfunc Len() {{}}\n</think>\n{BLOCK}", ""),
    "fence, tag, fence": (f"```go\n{TAG}```go\n{LEN}```", "doubled_fence"),
    "fence, tag, fence, both closed": (f"```go\n{TAG}```go\n{LEN}```\n```\nThat is all.", "doubled_fence"),
    "fence, tag, bare fence": (f"```go\n{TAG}```\n{LEN}```", "doubled_fence"),
    "tag in a block of its own": (f"```\n{TAG}```\n\n```go\n{LEN}```", "doubled_fence"),
    "wrapped": (f"````markdown\nSee:\n{BLOCK}````", "nested_fence"),
    "wrapped in an equal fence": (f"```markdown\nSee:\n{BLOCK}```", "unclosed_fence ignored_block"),
    "unclosed": (f"```go\n{TAG}{LEN}", "unclosed_fence"),
    "unclosed, then prose": (f"```go\n{TAG}{LEN}\nThis isn't off by one now.", "unclosed_fence"),
    "closed on the last line": (f"```go\n{TAG}{LEN.strip()}```\nDone.", "inline_fence"),
    "opened after prose": (f"Here is `Len`: {BLOCK}", "inline_fence"),
    "no fence": (f"Here is the fix:\n\n{LEN}\nIt doesn't add one any more.", "missing_fence"),
    "no fence, tagged": (TAG + LEN, "missing_fence"),
    "bold tag": (f"**File: `q.go`**\n\n```go\n{LEN}```", "tag_variant"),
    "heading": (f"### q.go\n```go\n{LEN}```", "tag_variant"),
    "path as a comment": (f"```go\n// q.go\n{LEN}```", "tag_variant"),
    "path on the fence": (f"```go:q.go\n{LEN}```", "tag_variant"),
    "dot slash": (BLOCK.replace("q.go", "./q.go"), "path_variant"),
    "import path": (BLOCK.replace("q.go", "example.com/m/q.go"), "path_variant"),
    "absolute": (BLOCK.replace("q.go", "/src/q.go"), "path_variant"),
    "the example's path": (BLOCK.replace("q.go", "path/to/name.go"), "path_variant"),
    "marked whole in error": (BLOCK.replace("q.go", "q.go (whole)"), "tag_variant"),
    "a draft first": (DRAFT + BLOCK, "ignored_block"),
    "a correction last": (BLOCK.replace("len(q.items)", "0") + f"Or rather:\n```go\n{LEN}```", "repeated_declaration"),
    "the old code after": (BLOCK + "It was:\n```go\nreturn len(q.items) + 1\n```", "ignored_block"),
    "an elided quotation first": (f"```go\nfunc (q *Queue) Pop() (int, error) {{\n\t// ...\n}}\n```\n```go\n{LEN}```", "ignored_block"),
    "the old declaration after": (BLOCK + "Before, it was:\n```go\n" + LEN.replace("items)", "items) + 1") + "```", "ignored_block"),
    "a command after": (BLOCK + "```bash\ngo test ./...\n```", "ignored_block"),
    "output after": (BLOCK + "```\nok  it's fine (0.1s\n```", "ignored_block"),
    "usage after": (BLOCK + "```go\nn := q.Len()\n```", "ignored_block"),
    "a program after": (BLOCK + "```go\npackage main\n\nfunc main() {}\n```", "ignored_block"),
    "a test after": (BLOCK + "```go\nfunc TestLen(t *testing.T) {}\n```", "ignored_block"),
    "a diff for illustration": (BLOCK + "```diff\n-\treturn len(q.items) + 1\n+\treturn len(q.items)\n```", "ignored_block"),
    "deleting what is not there": (f"```go\n{TAG}// delete: Gone\n{LEN}```", "absent_delete"),
}  # fmt: skip


@pytest.mark.parametrize(("reply", "needed"), REPLIES.values(), ids=REPLIES)
def test_a_reply_is_read_as_meant_and_its_leniencies_recorded(reply, needed):
    assert applied(reply) == ({"q.go": GO_FIXED}, set(needed.split()))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("reply", ["", "I cannot see the bug.", f"<think>\n{BLOCK}", "```bash\nls\n```", "```go\n```"])
def test_a_reply_without_code_is_no_edit(reply, form):
    assert refusal(reply, form).cause == "no_edit"


def test_a_restated_file_changes_nothing():
    assert applied(fenced("q.go", GO)) == ({}, set())


def test_reasoning_tags_inside_code_stay():
    reply = "```go\nconst a = `\n<think>\n</think>\n`\n```"
    assert answer(reply) == reply
    assert answer(f"<think>Of `</think>`.</think>{reply}") == reply
    assert answer("A\n<think>\nB\n</think>\nC") == "A\n\nC"


def test_a_fence_inside_a_docstring_stays():
    code = 'def f():\n    """Use:\n\n```python\nf()\n```\n    """\n'
    assert [block.text for block in blocks(f"```python\n{code}```\nDone.")] == [code]


@pytest.mark.parametrize(
    "text", ["", "a\n", "```sh\nx\n```\n", "a\n# file: b.py\nc\n", "// file: b.go\n", "````\n", "</think>\n"]
)
@pytest.mark.parametrize("path", ["a.go", "docs/a b.md", "Makefile", "bin/run", "a.tmpl"])
def test_a_fenced_file_reads_back(path, text):
    reply = f"{fenced(path, text)}\n\n{fenced('z.go', 'z')}"
    assert [(block.path, block.text) for block in blocks(reply)] == [(path, text), ("z.go", "z\n")]


OTHER = "package q\n\nfunc Other() int { return 1 }\n"
NEW_OTHER = "func Other() int { return 2 }\n"
BOTH = {"q.go": GO_FIXED, "sub/o.go": OTHER.replace("1", "2")}


@pytest.mark.parametrize(
    ("reply", "needed"),
    [
        (f"{BLOCK}```go\n// file: sub/o.go\n{NEW_OTHER}```", ""),
        (f"```go\n{TAG}{LEN}\n// file: sub/o.go\n{NEW_OTHER}```", "several_files_in_block"),
        (f"```go\n{TAG}{LEN}```go\n// file: o.go\n{NEW_OTHER}```", "unclosed_fence path_variant"),
        (f"```go\n{TAG}```go\n{LEN}```\n```go\n// file: sub/o.go\n```go\n{NEW_OTHER}```", "doubled_fence"),
        (f"```go\n{LEN}```\n```go\n{NEW_OTHER}```", "inferred_path"),
        (f"```go\n{LEN}```\n```go\n// file: sub/o.go\n{NEW_OTHER}```", "inferred_path"),
        (f"{TAG}{LEN}\n// file: sub/o.go\n{NEW_OTHER}", "missing_fence several_files_in_block"),
    ],
)
def test_several_files(reply, needed):
    assert applied(reply, q_go=GO, sub__o_go=OTHER) == (BOTH, set(needed.split()))


def test_a_file_is_never_guessed():
    assert "which file" in refusal("```go\nfunc New() {}\n```", q_go=GO, o_go=OTHER).message
    assert "could be a/o.go or b/o.go" in refusal(BLOCK.replace("q.go", "o.go"), a__o_go=OTHER, b__o_go=OTHER).message


def test_one_bad_block_refuses_all_and_keeps_the_leniencies():
    refused = refusal(f"{BLOCK}```go\n// file: ./o.go\nreturn 3\n```", q_go=GO, o_go=OTHER)
    assert refused.message.startswith("o.go: ")
    assert refused.leniencies == ("path_variant",)


@pytest.mark.parametrize(
    "path", ["../x.go", "/etc/x.go", ".git/config", "a/../../q.go", "q.go/x.go", "a\x01.go", "sub/"]
)
def test_nothing_is_written_outside_the_tree_or_over_a_folder(path):
    assert refusal(f"```go\n// file: {path} (new)\npackage q\n```", q_go=GO, sub__o_go=OTHER).cause == "malformed"


def test_a_file_and_a_folder_of_one_name_cannot_both_be_new():
    assert (
        "part of that path is a file"
        in refusal(f"{fenced('a.txt', 'x', 'new')}\n{fenced('a.txt/b.txt', 'y', 'new')}").message
    )


def test_files_are_created_replaced_and_deleted():
    reply = "\n".join(
        [fenced("n.go", "var N = 1", "new"), fenced("q.go", "// delete: file"), fenced("t.tmpl", "b", "whole")]
    )
    changes = {"n.go": "package q\n\nvar N = 1\n", "q.go": None, "t.tmpl": "b\n"}
    assert applied(reply, q_go=GO, t_tmpl="a\n") == (changes, {"package_clause"})
    assert whole_files(reply) == ["t.tmpl"]


def test_a_part_of_a_file_in_no_known_language_is_refused():
    assert "(whole)" in refusal(fenced("c.yaml", "a: 2"), c_yaml="a: 1\nb: 2\nc: 3\n").message


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n", 9).encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("latin-1"),
        lambda text: f"# coding: cp1252\n# €\n{text}".encode("cp1252"),
        lambda text: text.rstrip().encode(),
    ],
)
def test_a_file_keeps_its_encoding_and_line_ends(encode):
    before = encode(PYTHON.replace("Shapes", "Géométrie"))
    assert "Géométrie" in display("s.py", before)
    assert "\r" not in display("s.py", before)
    after = encode(PYTHON.replace("Shapes", "Géométrie").replace("away", "là"))
    for form, code in (("declaration", 'def roll(self):\n    return "là"'), ("whole-file", display("s.py", after))):
        assert apply_reply(fenced("s.py", code), form, {"s.py": before}, ["s.py"]).changes == {"s.py": after}


def test_a_character_that_the_file_cannot_hold_is_refused():
    with pytest.raises(Refused, match="Write it as an escape"):
        apply_reply(fenced("s.py", 'A = "→"'), "declaration", {"s.py": b'A = "\xe9"\n'}, ["s.py"])


@pytest.mark.parametrize("language", ["go", "python"])
@pytest.mark.parametrize("form", FORMS)
def test_instructions_show_a_block_that_the_parser_reads(form, language):
    text = instructions(form, language)
    (example,) = blocks(text)
    assert f"name.{'go' if language == 'go' else 'py'}" in (example.path or example.text)
    assert "benchmark" not in text.lower()


def test_the_docs_list_every_leniency(pytestconfig):
    page = (pytestconfig.rootpath / "docs/edits.md").read_text()
    assert [name for name in typing.get_args(Leniency) if f"`{name}`" not in page] == []


def test_triple_quotes_in_go_hold_no_fence_open():
    code = 'const a = `\n"""\n`\n'
    assert [block.text for block in blocks(f"{fenced('a.go', code)}\n{fenced('b.go', code)}")] == [code, code]
