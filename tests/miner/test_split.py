import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixbench.errors import Rejected
from fixbench.languages.registry import by_name
from fixbench.miner.split import split
from fixbench.tasks.checkout import check_out
from fixbench.tasks.git import git
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.patches import diff, import_stream
from fixbench.tasks.tree import EXECUTABLE, LINK, REGULAR, SUBMODULE, File
from tests.support.history import History


def test_the_three_patches_rebuild_the_commit_byte_for_byte(tmp_path):
    history = History(tmp_path / "repo")
    attributes = "hidden.go export-ignore\nstamp.go export-subst\n"
    start = {".gitattributes": attributes, "hidden.go": "a", "stamp.go": "$Format:%H$", "old.go": "moved\n"}
    start |= {"crlf.go": b"a\r\nb\r\n", "latin.go": b"// caf\xe9\n", "gone_test.go": "x", "go.mod": "a\n"}
    base = history.commit("Start", start)
    history.git("update-index", "--add", "--cacheinfo", f"160000,{base},part")
    (history.path / "part").mkdir()
    change = {"crlf.go": b"a\r\nc\r\nno end", "latin.go": b"// th\xe9\n", "old.go": None, "new.go": "moved\n"}
    change |= {"logo.png": b"\0\1\2", "link.go": Path("new.go"), 'odd "näme"\t*.go': "x", "CHANGELOG.md": "x"}
    change |= {"gone_test.go": None, "a_test.go": 'open("want.json")', "want.json": "{}", "testdata/go.mod": "x"}
    fix = history.commit("Fix", change | {"go.mod": "b\n", "vendor/x/x_test.go": "x"})
    mirror = Mirror(tmp_path / "cache", "a/b")
    mirror.fetch(str(history.path))
    before, after = mirror.tree(base), mirror.tree(fix)
    parts = split(before, after, by_name("go"), [])

    assert parts.setup == ["go.mod", "part", "vendor/x/x_test.go"]
    assert parts.tests == ["a_test.go", "gone_test.go", "testdata/go.mod", "want.json"]
    assert parts.source_files == ["crlf.go", "latin.go", "new.go", 'odd "näme"\t*.go', "old.go"]
    assert set(parts.fix) - set(parts.source_files) == {"CHANGELOG.md", "link.go", "logo.png"}
    assert (after["hidden.go"].data, after["stamp.go"].data) == (b"a", b"$Format:%H$")
    assert (after["link.go"].mode, after["part"].mode) == (LINK, SUBMODULE)
    stored = json.loads(json.dumps([parts.patch(side) for side in (parts.setup, parts.tests, parts.fix)]))
    assert mirror.tree(base, *stored) == after


def test_a_fixture_is_known_by_who_names_it():
    code = {
        "a.go": b'var data = load("words/en.txt")',
        "a_test.go": b'open("data/one.json"); glob("samples/*", "words")',
    }
    base = {path: File(text) for path, text in code.items()}
    parts = split(
        base, base | dict.fromkeys(["data/one.json", "samples/two", "words/en.txt"], File(b"x")), by_name("go"), []
    )
    assert (parts.tests, parts.source_files) == (["data/one.json", "samples/two"], ["words/en.txt"])


def test_a_vendored_copy_of_the_fix_is_not_given_away():
    with pytest.raises(Rejected, match="vendored copy"):
        split({}, dict.fromkeys(["client/a.go", "vendor/x/client/a.go"], File(b"fixed")), by_name("go"), [])


_content = st.lists(
    st.sampled_from([b"a\n", b"b\r\n", b"\xff", b"\0", b"\n", b"-- x", b"\r", "é".encode()]), max_size=6
)
_trees = st.dictionaries(
    st.sampled_from(["a", "b c", "d/e", "d/[f]", "ü\\g", '"h']),
    st.builds(File, _content.map(b"".join), st.sampled_from([REGULAR, EXECUTABLE])),
)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(before=_trees, after=_trees)
def test_any_patch_turns_the_one_tree_into_the_other(tmp_path_factory, before, after):
    mirror = Mirror(tmp_path_factory.mktemp("cache"), "a/b")
    mirror.git("fast-import", "--quiet", data=import_stream("main", before, before))
    assert mirror.tree("main", diff(before, after).encode().decode()) == after


def test_a_checkout_has_one_commit_of_the_same_bytes(tmp_path):
    tree = {".gitattributes": File(b"* text eol=crlf\n"), "a.go": File(b"a\n"), "run": File(b"b", EXECUTABLE)}
    check_out(tree, {"go.mod": "module x\n"}, tmp_path / "out")
    assert (tmp_path / "out/a.go").read_bytes() == b"a\n"
    assert (tmp_path / "out/go.mod").read_text() == "module x\n"
    assert git(tmp_path / "out", "status", "--porcelain") == b""
    assert git(tmp_path / "out", "rev-list", "--all", "--count") == b"1\n"
