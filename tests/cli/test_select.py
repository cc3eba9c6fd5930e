import pytest

from fixbench.tasks.sets import open_set
from tests.support import fixbench
from tests.support.sets import make_set, make_task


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
