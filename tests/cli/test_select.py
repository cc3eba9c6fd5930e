import pytest

from fixbench.cli.mine import say_validity
from fixbench.tasks.sets import open_set
from tests.support import fixbench
from tests.support.sets import audited, make_set, make_task


def test_sets_are_merged_and_filtered_into_a_default_folder(tmp_path):
    tasks = [make_task(0), make_task(1, source_chars=9000), make_task(2), make_task(3)]
    for name, part in {"a": tasks[:3], "b": tasks[2:], "seen": tasks[:1]}.items():
        make_set(tmp_path / name, part)
    done = fixbench("select", "a", "b", "--max-chars", 5000, "--exclude", "seen", cwd=tmp_path)
    [output] = (tmp_path / "sets").iterdir()
    assert open_set(output).tasks == tasks[2:]
    assert "Selected 2 of 4 tasks" in done.stdout
    assert f"Next: fixbench check sets/{output.name}" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [(["--license", "ISC", "-o", "out"], "--license removed 1"), (["-o", "./a"], "both read and written")],
)
def test_a_selection_that_can_do_nothing_is_refused(tmp_path, arguments, complaint):
    make_set(tmp_path / "a", [make_task(0)])
    done = fixbench("select", "a", *arguments, cwd=tmp_path)
    assert (done.returncode, (tmp_path / "out").exists()) == (2, False)
    assert complaint in done.stderr


def test_valid_says_what_each_flag_removed_and_derived_tasks_follow_their_parents(tmp_path):
    mined = [audited(make_task(0)), audited(make_task(1), weak_tests="a patch", feature="Add"), make_task(2)]
    derived = [make_task(5 + n, derived_as="review", derived_from=task.instance_id) for n, task in enumerate(mined)]
    make_set(tmp_path / "before", [make_task(0)])
    make_set(tmp_path / "a", mined + derived)
    said = fixbench("select", "before", "a", "--valid", "-o", "out", cwd=tmp_path).stderr
    assert open_set(tmp_path / "out").tasks == [mined[0], derived[0]]
    for words in ("(weak_tests) removed 1", "(not audited) removed 1", "no valid task) removed 2", "fixbench audit"):
        assert words in said
    refused = fixbench("select", "before", "--valid", "-o", "none", cwd=tmp_path)
    assert (refused.returncode, "fixbench audit" in refused.stderr) == (2, True)


def test_mining_ends_with_what_is_valid_and_what_to_run(tmp_path, capsys):
    tasks = [audited(make_task(0)), make_task(1, flags=["feature"]), make_task(2)]
    say_validity(make_set(tmp_path, tasks))
    said = capsys.readouterr().err
    assert "3 tasks: 1 valid, 1 flagged as not valid, 1 awaiting" in said
    assert "Next: fixbench audit" in said
    say_validity(make_set(tmp_path, tasks[:2]))
    assert "Next: fixbench select" in capsys.readouterr().err
