import pytest

from fixbench.errors import InputError
from fixbench.tasks.records import Environment, Manifest, Task
from fixbench.tasks.results import WrittenTest
from fixbench.tasks.sets import write_set
from tests.support import sets
from tests.support.runs import diff, played, result, save_text, task, task_id, write_run


def full_task(fix):
    return Task(
        instance_id=f"sample__shop-{fix[:12]}",
        repo="sample/shop",
        language="go",
        base_commit="0" * 40,
        base_tree="0" * 40,
        fix_commit=fix,
        created_at="2025-03-01T00:00:00Z",
        problem_statement="Fix [bold]rounding\x1b[2J\n\nIt lost a cent.",
        patch=diff() + "+\tindented\n",
        test_patch=diff(path="cart_test.go"),
        FAIL_TO_PASS=["shop::TestCent"],
        PASS_TO_PASS=[f"shop::TestOld{n}" for n in range(30)],
        failure_kind="assertion",
        source_files=["cart.go"],
        source_chars=1200,
        test_targets=["."],
        environment=Environment(language="go", toolchain="1.26", image="golang", workdir="shop"),
    )


@pytest.fixture
def a_set(tmp_path):
    write_set(tmp_path, [full_task("ab" * 20), full_task("cd" * 20)], Manifest())
    return tmp_path


def test_a_set_is_listed_a_task_a_line(a_set, cli):
    _, first, _, total = cli("show", a_set).stdout.splitlines()
    assert first.split()[:4] == ["sample__shop-abababababab", "2025-03-01", "assertion", "1,200"]
    assert first.endswith("Fix [bold]rounding\\x1b[2J")
    assert total == "2 tasks: 0 valid, 2 awaiting `fixbench audit`"


@pytest.mark.parametrize("wanted", ["sample__shop-cdcdcdcdcdcd", "sample__shop-c", "CDCD", "cd" * 20])
def test_a_task_is_found_by_any_unique_part_of_its_id(a_set, cli, wanted):
    shown = cli("show", a_set, wanted).stdout
    assert shown.startswith("sample__shop-cdcdcdcdcdcd\n")
    assert all(text in shown for text in ("It lost a cent.", "shop::TestCent", "+\tindented", "and 10 more"))


@pytest.mark.parametrize(("wanted", "complaint"), [("shop", "matches 2 tasks"), ("zzz", "has no task 'zzz'")])
def test_an_id_that_fits_no_one_task_is_refused(a_set, cli, wanted, complaint):
    with pytest.raises(InputError, match=complaint):
        cli("show", a_set, wanted)


def test_a_run_shows_each_attempt_round_by_round(tmp_path, cli):
    rounds = [played("compile_error", "compiler"), played("regression")]
    run = write_run(tmp_path, 2, [result(1, "regression", rounds=rounds, failed_tests=["shop::TestOld"])])
    for name in ("round-0.prompt.txt", "round-0.reply.txt", "round-1.reply.txt", "round-1.test.log"):
        save_text(run, 1, name, f"<{name}>")
    listed = [line.split()[:2] for line in cli("show", run).stdout.splitlines()[1:3]]
    assert listed == [[task_id(0), "unfinished"], [task_id(1), "regression"]]
    shown = cli("show", run, task_id(1)).stdout
    story = [
        "Fix bug 1",
        "<round-0.reply",
        "compiler said no",
        "<round-1.reply",
        "TestOld",
        "<round-1.test",
        "real fix",
    ]
    assert sorted(story, key=shown.index) == story
    assert "<round-0.prompt" not in shown
    assert "<round-0.prompt" in cli("show", run, task_id(1), "--full").stdout


def test_a_link_out_of_a_run_is_not_followed(tmp_path, cli):
    run = write_run(tmp_path / "run", 1, [result(0, "resolved")])
    (tmp_path / "private").write_text("not for sharing")
    reply = save_text(run, 0, "round-0.reply.txt", "")
    reply.unlink()
    reply.symlink_to(tmp_path / "private")
    assert "not for sharing" not in cli("show", run, task_id(0)).stdout


def test_the_written_test_is_shown(cli, tmp_path):
    run = write_run(tmp_path, 1, [result(0, "resolved", written_test=WrittenTest(valid=True))], arm="test-loop")
    save_text(run, 0, "writer-0.reply.txt", "func TestFirstTry")
    save_text(run, 0, "writer-1.reply.txt", "func TestSecondTry")
    shown = cli("show", run, task_id(0)).stdout
    assert shown.index("func TestFirstTry") < shown.index("func TestSecondTry")


def test_a_flag_is_shown_with_its_evidence(tmp_path, cli):
    weak = sets.audited(sets.make_task(1, statement_source="issue"), weak_tests="-\tif n < 0 {\n")
    folder = sets.make_set(tmp_path, [sets.audited(sets.make_task(0)), weak])
    assert [row.split()[4] for row in cli("show", folder).stdout.splitlines()[1:3]] == ["valid", "flagged"]
    shown = cli("show", folder, weak.instance_id).stdout
    assert "from issue" in shown
    assert "Evidence for weak_tests ──\n-\tif n < 0 {\n" in shown


MUST_FAIL = "--- FAIL: Test0123456789ABCDEF (0.00s)\n    --- FAIL: Test0123456789ABCDEF/Test0123456789ABCDEF (0.00s)\n"
PASSED, REAL = "Every graded test passed.", "--- FAIL: TestOld (0.00s)\n"


@pytest.mark.parametrize(
    ("language", "ended", "log", "start", "end"),
    [
        ("go", "resolved", "FAIL\n", PASSED, "passed.\n\nPASS\n"),
        ("go", "resolved", f"{MUST_FAIL}FAIL\nFAIL\n", PASSED, "passed.\n\nPASS\nPASS\n"),
        ("go", "regression", f"{REAL}{MUST_FAIL}FAIL\nFAIL\n", REAL, f"{REAL}FAIL\nPASS\n"),
        ("go", "regression", "[... 9 bytes left out ...]\nFAIL\n", "[...", "FAIL\n"),
        ("go", "resolved", f"{REAL}FAIL\n", f"{PASSED} What fails below is not graded", f"{REAL}FAIL\n"),
        ("python", "resolved", "FAILED t.py::a\nFAIL\n", f"{PASSED} What fails below is not graded", "FAIL\n"),
        ("rust", "tampered", "2 passed, 0 failed\n", "These passes do not count", "2 passed, 0 failed\n"),
    ],
)
def test_a_log_reads_as_its_verdict(tmp_path, cli, language, ended, log, start, end):
    run = write_run(tmp_path, [task(0, language=language)], [result(0, ended)])
    save_text(run, 0, "round-0.test.log", log)
    shown = cli("show", run, task_id(0)).stdout.partition("── Test output ──\n")[2].partition("\n── ")[0]
    assert shown.startswith(start) and shown.endswith(end)


def test_a_round_says_what_was_applied_and_what_the_model_was_shown(tmp_path, cli):
    rounds = [played("regression", "tests"), played("regression", "applier", refused="malformed")]
    run = write_run(tmp_path, 2, [result(0, "regression", rounds=rounds), result(1, "timeout")])
    shown = cli("show", run, task_id(0)).stdout
    assert "existing tests (shown to the model in round 1)" in shown
    assert "Round 1, a repair: not applied (malformed reply), so the files stayed as they were" in shown
    assert "could not be applied (never shown to the model: no repair was left)" in shown
    assert "Round 0, the first answer: tests timed out\n" in cli("show", run, task_id(1)).stdout
