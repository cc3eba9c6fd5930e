"""One commit never stops a repository, whatever an import script wrote into it."""

import os
import subprocess

import pytest

from fixbench.errors import InputError, InternalError
from fixbench.grading.pool import PoolOptions
from fixbench.miner import mining
from fixbench.miner.history import Filters
from fixbench.miner.mining import MineOptions, histories, mine
from fixbench.miner.origin import find_origin, read_repos_file
from fixbench.progress import Progress
from fixbench.settings import Settings
from fixbench.tasks.selection import parse_moment
from fixbench.tasks.sets import open_set
from tests.support import fixbench
from tests.support.history import History
from tests.support.sets import make_task

PERSON, DAY = b"A <a@example.invalid> 1750000000 +0000", "2025-06-15T15:06:40Z"
AUTHOR, COMMITTER = b"author %s\n" % PERSON, b"committer %s\n" % PERSON
UNDATED = [
    AUTHOR,
    AUTHOR + b"committer A 1750000000 +0000\n",
    *(
        AUTHOR + b"committer A <a@example.invalid> %s\n" % date
        for date in (
            b"1750000000000 +0000",
            b"9" * 5000 + b" +0000",
            b"4102444800 +0000",
            b"-5 +0000",
            b"0 +0000",
            b"",
            b"soon",
        )
    ),
]
DATED = [
    COMMITTER,
    b"author \xff\0 <> -99999999999999999999 +9\n" + COMMITTER,
    AUTHOR + b"committer \xff <> 1750000000 +99999999999\n",
    *(AUTHOR + COMMITTER + b"encoding %s\n" % name for name in (b"none-such", b"UTF-16LE", b"cp037", b"\xff", b"")),
    AUTHOR + COMMITTER + b"mergetag object 0\n type commit\n \n x\ngpgsig -----BEGIN\n \xff\n -----END\nHG:extra x\n",
]


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.setenv("FIXBENCH_CACHE", str(tmp_path / "cache"))
    history = History(tmp_path / "shop")
    history.commit("Begin", {"a.go": "package a\n"})
    return history


def odd_fix(history, headers=AUTHOR + COMMITTER, message=b"Fix a crash\n"):
    parent, number = history.git("rev-parse", "HEAD"), history.commits
    history.commit("-", {"a.go": f"package a\nfunc F() int {{\n\treturn {number}\n}}\n", "a_test.go": f"{number}"})
    text = f"tree {history.git('rev-parse', 'HEAD^{tree}')}\nparent {parent}\n".encode() + headers + b"\n" + message
    command = ["git", "hash-object", "--literally", "-w", "-t", "commit", "--stdin"]
    made = (
        subprocess.run(command, cwd=history.path, input=text, capture_output=True, check=True).stdout.decode().strip()
    )
    history.git("update-ref", "HEAD", made)
    return made


def proved(pool, job):
    """Stands for the test runs, which never see a commit's headers."""
    commit = job.candidate.commit
    trees = {"base_commit": commit.parents[0], "base_tree": job.candidate.base_tree, "fix_commit": commit.id}
    facts = {"repo": job.repo, "created_at": commit.date, "source_files": ["a.go"], "patch_id": commit.id}
    return make_task(1, patch="", test_patch="").model_copy(update={"instance_id": commit.id, **trees, **facts})


def mined(history, **options):
    output = history.path.parent / "set"
    done = mine([("", str(history.path))], output, MineOptions(**options), PoolOptions("host", 1), Progress())
    return done.faults, open_set(output)


@pytest.mark.parametrize("since", [None, parse_moment("--since", "2025-01-01")])
def test_each_odd_commit_is_a_task_or_a_rejection(history, monkeypatch, since):
    monkeypatch.setattr(mining, "verify", proved)
    undated = [odd_fix(history, headers) for headers in UNDATED]
    expected = {odd_fix(history, headers): (DAY, "Fix a crash") for headers in DATED}
    expected[odd_fix(history, message=b"Fix caf\xe9\0 lost")] = (DAY, "Fix caf\ufffd")
    expected[odd_fix(history, AUTHOR + COMMITTER + b"encoding latin1\n", b"Fix caf\xe9")] = (DAY, "Fix café")
    faults, found = mined(history, filters=Filters(since=since))
    assert faults == []
    assert {row.commit: row.reason for row in found.rejections()} == dict.fromkeys(undated, "bad_date")
    assert {task.fix_commit: (task.created_at, task.problem_statement) for task in found.tasks} == expected
    assert [task.changed_methods for task in found.tasks] == [["F"]] * len(expected)


def test_an_undated_commit_is_listed_whatever_the_users_git_would_refuse(history, tmp_path):
    made = odd_fix(history, AUTHOR)
    history.git("clone", "-q", "--shared", ".", str(tmp_path / "clone"))  # So that git fetches, and nothing is copied.
    (tmp_path / "config").write_text("[transfer]\nfsckObjects = true\n")
    done = fixbench("mine", tmp_path / "clone", "--dry-run", env={"GIT_CONFIG_GLOBAL": str(tmp_path / "config")})
    assert (done.returncode, done.stdout) == (0, f"local/clone {made} undated Fix a crash\n")


def test_a_crash_on_one_candidate_is_an_error_and_the_others_go_on(history, monkeypatch, tmp_path):
    sound, crashing = odd_fix(history), odd_fix(history)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(
        mining, "verify", lambda b, job: 1 / 0 if job.candidate.commit.id == crashing else proved(b, job)
    )
    (fault,), found = mined(history, max_per_repo=1)
    assert isinstance(fault, InternalError)
    assert crashing[:12] in fault.message
    assert "ZeroDivisionError" in next(tmp_path.glob("fixbench-*.log")).read_text()
    assert ([task.fix_commit for task in found.tasks], found.rejections()) == ([sound], [])


def test_a_commit_that_pydriller_cannot_read_is_still_a_task(history, monkeypatch):
    odd_fix(history)
    monkeypatch.setattr(mining, "verify", proved)
    monkeypatch.setattr("pydriller.Git.diff", lambda *_: 1 / 0)
    assert [task.changed_methods for task in mined(history)[1].tasks] == [[]]


def test_a_sha256_repository_is_named_as_one(history, tmp_path):
    history.git("init", "-q", "--object-format=sha256", str(tmp_path / "new"))
    history.git("-C", str(tmp_path / "new"), "commit", "-q", "--allow-empty", "-m", "Begin")
    (fault,) = histories([("", str(tmp_path / "new"))], MineOptions(), Settings(), Progress())
    assert isinstance(fault, InputError)
    assert "is a SHA-256 repository" in fault.message


def test_folders_outside_ascii_keep_distinct_names(tmp_path):
    def name(folder):
        return find_origin(str(History(tmp_path / folder).path)).name

    folders = ["商店", "магазин", "café", "cafè", "cafe", "é" * 100 + "1", "é" * 100 + "2", "repo"]
    assert len({name(folder) for folder in folders}) == len(folders)
    assert name("café") == name("other/cafe\u0301")
    assert name("café").startswith("local/cafe-")
    assert (name("my shop (2)"), name("+++")) == ("local/my-shop-2", "local/repo")


@pytest.mark.parametrize("folder", ["商店", os.fsdecode(b"caf\xe9")])
def test_a_set_goes_on_under_the_name_that_it_has_for_a_folder(history, monkeypatch, folder):
    odd_fix(history)
    monkeypatch.setattr(mining, "verify", proved)
    history.path = history.path.rename(history.path.with_name(folder))
    stored = "local/repo" if folder == "商店" else "local/caf"
    mined(history, name=stored)
    assert [task.repo for task in mined(history)[1].tasks] == [stored]


def test_a_quoted_hash_sign_is_no_comment(tmp_path):
    (tmp_path / "list").write_text("""\
"shop #2"
'#3', # the "old" one
"it's #4" # "x"
C#/app # mine
# "gone"
""")
    assert [entry for _, entry in read_repos_file(tmp_path / "list")] == ["shop #2", "#3", "it's #4", "C#/app"]
