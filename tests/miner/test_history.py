"""Finding candidates. Nothing here runs a test, so the files need not be real code."""

import itertools
import shutil
import subprocess

import pytest

from fixbench.errors import InputError
from fixbench.miner.history import Filters
from fixbench.miner.mining import MineOptions, histories
from fixbench.miner.origin import find_origin, read_repos_file
from fixbench.progress import Progress
from fixbench.settings import Settings
from fixbench.tasks.git import GitError
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.selection import parse_moment
from tests.support import fixbench
from tests.support.history import History

_versions = itertools.count()


def both(folder=""):
    return {f"{folder}a.go": f"{next(_versions)}\n", f"{folder}a_test.go": f"{next(_versions)}\n"}


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.setenv("FIXBENCH_CACHE", str(tmp_path / "cache"))
    history = History(tmp_path / "shop")
    history.commit("Fix nothing yet: a root commit", both())
    return history


def candidates(repo, **filters):
    (found,) = histories([("", str(repo))], MineOptions(Filters(**filters)), Settings(), Progress())
    if isinstance(found, Exception):
        raise found
    return [candidate.commit.id for candidate in found.scan.candidates]


def test_a_candidate_is_a_small_fix_to_source_and_tests(history):
    first = history.commit("Fix one", both())
    history.commit("Add a feature", both())
    history.commit("Fix without a test", {"a.go": "x", "latest.go": "x", "contest/b.go": "x"})
    history.commit("Fix the notes and a test", {"README.md": "x", "a_test.go": "x"})
    huge = history.commit("Fix everything", both() | {"big.go": "line\n" * 900})
    fixture = history.commit("Fix with a fixture \x01\x1b[0m", {"a.go": "y", "testdata/in put.txt": "x"})
    assert candidates(history.path) == [fixture, first]
    assert candidates(history.path, commits=[huge[:10]]) == [huge]


def test_a_merge_counts_only_when_no_commit_of_its_branch_does(history):
    def merge(branch, commits):
        history.git("checkout", "-qb", branch)
        ids = [history.commit(*commit) for commit in commits]
        history.git("checkout", "-q", "main")
        message = f"Merge pull request #1 from x/{branch}\n\nFix the {branch}"
        history.git("merge", "--no-ff", "-qm", message, branch, date="2025-04-01T00:00:00Z")
        return history.git("rev-parse", "HEAD"), ids

    apart, _ = merge("apart", [("Fix it", {"a.go": "x"}), ("Test it", {"a_test.go": "x"})])
    _, (inner,) = merge("together", [("Fix it again", both())])
    assert candidates(history.path) == [apart, inner]


def test_filters_narrow_the_history(history):
    old = history.commit("Fix old", both(), date="2025-03-02T00:00:00Z")
    history.git("tag", "v1")
    inner = history.commit("Fix inner", both("inner/"), date="2025-05-01T00:00:00Z")
    other = history.commit("Rename other", both(), date="2025-06-01T00:00:00Z")
    assert candidates(history.path, since=parse_moment("--since", "2025-04-01")) == [inner]
    assert candidates(history.path, path="./inner/") == [inner]
    assert candidates(history.path, rev="v1") == [old]
    assert candidates(history.path, rev="v1..main") == [inner]
    assert candidates(history.path, message_regex="^rename") == [other]
    with pytest.raises(InputError, match="no commit named"):
        candidates(history.path, rev="--all")


@pytest.mark.parametrize("kind", ["--bare", "--depth=2", "--filter=blob:limit=1k"])
def test_any_kind_of_clone_is_mined_and_only_read(history, tmp_path, kind):
    history.commit("Add a large file", {"large.bin": "x" * 5000})
    history.commit("Remove it", {"large.bin": None})
    fix = history.commit("Fix one", both())
    history.git("config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "clone"
    history.git("clone", "-q", kind, f"file://{history.path}", str(clone))

    def state():
        return {path: path.stat().st_mtime_ns for path in clone.rglob("*")}

    before = state()
    assert candidates(clone) == [fix]
    assert state() == before


def test_a_copy_of_a_repository_that_is_cut_short_leaves_no_part_of_a_tree(history, tmp_path, monkeypatch):
    history.git("gc", "-q")
    history.commit("Change one file, so that the others are in the pack alone", {"a.go": "x"})
    tree, mirror = history.git("rev-parse", "HEAD^{tree}"), Mirror(tmp_path / "cache", "a/b")
    copy = shutil.copyfile

    def until_the_pack(source, target):
        if source.suffix == ".pack":
            raise KeyboardInterrupt
        return copy(source, target)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(shutil, "copyfile", until_the_pack)
        mirror.fetch(str(history.path))
    assert mirror.missing([tree]) == [tree]
    mirror.fetch(str(history.path))
    assert mirror.tree(tree).keys() == {"a.go", "a_test.go"}


def test_a_folder_inside_a_repository_does_not_bring_that_one(history, tmp_path):
    (history.path / "inner").mkdir()
    mirror = Mirror(tmp_path / "cache", "a/b")
    with pytest.raises(GitError):
        mirror.fetch(str(history.path / "inner"))
    assert mirror.git("cat-file", "--batch-all-objects", "--batch-check") == b""


def test_the_users_git_settings_change_nothing(history, tmp_path, monkeypatch):
    fix = history.commit("Fix one", both())
    hooks = tmp_path / "hooks"
    hooks.mkdir()
    (hooks / "reference-transaction").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    (hooks / "reference-transaction").chmod(0o755)
    (tmp_path / "config").write_text(f"[core]\nhooksPath={hooks}\n[log]\nshowSignature=true\n[color]\nui=always\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "elsewhere"))
    assert candidates(history.path) == [fix]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("https://user:secret@Example.org/Owner/name.git/", "https://example.org/Owner/name"),
        ("git@example.org:Owner/name.git", "ssh://git@example.org/Owner/name"),
        ("ssh://git@example.org:2222/group/Owner/name", "ssh://git@example.org:2222/group/Owner/name"),
        ("example.org/Owner/name", "https://example.org/Owner/name"),
    ],
)
def test_an_address_gives_a_name_and_a_url_without_credentials(address, url):
    origin = find_origin(address)
    assert (origin.name, origin.url) == ("Owner/name", url)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_reads_as_people_save_it(tmp_path, encoding):
    path = tmp_path / "repos.txt"
    path.write_bytes('# mine\r\n\r\n  "one" \r\nhttps://example.org/o/n#main  # theirs\r\n'.encode(encoding))
    assert read_repos_file(path) == [
        (f"{path}, line 3: ", "one"),
        (f"{path}, line 4: ", "https://example.org/o/n#main"),
    ]


def test_one_bad_repository_does_not_stop_the_others(history, tmp_path):
    fix = history.commit("Fix one", both())
    subprocess.run(["git", "init", "-q", tmp_path / "empty"], check=True)
    (tmp_path / "plain").mkdir()
    (tmp_path / "repos.txt").write_text("plain\nempty\nnowhere\nshop\n")
    done = fixbench("mine", "--repos-file", tmp_path / "repos.txt", "--dry-run")
    assert done.returncode == 2
    assert done.stdout.split()[:2] == ["local/shop", fix]
    for words in ("line 1: ", "not a git repository", "line 2: ", "no commit at HEAD", "line 3: nowhere is neither"):
        assert words in done.stderr


def test_no_candidates_is_said_with_a_remedy_and_writes_nothing(history, tmp_path):
    done = fixbench("mine", history.path, "-o", tmp_path / "set")
    assert (done.returncode, "--message-regex" in done.stderr) == (2, True)
    assert not (tmp_path / "set").exists()


def test_a_rust_commit_that_changes_only_tests_or_only_source_is_no_candidate(history):
    def library(code, test):
        return {"src/lib.rs": f"const A: u8 = {code};\n#[test]\nfn is_low() {{ {test}; }}\n"}

    history.commit("Start", library(0, 0))
    history.commit("Fix the source alone", library(1, 0))
    history.commit("Fix the tests alone", library(1, 1))
    history.commit("Fix the tests in both places", library(1, 2) | {"tests/whole.rs": "1"})
    inline = history.commit("Fix with a test inside", library(2, 3))
    outside = history.commit("Fix with a test outside", library(3, 3) | {"tests/whole.rs": "2"})
    assert candidates(history.path)[:-1] == [outside, inline]
