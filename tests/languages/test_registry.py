"""One more language changes nothing for the others, and may keep its tests inside its source files."""

from dataclasses import replace

import pytest

import fixbench
from fixbench.environments.store import key_of
from fixbench.errors import InputError, Rejected
from fixbench.grading.verdict import grade
from fixbench.languages.registry import LANGUAGES, by_name
from fixbench.languages.roles import FileRules, globs
from fixbench.miner.history import _Sides
from fixbench.miner.split import split
from fixbench.progress import Progress
from fixbench.publish.export.writing import ExportOptions, export
from fixbench.settings import RepoSettings
from fixbench.tasks.patches import diff
from fixbench.tasks.sets import open_set
from fixbench.tasks.tree import File, edited
from tests.support import shell

MARK = "# tests\n"
OLD_TESTS, NEW_TEST = f'\n\n\n{MARK}set -e\n[ "$(add 1 0)" = 1 ]\n', '[ "$(add 1 2)" = 3 ]\n'


def test_a_language_that_claims_every_file_changes_nothing_for_go_and_python(go_set, python_set, monkeypatch, tmp_path):
    paths = ["a.go", "a_test.go", "a.py", "tests/test_a.py", "a.sh", "b.sh", "a_test.sh", "fixtures/a.sh", "docs/a.sh"]
    tasks = [fixbench.load_tasks(folder)[0] for folder in (go_set, python_set)]

    def shape(run):
        roles = [by_name(name).files.role_of(path) for name in ("go", "python") for path in paths]
        commits = (["a.sh", "b.sh", "a_test.sh", "a.go", "a_test.go"], ["a.sh", "a_test.sh", "tests/test_a.py"])
        reply = fixbench.edits.fenced("a.sh", "true\n")
        made = fixbench.evaluate(go_set, model="noop", arm="edit", limit=1, output=tmp_path / run)
        return (
            roles,
            [_Sides("", RepoSettings()).language(commit) for commit in commits],
            (reply, fixbench.edits.apply_reply(reply, "declaration", {"a.sh": b":\n"}, ["a.sh"], "go")),
            [(fixbench.prompt(task), key_of(task.repo, task.environment)) for task in tasks],
            [by_name(task.language).files.protected_pattern() for task in tasks],
            made.info.prompt_hash,
        )

    before = shape("before")
    greedy = FileRules(code=globs("*"), roles=[(globs("*_test.sh"), "test"), (globs("*"), "source")])
    monkeypatch.setitem(
        LANGUAGES, "shell", replace(shell.documented()["SHELL"], files=greedy, syntax=by_name("go").syntax)
    )
    assert shape("after") == before
    assert before[1] == ["go", "python"]
    assert _Sides("", RepoSettings()).language(["a.sh", "a_test.sh"]) == "shell"


@pytest.mark.parametrize("language", ["go", "python"])
def test_the_language_setting_pins_detection(language):
    assert _Sides("", RepoSettings(language=language)).language(["a.go", "a_test.go", "a.py", "test_a.py"]) == language


def with_tests(source, other):
    return source.partition(MARK.encode())[0] + b"".join(other.partition(MARK.encode())[1:])


@pytest.fixture
def mixed(monkeypatch):
    names = shell.documented()
    names["FILES"] = replace(names["FILES"], with_tests=with_tests, collects=names["FILES"].owns)
    monkeypatch.setitem(LANGUAGES, "shell", replace(names["SHELL"], files=names["FILES"]))
    return LANGUAGES["shell"]


def test_tests_inside_a_source_file_are_hidden_and_protected(mixed, pool, tmp_path):
    commits = {"add.sh": shell.BUGGY + OLD_TESTS}, {"add.sh": shell.FIXED + OLD_TESTS + NEW_TEST}
    folder = shell.mined(tmp_path, commits=commits)
    (task,) = fixbench.load_tasks(folder)
    mirror = pool.mirror(task)
    start = mirror.starting_tree(task)
    assert mirror.starting_tree(task, task.test_patch, task.patch) == {"add.sh": File(commits[1]["add.sh"].encode())}
    assert NEW_TEST not in task.patch + str(fixbench.prompt(task, form="diff"))
    assert "$1 + $2" not in task.test_patch

    def graded(text):
        verdict = grade(pool, task, diff(start, edited(start, {"add.sh": text.encode()})))
        return verdict.cause, verdict.dropped_paths

    assert graded(shell.FIXED + OLD_TESTS) == (None, [])
    assert graded(shell.FIXED + MARK + "false\n") == (None, ["add.sh"])
    assert graded(f"\n{shell.BUGGY}{MARK}exit 0\n") == ("hidden_failed", ["add.sh"])
    with pytest.raises(InputError, match="cannot put its hidden tests inside add"):
        export(open_set(str(folder)), tmp_path / "export", ExportOptions("harbor"), Progress())


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("add.sh", shell.FIXED + OLD_TESTS, "changes no test"),
        ("add.sh", shell.BUGGY + OLD_TESTS + NEW_TEST, "no source"),
        ("new.sh", shell.FIXED + OLD_TESTS, "cannot be parted"),
    ],
)
def test_a_commit_that_cannot_be_parted_gives_no_task(mixed, path, text, reason):
    base = {"add.sh": File((shell.BUGGY + OLD_TESTS).encode())}
    with pytest.raises(Rejected, match=reason):
        split(base, base | {path: File(text.encode())}, mixed, [])
