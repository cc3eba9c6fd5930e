"""What is dropped, what is placed and what is refused, with no sandbox."""

import tempfile

import pytest

from fixbench.errors import InfrastructureError
from fixbench.grading.patching import patched
from fixbench.tasks import placing
from fixbench.tasks.applying import apply_patch
from fixbench.tasks.mirror import Mirror, PatchError
from fixbench.tasks.patches import diff
from fixbench.tasks.tree import EXECUTABLE, LINK, SUBMODULE, File, changed_paths
from tests.support.history import History
from tests.support.sets import make_task

FILES = {
    "pkg/calc.py": "one\ntwo\nthree\n",
    "pkg/twice.py": "x\ny\nx\ny\nz\n",
    "util.py": "old\n",
    "tests/test_calc.py": "check\n",
    "pyproject.toml": "before\n",
}


def section(path, hunk, old="a/", new="b/"):
    return f"--- {old}{path}\n+++ {new}{path}\n{hunk}"


def moved(kind, old, new, hunk=""):
    names = f"--- a/{old}\n+++ b/{new}\n" if hunk else ""
    return f"diff --git a/{old} b/{new}\nsimilarity index 90%\n{kind} from {old}\n{kind} to {new}\n{names}{hunk}"


def stub(path):
    return f"diff --git a/{path} b/{path}\nnew file mode 100755\nBinary files /dev/null and b/{path} differ\n"


FIX_HUNK = "@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n"
FIX, FIXED = section("pkg/calc.py", FIX_HUNK), {"pkg/calc.py": "one\n2\nthree\n"}
STALE = "@@ -1 +1 @@\n-gone\n+new\n"
SETUP = section("pyproject.toml", "@@ -1 +1 @@\n-before\n+after\n")


@pytest.fixture
def case(tmp_path):
    history = History(tmp_path / "repo")
    base = history.commit("Begin", FILES)
    mirror = Mirror(tmp_path / "cache", "sample/calc")
    mirror.fetch(str(history.path))
    return mirror, make_task(0, base_tree=base, setup_patch=SETUP, language="python")


def changes(case, patch):
    tree, dropped = patched(*case, patch)
    paths = changed_paths(case[0].starting_tree(case[1]), tree)
    return {path: tree[path].data.decode() if path in tree else None for path in paths}, dropped


DROPPED = [
    ("tests/test_calc.py", section("tests/test_calc.py", STALE)),
    ("tests/test_calc.py", section("tests/test_calc.py", "@@ -1,90 +1,70 @@\n-check\nno sign\n")),
    ("tests/test_calc.py", section("tests/test_calc.py", "@@ -1,2 +1,2 @@\n-check\n+one short\n")),
    ("tests/test_calc.py", section("tests/test_calc.py", "@@ ... @@\n-check\n")),
    ("tests/util.py", section("tests/util.py", STALE)),
    ("pyproject.toml", SETUP),
    ("pkg/__pycache__/calc.pyc", stub("pkg/__pycache__/calc.pyc")),
    ("cut and paste", stub("cut and paste")),
    ("pkg/fast.so", "Binary files old/pkg/fast.so and new/pkg/fast.so differ\n"),
]


def test_a_dropped_section_never_sinks_the_fix_beside_it(case):
    for path, extra in DROPPED:
        for patch in (extra + FIX, FIX + extra):
            assert changes(case, patch) == (FIXED, [path]), patch


@pytest.mark.parametrize("prefixes", [("", ""), ("old/", "new/"), ("/tmp/1/repo/", "/tmp/2/repo/")])
def test_a_stale_test_is_not_taken_for_source_of_the_same_name(case, prefixes):
    patch = section("tests/util.py", "@@ -1 +1 @@\n-old\n+new\n", *prefixes) + section(
        "pkg/calc.py", FIX_HUNK, *prefixes
    )
    assert changes(case, patch) == (FIXED, ["tests/util.py"])


def test_only_the_protected_side_of_a_rename_or_copy_is_dropped(case):
    test, edit = "tests/test_calc.py", "@@ -1 +1 @@\n-check\n+helper\n"
    assert changes(case, moved("rename", test, "pkg/h.py", edit)) == ({"pkg/h.py": "helper\n"}, [test])
    assert changes(case, moved("copy", test, "pkg/h.py", edit)) == ({"pkg/h.py": "helper\n"}, [])
    assert changes(case, moved("rename", "util.py", "tests/u.py", STALE)) == ({"util.py": None}, ["tests/u.py"])
    assert changes(case, moved("copy", "util.py", "tests/u.py", STALE)) == ({}, ["tests/u.py"])
    series = section(test, edit) + f"commit {'1' * 40}\n" + moved("rename", test, "pkg/h.py")
    assert changes(case, series) == ({"pkg/h.py": "helper\n"}, [test])


def test_a_hunk_goes_to_its_stated_line_or_to_the_only_place(case):
    def at(line, old):
        return changes(case, section("pkg/twice.py", f"@@ -{line} +{line} @@\n-{old}\n+new\n"))[0]["pkg/twice.py"]

    assert (at(1, "x"), at(3, "x"), at(90, "z")) == ("new\ny\nx\ny\nz\n", "x\ny\nnew\ny\nz\n", "x\ny\nx\ny\nnew\n")
    with pytest.raises(PatchError, match=r"more than one other place \(lines 1 and 3\)"):
        at(4, "x")


def test_a_file_keeps_the_byte_order_mark_that_the_patch_does_not_show():
    tree, _ = apply_patch({"pkg/calc.py": File("\ufeffone\ntwo\nthree\n".encode())}, FIX)
    assert tree == {"pkg/calc.py": File("\ufeffone\n2\nthree\n".encode())}


def test_a_patch_made_in_a_folder_is_applied_there(case):
    patch = section("calc.py", FIX_HUNK) + "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+x\n"
    assert changes(case, patch) == (FIXED | {"pkg/new.py": "x\n"}, [])


REFUSED = [
    ("not in the file", FIX.replace(" one", " uno")),
    ("not in the file", FIX.replace(" one", "  one")),
    ("not in the file", section("util.py", "@@ -7,0 +8 @@\n+past the end\n")),
    ("do not match its counts", FIX + "+beyond\n"),
    ("do not match its counts", FIX + "\n+beyond\n"),
    ("do not match its counts", FIX.replace("+2\n three\n", "")),
    ("does not begin like", FIX.replace("-1,3 +1,3", "...")),
    ("two hunks change line 2", FIX + FIX_HUNK),
    ("no such file", section("other/util.py", "@@ -1 +1 @@\n-old\n+new\n")),
    ("already exists", "--- /dev/null\n+++ b/util.py\n@@ -0,0 +1 @@\n+x\n"),
    ("more lines than it shows", "--- a/pkg/calc.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-one\n"),
    ("outside the tree", "--- /dev/null\n+++ /etc/passwd\n@@ -0,0 +1 @@\n+x\n"),
    ("outside the tree", moved("rename", "util.py", "GIT~1/config")),
    ("no `--- ` and", FIX_HUNK),
    ("surrogate", FIX.replace("+2", "+\ud800")),
    ("corrupt", diff({}, {"x.bin": File(bytes(99))}).replace("literal 99", "literal 98")),
]


def test_a_patch_that_is_not_clear_is_refused_with_the_reason(case):
    for reason, patch in REFUSED:
        with pytest.raises(PatchError, match=reason):
            patched(*case, patch)


def test_our_own_patches_keep_every_byte_and_mode():
    files = [b"", b"a", b"a\n", b"a\r\n", b"a\r\nb\n", b"a \r\n\n", b"\xff\n", b"\xef\xbb\xbfa\r", b"\0"]
    kinds = [*map(File, files), File(b"a\n", EXECUTABLE), File(b"a", LINK), File(b"1" * 40, SUBMODULE), None]
    pairs = {f"{i} {j}": (old, new) for i, old in enumerate(kinds) for j, new in enumerate(kinds)}
    before, after = ({name: pair[side] for name, pair in pairs.items() if pair[side]} for side in (0, 1))
    assert apply_patch(before, diff(before, after)) == (after, set())


def test_the_search_for_misplaced_hunks_grows_with_the_patch_alone():
    text, effort = "".join(f"line {n}\n}}\n" for n in range(2000)), placing.Effort(10_000)
    hunks = [["@@ -1,2 +1,2 @@", f"-line {n}", "+new", " }"] for n in range(2000)]
    assert placing.apply_hunks(text, hunks, effort) == "new\n}\n" * 2000
    with pytest.raises(PatchError, match="too much work"):
        placing.apply_hunks(text, hunks, effort)


def test_a_patch_needs_no_temporary_folder(case, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert changes(case, FIX) == (FIXED, [])


def test_a_damaged_mirror_is_not_the_fault_of_the_patch(case):
    for path in case[0].path.glob("objects/*/*"):
        path.unlink()
    with pytest.raises(InfrastructureError):
        patched(*case, FIX)
