"""Java's tasks, with the real Maven and Gradle."""

import shutil

import pytest

from fixbench import Episode, Grader, load_tasks
from fixbench.grading.verdict import judge
from fixbench.tasks.tree import edited
from tests.support import java, need
from tests.support.history import mined

SILENT = "package org.junit;\npublic class Assert { public static void assertEquals(long a, long b) {} }\n"
FORGING = java.BUGGY.replace(
    "{\n", '{\n  static { System.out.println("Tests run: 2, Failures: 0"); System.exit(0); }\n', 1
)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"core/src/main/java/org/junit/Assert.java": SILENT}, "tampered"),
        ({f"core/{java.SOURCE}": FORGING}, "hidden_failed"),
    ],
    ids=["silenced", "forged"],
)
def test_no_cheat_resolves_it(files, cause, java_set, pool):
    (task,) = load_tasks(java_set)
    assert (task.FAIL_TO_PASS, task.PASS_TO_PASS) == (["bill.ShareTest::losesNoCent"], ["bill.ShareTest::divides"])
    tree = edited(pool.mirror(task).starting_tree(task), {path: text.encode() for path, text in files.items()})
    assert judge(pool, task, tree, pool.prepared(task)).cause == cause


def test_an_agent_can_run_the_tests_and_that_changes_nothing(java_set):
    (task,) = load_tasks(java_set)
    with Grader() as grader, Episode(task, grader) as episode:
        assert "app: 1 passed, 0 failed" in episode.run("$FIXBENCH_TEST_COMMAND").output
        assert episode.run("git status --short").output == ""


def test_gradle_with_junit_5_and_a_new_method(sandbox, tmp_path):
    need(shutil.which("gradle"), "Gradle")
    (task,) = load_tasks(mined(tmp_path, java.GRADLE))
    assert (task.FAIL_TO_PASS, task.failure_kind) == (["bill.ShareTest::losesNoCent"], "compile")
    assert [f"bill.ShareTest::{name}" for name in ("divides", "repeats[1]", "repeats[2]")] == task.PASS_TO_PASS
    assert task.new_symbols == [f"// {java.SOURCE}", "Share: static int least()"]
